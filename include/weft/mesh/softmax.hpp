/// @file
/// Softmax and its loss, along a dimension that may be split. Half floats are computed in float32.
#pragma once

#include <weft/mesh/indexing.hpp>

namespace weft {
namespace detail::mesh_impl {

struct label_rule : rule {
  WEFT_DETAIL_NAMED("mesh::softmax_cross_entropy_with_logits")
  static constexpr const char* failure = "label {} is outside [0, {})";
};

template <class X> constexpr auto in_wide_type(X x) { return mesh::cast<widened<dtype_of<X>>>(x); }

template <auto Dimension> constexpr auto detached_max(auto x) {
  return mesh::stop_gradient(mesh::reduce_max<Dimension>(in_wide_type(x)));
}

// A loss is computed from these alone. Beside a large maximum, it would be rounded away.
template <auto Dimension> constexpr auto minus_max(auto x) { return in_wide_type(x) - detached_max<Dimension>(x); }

template <auto Dimension> constexpr auto log_sum_exp(auto x) {
  return mesh::log(mesh::reduce_sum<Dimension>(mesh::exp(x)));
}

template <auto Classes, class Labels> constexpr auto cross_entropy(Labels labels, auto logits) {
  const auto shifted = minus_max<Classes>(logits);
  const auto total = log_sum_exp<Classes>(shifted);
  if constexpr (any_invalid<decltype(total), Labels>) {
    return invalid{};
  } else if constexpr (floating_element<dtype_of<Labels>>) {
    if constexpr (has_dimensions<shape_of<Labels>, shape<Classes>>()) {
      return mesh::reduce_sum<Classes>(mesh::where(labels == zero, zero, (total - shifted) * in_wide_type(labels)));
    } else {
      return invalid{};
    }
  } else if constexpr (!are_valid_indices<Classes, Labels>()) {
    return invalid{};
  } else {
    const auto is_label = index_mask<Classes>(checked_indices<label_rule, Classes>(labels));
    return total - mesh::reduce_sum<Classes>(mesh::where(is_label, shifted, zero));
  }
}

}  // namespace detail::mesh_impl

namespace mesh {

/// `log(reduce_sum(exp(x)))` along a dimension, without overflow.
/// @tparam Dimension a dimension of `x`
/// @param x a floating-point mesh tensor
/// @return the other dimensions
template <extent_argument auto Dimension, tensor_operand X> constexpr auto reduce_logsumexp(X x) {
  namespace mesh_impl = detail::mesh_impl;
  // An infinite maximum would turn a sum of zeros, or an infinity, into NaN.
  const auto offset = mesh::map([](auto value) { return weft::where(weft::is_finite(value), value, detail::zero); },
                                mesh_impl::detached_max<Dimension>(x));
  return mesh::cast<dtype_of<X>>(mesh_impl::log_sum_exp<Dimension>(mesh_impl::in_wide_type(x) - offset) + offset);
}

/// The logarithm of `softmax`, computed stably.
/// @tparam Dimension a dimension of `x`
/// @param x a floating-point mesh tensor
/// @return the dimensions of `x`
template <extent_argument auto Dimension, tensor_operand X> constexpr auto log_softmax(X x) {
  const auto shifted = detail::mesh_impl::minus_max<Dimension>(x);
  return mesh::cast<dtype_of<X>>(shifted - detail::mesh_impl::log_sum_exp<Dimension>(shifted));
}

/// `exp(x)`, divided by its sum along a dimension.
/// @tparam Dimension a dimension of `x`
/// @param x a floating-point mesh tensor
/// @return the dimensions of `x`
template <extent_argument auto Dimension, tensor_operand X> constexpr auto softmax(X x) {
  const auto powers = mesh::exp(detail::mesh_impl::minus_max<Dimension>(x));
  return mesh::cast<dtype_of<X>>(powers / mesh::reduce_sum<Dimension>(powers));
}

/// The cross entropy of labels and the softmax of logits.
/// @tparam Classes the dimension of the classes
/// @param labels integers without `Classes`, or probabilities with it
/// @param logits a floating-point mesh tensor with `Classes`
/// @param z_loss adds that much of logsumexp's square, which keeps the logits from drifting
/// @return the other dimensions, in the type of `logits`
/// @throws weft::error if an integer label is outside `Classes`
template <extent_argument auto Classes, tensor_operand Labels, tensor_operand Logits,
          symbolic ZLoss = detail::zero_literal>
constexpr auto softmax_cross_entropy_with_logits(Labels labels, Logits logits, [[maybe_unused]] ZLoss z_loss = {}) {
  namespace mesh_impl = detail::mesh_impl;
  const auto loss = mesh_impl::cross_entropy<Classes>(labels, logits);
  if constexpr (std::is_same_v<ZLoss, detail::zero_literal> || detail::any_invalid<decltype(loss)>) {
    return mesh::cast<dtype_of<Logits>>(loss);
  } else {
    const auto z = mesh_impl::log_sum_exp<Classes>(mesh_impl::minus_max<Classes>(logits)) +
                   mesh_impl::detached_max<Classes>(logits);
    const auto weighted = [](auto value, auto weight) { return value * weft::cast<dtype_of<decltype(value)>>(weight); };
    return mesh::cast<dtype_of<Logits>>(loss + mesh::map(weighted, mesh::square(z), z_loss));
  }
}

}  // namespace mesh
}  // namespace weft
