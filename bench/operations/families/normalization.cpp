// Softmax, losses and normalizations.
#include "family.hpp"

void operations::add_cases(case_list& cases) {
  constexpr auto softmax = [](auto x) { return nn::softmax(x); };
  add(cases, "softmax", softmax, real<100000, 5>);
  add(cases, "softmax", softmax, real<2, 200000>);
  add_both(cases, "softmax", softmax, real<1000, 1000>);
  add_both(cases, "log_softmax_middle", [](auto x) { return nn::log_softmax<1>(x); }, real<32, 21, 1000>);

  constexpr auto sparse = [](auto labels, auto x) { return nn::sparse_softmax_cross_entropy_with_logits(labels, x); };
  add_both(cases, "cross_entropy", sparse, ids<30000, 32>, real<32, 30000>);
  add_both(cases, "cross_entropy", sparse, ids<10, 20000>, real<20000, 10>);
  constexpr auto sigmoid = [](auto labels, auto x) { return nn::sigmoid_cross_entropy_with_logits(labels, x); };
  add_both(cases, "sigmoid_cross_entropy", sigmoid, fixed(probabilities<1000, 333>), real<1000, 333>);

  constexpr auto layer_norm = [](auto x) { return weft::layers::layer_norm(weft::scope<"norm">, x); };
  add_both(cases, "layer_norm", layer_norm, real<1000, 768>);
  constexpr auto batch_norm = [](auto x, auto scale, auto offset) {
    return std::get<0>(nn::fused_batch_norm(x, scale, offset));
  };
  add_both(cases, "batch_norm", batch_norm, real<16, 28, 28, 64>, real<64>, real<64>);
  add(cases, "batch_norm", batch_norm, real<16, 100, 100, 3>, real<3>, real<3>);
  constexpr auto group_norm = [](auto x) { return weft::layers::group_norm<32>(weft::scope<"norm">, x); };
  add_both(cases, "group_norm", group_norm, real<4, 32, 32, 128>);
}
