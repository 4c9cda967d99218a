/// @file
/// Cumulative sums, and the routine that cumulative products share with them.
#pragma once

#include <type_traits>
#include <weft/graph/detail/routine.hpp>
#include <weft/graph/options.hpp>
#include <weft/ops/elementwise/detail/map.hpp>
#include <weft/ops/reduction/detail/wide_sum.hpp>

namespace weft {
namespace detail {

enum class exclusive_flag : std::uint8_t { set };

// A prefix scan down each column of an item. An Accumulator starts at the identity, and has `name`,
// accumulate(element), accumulate(Accumulator) and value().
template <class Accumulator, class T, int Axis, bool Exclusive, bool Reverse> struct cumulative_routine
    : routine<cumulative_routine<Accumulator, T, Axis, Exclusive, Reverse>> {
  static constexpr const char* name = Accumulator::name;
  static constexpr hash_t attribute = hash({static_cast<hash_t>(dtype_code<T>), Axis, Exclusive, Reverse});
  static constexpr unsigned differentiable = 1;

  static constexpr index_t scratch_bytes(const routine_item& item) {
    return index_t{sizeof(Accumulator)} * (item.columns + 2 * max_routine_threads);
  }

  // With more threads than columns, each takes a chunk of a column, and starts from the totals of the chunks before it.
  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, T* results, const T* terms) {
    if (item.columns == 0) return;
    const index_t chunks = max<index_t>(ThreadGroup::thread_count() / item.columns, 1);
    const index_t chunk_length = divide_up(item.rows, chunks);
    const index_t chunk = ThreadGroup::thread_index() / item.columns;
    const index_t first_column = ThreadGroup::thread_index() % item.columns;
    const index_t end_row = chunk < chunks ? min(item.rows, (chunk + 1) * chunk_length) : 0;
    const auto start_of = [&](index_t r) {
      return (item.number * item.rows + (Reverse ? item.rows - 1 - r : r)) * item.columns;
    };
    auto* const chunk_totals = item.scratch_as<Accumulator>();
    auto* const totals = chunk_totals + max_routine_threads + chunk * item.columns;
    if (chunks > 1) {
      Accumulator total;
      for (index_t r = chunk * chunk_length; r < end_row; ++r) total.accumulate(terms[start_of(r) + first_column]);
      chunk_totals[ThreadGroup::thread_index()] = total;
      ThreadGroup::barrier();
    }
    if (chunk >= chunks) return;
    for (index_t c = first_column; c < item.columns; c += ThreadGroup::thread_count()) {
      totals[c] = Accumulator();
      for (index_t earlier = 0; earlier < chunk; ++earlier)
        totals[c].accumulate(chunk_totals[earlier * item.columns + c]);
    }
    for (index_t r = chunk * chunk_length; r < end_row; ++r) {
      const index_t first = start_of(r);
      for (index_t c = first_column; c < item.columns; c += ThreadGroup::thread_count()) {
        const Accumulator before = totals[c];
        totals[c].accumulate(terms[first + c]);
        results[first + c] = static_cast<T>((Exclusive ? before : totals[c]).value());
      }
    }
  }

  template <class X> static constexpr auto apply_to(X x) {
    constexpr auto outer = count_of<shape_of<X>, 0, Axis>();
    constexpr auto length = axis_of<shape_of<X>, Axis>();
    constexpr auto inner = count_of<shape_of<X>, Axis + 1>();
    return run_routine<cumulative_routine, T, shape_of<X>, outer, length, inner>(x);
  }

  template <int> static constexpr auto gradient(auto g, auto, auto x) {
    return Accumulator::template gradient<Axis, Exclusive, Reverse>(g, x);
  }
};

// A sum or product of integers, which wraps.
template <class Name, bool Product> struct integer_accumulator : Name {
  std::uint64_t total = Product ? 1 : 0;

  WEFT_DETAIL_IN_KERNELS void accumulate(std::uint64_t term) { total = Product ? total * term : total + term; }
  WEFT_DETAIL_IN_KERNELS void accumulate(integer_accumulator other) { accumulate(other.total); }
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS std::uint64_t value() const { return total; }
};

// Name::accumulator<T> is the Accumulator for elements of type T.
template <class Name, index_t Axis, auto... Flags> struct cumulative_rule : Name {
  static constexpr domain accepts = domain::numeric;

  template <class X> static constexpr auto build(X x) {
    constexpr int axis = normalize_axis(Axis, shape_of<X>::rank);
    if constexpr (axis == none) {
      return diagnose<cumulative_rule, diagnostic::axis, shape_of<X>>();
    } else {
      using T = dtype_of<X>;
      constexpr bool is_exclusive = has_flag<exclusive_flag::set, Flags...>;
      constexpr bool is_reversed = has_flag<reverse_flag::set, Flags...>;
      return cumulative_routine<typename Name::template accumulator<T>, T, axis, is_exclusive, is_reversed>::apply_to(
          x);
    }
  }
};

template <class T> struct sum_accumulator {
  static constexpr const char* name = "cumsum";
  wide_sum<T> sum{0.0};

  WEFT_DETAIL_IN_KERNELS void accumulate(double term) { sum.add(term); }
  WEFT_DETAIL_IN_KERNELS void accumulate(sum_accumulator other) { sum.add(other.value()); }
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS double value() const { return sum.value(); }

  template <int Axis, bool Exclusive, bool Reverse> static constexpr auto gradient(auto g, auto) {
    return cumulative_routine<sum_accumulator, T, Axis, Exclusive, !Reverse>::apply_to(g);
  }
};

struct cumsum_name : rule {
  WEFT_DETAIL_NAMED("cumsum")
  template <class T> using accumulator =
      std::conditional_t<std::integral<T>, integer_accumulator<cumsum_name, false>, sum_accumulator<T>>;
};

}  // namespace detail

/// For cumsum() and cumprod(): each result leaves out its own element.
inline constexpr detail::exclusive_flag exclusive = detail::exclusive_flag::set;

/// Sums the elements up to each one along an axis. A floating-point sum carries about twice the type's digits, and each
/// result is rounded once.
/// @tparam Axis the axis
/// @tparam Flags `exclusive` to leave each element out of its own result, `reversed` to run from the end, both or
///   neither
/// @param x numbers. Integers wrap.
/// @return the shape and element type of `x`
/// @refuses an axis out of range, `bool`
template <std::int64_t Axis = 0, detail::one_of<detail::exclusive_flag, detail::reverse_flag> auto... Flags,
          tensor_operand X>
constexpr auto cumsum(X&& x) {
  return detail::call<detail::cumulative_rule<detail::cumsum_name, Axis, Flags...>>(WEFT_DETAIL_FORWARD(x));
}

}  // namespace weft
