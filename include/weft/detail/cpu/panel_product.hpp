// The gemm's microkernel, for a routine that keeps its operands in panels itself.
#pragma once

#include <weft/detail/cpu/microkernel.hpp>
#include <weft/graph/detail/routine.hpp>

namespace weft::detail::cpu_backend {

template <class T, class Arch> void multiply_panel(const panel_product<T>& product) {
  using micro = microkernel<T, Arch>;
  const k_run whole{.offset = 0, .length = product.k};
  typename micro::arguments args{.a_column_major = product.a_column_stride != 1,
                                 .lda = product.a_column_stride,
                                 .runs = &whole,
                                 .end_of_runs = &whole + 1,
                                 .ldb = micro::nr,
                                 .ldc = micro::nr,
                                 .accumulate = product.accumulates};
  const auto vectors = static_cast<int>(product.n / micro::lanes);
  for (index_t row = 0; row < product.m; row += args.row_count) {
    args.row_count = micro::next_height(product.m - row);
    for (int r = 0; r < micro::mr; ++r)
      args.a[r] = product.a + (row + min(r, args.row_count - 1)) * product.a_row_stride;
    args.b = product.b, args.c = product.c + row * micro::nr;
    micro::multiply(1, vectors, args);
  }
}

}  // namespace weft::detail::cpu_backend
