// Declares and writes the plain variable that holds a rank's slice.
#pragma once

#include <cstdint>
#include <type_traits>
#include <weft/mesh/reshape.hpp>
#include <weft/mesh/variable_dtype.hpp>
#include <weft/ops/state/assign.hpp>
#include <weft/ops/state/variable.hpp>

namespace weft::detail::mesh_impl {

// The extent of a slice along a split dimension. Rank r has the part r / Stride % Parts.
template <auto Whole, int Parts, int Stride> struct part_dim {
  enum class is : std::uint8_t { dim };
  static constexpr symbol part{.id = hash({4, id_of(extent_of(Whole)), Parts, Stride}),
                               .kind = symbol_kind::fixed,
                               .name = name_of(extent_of(Whole)),
                               .bound = bound_of(extent_of(Whole)) / Parts,
                               .parts = Parts,
                               .stride = Stride};
  static_assert(sizeof(registry::define<part.id, is>) > 0);
  friend constexpr extent extent_of(is) { return {1, 1, {&part}}; }
};

// The shape of the plain variable. Its extents are always named, so that a reshape stands between a variable and its
// readers under every layout. An optimizer would otherwise see rows that were gathered under one layout, and a dense
// gradient under another.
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
  } else if constexpr (!has_dimensions<Shape, dimensions_of<X>>()) {
    return invalid{};
  } else if constexpr (is_node<decltype(aligned<Layout, Shape>(x))>) {
    return broadcast_unchecked<slice_shape<Layout, Shape>>(aligned<Layout, Shape>(x));
  } else {
    return x;
  }
}

template <class Layout, class Master, class Name, class Shape, class Initializer>
constexpr auto initial_slice(Initializer initializer) {
  if constexpr (is_mesh_tensor<Initializer>) {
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
  using slice_type = typename Types::slice;
  if constexpr (variable_flag<Initializer>) {
    return declare_slice<Layout, Types>(Name{}, Shape{}, default_initializer{}, initializer, flags...);
  } else if constexpr (!is_legal<Layout, Shape>()) {
    return invalid{};
  } else if constexpr (any_invalid<decltype(initial_slice<Layout, master, Name, Shape>(initializer))>) {
    return invalid{};
  } else {
    using stored = decltype(shape_by_axis<stored_source<Layout, Shape>, Shape::rank>());
    using initial =
        decltype(reshape_to<stored>(weft::cast<slice_type>(initial_slice<Layout, master, Name, Shape>(initializer))));
    using marked = std::conditional_t<std::is_same_v<master, slice_type>, initial,
                                      decltype(make<master_op<master>, slice_type, stored>(initial{}))>;
    const auto variable = declare<slice_type>(Name{}, stored{}, marked{}, flags...);
    const auto read = weft::cast<typename Types::activation>(reshape_to<slice_shape<Layout, Shape>>(variable));
    return as_variable(as_mesh_tensor<Layout>(Shape{}, read), variable);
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

}  // namespace weft::detail::mesh_impl
