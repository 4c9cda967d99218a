/// @file
/// The three element types of a mesh variable.
#pragma once

#include <concepts>
#include <weft/core/dtype.hpp>
#include <weft/core/half_float.hpp>

namespace weft::mesh {

/// A variable's element types, as Mesh TensorFlow's `VariableDType`. They must be equal, or all floating-point.
/// @tparam Master in checkpoints
/// @tparam Slice in memory, where optimizers update it
/// @tparam Activation as it is read
template <element Master, element Slice = Master, element Activation = Slice>
  requires(detail::floating_element<Master> && detail::floating_element<Slice> &&
           detail::floating_element<Activation>) ||
          (std::same_as<Master, Slice> && std::same_as<Slice, Activation>)
struct variable_dtype {
  using master = Master;          ///< In checkpoints.
  using slice = Slice;            ///< In memory.
  using activation = Activation;  ///< As it is read.
};

/// An element type, or a `variable_dtype`.
template <class T>
concept dtype_argument = element<T> || requires { typename T::activation; };

}  // namespace weft::mesh
