// Unrolled encoder layers with their Adam step: the check that compile time stays linear in depth.
// -DSTACK=repeat compiles one layer in place of all.
#include <cmath>
#include <cstdio>
#include <numbers>
#include <weft/weft.hpp>

#ifndef LAYERS
#define LAYERS 6
#endif
#ifndef STACK
#define STACK unroll
#endif

using namespace weft::literals;
using weft::scope;

namespace {

constexpr int length = 16, width = 64, heads = 4;
constexpr auto batch = weft::dim<"batch", weft::up_to<8>>;

constexpr auto layer_norm(auto prefix, auto x) {
  const auto centered = x - weft::reduce_mean<weft::keepdims, -1>(x);
  const auto variance = weft::reduce_mean<weft::keepdims, -1>(weft::square(centered));
  return centered * weft::rsqrt(variance + 1e-5_k) *
             weft::get_variable<float, width>(prefix / scope<"gain">, weft::ones_initializer) +
         weft::get_variable<float, width>(prefix / scope<"bias">, weft::zeros_initializer);
}

constexpr auto gelu(auto x) { return 0.5_k * x * (1_k + weft::erf(x * weft::constant<1 / std::numbers::sqrt2>)); }

constexpr auto split_heads(auto prefix, auto x) {
  return weft::transpose<0, 2, 1, 3>(
      weft::reshape<-1, length, heads, width / heads>(weft::layers::dense<width>(prefix, x)));
}

constexpr auto attention(auto prefix, auto x) {
  const auto query = split_heads(prefix / scope<"query">, x);
  const auto key = split_heads(prefix / scope<"key">, x);
  const auto value = split_heads(prefix / scope<"value">, x);
  const auto weights = weft::nn::softmax(weft::matmul(query, weft::matrix_transpose(key)) * 0.25_k);
  const auto mixed = weft::reshape<-1, length, width>(weft::transpose<0, 2, 1, 3>(weft::matmul(weights, value)));
  return weft::layers::dense<width>(prefix / scope<"output">, mixed);
}

constexpr auto encoder_layer = [](auto prefix, auto x) {
  const auto h = layer_norm(prefix / scope<"first_norm">, x + attention(prefix / scope<"attention">, x));
  const auto wide = gelu(weft::layers::dense<4 * width>(prefix / scope<"up">, h));
  return layer_norm(prefix / scope<"second_norm">, h + weft::layers::dense<width>(prefix / scope<"down">, wide));
};

constexpr auto inputs = weft::placeholder<"inputs", float, batch, length, width>;
constexpr auto targets = weft::placeholder<"targets", float, batch, length, width>;
constexpr auto loss =
    weft::losses::mean_squared_error(targets, weft::STACK<LAYERS>(scope<"layer">, inputs, encoder_layer));
constexpr auto step = weft::train::adam(0.003_k).minimize(loss);

}  // namespace

int main() {
  weft::tensor<float, batch, length, width> x(3), y(3);
  for (std::size_t i = 0; i < x.size(); ++i) {
    x.data()[i] = std::sin(0.37F * static_cast<float>(i));
    y.data()[i] = std::cos(0.37F * static_cast<float>(i));
  }
  weft::session session;
  session.run(weft::global_variables_initializer(step));
  const auto train = [&] { return float(std::get<0>(session.run(weft::fetch(loss, step), inputs = x, targets = y))); };
  const float first = train();
  float last = first;
  for (int i = 0; i < 60; ++i) last = train();
  std::printf("%d kernels; the loss went from %g to %g\n", weft::kernel_count(weft::fetch(loss, step)), first, last);
  return last < first / 4 ? 0 : 1;
}
