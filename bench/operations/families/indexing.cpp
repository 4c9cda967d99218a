// Gathers, the scatters that are their gradients, and one-hot rows.
#include "family.hpp"

void operations::add_cases(case_list& cases) {
  constexpr auto rows = [](auto x, auto i) { return weft::gather(x, i); };
  add(cases, "gather_rows", rows, real<5000, 256>, ids<5000, 2000>);
  add_gradient(cases, "gather_rows", rows, real<5000, 256>, ids<5000, 2000>);
  add_gradient(cases, "gather_rows", rows, real<1000, 64>, ids<1000, 16000>);
  add(cases, "gather_rows", rows, real<10000, 3>, ids<10000, 200000>);
  add_gradient(cases, "gather_rows", rows, real<10000, 3>, ids<10000, 200000>);
  add(cases, "gather_rows", rows, real<100000>, as<std::int64_t>(ids<100000, 400000>));

  constexpr auto columns = [](auto x, auto i) { return weft::gather<1>(x, i); };
  add(cases, "gather_columns", columns, real<1024, 1024>, ids<1024, 1024>);
  add_gradient(cases, "gather_columns", columns, real<1024, 1024>, ids<1024, 1024>);
  add(cases, "gather_columns", columns, real<50000, 10>, ids<10, 3>);
  add(cases, "gather_columns", columns, real<64, 500, 20>, ids<500, 400>);
  add_gradient(cases, "gather_columns", columns, real<64, 500, 20>, ids<500, 400>);

  constexpr auto in_batches = [](auto x, auto i) { return weft::batch_gather(x, i); };
  add(cases, "batch_gather", in_batches, real<1000, 1000>, ids<1000, 1000, 500>);
  add_gradient(cases, "batch_gather", in_batches, real<1000, 1000>, ids<1000, 1000, 100>);
  add(cases, "gather_nd", [](auto x, auto i) { return weft::gather_nd(x, i); }, real<500, 500>, ids<500, 200000, 2>);
  constexpr auto scatter = [](auto x, auto i, auto updates) { return weft::tensor_scatter_add(x, i, updates); };
  add(cases, "scatter_add", scatter, real<500, 500>, ids<500, 50000, 2>, real<50000>);

  add(cases, "one_hot_10", [](auto i) { return weft::one_hot<10>(i); }, ids<10, 100000>);
  add(cases, "one_hot_1000", [](auto i) { return weft::one_hot<1000>(i); }, ids<1000, 1000>);
}
