// Cutting a tensor into a tuple of parts. The gradient joins the parts' own, so its cost does not grow with their
// number.
#pragma once

#include <tuple>
#include <utility>
#include <weft/graph/options.hpp>
#include <weft/ops/control/detail/cotangents.hpp>
#include <weft/ops/control/identity.hpp>
#include <weft/ops/shape/slice.hpp>

namespace weft {
namespace detail {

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

  static constexpr index_t stated(int first, int last) {
    index_t sum = 0;
    for (int i = first; i < last; ++i) sum += max<index_t>(lengths[i], 0);
    return sum;
  }

  static constexpr bool follows_open(int part) {
    for (int i = 0; i < part; ++i) {
      if (lengths[i] < 0) return true;
    }
    return false;
  }

  template <int I, class X> static constexpr auto slice_of(X x) {
    constexpr auto whole = axis_of<shape_of<X>, Axis>();
    constexpr index_t earlier = stated(0, I), all = stated(0, count), rest = stated(I, count), own = lengths[I];
    if constexpr (own < 0) {
      constexpr auto length = extent_excess<whole, all>();
      constexpr auto first = product<earlier>;

      return slice_axis<Axis, first, length>(x);
    } else if constexpr (follows_open(I)) {
      constexpr auto first = extent_excess<whole, rest>();
      constexpr auto length = product<own>;
      return slice_axis<Axis, first, length>(x);
    } else {
      return take_exactly<Axis, earlier, own>(x);
    }
  }

  template <int I, class X> static constexpr auto part(X x) {
    using own = decltype(slice_of<I>(x));
    return make<part_op<I>, dtype_of<X>, shape_of<own>>(own{}, make<parts_op, dtype_of<X>, shape_of<X>>(x));
  }

  template <class X, int... I> static constexpr auto joined(auto g, std::integer_sequence<int, I...>) {
    return reshape_to<shape_of<X>>(
        join<Axis, shape_of<X>>(cotangent_for<part_op<I>, dtype_of<X>, shape_of<decltype(slice_of<I>(X{}))>>(g)...));
  }

  template <int, class X> static constexpr auto gradient(auto g, auto, X) {
    return joined<X>(g, std::make_integer_sequence<int, count>{});
  }
};

WEFT_DETAIL_NAME(split)
WEFT_DETAIL_NAME(unstack)

template <int Axis, class Lengths, int I> struct split_rule : split_name {
  template <class X> static constexpr auto build(X x) {
    using parts = parts_op<Axis, Lengths>;
    constexpr auto whole = axis_of<shape_of<X>, Axis>();
    constexpr index_t needed = parts::stated(0, parts::count);
    if constexpr (is_static(extent_of(whole))) {
      return parts::template part<I>(x);
    } else if constexpr (!parts::follows_open(parts::count)) {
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
    constexpr auto whole = axis_of<shape_of<X>, Axis>();
    constexpr int count = Ones::size();
    constexpr auto length = derive<symbol_kind::quotient, whole, count>();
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
  using numbers = std::make_integer_sequence<int, Count>;
  return each_part<Rule, Axis, decltype(ones_for(numbers{}))>(x, numbers{});
}

// As many refusals as there would be parts, so that a structured binding adds no second error.
template <int Count> constexpr auto refusals(invalid = {}) {
  return mp::mp_rename<mp::mp_repeat_c<mp::mp_list<invalid>, Count>, std::tuple>{};
}

template <index_t Axis, class X, index_t... Sizes>
constexpr auto split_by_sizes(const X& x, listed<list_kind::sizes, Sizes...>) {
  constexpr int axis = normalize_axis(Axis, shape_of<X>::rank);
  constexpr int count = sizeof...(Sizes);
  if constexpr (any_invalid<X>) {
    return refusals<count>();
  } else if constexpr (axis == none) {
    return refusals<count>(diagnose<split_name, diagnostic::axis, shape_of<X>>());
  } else {
    constexpr extent whole = value_of<shape_of<X>>.axes[axis];
    constexpr int open = (0 + ... + int{Sizes == -1});
    constexpr index_t stated = (open + ... + Sizes);
    if constexpr (count == 0 || ((Sizes < -1) || ...) || open > 1 || stated > bound_of(whole) ||
                  (open == 0 && compare_sizes(whole, {stated}) == equality::impossible)) {
      WEFT_DETAIL_REPORT("split: the sizes must add up to the axis, and at most one may be -1", shape_of<X>,
                         axes<Sizes...>)
      return refusals<count>();
    } else {
      return each_part<split_rule, axis, std::integer_sequence<index_t, Sizes...>>(
          x, std::make_integer_sequence<int, count>{});
    }
  }
}

}  // namespace detail

// A std::tuple of the tensors along Axis.
template <std::int64_t Axis = 0, tensor_operand X> constexpr auto unstack(const X& x) {
  using from = shape_of<X>;
  constexpr int axis = detail::normalize_axis(Axis, from::rank);
  if constexpr (detail::any_invalid<X>) {
    return detail::invalid{};
  } else if constexpr (axis == detail::none) {
    return detail::diagnose<detail::unstack_name, detail::diagnostic::axis, from>();
  } else if constexpr (!is_static(detail::value_of<from>.axes[axis])) {
    WEFT_DETAIL_DIAGNOSE("unstack: the axis must have a static extent", from);
  } else {
    constexpr auto count = static_cast<int>(bound_of(detail::value_of<from>.axes[axis]));
    return detail::equal_parts<detail::unstack_rule, axis, count>(x);
  }
}

// A std::tuple of Count equal parts along Axis.
template <std::int64_t Axis, int Count, tensor_operand X>
  requires(Count > 0)
constexpr auto split(const X& x) {
  using from = shape_of<X>;
  constexpr int axis = detail::normalize_axis(Axis, from::rank);
  if constexpr (detail::any_invalid<X>) {
    return detail::refusals<Count>();
  } else if constexpr (axis == detail::none) {
    return detail::refusals<Count>(detail::diagnose<detail::split_name, detail::diagnostic::axis, from>());
  } else if constexpr (is_static(detail::value_of<from>.axes[axis]) &&
                       bound_of(detail::value_of<from>.axes[axis]) % Count != 0) {
    WEFT_DETAIL_REPORT("split: the count must divide the axis", from, detail::axes<Count>)
    return detail::refusals<Count>();
  } else {
    return detail::equal_parts<detail::even_split_rule, axis, Count>(x);
  }
}

// split<1, sizes<2, -1, 3>>(x), where -1 takes what is left.
template <std::int64_t Axis, detail::list_option<detail::list_kind::sizes> auto Sizes, tensor_operand X>
constexpr auto split(const X& x) {
  return detail::split_by_sizes<Axis>(x, list_of(Sizes));
}

}  // namespace weft
