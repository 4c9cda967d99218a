// Reversing, and batches of sequences that have lengths of their own.
#pragma once

#include <weft/ops/indexing/gather_nd.hpp>

namespace weft {
namespace detail {

template <index_t... Axes> struct reverse_rule : rule {
  WEFT_DETAIL_NAMED("reverse")

  template <int Mask, int Axis = 0, class X> static constexpr auto along(X x) {
    if constexpr (Axis == shape_of<X>::rank) {
      return x;
    } else if constexpr (in_mask(Mask, Axis)) {
      return along<Mask, Axis + 1>(reverse_axis<Axis>(x));
    } else {
      return along<Mask, Axis + 1>(x);
    }
  }

  template <class X> static constexpr auto build(X x) {
    constexpr int mask = axis_mask({Axes...}, shape_of<X>::rank);
    if constexpr (mask == none) {
      return diagnose<reverse_rule, diagnostic::axis, shape_of<X>>();
    } else {
      return along<mask>(x);
    }
  }
};

// The given axes first, and the others after them in their order.
constexpr permutation leading(std::initializer_list<int> first, int rank) {
  permutation order = 0;
  int placed = 0;
  int mask = 0;
  for (const int axis : first) order |= place_axis(placed++, axis), mask += 1 << axis;
  for (int axis = 0; axis < rank; ++axis) order |= in_mask(mask, axis) ? 0 : place_axis(placed++, axis);
  return order;
}

// As int64, with the extent Batch. A run checks that each lies in [0, Longest].
template <class Rule, auto Batch, auto Longest> constexpr auto checked_lengths(auto lengths) {
  const auto own = weft::cast<std::int64_t>(conform<Rule, shape<Batch>>(lengths));
  const auto longest = extent_as<std::int64_t, Longest>();
  return with_effects(own, check<Rule>(own >= zero && own <= longest, own, longest));
}

template <index_t SequenceAxis, index_t BatchAxis> struct reverse_sequence_rule : rule {
  WEFT_DETAIL_NAMED("reverse_sequence")
  static constexpr int auxiliary = 1;
  static constexpr const char* failure = "length {} is outside [0, {}]";

  template <class X, class L> static constexpr auto in_rows(X x, L lengths) {
    constexpr auto batch = axis_of<shape_of<X>, 0>();
    constexpr auto longest = axis_of<shape_of<X>, 1>();
    const auto own = insert_axis<1>(checked_lengths<reverse_sequence_rule, batch, longest>(lengths));
    const auto step = weft::range<longest, std::int64_t>();
    return gather_in_batches(x, weft::where(step < own, own - one - step, step));
  }

  template <class X, class L> static constexpr auto build(X x, L lengths) {
    constexpr int rank = shape_of<X>::rank;
    constexpr int batch = normalize_axis(BatchAxis, rank);
    if constexpr (axis_mask({SequenceAxis, BatchAxis}, rank) == none) {
      return diagnose<reverse_sequence_rule, diagnostic::axis, shape_of<X>>();
    } else if constexpr (!common_of<subshape<shape_of<X>, batch, batch + 1>, shape_of<L>>::possible) {
      return diagnose<reverse_sequence_rule, diagnostic::lengths, shape_of<X>, shape_of<L>>();
    } else {
      constexpr permutation order = leading({batch, normalize_axis(SequenceAxis, rank)}, rank);
      constexpr permutation back = inverse(order, rank);
      return permute<back>(in_rows(permute<order>(x), lengths));
    }
  }
};

template <auto Longest, class T> struct sequence_mask_rule : rule {
  WEFT_DETAIL_NAMED("sequence_mask")
  static constexpr domain accepts = domain::integer;
  template <class L> static constexpr auto build(L lengths) {
    using wide = std::common_type_t<dtype_of<L>, index_type<Longest>>;
    return weft::cast<T>(weft::range<Longest, wide>() < insert_axis<shape_of<L>::rank>(weft::cast<wide>(lengths)));
  }
};

}  // namespace detail

template <std::int64_t First, std::int64_t... Rest, tensor_operand X> constexpr auto reverse(X&& x) {
  return detail::call<detail::reverse_rule<First, Rest...>>(WEFT_DETAIL_FORWARD(x));
}

// Reverses the first lengths[i] elements of each sequence i.
template <std::int64_t SequenceAxis = 1, std::int64_t BatchAxis = 0, tensor_operand X, tensor_operand L>
constexpr auto reverse_sequence(X&& x, L&& lengths) {
  return detail::call<detail::reverse_sequence_rule<SequenceAxis, BatchAxis>>(WEFT_DETAIL_FORWARD(x),
                                                                              WEFT_DETAIL_FORWARD(lengths));
}

// On a new last axis: whether each position lies below the length.
template <extent_argument auto Longest, element T = bool, tensor_operand L> constexpr auto sequence_mask(L&& lengths) {
  return detail::call<detail::sequence_mask_rule<Longest, T>>(WEFT_DETAIL_FORWARD(lengths));
}

}  // namespace weft
