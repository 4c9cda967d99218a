// Sizes at which 32-bit offsets wrap and plain float sums stall.
#include <cstdint>

#include "support/values.hpp"

using namespace weft::literals;

TEST_CASE("more than 2^31 elements") {
  weft::tensor<std::uint8_t, 65537, 32768> t;
  t += 1;
  CHECK(t.size() == 2147516416U);
  CHECK(values{double(t(0, 0)), double(t(65536, 32767))} == values{1, 1});
  t(65536, 5) = 9;
  CHECK(flat(weft::strided_slice<-1, weft::between<4, 7>>(t)) == values{1, 9, 1});
}

TEST_CASE("sums do not drift along any axis") {
  const weft::tensor<float, 20'000'000, 2> ones = weft::ones<float, 20'000'000, 2>();
  CHECK(flat(weft::reduce_mean<0>(ones)) == values{1, 1});
  CHECK(flat(weft::reduce_mean(ones * 0.1_k)) == values{0.1}.within(3e-7));
  CHECK(flat(weft::reduce_mean<0>(ones * 0.1_k)) == values{0.1, 0.1}.within(3e-7));
}
