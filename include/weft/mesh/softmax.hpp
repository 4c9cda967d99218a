// Softmax and its loss along a dimension that may be split. 16-bit logits are worked on in float32.
#pragma once

#include <weft/mesh/indexing.hpp>

namespace weft {
namespace detail::mesh_impl {

struct label_rule : rule {
  WEFT_DETAIL_NAMED("mesh::softmax_cross_entropy_with_logits")
  static constexpr const char* failure = "label {} is outside [0, {})";
};

template <class X> constexpr auto in_wide_type(X x) { return mesh::cast<widened<dtype_of<X>>>(x); }

template <auto Dimension> constexpr auto top_of(auto x) {
  return mesh::stop_gradient(mesh::reduce_max<Dimension>(in_wide_type(x)));
}

// Logits less their maximum. A loss is worked out from these alone: with the maximum, it would be rounded away.
template <auto Dimension> constexpr auto lowered(auto x) { return in_wide_type(x) - top_of<Dimension>(x); }

template <auto Dimension> constexpr auto log_total(auto x) {
  return mesh::log(mesh::reduce_sum<Dimension>(mesh::exp(x)));
}

template <auto Classes, class Labels> constexpr auto cross_entropy(Labels labels, auto logits) {
  const auto own = lowered<Classes>(logits);
  const auto total = log_total<Classes>(own);
  if constexpr (any_invalid<decltype(total), Labels>) {
    return invalid{};
  } else if constexpr (real_element<dtype_of<Labels>>) {
    if constexpr (has_all<shape_of<Labels>, shape<Classes>>()) {
      return mesh::reduce_sum<Classes>(mesh::where(labels == zero, zero, (total - own) * in_wide_type(labels)));
    } else {
      return invalid{};
    }
  } else if constexpr (!may_index<Classes, Labels>()) {
    return invalid{};
  } else {
    const auto is_label = is_index<Classes>(checked_indices<label_rule, Classes>(labels));
    return total - mesh::reduce_sum<Classes>(mesh::where(is_label, own, zero));
  }
}

}  // namespace detail::mesh_impl

namespace mesh {

template <extent_argument auto Dimension, tensor_operand X> constexpr auto reduce_logsumexp(X x) {
  namespace mesh_impl = detail::mesh_impl;
  // An infinite maximum would turn a sum of zeros, or an infinity, into NaN.
  const auto top = mesh::map([](auto own) { return weft::where(weft::is_finite(own), own, detail::zero); },
                             mesh_impl::top_of<Dimension>(x));
  return mesh::cast<dtype_of<X>>(mesh_impl::log_total<Dimension>(mesh_impl::in_wide_type(x) - top) + top);
}

template <extent_argument auto Dimension, tensor_operand X> constexpr auto log_softmax(X x) {
  const auto lowered = detail::mesh_impl::lowered<Dimension>(x);
  return mesh::cast<dtype_of<X>>(lowered - detail::mesh_impl::log_total<Dimension>(lowered));
}

template <extent_argument auto Dimension, tensor_operand X> constexpr auto softmax(X x) {
  const auto powers = mesh::exp(detail::mesh_impl::lowered<Dimension>(x));
  return mesh::cast<dtype_of<X>>(powers / mesh::reduce_sum<Dimension>(powers));
}

// The labels are integers without the dimension, or probabilities with it. A z_loss adds that much of logsumexp's
// square, which keeps the logits from drifting.
template <extent_argument auto Classes, tensor_operand Labels, tensor_operand Logits,
          symbolic ZLoss = detail::zero_literal>
constexpr auto softmax_cross_entropy_with_logits(Labels labels, Logits logits, [[maybe_unused]] ZLoss z_loss = {}) {
  namespace mesh_impl = detail::mesh_impl;
  const auto loss = mesh_impl::cross_entropy<Classes>(labels, logits);
  if constexpr (std::is_same_v<ZLoss, detail::zero_literal> || detail::any_invalid<decltype(loss)>) {
    return mesh::cast<dtype_of<Logits>>(loss);
  } else {
    const auto z =
        mesh_impl::log_total<Classes>(mesh_impl::lowered<Classes>(logits)) + mesh_impl::top_of<Classes>(logits);
    const auto weighted = [](auto own, auto weight) { return own * weft::cast<dtype_of<decltype(own)>>(weight); };
    return mesh::cast<dtype_of<Logits>>(loss + mesh::map(weighted, mesh::square(z), z_loss));
  }
}

}  // namespace mesh
}  // namespace weft
