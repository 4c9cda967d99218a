// Chooses what the microkernel prefetches while it multiplies one strip of a task.
#pragma once

#include <weft/detail/cpu/gemm_layout.hpp>
#include <weft/detail/cpu/prefetch_list.hpp>

namespace weft::detail::cpu_backend {

template <class T, class Arch> class gemm_prefetcher {
  using layout = gemm_layout<T, Arch>;
  using list = prefetch_list<T>;

 public:
  gemm_prefetcher(const layout& gemm, const kernel::launch& launch)
      : layout_(gemm),
        launch_(launch),
        fetches_a_(launch.wideners == nullptr && is_worth_fetching(gemm.m * gemm.k)),
        fetches_b_((launch.wideners == nullptr || launch.packed != nullptr) &&
                   list::pays_for(gemm.batch * gemm.k * gemm.n, launch)),
        fetches_c_(is_worth_fetching(gemm.m * gemm.n)) {}

  [[nodiscard]] bool has_work() const { return fetches_a_ || fetches_b_ || fetches_c_; }

  // The next strip of A and of C, this strip's share of the next block of B, and what its epilogue will touch.
  WEFT_DETAIL_NOINLINE prefetch_queue for_strip(const gemm_task<T>& task, interval k, interval rows) {
    const index_t height = rows.end - rows.first, nc = task.columns.end - task.columns.first, kc = k.end - k.first;
    list_.restart(divide_up<index_t>(height, layout::micro::mr) * (nc / layout::nr) *
                  (kc / layout::micro::k_per_prefetch));
    // After the last strip comes the next block of k, or else the next matrix or the next columns.
    const bool has_next_k = k.end < task.k.end;
    const index_t next_k = has_next_k ? k.end : task.k.first, next_kc = min(layout_.kc, task.k.end - next_k);
    const index_t next_batch = task.batch + (has_next_k || layout_.batch == 1 ? 0 : 1);
    if (fetches_b_) add_b(task, rows, next_batch, {next_k, next_k + next_kc});
    if (fetches_a_ && rows.end < task.rows.end) {
      add(layout_.a, layout_.a_batch.offset(task.batch), k, {rows.end, min(rows.end + height, task.rows.end)});
    } else if (fetches_a_ && (has_next_k || next_batch != task.batch)) {
      add(layout_.a, layout_.a_batch.offset(next_batch), {next_k, next_k + next_kc},
          {task.rows.first, min(task.rows.first + layout::strip, task.rows.end)});
    }
    if (fetches_c_ && task.c != nullptr) {
      list_.add(task.c, (rows.end - task.rows.first) * task.ldc, nc, min(height, task.rows.end - rows.end), task.ldc);
    } else if (fetches_c_ && !has_next_k) {
      const index_t before = task.batch * layout_.m;
      list_.add_epilogue(launch_, {before + rows.first, before + rows.end}, task.columns);
    }
    return list_.queue();
  }

 private:
  // Of A or C. Beside frozen weights, activations that fit the cache are in it, and the weights need the bandwidth.
  [[nodiscard]] bool is_worth_fetching(index_t elements) const {
    return list::pays_for(layout_.batch * elements, launch_) &&
           (launch_.packed == nullptr || elements * index_t{sizeof(T)} > layout_.level_2_bytes / 2);
  }

  // Only if the next block fits in the cache beside this one.
  void add_b(const gemm_task<T>& task, interval rows, index_t batch, interval k) {
    const index_t nc = task.columns.end - task.columns.first, kc = k.end - k.first;
    const bool moves_on = batch == task.batch && k.first == task.k.first;
    const index_t first = moves_on ? task.columns.end : task.columns.first, end = min(first + nc, layout_.n);
    if (first == end || (moves_on && task.rows.end < layout_.m) || 2 * kc * nc > layout_.block_elements()) return;
    const auto share = [&](interval all) {
      const index_t length = all.end - all.first, height = task.rows.end - task.rows.first;
      return interval{all.first + length * (rows.first - task.rows.first) / height,
                      all.first + length * (rows.end - task.rows.first) / height};
    };
    if (launch_.packed != nullptr && launch_.wideners != nullptr) {
      constexpr index_t panel = layout::narrow_panel, row = panel / 2;  // which is as long as so many floats
      const interval panels = share({first / panel, divide_up(end, panel)});
      list_.add(launch_.packed, (panels.first * layout_.k + k.first) * row, kc * row, panels.end - panels.first,
                layout_.k * row);
    } else if (launch_.packed != nullptr) {
      const interval part = share({first * kc, end * kc});
      list_.add(launch_.packed, k.first * layout_.ldc + part.first, part.end - part.first, 1, 0);
    } else if (layout_.b.k.is_contiguous()) {
      add(layout_.b, layout_.b_batch.offset(batch), k, share({first, end}));
    } else {
      add(layout_.b, layout_.b_batch.offset(batch), share(k), {first, end});
    }
  }

  void add(const matrix_operand<T>& operand, index_t origin, interval k, interval mn) {
    const bool along_k = operand.k.is_contiguous();
    if (!along_k && !operand.mn.is_contiguous()) return;
    const interval run = along_k ? k : mn, runs = along_k ? mn : k;
    const strided_axis& outer = along_k ? operand.mn : operand.k;
    list_.add(operand.data, origin + outer.offset(runs.first) + run.first, run.end - run.first, runs.end - runs.first,
              outer.inner_stride());
  }

  const layout& layout_;
  const kernel::launch& launch_;
  bool fetches_a_, fetches_b_, fetches_c_;
  list list_;
};

}  // namespace weft::detail::cpu_backend
