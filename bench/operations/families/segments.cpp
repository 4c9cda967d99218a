// Segments, choices by a mask, and sparse products.
#include "family.hpp"

void operations::add_cases(case_list& cases) {
  constexpr auto sum = [](auto x, auto segments) { return weft::unsorted_segment_sum<1000>(x, segments); };
  add(cases, "segment_sum", sum, real<500000>, ids<1000, 500000>);
  add_both(cases, "segment_sum", sum, real<20000, 64>, ids<1000, 20000>);
  constexpr auto mean = [](auto x, auto segments) { return weft::segment_mean<1000>(x, segments); };
  add(cases, "segment_mean", mean, real<20000, 37>, sorted_ids<1000, 20000>);

  constexpr auto choose = [](auto x, auto chosen) { return weft::boolean_mask(x, chosen); };
  add(cases, "boolean_mask", choose, real<500000>, mask<500000>);
  add(cases, "boolean_mask", choose, real<10000, 100>, mask<10000>);
  add(cases, "coordinates", [](auto chosen) { return weft::where(chosen); }, mask<700, 700>);

  constexpr auto sparse_matmul = [](auto indices, auto values, auto b) {
    return weft::sparse_tensor_dense_matmul(weft::sparse_tensor<2000, 2000>(indices, values), b);
  };
  add(cases, "sparse_matmul", sparse_matmul, ids<2000, 20000, 2>, real<20000>, real<2000, 64>);
}
