/// @file
/// Operations on a padded batch of sequences with a length for each.
#pragma once

#include <weft/ops/indexing/gather_nd.hpp>

namespace weft {
namespace detail {

// As int64, with the extent Batch. A run checks that each lies in [0, MaxLength].
template <class Rule, auto Batch, auto MaxLength> constexpr auto checked_lengths(auto lengths) {
  const auto wide = weft::cast<std::int64_t>(conform<Rule, shape<Batch>>(lengths));
  const auto max_length = extent_as<std::int64_t, MaxLength>();
  return with_effects(wide, check<Rule>(wide >= zero && wide <= max_length, wide, max_length));
}

template <index_t SequenceAxis, index_t BatchAxis> struct reverse_sequence_rule : rule {
  WEFT_DETAIL_NAMED("reverse_sequence")
  static constexpr int auxiliary = 1;
  static constexpr const char* failure = "length {} is outside [0, {}]";

  template <class X, class Lengths> static constexpr auto reverse_batch_major(X x, Lengths lengths) {
    constexpr auto batch = axis_of<shape_of<X>, 0>();
    constexpr auto max_length = axis_of<shape_of<X>, 1>();
    const auto length = insert_axis<1>(checked_lengths<reverse_sequence_rule, batch, max_length>(lengths));
    const auto step = weft::range<max_length, std::int64_t>();
    return gather_in_batches(x, weft::where(step < length, length - one - step, step));
  }

  template <class X, class Lengths> static constexpr auto build(X x, Lengths lengths) {
    constexpr int rank = shape_of<X>::rank;
    constexpr int batch = normalize_axis(BatchAxis, rank);
    if constexpr (axis_mask({SequenceAxis, BatchAxis}, rank) == none) {
      return diagnose<reverse_sequence_rule, diagnostic::axis, shape_of<X>>();
    } else if constexpr (!common_of<subshape<shape_of<X>, batch, batch + 1>, shape_of<Lengths>>::possible) {
      return diagnose<reverse_sequence_rule, diagnostic::lengths, shape_of<X>, shape_of<Lengths>>();
    } else {
      constexpr permutation order = axes_first({batch, normalize_axis(SequenceAxis, rank)}, rank);
      constexpr permutation undo = inverse_permutation(order, rank);
      return permute<undo>(reverse_batch_major(permute<order>(x), lengths));
    }
  }
};

template <auto MaxLength, class T> struct sequence_mask_rule : rule {
  WEFT_DETAIL_NAMED("sequence_mask")
  static constexpr domain accepts = domain::integer;
  template <class Lengths> static constexpr auto build(Lengths lengths) {
    using wide = std::common_type_t<dtype_of<Lengths>, index_type<MaxLength>>;
    return weft::cast<T>(weft::range<MaxLength, wide>() <
                         insert_axis<shape_of<Lengths>::rank>(weft::cast<wide>(lengths)));
  }
};

}  // namespace detail

/// Reverses the first `lengths[i]` steps of each sequence `i`, and leaves its padding in place.
/// @tparam SequenceAxis the axis of the steps
/// @tparam BatchAxis the axis of the sequences
/// @param x by default [batch, steps, ...]
/// @param lengths [batch] integers
/// @refuses axes that are equal or out of range, lengths of another shape
/// @throws weft::error if a length is outside [0, steps]
template <std::int64_t SequenceAxis = 1, std::int64_t BatchAxis = 0, tensor_operand X, tensor_operand Lengths>
constexpr auto reverse_sequence(X&& x, Lengths&& lengths) {
  return detail::call<detail::reverse_sequence_rule<SequenceAxis, BatchAxis>>(WEFT_DETAIL_FORWARD(x),
                                                                              WEFT_DETAIL_FORWARD(lengths));
}

/// Gives, on a new last axis, whether each position lies below the length. Any length is allowed.
/// @tparam MaxLength the static or run-time extent of that axis
/// @tparam T the result's element type
/// @param lengths [...] integers
/// @return [..., MaxLength]
template <extent_argument auto MaxLength, element T = bool, tensor_operand Lengths>
constexpr auto sequence_mask(Lengths&& lengths) {
  return detail::call<detail::sequence_mask_rule<MaxLength, T>>(WEFT_DETAIL_FORWARD(lengths));
}

}  // namespace weft
