/// @file
/// Dense layers, embeddings, and flattening.
#pragma once

#include <weft/layers/layer.hpp>
#include <weft/ops/indexing/gather.hpp>
#include <weft/ops/quantized/variable.hpp>

namespace weft {
namespace detail {

WEFT_DETAIL_NAME(dense)

// A kernel as an operand of matmul beside T.
template <class T, class Kernel> constexpr auto as_kernel_for(Kernel kernel) {
  if constexpr (is_node<Kernel>) {
    return cast_op<T>::build(kernel);
  } else {
    return kernel;
  }
}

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

/// The rows of a table that the ids name. An optimizer that can update only those rows does.
/// @param table [vocabulary, depth...]
/// @param ids integers, of any shape
/// @return [ids..., depth...]
/// @throws weft::error if an id is outside [0, vocabulary)
template <operand Table, operand Ids>
  requires tensor_operand<Table> || tensor_operand<Ids>
constexpr auto embedding_lookup(Table&& table, Ids&& ids) {
  return detail::call<detail::gather_rule<0>>(WEFT_DETAIL_FORWARD(table), WEFT_DETAIL_FORWARD(ids));
}

}  // namespace nn

namespace layers {

/// `x * kernel + bias`, as a matrix product on the last axis.
/// @tparam Units the number of outputs
/// @tparam Stored how the kernel is stored: a real type, `quantized<8>` or `quantized<4>`. By default as `x` is.
/// @param prefix the scope of the variables `kernel`, [in, Units], and `bias`, [Units]
/// @param x [..., in]
/// @param kernel_initializer Glorot's uniform by default
/// @param bias_initializer zeros by default; or weft::no_bias
/// @return [..., Units]
/// @refuses integers, a scalar, a run-time `in`
template <extent_argument auto Units, class Stored = void, scope_argument Scope, symbolic X,
          detail::initializer_argument KernelInitializer = detail::default_initializer,
          detail::bias_argument BiasInitializer = detail::filled_initializer<0>>
  requires std::is_void_v<Stored> || weight_type<Stored>
constexpr auto dense(Scope prefix, X x, KernelInitializer kernel_initializer = {},
                     BiasInitializer bias_initializer = {}) {
  using input_shape = shape_of<X>;
  if constexpr (!detail::suits_layer<detail::dense_name, X, 1>()) {
    return detail::invalid{};
  } else {
    constexpr auto inputs = detail::axis_of<input_shape, input_shape::rank - 1>();
    using stored = std::conditional_t<std::is_void_v<Stored>, dtype_of<X>, Stored>;
    const auto kernel = detail::as_kernel_for<dtype_of<X>>(
        get_variable<stored, inputs, Units>(prefix / scope<"kernel">, kernel_initializer));
    const auto flat = detail::with_bias(prefix, weft::matmul(detail::merge_axes<0, input_shape::rank - 1>(x), kernel),
                                        bias_initializer);
    if constexpr (detail::any_invalid<decltype(flat)>) {
      return detail::invalid{};
    } else {
      return detail::reshape_to<detail::spliced<input_shape, input_shape::rank - 1, input_shape::rank, shape<Units>>>(
          flat);
    }
  }
}

/// Looks ids up in a table of its own, as weft::nn::embedding_lookup does.
/// @tparam Vocabulary,Depth the table's extents
/// @tparam T its element type
/// @param prefix the scope of the variable `embeddings`, [Vocabulary, Depth]
/// @param ids integers, of any shape
/// @param initializer Glorot's uniform by default
/// @return [ids..., Depth]
/// @throws weft::error if an id is outside [0, Vocabulary)
template <extent_argument auto Vocabulary, extent_argument auto Depth, element T = float, scope_argument Scope,
          symbolic Ids, detail::initializer_argument Initializer = detail::default_initializer>
constexpr auto embedding(Scope prefix, Ids ids, Initializer initializer = {}) {
  return nn::embedding_lookup(get_variable<T, Vocabulary, Depth>(prefix / scope<"embeddings">, initializer), ids);
}

/// Merges all axes after the first, in row-major order.
/// @param x [batch, rest...]
/// @return [batch, product of the rest]
/// @refuses a scalar
WEFT_DETAIL_UNARY(flatten, flatten_rule)

}  // namespace layers
}  // namespace weft
