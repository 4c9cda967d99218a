// The kernels of a scatter. Each warp owns some rows and columns of the destination. It looks through all indices and
// applies its updates in order, so repeated indices give the CPU's result, without atomics. Floating-point updates are
// summed in scratch memory, in higher precision, between a launch that clears the sums and one that rounds them into
// the destination.
#pragma once

#include <type_traits>
#include <weft/detail/cuda/loop_nest.hpp>
#include <weft/ops/reduction/detail/wide_sum.hpp>

namespace weft::detail::cuda_backend {

struct scatter_arguments {
  static constexpr index_t stripe = 4 * warp_size;  // columns

  error_guard guard;
  const void* indices;
  const void* rows;
  void* destination;
  index_t updates, length, inner;
  index_t owners;  // of the rows: a power of two
  fast_divisor stripes;
  index_t items;

  // Each group has `slots` rows of sums: one for each row of the destination, or if that is longer for each update.
  // `marks` then has, for each row that is named, one of the updates that name it. The rest of it is never touched.
  void* sums;
  index_t* marks;
  index_t slots, sum_count;

  [[nodiscard]] WEFT_DETAIL_DEVICE index_t slot_of(index_t row) const { return marks == nullptr ? row : marks[row]; }
};

template <class Combine, class T> inline constexpr bool scatter_rounds =
    !std::is_void_v<Combine> && floating_element<T>;

template <class T, class Index> WEFT_DETAIL_DEVICE void run_clear_sums(const scatter_arguments& arguments) {
  if (arguments.guard.is_stopped()) return;
  const index_t first = block_index() * block_size() + thread_in_block(), step = block_count() * block_size();
  for (index_t i = first; i < arguments.sum_count; i += step)
    static_cast<wide_sum<T>*>(arguments.sums)[i] = wide_sum<T>();
  for (index_t i = first; arguments.marks != nullptr && i < arguments.updates; i += step) {
    const index_t row = static_cast<const Index*>(arguments.indices)[i];
    if (row >= 0 && row < arguments.length) arguments.marks[row] = i;  // whichever write stays will do
  }
}

template <class Combine, class T, class Index>
WEFT_DETAIL_DEVICE void run_round_sums(const scatter_arguments& arguments) {
  if (arguments.guard.is_stopped()) return;
  const index_t first = block_index() * block_size() + thread_in_block(), step = block_count() * block_size();
  for (index_t i = first; i < arguments.sum_count; i += step) {
    const index_t line = i / arguments.inner, slot = line % arguments.slots;
    const index_t row = arguments.marks == nullptr ? slot : index_t{static_cast<const Index*>(arguments.indices)[slot]};
    if (row < 0 || row >= arguments.length || arguments.slot_of(row) != slot) continue;
    T& to = static_cast<T*>(arguments.destination)[(line / arguments.slots * arguments.length + row) * arguments.inner +
                                                   i % arguments.inner];
    to = static_cast<T>(
        Combine::apply(static_cast<double>(to), static_cast<const wide_sum<T>*>(arguments.sums)[i].value()));
  }
}

// Combine is addition, subtraction, or void to replace.
template <class Combine, class T, class Index> WEFT_DETAIL_DEVICE void run_scatter(const scatter_arguments& arguments) {
  if (arguments.guard.is_stopped()) return;
  const auto* const indices = static_cast<const Index*>(arguments.indices);
  const int lane_id = thread_in_block() % warp_size;
  const index_t warps = block_count() * block_size() / warp_size;
  for (index_t item = (block_index() * block_size() + thread_in_block()) / warp_size; item < arguments.items;
       item += warps) {
    index_t group = item / arguments.owners;
    const index_t first_column = arguments.stripes.divmod(group) * arguments.stripe;
    const index_t end_column = min(arguments.inner, first_column + arguments.stripe);
    const index_t owner = item & (arguments.owners - 1);
    for (index_t first = 0; first < arguments.updates; first += warp_size) {
      const index_t row = first + lane_id < arguments.updates ? index_t{indices[first + lane_id]} : -1;
      unsigned owned_lanes =
          __ballot_sync(full_warp_mask, row >= 0 && row < arguments.length && (row & (arguments.owners - 1)) == owner);
      for (; owned_lanes != 0; owned_lanes &= owned_lanes - 1) {
        const index_t update = first + __ffs(static_cast<int>(owned_lanes)) - 1;
        const T* const from =
            static_cast<const T*>(arguments.rows) + (group * arguments.updates + update) * arguments.inner;
        if constexpr (scatter_rounds<Combine, T>) {
          auto* const to = static_cast<wide_sum<T>*>(arguments.sums) +
                           (group * arguments.slots + arguments.slot_of(indices[update])) * arguments.inner;
          for (index_t column = first_column + lane_id; column < end_column; column += warp_size)
            to[column].add(from[column]);
        } else {
          T* const to =
              static_cast<T*>(arguments.destination) + (group * arguments.length + indices[update]) * arguments.inner;
          for (index_t column = first_column + lane_id; column < end_column; column += warp_size) {
            if constexpr (std::is_void_v<Combine>) {
              to[column] = from[column];
            } else {
              to[column] = apply_map<Combine, T>(true, scalar_pack<T>(to[column]), scalar_pack<T>(from[column])).value;
            }
          }
        }
      }
    }
  }
}

template <class Combine, class T, class Index>
WEFT_DETAIL_KERNEL scatter_kernel(WEFT_DETAIL_ARGUMENTS scatter_arguments arguments) {
  WEFT_DETAIL_ON_DEVICE(run_scatter<Combine, T, Index>(arguments);)
}

template <class T, class Index>
WEFT_DETAIL_KERNEL clear_sums_kernel(WEFT_DETAIL_ARGUMENTS scatter_arguments arguments) {
  WEFT_DETAIL_ON_DEVICE(run_clear_sums<T, Index>(arguments);)
}

template <class Combine, class T, class Index>
WEFT_DETAIL_KERNEL round_sums_kernel(WEFT_DETAIL_ARGUMENTS scatter_arguments arguments) {
  WEFT_DETAIL_ON_DEVICE(run_round_sums<Combine, T, Index>(arguments);)
}

inline index_t scattered_sums(const kernel::launch& launch) {
  const plan::scatter_shape<index_t> sizes = launch.scatter();
  return sizes.outer * min(sizes.updates, sizes.length) * sizes.inner;
}

inline index_t scatter_mark_bytes(const kernel::launch& launch) {
  return round_up<index_t>(8 * launch.scatter().length, 16);
}

inline scatter_arguments scatter_arguments_of(const kernel::launch& launch) {
  constexpr int index_access = 0, update_access = 1, destination_access = 2;
  constexpr index_t saturating_warps = 4096, min_updates = 4;  // of each owner
  const auto [outer, updates, length, inner] = launch.scatter();
  const index_t stripes = divide_up(inner, scatter_arguments::stripe);
  const index_t owners =
      capped_bit_ceil(min(min(length, updates / min_updates), saturating_warps / (outer * stripes)), saturating_warps);
  return {.guard = launch.device->next_guard(),
          .indices = launch.base(index_access),
          .rows = launch.base(update_access),
          .destination = launch.base(destination_access),
          .updates = updates,
          .length = length,
          .inner = inner,
          .owners = owners,
          .stripes = fast_divisor::of(stripes),
          .items = outer * stripes * owners,
          .sums = nullptr,
          .marks = nullptr,
          .slots = min(updates, length),
          .sum_count = scattered_sums(launch)};
}

template <class Combine, class T, class Index> struct scatter_driver {
  static constexpr bool rounds = scatter_rounds<Combine, T>;

  static void run(const void*, const kernel::launch& launch) {
    if (scattered_sums(launch) == 0) return;
    scatter_arguments arguments = scatter_arguments_of(launch);
    const launch_config for_sums = launch_config::for_threads(arguments.sum_count);
    if constexpr (rounds) {
      if (arguments.length > arguments.updates) arguments.marks = reinterpret_cast<index_t*>(launch.shared_scratch);
      arguments.sums = launch.shared_scratch + scatter_mark_bytes(launch);
      launch.device->launch_kernel(&clear_sums_kernel<T, Index>, for_sums, arguments);
    }
    launch.device->launch_kernel(&scatter_kernel<Combine, T, Index>,
                                 launch_config::for_threads(arguments.items * warp_size), arguments);
    if constexpr (rounds) launch.device->launch_kernel(&round_sums_kernel<Combine, T, Index>, for_sums, arguments);
  }

  static kernel::workspace need(const void*, const kernel::launch& launch) {
    return {.shared = rounds ? scatter_mark_bytes(launch) + scattered_sums(launch) * index_t{sizeof(wide_sum<T>)} : 0};
  }
};

}  // namespace weft::detail::cuda_backend
