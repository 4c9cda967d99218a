// A gemm over 3 by 3 windows of half floats. Winograd's method reads each pixel several times, so the memory under the
// operands is widened once, into scratch memory, and the strides stay.
#pragma once

#include <type_traits>
#include <weft/detail/cpu/narrow_gemm.hpp>

namespace weft::detail::cpu_backend {

// Left is Half or float.
template <class Left, class Half, class Arch> class narrow_winograd_driver {
  using wide = winograd_driver<float, Arch>;

 public:
  static void run(const void* code, const kernel::launch& launch) {
    const plan::gemm_shape<index_t> gemm = launch.gemm();
    const bool only_finishes = launch.part.sums != nullptr && launch.part.last;
    const void* operands[2]{};
    kernel::launch widened = launch;
    widened.widened_operands = operands;
    for (int operand = first_narrow; operand < 2 && !only_finishes && gemm.batch * gemm.m * gemm.n * gemm.k > 0;
         ++operand) {
      const int access = launch.step->loop_accesses + operand;
      const interval offsets = offsets_of(launch, operand);
      auto* const copy = reinterpret_cast<float*>(widened.shared_scratch);
      widen(launch, copy, reinterpret_cast<const Half*>(launch.base(access)) + (launch.origins[access] + offsets.first),
            offsets.end - offsets.first);
      operands[operand] = copy - offsets.first;
      widened.shared_scratch += bytes_for(offsets);
    }
    run_with<wide>(code, widened);
  }

  static constexpr kernel::workspace need(const void* code, const kernel::launch& launch) {
    kernel::workspace all = wide::need(code, launch);
    for (int operand = first_narrow; operand < 2; ++operand) all.shared += bytes_for(offsets_of(launch, operand));
    return all;
  }

 private:
  static constexpr int first_narrow = std::is_same_v<Left, Half> ? 0 : 1;

  // From the operand's origin: the least of its elements' offsets, and one past the greatest.
  static constexpr interval offsets_of(const kernel::launch& launch, int operand) {
    const plan::gemm_axes<index_t> axes = launch.operand_axes();
    const plan::operand_axis<index_t> of_both[2][3] = {{axes.a_k, axes.a_m, axes.a_batch},
                                                       {axes.b_k, axes.b_n, axes.b_batch}};
    interval offsets{0, 1};
    for (const plan::operand_axis<index_t>& axis : of_both[operand]) {
      for (int mode = 0; mode < axis.modes; ++mode) {
        const index_t reach = max<index_t>(axis.length(mode) - 1, 0) * axis.stride(mode);
        (reach < 0 ? offsets.first : offsets.end) += reach;
      }
    }
    return offsets;
  }

  static constexpr index_t bytes_for(interval offsets) {
    return round_up<index_t>(offsets.end - offsets.first, 16) * index_t{sizeof(float)};
  }

  static void widen(const kernel::launch& launch, float* to, const Half* from, index_t count) {
    const int workers = launch.workers_for(count / lanes_of<Arch>);
    launch.parallel_for(workers, workers, [&](kernel::thread_pool::task_cursor& cursor) {
      do {
        const interval part = split_evenly(count, cursor.task, workers, 16);
        widen_run<Arch>(to + part.first, from + part.first, 1, part.end - part.first);
      } while (cursor.next());
    });
  }
};

}  // namespace weft::detail::cpu_backend
