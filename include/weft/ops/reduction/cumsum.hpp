// Running sums, and the routine that running products share with them.
#pragma once

#include <type_traits>
#include <weft/graph/detail/routine.hpp>
#include <weft/graph/options.hpp>
#include <weft/ops/elementwise/detail/map.hpp>
#include <weft/ops/reduction/detail/wide_numbers.hpp>

namespace weft {
namespace detail {

enum class exclusive_flag : std::uint8_t { set };

// Total starts at the identity. It has `name`, take(element), take(Total) and value().
template <class Total, class T, int Axis, bool Exclusive, bool Reverse> struct running_routine
    : routine<running_routine<Total, T, Axis, Exclusive, Reverse>> {
  static constexpr const char* name = Total::name;
  static constexpr hash_t attribute = hash({static_cast<hash_t>(dtype_code<T>), Axis, Exclusive, Reverse});
  static constexpr unsigned differentiable = 1;

  static constexpr index_t scratch_bytes(const routine_item& item) {
    return index_t{sizeof(Total)} * (item.columns + 2 * max_routine_threads);
  }

  // With more members than columns, each takes a stretch of a column, and starts from the totals of those before it.
  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, T* results, const T* terms) {
    if (item.columns == 0) return;
    const index_t stretches = max<index_t>(ThreadGroup::thread_count() / item.columns, 1),
                  each = divide_up(item.rows, stretches);
    const index_t own = ThreadGroup::thread_index() / item.columns,
                  first_column = ThreadGroup::thread_index() % item.columns;
    const index_t end_row = own < stretches ? min(item.rows, (own + 1) * each) : 0;
    const auto start_of = [&](index_t r) {
      return (item.number * item.rows + (Reverse ? item.rows - 1 - r : r)) * item.columns;
    };
    auto* const stretch_totals = item.scratch_as<Total>();
    auto* const totals = stretch_totals + max_routine_threads + own * item.columns;
    if (stretches > 1) {
      Total total;
      for (index_t r = own * each; r < end_row; ++r) total.take(terms[start_of(r) + first_column]);
      stretch_totals[ThreadGroup::thread_index()] = total;
      ThreadGroup::barrier();
    }
    if (own >= stretches) return;
    for (index_t c = first_column; c < item.columns; c += ThreadGroup::thread_count()) {
      totals[c] = Total();
      for (index_t earlier = 0; earlier < own; ++earlier) totals[c].take(stretch_totals[earlier * item.columns + c]);
    }
    for (index_t r = own * each; r < end_row; ++r) {
      const index_t first = start_of(r);
      for (index_t c = first_column; c < item.columns; c += ThreadGroup::thread_count()) {
        const Total before = totals[c];
        totals[c].take(terms[first + c]);
        results[first + c] = static_cast<T>((Exclusive ? before : totals[c]).value());
      }
    }
  }

  template <class X> static constexpr auto of(X x) {
    constexpr auto outer = count_of<shape_of<X>, 0, Axis>();
    constexpr auto length = axis_of<shape_of<X>, Axis>();
    constexpr auto inner = count_of<shape_of<X>, Axis + 1>();
    return run_routine<running_routine, T, shape_of<X>, outer, length, inner>(x);
  }

  template <int> static constexpr auto gradient(auto g, auto, auto x) {
    return Total::template gradient<Axis, Exclusive, Reverse>(g, x);
  }
};

// A sum or product of integers, which wraps.
template <class Name, bool Product> struct running_integer : Name {
  std::uint64_t total = Product ? 1 : 0;

  WEFT_DETAIL_IN_KERNELS void take(std::uint64_t term) { total = Product ? total * term : total + term; }
  WEFT_DETAIL_IN_KERNELS void take(running_integer other) { take(other.total); }
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS std::uint64_t value() const { return total; }
};

// Name::total<T> is the Total for elements of type T.
template <class Name, index_t Axis, auto... Flags> struct running_rule : Name {
  static constexpr domain accepts = domain::numeric;

  template <class X> static constexpr auto build(X x) {
    constexpr int axis = normalize_axis(Axis, shape_of<X>::rank);
    if constexpr (axis == none) {
      return diagnose<running_rule, diagnostic::axis, shape_of<X>>();
    } else {
      using T = dtype_of<X>;
      constexpr bool leaves_out = has_flag<exclusive_flag::set, Flags...>;
      constexpr bool backwards = has_flag<reverse_flag::set, Flags...>;
      return running_routine<typename Name::template total<T>, T, axis, leaves_out, backwards>::of(x);
    }
  }
};

template <class T> struct running_sum_of {
  static constexpr const char* name = "cumsum";
  wide_sum<T> sum{0.0};

  WEFT_DETAIL_IN_KERNELS void take(double term) { sum.add(term); }
  WEFT_DETAIL_IN_KERNELS void take(running_sum_of other) { sum.add(other.value()); }
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS double value() const { return sum.value(); }

  template <int Axis, bool Exclusive, bool Reverse> static constexpr auto gradient(auto g, auto) {
    return running_routine<running_sum_of, T, Axis, Exclusive, !Reverse>::of(g);
  }
};

struct cumsum_name : rule {
  WEFT_DETAIL_NAMED("cumsum")
  template <class T> using total =
      std::conditional_t<std::integral<T>, running_integer<cumsum_name, false>, running_sum_of<T>>;
};

}  // namespace detail

// In the angle brackets of cumsum and cumprod: each result leaves out its own element.
inline constexpr detail::exclusive_flag exclusive = detail::exclusive_flag::set;

// The sum of the elements up to each one along Axis.
template <std::int64_t Axis = 0, detail::one_of<detail::exclusive_flag, detail::reverse_flag> auto... Flags,
          tensor_operand X>
constexpr auto cumsum(X&& x) {
  return detail::call<detail::running_rule<detail::cumsum_name, Axis, Flags...>>(WEFT_DETAIL_FORWARD(x));
}

}  // namespace weft
