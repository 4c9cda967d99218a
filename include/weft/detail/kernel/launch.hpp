// What a session gives a back end to run one step.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <weft/detail/kernel/panel_layout.hpp>
#include <weft/detail/kernel/thread_pool.hpp>
#include <weft/detail/plan/step_sizes.hpp>

namespace weft::detail::cpu_backend {
struct operand_wideners;
}
namespace weft::detail::cuda_backend {
class device;
}

namespace weft::detail::kernel {

// The first failure in a step: of its earliest check, at the lowest position, whichever thread finds it.
class check_failure {
 public:
  struct finding {
    int check = none;
    index_t position = 0;
    dtype type = dtype::nothing;
    std::uint64_t left = 0, right = 0;  // the bits of the two values that the message shows
  };

  void report(const finding& candidate) {
    while (busy_.test_and_set(std::memory_order_acquire)) {
    }
    const bool earlier =
        candidate.check < first_.check || (candidate.check == first_.check && candidate.position < first_.position);
    if (first_.check == none || earlier) first_ = candidate;
    busy_.clear(std::memory_order_release);
  }

  [[nodiscard]] const finding& first() const { return first_; }

 private:
  std::atomic_flag busy_;
  finding first_;
};

// Bytes of scratch memory.
struct workspace {
  index_t shared = 0;
  index_t per_thread = 0;
};

// Elements from one row of a gemm's accumulator, or of its packed right operand, to the next.
constexpr index_t leading_dimension(index_t columns) { return round_up(columns, plan::widest_pack); }

// For a step that runs in tiles and sums across them. See detail/exec/tiling_search.hpp.
struct partial_sum {
  bool first = true;  // whether this is the first tile
  bool last = true;
  index_t terms = 0;          // of a reduction, in all tiles together
  std::byte* sums = nullptr;  // a gemm's accumulator. Its last launch multiplies nothing, and only runs the epilogue.
  const index_t* whole_sizes = nullptr;  // the untiled sizes, if a gemm's tiles must sum as the whole would
};

// They choose how memory is used, and never the order of a sum. The defaults are the least among the processors of the
// last years.
struct cache_sizes {
  index_t level_2 = index_t{512} << 10U;
  // What a kernel can touch and still find its results in the last level, which other cores and programs use too.
  index_t last_level = index_t{20} << 20U;
};

// The arguments of one run of a kernel.
struct launch {
  const plan::step* step;
  const index_t* sizes;                    // the values of the program's sizes in this run
  const plan::access* accesses = nullptr;  // the step's own
  const index_t* origins = nullptr;        // the offset of each of them
  std::byte* const* buffers = nullptr;
  std::byte* shared_scratch = nullptr;
  std::byte* thread_scratch = nullptr;
  index_t thread_scratch_bytes = 0;
  thread_pool* pool = nullptr;  // null on one thread
  check_failure* failure = nullptr;
  const std::byte* packed = nullptr;  // a gemm's right operand, as compiled::pack left it
  partial_sum part{};
  cache_sizes caches{};
  const cpu_backend::operand_wideners* wideners = nullptr;  // of a gemm that reads half floats
  const void* const* widened_operands = nullptr;  // or in their place: where each starts in a copy, if it has one
  // Only on a GPU:
  cuda_backend::device* device = nullptr;
  const plan::check_entry* checks = nullptr;  // the step's own
  bool writes_variables = false;

  [[nodiscard]] int workers_for(index_t cost) const { return pool == nullptr ? 1 : pool->workers_for(cost); }

  // Calls work(cursor) on each thread that gets one of the tasks, of which there is at least one.
  template <class Work> void parallel_for(int workers, index_t tasks, const Work& work) const {
    parallel_for(
        workers, tasks,
        [](const void* erased, thread_pool::task_cursor& cursor) { (*static_cast<const Work*>(erased))(cursor); },
        &work);
  }
  void parallel_for(int workers, index_t tasks, thread_pool::job work, const void* context) const {
    if (workers > 1 && tasks > 1)
      return pool->parallel_for(static_cast<int>(min<index_t>(workers, tasks)), tasks, work, context);
    thread_pool::task_cursor all_tasks(nullptr, 0, 0, tasks);
    work(context, all_tasks);
  }

  // One for each loop, innermost first.
  [[nodiscard]] constexpr const index_t* lengths() const { return sizes + plan::length_position(*step, 0); }
  [[nodiscard]] constexpr const index_t* strides(int access) const {
    return sizes + plan::stride_position(*step, access, 0);
  }

  [[nodiscard]] constexpr plan::gemm_shape<index_t> gemm() const { return named_sizes().gemm(); }
  [[nodiscard]] constexpr plan::gemm_axes<index_t> operand_axes() const { return named_sizes().operand_axes(); }
  [[nodiscard]] constexpr plan::scatter_shape<index_t> scatter() const { return named_sizes().scatter(); }
  [[nodiscard]] constexpr plan::routine_shape<index_t> routine() const { return named_sizes().routine(); }
  [[nodiscard]] constexpr plan::column_shape<index_t> columns() const { return named_sizes().columns(); }
  [[nodiscard]] constexpr plan::gather_axis<index_t> gather(int number) const { return named_sizes().gather(number); }
  [[nodiscard]] constexpr plan::step_sizes<index_t> named_sizes() const { return {*step, sizes}; }
  // The gemm whose order of summation this launch must keep.
  [[nodiscard]] constexpr plan::gemm_shape<index_t> whole_gemm() const {
    return plan::step_sizes(*step, part.whole_sizes != nullptr ? part.whole_sizes : sizes).gemm();
  }

  [[nodiscard]] constexpr std::byte* base(int access) const { return buffers[accesses[access].buffer]; }
  [[nodiscard]] constexpr std::byte* scratch_of(int worker) const {
    return thread_scratch + worker * thread_scratch_bytes;
  }

  // The iterations of the loops [first_loop, end_loop).
  [[nodiscard]] constexpr index_t span(int first_loop, int end_loop) const {
    index_t product = 1;
    for (int loop = first_loop; loop < end_loop; ++loop) product *= lengths()[loop];
    return product;
  }
  [[nodiscard]] constexpr index_t row_length() const { return span(0, step->row_loops); }
  [[nodiscard]] constexpr index_t rows() const { return span(step->row_loops, step->loops); }
};

// A kernel's entry points, which take `code` as their context.
struct compiled {
  const void* code;
  void (*run)(const void* code, const launch&);
  // Reads only the step and the sizes, and never asks for less when they grow.
  workspace (*need)(const void* code, const launch&);
  // A gemm with a batch of 1: copies the right operand, in its own element type, to k rows of
  // leading_dimension(n) elements; or for half floats, of n rounded up to max_panel_columns at most.
  panel_layout (*pack)(const launch&, std::byte* to) = nullptr;
};

}  // namespace weft::detail::kernel
