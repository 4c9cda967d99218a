// Products over labelled axes. Each pair of operands is one batched matrix product, from left to right.
#pragma once

#include <weft/ops/linalg/detail/labels.hpp>
#include <weft/ops/linalg/matmul.hpp>

namespace weft {
namespace detail {

// Source::labels<Ranks...> is a labelling.
template <class Source, class... Shapes> struct labelled_product {
  static constexpr int operands = sizeof...(Shapes);
  static constexpr labelling<operands> labels = Source::template labels<Shapes::rank...>();
  static constexpr product_plan<operands> plan{labels, {&value_of<Shapes>...}};

  template <int K> struct full_source {
    static constexpr shape_value value = plan.steps[K].full;
  };

  template <int K, int Axis = 0, class X> static constexpr auto on_diagonals(X x) {
    if constexpr (Axis == shape_of<X>::rank) {
      return x;
    } else if constexpr (in_mask(plan.steps[K].repeats, Axis)) {
      constexpr int first = labels.inputs[K].find(labels.inputs[K].items[Axis]);
      const auto equal = positions_along<shape_of<X>, first>() == positions_along<shape_of<X>, Axis>();
      return on_diagonals<K, Axis + 1>(weft::where(equal, x, zero));
    } else {
      return on_diagonals<K, Axis + 1>(x);
    }
  }

  template <int K> static constexpr auto prepared(auto x) {
    using full = spelled_shape<full_source<K>>;
    constexpr int summed = plan.steps[K].summed;
    constexpr permutation order = plan.steps[K].right;
    const auto whole = on_diagonals<K>(spread_to<full>(conform<Source, full, true>(x)));
    return permute<order>(reshape_to<collapsed<full, summed, false>>(reduce_kept<sum_reducer, summed>(whole)));
  }

  template <int Batch, int Contracted, class A, class B> static constexpr auto multiplied(A a, B b) {
    using left = shape_of<A>;
    using right = shape_of<B>;
    constexpr auto items = count_of<left, 0, Batch>();
    constexpr auto rows = count_of<left, Batch, left::rank - Contracted>();
    constexpr auto depth = count_of<left, left::rank - Contracted>();
    constexpr auto columns = count_of<right, Batch + Contracted>();
    using result = spliced<right, 0, Batch + Contracted, subshape<left, 0, left::rank - Contracted>>;
    const auto first = reshape_to<shape<items, rows, depth>>(a);
    const auto second = reshape_to<shape<items, depth, columns>>(b);
    if constexpr (Contracted == 0) {
      return reshape_to<result>(first * second);
    } else if constexpr (is_exactly(extent_of(rows), 1) && is_exactly(extent_of(columns), 1)) {
      return reshape_to<result>(reduce_kept<sum_reducer, 4>(first * reshape_to<shape<items, 1, depth>>(b)));
    } else {
      return reshape_to<result>(contract_op::into<shape<items, rows, columns>>(first, second));
    }
  }

  template <int K> static constexpr auto from(auto so_far) {
    constexpr permutation order = plan.last;
    return permute<order>(so_far);
  }

  template <int K> static constexpr auto from(auto so_far, auto next, auto... rest) {
    constexpr permutation order = plan.steps[K].left;
    constexpr int batch = plan.steps[K].batch, contracted = plan.steps[K].contracted;
    return from<K + 1>(multiplied<batch, contracted>(permute<order>(so_far), prepared<K>(next)), rest...);
  }
};

template <class Self> struct product_rule : rule {
  static constexpr domain accepts = domain::signed_numeric;

  template <class First, class... Rest> static constexpr auto build(First first, Rest... rest) {
    using own = labelled_product<Self, shape_of<First>, shape_of<Rest>...>;
    if constexpr (!own::labels.valid || !own::plan.ranks_fit) {
      return Self::template refuse_labels<shape_of<First>, shape_of<Rest>...>();
    } else if constexpr (!own::plan.extents_agree) {
      return diagnose<Self, diagnostic::unequal_paired_axes, shape_of<First>, shape_of<Rest>...>();
    } else {
      return own::template from<1>(own::template prepared<0>(first), rest...);
    }
  }
};

template <class Equation> struct einsum_rule : product_rule<einsum_rule<Equation>> {
  WEFT_DETAIL_NAMED("einsum")

  template <int... Ranks> static constexpr auto labels() {
    return read_equation<sizeof...(Ranks)>(Equation::chars, {Ranks...});
  }

  template <class... Shapes> static constexpr auto refuse_labels() {
    WEFT_DETAIL_DIAGNOSE(
        "einsum: the equation needs a letter for each axis of each operand, and a result of distinct letters that they "
        "use",
        quoted<Equation>, Shapes...);
  }
};

// Left and Right are lists of axes, or Left is a count and Right is void.
template <class Left, class Right> struct tensordot_rule : product_rule<tensordot_rule<Left, Right>> {
  WEFT_DETAIL_NAMED("tensordot")

  template <int LeftRank, int RightRank> static constexpr labelling<2> labels() {
    if constexpr (std::is_void_v<Right>) {
      if (Left::value < 0 || Left::value > LeftRank) return {false};
      number_list last{Left::value}, first{Left::value};
      for (int i = 0; i < Left::value; ++i) last.items[i] = i - Left::value, first.items[i] = i;
      return pair_axes(last, first, LeftRank, RightRank);
    } else {
      return pair_axes(numbers_in(Left{}), numbers_in(Right{}), LeftRank, RightRank);
    }
  }

  template <class... Shapes> static constexpr auto refuse_labels() {
    WEFT_DETAIL_DIAGNOSE(
        "tensordot: needs as many axes of one operand as of the other, each in [-rank, rank) and listed once",
        Shapes...);
  }
};

}  // namespace detail

// NumPy's equations, with an ellipsis, repeated letters and an implied result.
template <detail::name Equation, tensor_operand... X> constexpr auto einsum(X&&... x) {
  return detail::call<detail::einsum_rule<decltype(detail::spell<Equation>())>>(WEFT_DETAIL_FORWARD(x)...);
}

// Sums over the last Count axes of a and the first Count of b.
template <int Count, tensor_operand A, tensor_operand B> constexpr auto tensordot(A&& a, B&& b) {
  return detail::call<detail::tensordot_rule<std::integral_constant<int, Count>, void>>(WEFT_DETAIL_FORWARD(a),
                                                                                        WEFT_DETAIL_FORWARD(b));
}

// tensordot<axes<0, 2>, axes<1, 0>>(a, b)
template <detail::list_option<detail::list_kind::axes> auto Left,
          detail::list_option<detail::list_kind::axes> auto Right, tensor_operand A, tensor_operand B>
constexpr auto tensordot(A&& a, B&& b) {
  return detail::call<detail::tensordot_rule<decltype(list_of(Left)), decltype(list_of(Right))>>(
      WEFT_DETAIL_FORWARD(a), WEFT_DETAIL_FORWARD(b));
}

}  // namespace weft
