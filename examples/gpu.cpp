// The code of docs/cuda.md.
#include <cstdio>
#include <exception>
#include <weft/weft.hpp>

int main() try {
  const weft::tensor<float, 2, 3> on_host{{1, 1, 1}, {0, 1, 2}};

  // [session]
  constexpr auto x = weft::placeholder<"x", float, 2, 3>;
  weft::session<weft::cuda> session({.seed = 1}, {.products = weft::product_precision::tensor_float32});
  const auto fetched = session.run(weft::nn::softmax(x), x = on_host);  // copied there, and back

  const weft::device_tensor given(on_host);
  weft::device_tensor<float, 2, 3> result;
  session.run(weft::into(result, weft::nn::softmax(x)), x = given);  // stays on the GPU
  // [session]

  return weft::eval(weft::reduce_all(fetched == result.to_host())) && fetched(0, 0) > 0.33F && fetched(0, 0) < 0.34F
             ? 0
             : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
