// Joins the GPU's kernels to the session.
#pragma once

#include <weft/cuda/compile.hpp>
#include <weft/runtime/compile.hpp>
#include <weft/runtime/device_executor.hpp>

namespace weft::detail {

template <class Blas, class Dnn> struct back_end<gpu::target<Blas, Dnn>> {
  using target = gpu::target<Blas, Dnn>;

  template <class Listing, hash_t Id> static constexpr kernel::compiled compile(std::integral_constant<hash_t, Id> id) {
    constexpr int row_loops = Listing::header.row_loops, outer_loops = Listing::header.outer_loops;
    return gpu::compile<target, row_loops, outer_loops>(id);
  }

  template <class Program> static constexpr compiled_program program(list_view<kernel::compiled> kernels) {
    return {Program::tables(), kernels, &make_executor<device_executor>, &one_thread, nullptr, nullptr, nullptr};
  }

 private:
  static int one_thread() { return 1; }
};

template <> struct session_traits<cuda> {
  static constexpr bool exists = true;
  using native = gpu::native;

  static owned<device_memory> open(const cuda_options& options) { return owned<device_memory>(new cuda_memory(options)); }
};

}  // namespace weft::detail
