/// @file
/// Contractions over labelled axes. Each pair of operands is one batched gemm, from left to right.
#pragma once

#include <weft/ops/linalg/detail/contraction_plan.hpp>
#include <weft/ops/linalg/matmul.hpp>

namespace weft {
namespace detail {

// Builds the graph of a contraction_plan. Source::labels<Ranks...>() gives the operands' labels.
template <class Source, class... Shapes> struct contraction {
  static constexpr int operands = sizeof...(Shapes);
  static constexpr labelling<operands> labels = Source::template labels<Shapes::rank...>();
  static constexpr contraction_plan<operands> plan{labels, {&value_of<Shapes>...}};

  template <int Operand> struct full_source {
    static constexpr shape_value value = plan.steps[Operand].full;
  };

  // Zeroes the elements at which two axes with one label differ, so that a sum over one of them takes the diagonal.
  template <int Operand, int Axis = 0, class X> static constexpr auto on_diagonals(X x) {
    if constexpr (Axis == shape_of<X>::rank) {
      return x;
    } else if constexpr (in_mask(plan.steps[Operand].repeats, Axis)) {
      constexpr int first = labels.inputs[Operand].find(labels.inputs[Operand].items[Axis]);
      const auto equal = iota_along<shape_of<X>, first>() == iota_along<shape_of<X>, Axis>();
      return on_diagonals<Operand, Axis + 1>(weft::where(equal, x, zero));
    } else {
      return on_diagonals<Operand, Axis + 1>(x);
    }
  }

  // Broadcasts an operand, sums out the axes that nothing else needs, and orders the rest for its gemm.
  template <int Operand> static constexpr auto prepared(auto x) {
    using full = spelled_shape<full_source<Operand>>;
    constexpr int summed = plan.steps[Operand].summed;
    constexpr permutation order = plan.steps[Operand].right_order;
    const auto expanded = on_diagonals<Operand>(broadcast_unchecked<full>(conform<Source, full, true>(x)));
    return permute<order>(reshape_to<collapsed<full, summed, false>>(reduce_keepdims<sum_reducer, summed>(expanded)));
  }

  // a has the axes (batch, free, contracted), and b has (batch, contracted, free).
  template <int BatchAxes, int ContractedAxes, class A, class B> static constexpr auto gemm_of(A a, B b) {
    using left = shape_of<A>;
    using right = shape_of<B>;
    constexpr auto batch = count_of<left, 0, BatchAxes>();
    constexpr auto m = count_of<left, BatchAxes, left::rank - ContractedAxes>();
    constexpr auto k = count_of<left, left::rank - ContractedAxes>();
    constexpr auto n = count_of<right, BatchAxes + ContractedAxes>();
    using result = spliced<right, 0, BatchAxes + ContractedAxes, subshape<left, 0, left::rank - ContractedAxes>>;
    const auto first = reshape_to<shape<batch, m, k>>(a);
    const auto second = reshape_to<shape<batch, k, n>>(b);
    if constexpr (ContractedAxes == 0) {
      return reshape_to<result>(first * second);
    } else if constexpr (is_exactly(extent_of(m), 1) && is_exactly(extent_of(n), 1)) {
      constexpr int last_axis_mask = 1 << 2;  // dot products need no gemm
      return reshape_to<result>(
          reduce_keepdims<sum_reducer, last_axis_mask>(first * reshape_to<shape<batch, 1, k>>(b)));
    } else {
      return reshape_to<result>(contract_op::into<shape<batch, m, n>>(first, second));
    }
  }

  template <int Operand> static constexpr auto contract_from(auto partial) {
    constexpr permutation order = plan.output_order;
    return permute<order>(partial);
  }

  template <int Operand> static constexpr auto contract_from(auto partial, auto next, auto... rest) {
    constexpr permutation order = plan.steps[Operand].left_order;
    constexpr int batch = plan.steps[Operand].batch_axes, contracted = plan.steps[Operand].contracted_axes;
    return contract_from<Operand + 1>(gemm_of<batch, contracted>(permute<order>(partial), prepared<Operand>(next)),
                                      rest...);
  }
};

template <class Rule> struct contraction_rule : rule {
  static constexpr domain accepts = domain::signed_numeric;

  template <class First, class... Rest> static constexpr auto build(First first, Rest... rest) {
    using contractor = contraction<Rule, shape_of<First>, shape_of<Rest>...>;
    if constexpr (!contractor::labels.valid || !contractor::plan.ranks_fit) {
      return Rule::template diagnose_labels<shape_of<First>, shape_of<Rest>...>();
    } else if constexpr (!contractor::plan.extents_agree) {
      return diagnose<Rule, diagnostic::unequal_paired_axes, shape_of<First>, shape_of<Rest>...>();
    } else {
      return contractor::template contract_from<1>(contractor::template prepared<0>(first), rest...);
    }
  }
};

template <class Equation> struct einsum_rule : contraction_rule<einsum_rule<Equation>> {
  WEFT_DETAIL_NAMED("einsum")

  template <int... Ranks> static constexpr auto labels() {
    return parse_equation<sizeof...(Ranks)>(Equation::chars, {Ranks...});
  }

  template <class... Shapes> static constexpr auto diagnose_labels() {
    WEFT_DETAIL_DIAGNOSE(
        "einsum: the equation needs a letter for each axis of each operand, and a result of distinct letters that they "
        "use",
        quoted<Equation>, Shapes...);
  }
};

// Left and Right are lists of axes, or Left is a count and Right is void.
template <class Left, class Right> struct tensordot_rule : contraction_rule<tensordot_rule<Left, Right>> {
  WEFT_DETAIL_NAMED("tensordot")

  template <int LeftRank, int RightRank> static constexpr labelling<2> labels() {
    if constexpr (std::is_void_v<Right>) {
      if (Left::value < 0 || Left::value > LeftRank) return {.valid = false};
      number_list last{Left::value}, first{Left::value};
      for (int i = 0; i < Left::value; ++i) last.items[i] = i - Left::value, first.items[i] = i;
      return pair_axes(last, first, LeftRank, RightRank);
    } else {
      return pair_axes(numbers_in(Left{}), numbers_in(Right{}), LeftRank, RightRank);
    }
  }

  template <class... Shapes> static constexpr auto diagnose_labels() {
    WEFT_DETAIL_DIAGNOSE(
        "tensordot: needs as many axes of one operand as of the other, each in [-rank, rank) and listed once",
        Shapes...);
  }
};

}  // namespace detail

/// Sums products over labelled axes, as NumPy's `einsum` does: `einsum<"...ij,jk->...ik">(a, b)`. Operands are
/// contracted from left to right.
/// @tparam Equation a letter for each axis. A letter that an operand repeats takes its diagonal. Only the axes of an
///   ellipsis broadcast. Without `->`, the result has the ellipsis and then the letters that occur once, in ASCII
///   order.
/// @param x one or more tensors of one element type
/// @refuses an equation that does not fit the operands, unequal extents under one letter, `bool`, `uint8`
/// @throws weft::error if paired run-time extents differ
template <detail::name Equation, tensor_operand... X> constexpr auto einsum(X&&... x) {
  return detail::call<detail::einsum_rule<decltype(detail::spell<Equation>())>>(WEFT_DETAIL_FORWARD(x)...);
}

/// Sums products over the last axes of `a` and the first axes of `b`.
/// @tparam Count how many. 0 gives the outer product.
/// @param a [i..., k...]
/// @param b [k..., j...]
/// @return [i..., j...]
/// @refuses a count above a rank, unequal paired axes, `bool`, `uint8`
/// @throws weft::error if paired run-time extents differ
template <int Count, tensor_operand A, tensor_operand B> constexpr auto tensordot(A&& a, B&& b) {
  return detail::call<detail::tensordot_rule<std::integral_constant<int, Count>, void>>(WEFT_DETAIL_FORWARD(a),
                                                                                        WEFT_DETAIL_FORWARD(b));
}

/// Sums products over pairs of axes: `tensordot<axes<0, 2>, axes<1, 0>>(a, b)`.
/// @tparam Left,Right `axes<...>` of `a` and of `b`, paired in order
/// @param a,b tensors of one element type
/// @return the other axes of `a`, then the other axes of `b`
/// @refuses lists of unequal length, an axis that is out of range or repeated, unequal paired axes, `bool`, `uint8`
/// @throws weft::error if paired run-time extents differ
template <detail::list_option<detail::list_kind::axes> auto Left,
          detail::list_option<detail::list_kind::axes> auto Right, tensor_operand A, tensor_operand B>
constexpr auto tensordot(A&& a, B&& b) {
  return detail::call<detail::tensordot_rule<decltype(list_of(Left)), decltype(list_of(Right))>>(
      WEFT_DETAIL_FORWARD(a), WEFT_DETAIL_FORWARD(b));
}

}  // namespace weft
