/// @file
/// Queues and buffers that last from run to run, in variables under a scope.
#pragma once

#include <weft/graph/scope.hpp>
#include <weft/ops/control/sequence.hpp>
#include <weft/ops/elementwise/floor_division.hpp>
#include <weft/ops/shape/take.hpp>
#include <weft/ops/state/assign.hpp>
#include <weft/ops/state/variable.hpp>

namespace weft {
namespace detail {

struct enqueue_check : rule {
  WEFT_DETAIL_NAMED("enqueue")
  static constexpr const char* failure = "the queue would hold {} items, and its capacity is {}";
};

struct dequeue_check {
  static constexpr const char* name = "dequeue";
  static constexpr const char* failure = "{} items are wanted, and the queue holds {}";
};

struct append_check : rule {
  WEFT_DETAIL_NAMED("append")
  static constexpr const char* failure = "the buffer would hold {} items, and its capacity is {}";
};

// What queues and buffers share: the variables <scope>/items and <scope>/size. CapacityCheck words the errors.
template <class CapacityCheck, class Scope, class T, index_t Capacity, class Item, class Flag> class container {
 public:
  static constexpr index_t capacity = Capacity;

  [[nodiscard]] static constexpr auto size() { return counter(scope<"size">); }

  [[nodiscard]] static constexpr auto clear() { return weft::assign(size(), zero); }

 protected:
  static constexpr literal<std::int64_t, Capacity> max_size{};

  static constexpr auto counter(auto name) {
    return get_variable<std::int64_t>(Scope{} / name, zeros_initializer, Flag{});
  }

  static constexpr auto items() {
    return declare<T>(typename decltype(Scope{} / scope<"items">)::text_type{}, spliced<Item, 0, 0, shape<Capacity>>{},
                      zeros_initializer, Flag{});
  }

  template <class X> static constexpr auto as_rows(X x) {
    if constexpr (is_literal<X>) {
      return weft::expand_dims<0>(call<broadcast_rule<Item>>(weft::cast<T>(x)));
    } else {
      return weft::expand_dims<0>(x);
    }
  }

  // Writes the rows from the slot `first` on, and wraps around at the end.
  template <class X> static constexpr auto add(X rows, auto first) {
    if constexpr (any_invalid<X>) {
      return rows;
    } else if constexpr (!std::is_same_v<dtype_of<X>, T>) {
      return diagnose<CapacityCheck, diagnostic::mixed_types, T, dtype_of<X>>();
    } else if constexpr (shape_of<X>::rank != Item::rank + 1 ||
                         !common_of<spliced<shape_of<X>, 0, min(shape_of<X>::rank, 1)>, Item>::possible) {
      return diagnose<CapacityCheck, diagnostic::unequal_other_axes, Item, shape_of<X>>();
    } else {
      constexpr auto count = axis_of<shape_of<X>, 0>();
      const auto total = size() + extent_as<std::int64_t, count>();
      const auto slots = (first + weft::range<count, std::int64_t>()) % max_size;
      return weft::group(check<CapacityCheck>(total <= max_size, total, typed<std::int64_t>(max_size)),
                         weft::scatter_update(items(), slots, rows), weft::assign(size(), total));
    }
  }
};

template <class Scope, class T, index_t Capacity, class Item, class Flag> class queue
    : public container<enqueue_check, Scope, T, Capacity, Item, Flag> {
 public:
  template <symbolic X> [[nodiscard]] static constexpr auto enqueue(X item) {
    return enqueue_many(queue::as_rows(item));
  }
  template <symbolic X> [[nodiscard]] static constexpr auto enqueue_many(X rows) {
    return queue::add(rows, front() + queue::size());
  }

  template <extent_argument auto Count> [[nodiscard]] static constexpr auto dequeue_many() {
    const auto count = extent_as<std::int64_t, Count>();
    const auto rows =
        gather_op<0>::build(queue::items(), (front() + weft::range<Count, std::int64_t>()) % queue::max_size);
    return with_effects(rows, check<dequeue_check>(count <= queue::size(), count, queue::size()),
                        weft::assign(front(), (front() + count) % queue::max_size),
                        weft::assign(queue::size(), queue::size() - count));
  }

  [[nodiscard]] static constexpr auto dequeue() { return remove_axis<0>(dequeue_many<1>()); }

 private:
  static constexpr auto front() { return queue::counter(scope<"front">); }
};

template <class Scope, class T, index_t Capacity, class Item, class Flag> class buffer
    : public container<append_check, Scope, T, Capacity, Item, Flag> {
 public:
  template <symbolic X> [[nodiscard]] static constexpr auto append(X item) {
    return append_many(buffer::as_rows(item));
  }
  template <symbolic X> [[nodiscard]] static constexpr auto append_many(X rows) {
    return buffer::add(rows, buffer::size());
  }

  template <extent_argument auto Dim> [[nodiscard]] static constexpr auto values() {
    return weft::take<0, Dim>(buffer::items(), buffer::size());
  }
};

}  // namespace detail

/// A first-in, first-out queue. It never blocks or grows.
///
/// Its members are:
/// - `enqueue(item)` and `enqueue_many(rows)` are effects. They add one item, or those of [n, ItemExtents...].
/// - `dequeue()` and `dequeue_many<n>()` are the oldest item, or the n oldest, with the effect of removing them.
/// - `size()` is an int64 scalar, and `capacity` a constant.
/// - `clear()` is an effect.
///
/// @tparam T the element type
/// @tparam Capacity the most items that it holds
/// @tparam ItemExtents the shape of one item
/// @param prefix the scope of its variables, which must be initialized
/// @param flag `untrainable` or `local`
/// @return the queue
/// @refuses items of another shape or element type
/// @throws weft::error from a run that would exceed the capacity, or take more items than there are. The queue is then
///   unchanged.
template <element T, std::int64_t Capacity, extent_argument auto... ItemExtents, scope_argument Scope,
          detail::variable_flag Flag = detail::untrainable_flag>
  requires(Capacity > 0)
constexpr auto fifo_queue([[maybe_unused]] Scope prefix, [[maybe_unused]] Flag flag = {}) {
  return detail::queue<Scope, T, Capacity, decltype(detail::declared_shape<ItemExtents...>()), Flag>{};
}

/// A list that items are appended to, up to a fixed capacity.
///
/// Its members are:
/// - `append(item)` and `append_many(rows)` are effects. They add one item, or those of [n, ItemExtents...].
/// - `values<Dim>()` is the items so far, [Dim, ItemExtents...]. It gives the run-time extent `Dim` its value.
/// - `size()` is an int64 scalar, and `capacity` a constant.
/// - `clear()` is an effect.
///
/// @tparam T the element type
/// @tparam Capacity the most items that it holds
/// @tparam ItemExtents the shape of one item
/// @param prefix the scope of its variables, which must be initialized
/// @param flag `untrainable` or `local`
/// @return the buffer
/// @refuses items of another shape or element type
/// @throws weft::error from a run that would exceed the capacity. The buffer is then unchanged.
template <element T, std::int64_t Capacity, extent_argument auto... ItemExtents, scope_argument Scope,
          detail::variable_flag Flag = detail::untrainable_flag>
  requires(Capacity > 0)
constexpr auto growing_buffer([[maybe_unused]] Scope prefix, [[maybe_unused]] Flag flag = {}) {
  return detail::buffer<Scope, T, Capacity, decltype(detail::declared_shape<ItemExtents...>()), Flag>{};
}

}  // namespace weft
