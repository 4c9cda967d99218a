/// @file
/// Operations that cut a tensor into a tuple of parts.
#pragma once

#include <tuple>
#include <utility>
#include <weft/graph/options.hpp>
#include <weft/ops/control/detail/cotangents.hpp>
#include <weft/ops/control/identity.hpp>
#include <weft/ops/shape/slice.hpp>

namespace weft {
namespace detail {

// Part Number of a split. Its inputs are the slice, which gives the value, and the parts_op node, which gets the
// gradient. That joins the parts' gradients with one concat, so the cost does not grow with their number.
template <int Number> struct part_op {
  static constexpr operation describe() {
    return {.kind = op_kind::alias, .name = "part", .tag = mix(hash_text("part"), Number), .differentiable = 2};
  }
  template <int, class G> static constexpr auto gradient(G, auto, auto, auto) {
    return cotangents<cotangent<part_op, G>>{};
  }
};

// Lengths is a std::integer_sequence, with -1 for the one part that takes what is left.
template <int Axis, class Lengths> struct parts_op;

template <int Axis, index_t... Lengths> struct parts_op<Axis, std::integer_sequence<index_t, Lengths...>> {
  static constexpr int count = sizeof...(Lengths);
  static constexpr index_t lengths[count] = {Lengths...};

  static constexpr operation describe() {
    return {.kind = op_kind::alias,
            .name = "split",
            .tag = hash({hash_text("split"), Axis, static_cast<hash_t>(Lengths)...}),
            .differentiable = 1};
  }

  // The length of the parts [first, last), without the one that is -1.
  static constexpr index_t explicit_length(int first, int last) {
    index_t sum = 0;
    for (int i = first; i < last; ++i) sum += max<index_t>(lengths[i], 0);
    return sum;
  }

  // Whether the part that is -1 comes before this one.
  static constexpr bool follows_inferred(int part) {
    for (int i = 0; i < part; ++i) {
      if (lengths[i] < 0) return true;
    }
    return false;
  }

  template <int I, class X> static constexpr auto slice_of(X x) {
    constexpr auto axis_length = axis_of<shape_of<X>, Axis>();
    constexpr index_t before = explicit_length(0, I), from_here = explicit_length(I, count),
                      total = explicit_length(0, count);
    constexpr index_t part_length = lengths[I];
    if constexpr (part_length < 0) {
      constexpr auto length = extent_excess<axis_length, total>();
      constexpr auto first = product<before>;
      return slice_axis<Axis, first, length>(x);
    } else if constexpr (follows_inferred(I)) {
      constexpr auto first = extent_excess<axis_length, from_here>();
      constexpr auto length = product<part_length>;
      return slice_axis<Axis, first, length>(x);
    } else {
      return slice_exactly<Axis, before, part_length>(x);
    }
  }

  template <int I, class X> static constexpr auto part(X x) {
    using sliced = decltype(slice_of<I>(x));
    return make<part_op<I>, dtype_of<X>, shape_of<sliced>>(sliced{}, make<parts_op, dtype_of<X>, shape_of<X>>(x));
  }

  template <class X, int... I> static constexpr auto concat_gradients(auto g, std::integer_sequence<int, I...>) {
    return reshape_to<shape_of<X>>(concat_unchecked<Axis, shape_of<X>>(
        cotangent_for<part_op<I>, dtype_of<X>, shape_of<decltype(slice_of<I>(X{}))>>(g)...));
  }

  template <int, class X> static constexpr auto gradient(auto g, auto, X) {
    return concat_gradients<X>(g, std::make_integer_sequence<int, count>{});
  }
};

WEFT_DETAIL_NAME(split)
WEFT_DETAIL_NAME(unstack)

template <int Axis, class Lengths, int I> struct split_rule : split_name {
  template <class X> static constexpr auto build(X x) {
    using parts = parts_op<Axis, Lengths>;
    constexpr auto axis_length = axis_of<shape_of<X>, Axis>();
    constexpr index_t needed = parts::explicit_length(0, parts::count);
    if constexpr (is_static(extent_of(axis_length))) {
      return parts::template part<I>(x);
    } else if constexpr (!parts::follows_inferred(parts::count)) {
      constexpr auto length = product<needed>;
      return parts::template part<I>(conform<split_name, with_axis<shape_of<X>, Axis, length>>(x));
    } else {
      return parts::template part<I>(at_least<split_name, Axis, needed>(x));
    }
  }
};

template <int Axis, class Lengths, int I> struct unstack_rule : unstack_name {
  static constexpr auto build(auto x) { return remove_axis<Axis>(parts_op<Axis, Lengths>::template part<I>(x)); }
};

// Equal parts of a run-time extent are the rows of a reshape, which checks that it divides.
template <int Axis, class Ones, int I> struct even_split_rule : split_name {
  template <class X> static constexpr auto build(X x) {
    constexpr auto axis_length = axis_of<shape_of<X>, Axis>();
    constexpr int count = Ones::size();
    constexpr auto length = derive<symbol_kind::quotient, axis_length, count>();
    return unstack_rule<Axis, Ones, I>::build(
        reshape_to<spliced<shape_of<X>, Axis, Axis + 1, shape<count, length>>>(x));
  }
};

template <int... I> std::integer_sequence<index_t, (I * 0 + 1)...> ones_for(std::integer_sequence<int, I...>);

template <template <int, class, int> class Rule, int Axis, class Lengths, int... I>
constexpr auto each_part([[maybe_unused]] const auto& x, std::integer_sequence<int, I...>) {
  return std::make_tuple(call<Rule<Axis, Lengths, I>>(x)...);
}

template <template <int, class, int> class Rule, int Axis, int Count> constexpr auto equal_parts(const auto& x) {
  using part_numbers = std::make_integer_sequence<int, Count>;
  return each_part<Rule, Axis, decltype(ones_for(part_numbers{}))>(x, part_numbers{});
}

// An `invalid` for each part, so that a structured binding adds no second error.
template <int Count> constexpr auto invalid_parts(invalid = {}) {
  return mp::mp_rename<mp::mp_repeat_c<mp::mp_list<invalid>, Count>, std::tuple>{};
}

template <index_t Axis, class X, index_t... Sizes>
constexpr auto split_by_sizes(const X& x, listed<list_kind::sizes, Sizes...>) {
  constexpr int axis = normalize_axis(Axis, shape_of<X>::rank);
  constexpr int count = sizeof...(Sizes);
  if constexpr (any_invalid<X>) {
    return invalid_parts<count>();
  } else if constexpr (axis == none) {
    return invalid_parts<count>(diagnose<split_name, diagnostic::axis, shape_of<X>>());
  } else {
    constexpr extent axis_length = value_of<shape_of<X>>.axes[axis];
    constexpr int inferred_count = (0 + ... + int{Sizes == -1});
    constexpr index_t explicit_length = (inferred_count + ... + Sizes);
    if constexpr (count == 0 || ((Sizes < -1) || ...) || inferred_count > 1 ||
                  explicit_length > bound_of(axis_length) ||
                  (inferred_count == 0 && compare_sizes(axis_length, {explicit_length}) == equality::impossible)) {
      WEFT_DETAIL_REPORT("split: the sizes must add up to the axis, and at most one may be -1", shape_of<X>,
                         axes<Sizes...>)
      return invalid_parts<count>();
    } else {
      return each_part<split_rule, axis, std::integer_sequence<index_t, Sizes...>>(
          x, std::make_integer_sequence<int, count>{});
    }
  }
}

}  // namespace detail

/// Takes an axis apart, which undoes stack().
/// @tparam Axis an axis with a static extent `n`
/// @param x a rank of 1 or more
/// @return a `std::tuple` of `n` tensors without that axis
/// @refuses an axis out of range, or with a run-time extent
template <std::int64_t Axis = 0, tensor_operand X> constexpr auto unstack(const X& x) {
  using x_shape = shape_of<X>;
  constexpr int axis = detail::normalize_axis(Axis, x_shape::rank);
  if constexpr (detail::any_invalid<X>) {
    return detail::invalid{};
  } else if constexpr (axis == detail::none) {
    return detail::diagnose<detail::unstack_name, detail::diagnostic::axis, x_shape>();
  } else if constexpr (!is_static(detail::value_of<x_shape>.axes[axis])) {
    WEFT_DETAIL_DIAGNOSE("unstack: the axis must have a static extent", x_shape);
  } else {
    constexpr auto count = static_cast<int>(bound_of(detail::value_of<x_shape>.axes[axis]));
    return detail::equal_parts<detail::unstack_rule, axis, count>(x);
  }
}

/// Cuts an axis into equal parts.
/// @tparam Axis the axis
/// @tparam Count the number of parts
/// @param x a rank of 1 or more
/// @return a `std::tuple` of `Count` tensors
/// @refuses an axis out of range, a count that does not divide it
/// @throws weft::error if the count does not divide a run-time extent
template <std::int64_t Axis, int Count, tensor_operand X>
  requires(Count > 0)
constexpr auto split(const X& x) {
  using x_shape = shape_of<X>;
  constexpr int axis = detail::normalize_axis(Axis, x_shape::rank);
  if constexpr (detail::any_invalid<X>) {
    return detail::invalid_parts<Count>();
  } else if constexpr (axis == detail::none) {
    return detail::invalid_parts<Count>(detail::diagnose<detail::split_name, detail::diagnostic::axis, x_shape>());
  } else if constexpr (is_static(detail::value_of<x_shape>.axes[axis]) &&
                       bound_of(detail::value_of<x_shape>.axes[axis]) % Count != 0) {
    WEFT_DETAIL_REPORT("split: the count must divide the axis", x_shape, detail::axes<Count>)
    return detail::invalid_parts<Count>();
  } else {
    return detail::equal_parts<detail::even_split_rule, axis, Count>(x);
  }
}

/// Cuts an axis into parts of given sizes: `split<1, sizes<2, -1, 3>>(x)`.
/// @tparam Axis the axis
/// @tparam Sizes `sizes<...>`, of which one may be -1 and takes what is left
/// @param x a rank of 1 or more
/// @return a `std::tuple` with a tensor for each size
/// @refuses an axis out of range, sizes that do not add up to it, more than one -1
/// @throws weft::error if the sizes do not add up to a run-time extent
template <std::int64_t Axis, detail::list_option<detail::list_kind::sizes> auto Sizes, tensor_operand X>
constexpr auto split(const X& x) {
  return detail::split_by_sizes<Axis>(x, list_of(Sizes));
}

}  // namespace weft
