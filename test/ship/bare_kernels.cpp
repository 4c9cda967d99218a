// A static session whose steps are too large for code of their own, so that the shared drivers must do without a heap
// and threads too. It prints the bits of each loss, for ./run to compare between the host and a Cortex-M4.
#include <unistd.h>

#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <weft/weft.hpp>

using namespace weft::literals;
using weft::scope;

namespace {

constexpr auto image = weft::random::normal<"image", float, 1, 8, 8, 2>();
constexpr auto label = weft::random::uniform<"label", std::int32_t, 1>(0_k, 3_k);
constexpr auto features = weft::nn::max_pool<2, 2>(weft::nn::gelu(weft::layers::conv2d<3, 3, 3>(scope<"conv">, image)));
constexpr auto logits =
    weft::layers::dense<3>(scope<"out">, weft::sort(weft::reshape<1, -1>(weft::floor(features * 8_k) + features)));
constexpr auto loss = weft::reduce_mean(weft::nn::sparse_softmax_cross_entropy_with_logits(label, logits));
constexpr auto step = weft::train::adam(0.01_k).minimize(loss);
constexpr auto initializer = weft::global_variables_initializer(step);

constinit weft::static_session session(initializer, weft::fetch(loss, step));

}  // namespace

int main() {
  if (!session.run(initializer)) return 1;
  for (int i = 0; i < 5; ++i) {
    weft::tensor<float> value;
    if (!session.run(weft::fetch(weft::into(value, loss), step))) return 2;
    std::array<char, 16> text{};
    char* end =
        std::to_chars(text.data(), text.data() + 8, std::bit_cast<std::uint32_t>(static_cast<float>(value)), 16).ptr;
    *end++ = '\n';
    if (::write(1, text.data(), static_cast<std::size_t>(end - text.data())) < 0) return 3;
  }
}
