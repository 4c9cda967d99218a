// Cumulative sums and products.
#include "family.hpp"

void operations::add_cases(case_list& cases) {
  constexpr auto sum_rows = [](auto x) { return weft::cumsum<-1>(x); };
  constexpr auto sum_columns = [](auto x) { return weft::cumsum<0>(x); };
  add(cases, "cumsum_last", sum_rows, real<1024, 1024>);
  add(cases, "cumsum_last", sum_rows, real<1000000>);
  add(cases, "cumsum_last", sum_rows, real<100000, 5>);
  add(cases, "cumsum_last", sum_rows, as<double>(real<500, 1000>));
  add(cases, "cumsum_last", sum_rows, as<std::int64_t>(ids<100, 500000>));
  add(cases, "cumsum_first", sum_columns, real<1024, 1024>);
  add(cases, "cumsum_first", sum_columns, real<100000, 3>);
  add_gradient(cases, "cumsum_last", sum_rows, real<1000, 333>);

  constexpr auto multiply_rows = [](auto x) { return weft::cumprod<-1>(x); };
  add(cases, "cumprod_last", multiply_rows, near_one<1024, 1024>);
  add(cases, "cumprod_first", [](auto x) { return weft::cumprod<0>(x); }, near_one<1000, 333>);
  add_both(cases, "cumprod_last", multiply_rows, near_one<1000, 100>);
}
