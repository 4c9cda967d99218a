// Runs a routine on the GPU, one block to an item. See graph/detail/routine.hpp.
#pragma once

#include <type_traits>
#include <utility>
#include <weft/detail/cuda/integer_dots.hpp>
#include <weft/detail/cuda/loop_nest.hpp>
#include <weft/detail/cuda/scalar_pack.hpp>
#include <weft/detail/cuda/tile_product.hpp>
#include <weft/detail/kernel/routine_arguments.hpp>
#include <weft/detail/support/one_double.hpp>

namespace weft::detail::cuda_backend {

static_assert(block_threads <= max_routine_threads);

// The thread group that a routine is given.
struct thread_block {
  WEFT_DETAIL_DEVICE static index_t thread_index() { return thread_in_block(); }
  WEFT_DETAIL_DEVICE static index_t thread_count() { return block_size(); }
  WEFT_DETAIL_DEVICE static void barrier() { __syncthreads(); }

  static constexpr int lanes = 1, registers = 32;
  template <class T> using pack_of = scalar_pack<T>;

  template <bool Full, class T> WEFT_DETAIL_DEVICE static pack_of<T> load(const T* from, int) { return *from; }
  template <bool Full, class T> WEFT_DETAIL_DEVICE static void store(T* to, pack_of<T> x, int) { *to = x.value; }

  template <bool Full, class T> WEFT_DETAIL_DEVICE static pack_of<widened<T>> load_widened(const T* from, int) {
    return pack_of<T>(*from).template to<widened<T>>();
  }

  WEFT_DETAIL_DEVICE static pack_of<float> sum_of_each(pack_of<float>* square) { return *square; }
  template <class Reducer, class T> WEFT_DETAIL_DEVICE static T reduce(pack_of<T> x) { return x.value; }
  template <class T> WEFT_DETAIL_DEVICE static void transpose(pack_of<T>*) {}
  template <bool ToFirstLevel = false> WEFT_DETAIL_DEVICE static void prefetch(const void*, index_t) {}

  using doubles = one_double;
  using integers = integer_dots;

  template <class T> static constexpr index_t panel_width = tile_side;

  template <class T> WEFT_DETAIL_DEVICE static void multiply(const panel_product<T>& of) {
    staged_operands<T>& staged = *shared_at<staged_operands<T>>(0);
    const auto columns = static_cast<int>(of.n);
    for (index_t top = 0; top < of.m; top += tile_side) {
      const auto rows = static_cast<int>(min<index_t>(of.m - top, tile_side));
      tile_sums<T> sums(rows, columns);
      for (index_t k = 0; k < of.k; k += tile_k) {
        const auto k_count = static_cast<int>(min<index_t>(of.k - k, tile_k));
        const T *const a = of.a + top * of.a_row_stride + k * of.a_column_stride, *const b = of.b + k * tile_side;
        staged.a.fetch(of.a_column_stride == 1, rows, k_count,
                       [&](int i, int step) { return a[i * of.a_row_stride + step * of.a_column_stride]; });
        staged.b.fetch(false, columns, k_count, [&](int j, int step) { return b[step * tile_side + j]; });
        __syncthreads();  // the tiles of A and B are there
        sums.add(staged, k_count);
        __syncthreads();  // they are used up
      }
      WEFT_DETAIL_UNROLL
      for (int e = 0; e < vector_width * vector_width; ++e) {
        const int i = sums.row + e / vector_width, j = sums.column + e % vector_width;
        if (i >= rows || j >= columns) continue;
        T& c = of.c[(top + i) * tile_side + j];
        c = sums.rows[e / vector_width].items[e % vector_width].value + (of.accumulates ? c : -T{});
      }
    }
    barrier();
  }

  WEFT_DETAIL_DEVICE static void subtract_product(const matrix_operands& of) {
    for (index_t element = thread_index(); element < of.m * of.n; element += thread_count()) {
      const index_t i = element / of.n, j = element % of.n;
      const double* const row = of.a + i * of.a_row_stride;
      double sum = of.c[i * of.c_stride + j];
      for (index_t k = 0; k < of.k; ++k)
        sum = doubles::subtract_product(sum, row[k * of.a_column_stride], of.b[k * of.b_stride + j]);
      of.c[i * of.c_stride + j] = sum;
    }
    barrier();
  }

