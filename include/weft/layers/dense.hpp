#pragma once

#include <weft/layers/layer.hpp>
#include <weft/ops/indexing/gather.hpp>
#include <weft/ops/linalg/matmul.hpp>

namespace weft {
namespace detail {

WEFT_DETAIL_NAME(dense)

struct flatten_rule : rule {
  WEFT_DETAIL_NAMED("flatten")
  template <class X> static constexpr auto build(X x) {
    if constexpr (shape_of<X>::rank == 0) {
      return diagnose<flatten_rule, diagnostic::rank, shape_of<X>>();
    } else {
      return merge_axes<1, shape_of<X>::rank>(x);
    }
  }
};

}  // namespace detail

namespace nn {

// The rows of the table. An optimizer that can update only those rows does.
WEFT_DETAIL_BINARY(embedding_lookup, gather_rule<0>)

}  // namespace nn

namespace layers {

// x * kernel + bias on the last axis, with the variables <scope>/kernel and <scope>/bias.
template <extent_argument auto Units, scope_argument Scope, symbolic X,
          detail::initializer_argument KernelInitializer = detail::default_initializer,
          detail::bias_argument BiasInitializer = detail::filled_initializer<0>>
constexpr auto dense(Scope own, X x, KernelInitializer kernel_initializer = {}, BiasInitializer bias_initializer = {}) {
  using from = shape_of<X>;
  if constexpr (!detail::suits_layer<detail::dense_name, X, 1>()) {
    return detail::invalid{};
  } else {
    constexpr auto inputs = detail::axis_of<from, from::rank - 1>();
    const auto kernel = get_variable<dtype_of<X>, inputs, Units>(own / scope<"kernel">, kernel_initializer);
    const auto flat =
        detail::with_bias(own, weft::matmul(detail::merge_axes<0, from::rank - 1>(x), kernel), bias_initializer);
    if constexpr (detail::any_invalid<decltype(flat)>) {
      return detail::invalid{};
    } else {
      return detail::reshape_to<detail::spliced<from, from::rank - 1, from::rank, shape<Units>>>(flat);
    }
  }
}

// The rows of the variable <scope>/embeddings, [Vocabulary, Depth].
template <extent_argument auto Vocabulary, extent_argument auto Depth, element T = float, scope_argument Scope,
          symbolic Ids, detail::initializer_argument Initializer = detail::default_initializer>
constexpr auto embedding(Scope own, Ids ids, Initializer initializer = {}) {
  return nn::embedding_lookup(get_variable<T, Vocabulary, Depth>(own / scope<"embeddings">, initializer), ids);
}

// Merges all axes after the first.
WEFT_DETAIL_UNARY(flatten, flatten_rule)

}  // namespace layers
}  // namespace weft
