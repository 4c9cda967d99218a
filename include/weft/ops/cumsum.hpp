#pragma once

#include <type_traits>
#include <weft/ops/map.hpp>
#include <weft/ops/options.hpp>
#include <weft/ops/routine.hpp>

namespace weft {
namespace detail {

enum class exclusive_flag : std::uint8_t { set };

template <class T, int Axis, bool Exclusive, bool Reverse> struct cumsum_routine
    : routine<cumsum_routine<T, Axis, Exclusive, Reverse>> {
  static constexpr const char* name = "cumsum";
  static constexpr hash_t attribute = hash({static_cast<hash_t>(dtype_code<T>), Axis, Exclusive, Reverse});
  static constexpr unsigned differentiable = 1;

  // A float's total would stop growing at 2^24 terms, and an integer's must wrap.
  using total = std::conditional_t<std::floating_point<T>, double, std::uint64_t>;

  static constexpr index_t scratch_bytes(const routine_item& item) {
    return 8 * (item.columns + 2 * most_routine_members);
  }

  // With more members than columns, each takes a stretch of a column, and starts from the totals of those before it.
  template <class Crew> WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, T* sums, const T* terms) {
    if (item.columns == 0) return;
    const index_t stretches = larger<index_t>(Crew::members() / item.columns, 1),
                  each = divide_up(item.rows, stretches);
    const index_t own = Crew::member() / item.columns, first_column = Crew::member() % item.columns;
    const index_t end_row = own < stretches ? smaller(item.rows, (own + 1) * each) : 0;
    const auto start_of = [&](index_t r) {
      return (item.number * item.rows + (Reverse ? item.rows - 1 - r : r)) * item.columns;
    };
    auto* const stretch_totals = item.scratch_as<total>();
    auto* const totals = stretch_totals + most_routine_members + own * item.columns;
    if (stretches > 1) {
      total sum = 0;
      for (index_t r = own * each; r < end_row; ++r) sum += static_cast<total>(terms[start_of(r) + first_column]);
      stretch_totals[Crew::member()] = sum;
      Crew::meet();
    }
    if (own >= stretches) return;
    for (index_t c = first_column; c < item.columns; c += Crew::members()) {
      totals[c] = 0;
      for (index_t earlier = 0; earlier < own; ++earlier) totals[c] += stretch_totals[earlier * item.columns + c];
    }
    for (index_t r = own * each; r < end_row; ++r) {
      const index_t first = start_of(r);
      for (index_t c = first_column; c < item.columns; c += Crew::members()) {
        const total before = totals[c];
        totals[c] += static_cast<total>(terms[first + c]);
        sums[first + c] = static_cast<T>(Exclusive ? before : totals[c]);
      }
    }
  }

  template <class X> static constexpr auto of(X x) {
    constexpr auto outer = count_of<shape_of<X>, 0, Axis>();
    constexpr auto length = axis_of<shape_of<X>, Axis>();
    constexpr auto inner = count_of<shape_of<X>, Axis + 1>();
    return run_routine<cumsum_routine, T, shape_of<X>, outer, length, inner>(x);
  }

  template <int> static constexpr auto gradient(auto g, auto, auto) {
    return cumsum_routine<T, Axis, Exclusive, !Reverse>::of(g);
  }
};

template <index_t Axis, bool Exclusive, bool Reverse> struct cumsum_rule : rule {
  WEFT_DETAIL_NAMED("cumsum")
  static constexpr domain accepts = domain::numeric;

  template <class X> static constexpr auto build(X x) {
    constexpr int axis = normalize_axis(Axis, shape_of<X>::rank);
    if constexpr (axis == none) {
      return refuse<cumsum_rule, fault::axis, shape_of<X>>();
    } else {
      return cumsum_routine<dtype_of<X>, axis, Exclusive, Reverse>::of(x);
    }
  }
};

}  // namespace detail

// In cumsum's angle brackets: each sum leaves out its own element.
inline constexpr detail::exclusive_flag exclusive = detail::exclusive_flag::set;

template <std::int64_t Axis = 0, detail::one_of<detail::exclusive_flag, detail::reverse_flag> auto... Flags,
          tensor_operand X>
constexpr auto cumsum(X&& x) {
  constexpr bool leaves_out = detail::has_flag<exclusive, Flags...>, backwards = detail::has_flag<reversed, Flags...>;
  return detail::call<detail::cumsum_rule<Axis, leaves_out, backwards>>(WEFT_DETAIL_FORWARD(x));
}

}  // namespace weft
