// Random numbers.
#include "family.hpp"

void operations::add_cases(case_list& cases) {
  namespace random = weft::random;
  add(cases, "uniform", [] { return random::uniform<"u", float, 1000, 1000>(); });
  add(cases, "normal", [] { return random::normal<"n", float, 1000, 1000>(); });
  add(cases, "normal_double", [] { return random::normal<"n", double, 300, 333>(); });
  add(cases, "truncated_normal", [] { return random::truncated_normal<"t", float, 300, 333>(); });

  add(cases, "categorical_1", [](auto logits) { return random::categorical<"c", 1>(logits); }, real<4000, 100>);
  add(cases, "categorical_1000", [](auto logits) { return random::categorical<"c", 1000>(logits); }, real<8, 1000>);

  constexpr auto dropout = [](auto x) { return nn::dropout(weft::scope<"d">, x, 0.1_k, weft::training); };
  add_both(cases, "dropout", dropout, positive<1000, 1000>);
}
