// Attention, from one query to long texts.
#include "family.hpp"

namespace {

constexpr auto full = [](auto q, auto k, auto v) { return weft::nn::dot_product_attention(q, k, v); };
constexpr auto causal = []<class Q>(Q q, auto k, auto v) {
  return weft::nn::dot_product_attention(q, k, v, weft::nn::causal_mask<weft::dim_of<Q, 2>>());
};

void add_self_attention(operations::case_list& cases, auto x) {
  operations::add(cases, "causal", causal, x, x, x);
  operations::add_both(cases, "causal", causal, x, x, x);
  operations::add_both(cases, "full", full, x, x, x);
}

}  // namespace

void operations::add_cases(case_list& cases) {
  add_self_attention(cases, real<4, 8, 128, 64>);
  add_self_attention(cases, real<1, 8, 1000, 64>);
  add_self_attention(cases, real<1, 2, 4096, 128>);
  add_self_attention(cases, real<1, 2, 16384, 64>);
  add_both(cases, "full", full, real<64, 4, 20, 16>, real<64, 4, 20, 16>, real<64, 4, 20, 16>);
  add(cases, "full", full, real<1, 12, 1, 64>, real<1, 12, 1000, 64>, real<1, 12, 1000, 64>);
  constexpr auto grouped = [](auto q, auto k, auto v) { return weft::nn::grouped_query_attention(q, k, v); };
  add_both(cases, "grouped", grouped, real<2, 8, 200, 64>, real<2, 2, 200, 64>, real<2, 2, 200, 64>);
}
