// Sorting, and the largest elements.
#include "family.hpp"

void operations::add_cases(case_list& cases) {
  constexpr auto top_5 = [](auto x) { return weft::top_k<5>(x); };
  add(cases, "top_5", top_5, distinct<50000>);
  add(cases, "top_5", top_5, distinct<10000, 37>);
  add(cases, "top_50", [](auto x) { return weft::top_k<50>(x); }, distinct<32, 50000>);
  add(cases, "top_2000", [](auto x) { return weft::top_k<2000>(x); }, distinct<8, 10000>);
  add_both(cases, "top_5", top_5, distinct<256, 1000>);

  constexpr auto sort = [](auto x) { return weft::sort(x); };
  add(cases, "sort", sort, real<200000>);
  add(cases, "sort", sort, real<10000, 10>);
  add(cases, "sort", sort, as<std::int64_t>(ids<1000000, 200000>));
  add_both(cases, "sort", sort, distinct<128, 1000>);
  add(cases, "argsort", [](auto x) { return weft::argsort(x); }, ids<100, 1000, 100>);
  add(cases, "argsort_columns", [](auto x) { return weft::argsort<0, weft::reversed>(x); }, real<500, 300>);
}
