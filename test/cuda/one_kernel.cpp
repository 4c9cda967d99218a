// Compiled to PTX for each CHAIN of operations, which must be one kernel there.
#include <tuple>
#include <utility>
#include <weft/weft.hpp>

using namespace weft::literals;

namespace chains {

constexpr auto x = weft::placeholder<"x", float, 4096, 768>;
constexpr auto w = weft::variable<"w", float, 4096, 768>(weft::zeros_initializer);
constexpr auto bias = weft::variable<"bias", float, 768>(weft::zeros_initializer);

inline constexpr auto gelu = weft::nn::gelu_tanh(x + bias) * w + x;
inline constexpr auto softmax = weft::nn::softmax(x);
inline constexpr auto layer_norm = weft::layers::layer_norm(weft::scope<"norm">, x);
inline constexpr auto adam = weft::train::adam(0.001_k).apply_gradients(std::make_tuple(std::pair{x, w}));

template <class Half> constexpr auto narrow = weft::variable<"narrow", Half, 4096, 768>(weft::zeros_initializer);
inline constexpr auto gelu_bfloat16 = weft::nn::gelu(narrow<weft::bfloat16>) * weft::cast<weft::bfloat16>(x);
inline constexpr auto softmax_float16 = weft::nn::softmax(narrow<weft::float16> + weft::cast<weft::float16>(x));

}  // namespace chains

void run(weft::session<weft::cuda>& session, const weft::device_tensor<float, 4096, 768>& input) {
  session.run(chains::CHAIN, chains::x = input);
}