  // A bitonic network whose comparisons all point one way, so the items that a power of two lacks can be left out.
  template <class Key> WEFT_DETAIL_DEVICE static keyed<Key>* sort(keyed<Key>* items, keyed<Key>*, index_t count) {
    const auto comes_before = [](keyed<Key> a, keyed<Key> b) {
      return a.key != b.key ? a.key < b.key : a.position < b.position;
    };
    for (index_t run = 1; run < count; run *= 2) {
      for (index_t distance = run; distance > 0; distance /= 2) {
        for (index_t pair = thread_index();; pair += thread_count()) {
          const index_t low = 2 * pair - (pair & (distance - 1));
          if (low >= count) break;
          const index_t high = distance == run ? low ^ (2 * run - 1) : low + distance;
          if (high < count && comes_before(items[high], items[low])) swap_values(items[low], items[high]);
        }
        barrier();
      }
    }
    return items;
  }
};

// A routine's result and operands, as a kernel's argument.
template <class... Arrays> struct routine_arrays {
  static routine_arrays at(const kernel::launch&, int, int) { return {}; }
  template <class Routine> WEFT_DETAIL_DEVICE void run(const routine_item& item, const auto&... arrays) const {
    Routine::template run<thread_block>(item, arrays...);
  }
};

template <class First, class... Rest> struct routine_arrays<First, Rest...> {
  First first;
  routine_arrays<Rest...> rest;

  static routine_arrays at(const kernel::launch& launch, int access, int next) {
    return {kernel::routine_argument<First>::at(launch, access), routine_arrays<Rest...>::at(launch, next, next + 1)};
  }
  template <class Routine> WEFT_DETAIL_DEVICE void run(const routine_item& item, const auto&... earlier) const {
    rest.template run<Routine>(item, earlier..., first);
  }
};

template <class Arrays> struct routine_arguments {
  error_guard guard;
  routine_item sizes;
  index_t scratch_bytes;  // of each block
  Arrays arrays;
};

template <class Routine, class Arrays>
WEFT_DETAIL_DEVICE void run_routine_block(const routine_arguments<Arrays>& arguments) {
  if (arguments.guard.is_stopped()) return;
  routine_item item = arguments.sizes;
  item.scratch += block_index() * arguments.scratch_bytes;
  for (item.number = block_index(); item.items > item.number; item.number += block_count()) {
    arguments.arrays.template run<Routine>(item);
    thread_block::barrier();  // before the next item takes the scratch memory
  }
}

template <class Routine, class Arrays>
WEFT_DETAIL_LONG_KERNEL routine_kernel(WEFT_DETAIL_ARGUMENTS routine_arguments<Arrays> arguments) {
  WEFT_DETAIL_ON_DEVICE(run_routine_block<Routine>(arguments);)
}

template <class Routine, class Signature> struct routine_driver;

template <class Routine, class Out, class... In>
struct routine_driver<Routine, void (*)(const routine_item&, Out, In...)> {
  static void run(const void*, const kernel::launch& launch) {
    routine_arguments<routine_arrays<Out, In...>> arguments{
        .guard = launch.device->next_guard(),
        .sizes = sizes_of(launch),
        .scratch_bytes = block_bytes(launch),
        .arrays = routine_arrays<Out, In...>::at(launch, sizeof...(In), 0)};
    if (arguments.sizes.items == 0) return;
    arguments.sizes.scratch = launch.shared_scratch;
    launch_config config{.blocks = need(nullptr, launch).shared / arguments.scratch_bytes, .threads = block_threads};
    if constexpr (std::is_void_v<typename Routine::panel_element>) {
      config.threads = launch_config::for_threads(Routine::item_cost(arguments.sizes) / 2).threads;
    } else {
      config.shared_bytes = sizeof(staged_operands<typename Routine::panel_element>);
    }
    launch.device->launch_kernel(&routine_kernel<Routine, routine_arrays<Out, In...>>, config, arguments);
  }

  static kernel::workspace need(const void*, const kernel::launch& launch) {
    constexpr index_t max_scratch_bytes = index_t{64} << 20U;
    return {.shared = min(min(sizes_of(launch).items, launch_config::max_blocks) * block_bytes(launch),
                          max(block_bytes(launch), max_scratch_bytes))};
  }

 private:
  static routine_item sizes_of(const kernel::launch& launch) { return routine_item::with_sizes(launch.routine()); }
  static index_t block_bytes(const kernel::launch& launch) {
    return round_up<index_t>(Routine::scratch_bytes(sizes_of(launch)) + 1, 16);
  }
};

}  // namespace weft::detail::cuda_backend
