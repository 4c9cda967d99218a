// A chain in which every layer has a new shape, with run-time sizes. It must not take nvcc exponential time.
#include "support/values.hpp"

using namespace weft::literals;

TEST_CASE("six strided convolutions over a run-time length") {
  constexpr auto length = weft::dim<"length", weft::up_to<200>>;
  constexpr auto x = weft::placeholder<"x", float, 1, length, 1>;
  const auto halve = [](auto h, auto) {
    return weft::nn::conv1d<weft::strides<2>, weft::same>(h, weft::ones<float, 2, 1, 1>());
  };
  constexpr auto y = weft::unroll<6>(x, halve);
  const auto given = counting(weft::tensor<float, 1, length, 1>(65));
  const auto [sums, slope] = tested_session{}.run(weft::fetch(y, weft::reduce_sum(weft::gradient(y, x))), x = given);
  CHECK(flat(sums) == values{63 * 64 / 2.0, 64});
  CHECK(slope == 65);
}
