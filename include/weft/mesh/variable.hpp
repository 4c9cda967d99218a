// Variables of which each rank keeps only its slice. That slice is a plain variable, so every optimizer trains it. Its
// extents say how it was cut, and so do those of its slots: a checkpoint needs no graph to put them together.
#pragma once

#include <weft/autodiff/gradient.hpp>
#include <weft/mesh/reshape.hpp>
#include <weft/ops/state/assign.hpp>
#include <weft/ops/state/variable.hpp>

namespace weft {
namespace mesh {

// A variable's element types: in checkpoints, in memory, and as it is read.
template <element Master, element Slice = Master, element Activation = Slice>
  requires(detail::real_element<Master> && detail::real_element<Slice> && detail::real_element<Activation>) ||
          (std::same_as<Master, Slice> && std::same_as<Slice, Activation>)
struct variable_dtype {
  using master = Master;
  using slice = Slice;
  using activation = Activation;
};

template <class T>
concept dtype_argument = element<T> || requires { typename T::activation; };

}  // namespace mesh

namespace detail::mesh_impl {

template <auto Whole, int Parts, int Stride> struct part_dim {
  enum class is : std::uint8_t { dim };
  static constexpr symbol self{hash({4, id_of(extent_of(Whole)), Parts, Stride}),
                               symbol_kind::fixed,
                               name_of(extent_of(Whole)),
                               bound_of(extent_of(Whole)) / Parts,
                               {},
                               {},
                               Parts,
                               Stride};
  static_assert(sizeof(registry::define<self.id, is>) > 0);
  friend constexpr extent extent_of(is) { return {1, 1, {&self}}; }
};

// Always named, so that a reshape stands between a variable and its readers under every layout. An optimizer would
// otherwise see rows that were gathered under one layout, and a dense gradient under another.
template <class Layout, class Shape> struct stored_source {
  template <int Axis> static constexpr auto axis() {
    constexpr auto whole = axis_of<Shape, Axis>();
    constexpr int mesh_axis = Layout::rules.axis_of(extent_of(whole));
    if constexpr (mesh_axis == none) {
      return whole;
    } else {
      constexpr int parts = Layout::rules.sizes[mesh_axis], stride = group_for<Layout, Shape>::value.stride(mesh_axis);
      return part_dim<whole, parts, stride>::is::dim;
    }
  }
};

template <class Master> struct master_op {
  static constexpr operation describe() {
    return {.kind = op_kind::alias,
            .name = "master",
            .tag = mix(hash_text("master"), static_cast<hash_t>(dtype_code<Master>)),
            .saved_as = dtype_code<Master>};
  }
};

template <class T> constexpr auto dtypes_for() {
  if constexpr (element<T>) {
    return mesh::variable_dtype<T>{};
  } else {
    return T{};
  }
}

// x's slice in the order of Shape; or `invalid`.
template <class Layout, class Shape, class X> constexpr auto slice_as(X x) {
  if constexpr (any_invalid<decltype(common_layout<mesh::expr<Layout, Shape, invalid>, X>())>) {
    return invalid{};
  } else if constexpr (!has_all<Shape, dimensions_of<X>>()) {
    return invalid{};
  } else if constexpr (is_node<decltype(aligned<Layout, Shape>(x))>) {
    return spread_to<slice_shape<Layout, Shape>>(aligned<Layout, Shape>(x));
  } else {
    return x;
  }
}

template <class Layout, class Master, class Name, class Shape, class Initializer>
constexpr auto first_slice(Initializer initializer) {
  if constexpr (is_placed<Initializer>) {
    return slice_as<Layout, Shape>(mesh::cast<Master>(initializer));
  } else {
    using whole = decltype(detail::initial_value<Name, Master, whole_shape<Shape>>(initializer));
    if constexpr (any_invalid<whole>) {
      return invalid{};
    } else {
      return computed_in_slices<Layout, Shape>(whole{});
    }
  }
}

template <class Layout, class Shape, class Slice, class Variable>
constexpr auto as_variable(mesh::expr<Layout, Shape, Slice>, Variable) {
  return mesh::expr<Layout, Shape, Slice, Variable>{};
}

template <class Layout, class Types, class Name, class Shape, class Initializer>
constexpr auto declare_slice(Name, Shape, Initializer initializer, auto... flags) {
  using master = typename Types::master;
  using held = typename Types::slice;
  if constexpr (variable_flag<Initializer>) {
    return declare_slice<Layout, Types>(Name{}, Shape{}, default_initializer{}, initializer, flags...);
  } else if constexpr (!is_legal<Layout, Shape>()) {
    return invalid{};
  } else if constexpr (any_invalid<decltype(first_slice<Layout, master, Name, Shape>(initializer))>) {
    return invalid{};
  } else {
    using stored = decltype(shape_by_axis<stored_source<Layout, Shape>, Shape::rank>());
    using first = decltype(reshape_to<stored>(weft::cast<held>(first_slice<Layout, master, Name, Shape>(initializer))));
    using marked = std::conditional_t<std::is_same_v<master, held>, first,
                                      decltype(make<master_op<master>, held, stored>(first{}))>;
    const auto variable = declare<held>(Name{}, stored{}, marked{}, flags...);
    const auto read = weft::cast<typename Types::activation>(reshape_to<slice_shape<Layout, Shape>>(variable));
    return as_variable(placed<Layout>(Shape{}, read), variable);
  }
}

template <class L, class S, class X, class V> constexpr auto stored_in(mesh::expr<L, S, X, V>) {
  if constexpr (std::is_void_v<V>) {
    WEFT_DETAIL_DIAGNOSE("mesh: this operand must be a variable from mesh::get_variable", S);
  } else {
    return V{};
  }
}
constexpr invalid stored_in(invalid) { return {}; }

template <class Rule, class V, class X> constexpr auto write_slice(V variable, X x) {
  using stored = decltype(stored_in(variable));
  if constexpr (any_invalid<stored>) {
    return invalid{};
  } else {
    using value = decltype(slice_as<mesh::layout_of<V>, shape_of<V>>(x));
    if constexpr (!is_node<value>) {
      return weft::group(call<Rule>(stored{}, value{}));
    } else if constexpr (std::is_same_v<dtype_of<value>, dtype_of<V>>) {
      return weft::group(call<Rule>(stored{}, weft::cast<dtype_of<stored>>(reshape_to<shape_of<stored>>(value{}))));
    } else {
      return weft::group(call<Rule>(stored{}, reshape_to<shape_of<stored>>(value{})));
    }
  }
}

}  // namespace detail::mesh_impl

namespace mesh {

// T is an element type or a variable_dtype. The initializer is one of weft's for the whole tensor, or a mesh tensor.
// The first values are those of a plain variable with this name and the whole shape, under every layout.
template <layout_argument Layout, dtype_argument T, extent_argument auto... Dimensions, scope_argument Scope,
          class Initializer = detail::default_initializer, detail::variable_flag... Flags>
  requires detail::initializer_argument<Initializer> || detail::variable_flag<Initializer> ||
           tensor_operand<Initializer>
constexpr auto get_variable(Scope, Initializer initializer = {}, Flags... flags) {
  return decltype(detail::mesh_impl::declare_slice<Layout, decltype(detail::mesh_impl::dtypes_for<T>())>(
      typename Scope::text_type{}, detail::declared_shape<Dimensions...>(), initializer, flags...)){};
}

// The plain variable that holds the rank's slice, for lists of variables.
template <tensor_operand V> constexpr auto slice_variable(V variable) { return detail::mesh_impl::stored_in(variable); }

// Each is an effect. The value broadcasts by name, and has the variable's slice type or its activation type.
#define WEFT_DETAIL_MESH_ASSIGNMENT(function)                                                    \
  template <tensor_operand V, operand X> constexpr auto function(V variable, X value) {          \
    return decltype(detail::mesh_impl::write_slice<detail::function##_rule>(variable, value)){}; \
  }
WEFT_DETAIL_MESH_ASSIGNMENT(assign)
WEFT_DETAIL_MESH_ASSIGNMENT(assign_add)
WEFT_DETAIL_MESH_ASSIGNMENT(assign_sub)
#undef WEFT_DETAIL_MESH_ASSIGNMENT

// The gradient of the sum of y's elements, in the variable's dimensions and slice type.
template <tensor_operand Y, tensor_operand V> constexpr auto gradient(Y y, V variable) {
  namespace mesh_impl = detail::mesh_impl;
  if constexpr (detail::any_invalid<Y, decltype(mesh_impl::stored_in(variable))>) {
    return detail::invalid{};
  } else {
    const auto own = weft::gradient(mesh_impl::slice(y), mesh_impl::stored_in(variable));
    return mesh_impl::placed<layout_of<V>>(shape_of<V>{}, weft::reshape_like(own, mesh_impl::slice(variable)));
  }
}

}  // namespace mesh
}  // namespace weft
