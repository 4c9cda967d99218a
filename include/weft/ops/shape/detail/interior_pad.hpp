// The slice and interior pad primitives, each the other's gradient. An interior pad is XLA's Pad: it puts zeros before,
// after and between the elements of each axis.
#pragma once

#include <weft/graph/detail/extent_arithmetic.hpp>
#include <weft/ops/shape/fill.hpp>

namespace weft::detail {

// Shape, with the extent Length at Axis.
template <class Shape, int Axis, auto Length> using with_axis = spliced<Shape, Axis, Axis + 1, shape<Length>>;

template <int Rank, int Value> struct uniform_source {
  static constexpr shape_value value = [] {
    shape_value result;
    for (int axis = 0; axis < Rank; ++axis) result.push({Value});
    return result;
  }();
};

// A shape that serves as a list of Rank equal numbers.
template <int Rank, int Value> using uniform_shape = spelled_shape<uniform_source<Rank, Value>>;

template <int Axis, auto Start, index_t Step, bool Checked> struct slice_op;
template <class Starts, class Steps> struct interior_pad_op;

// Length elements of an axis, from Start. Step is positive. Unless Checked, the caller has made sure that they exist.
template <int Axis, auto Start, auto Length, index_t Step = 1, bool Checked = false, class X>
constexpr auto slice_axis(X x) {
  using result = with_axis<shape_of<X>, Axis, Length>;
  if constexpr (Step == 1 && is_exactly(extent_of(Start), 0) && std::is_same_v<result, shape_of<X>>) {
    return x;
  } else {
    return make<slice_op<Axis, Start, Step, Checked>, dtype_of<X>, result>(x);
  }
}

template <class Name, int Axis, index_t MinLength> struct at_least_op : reshape_op {
  static constexpr operation describe() {
    return {.kind = op_kind::reshape,
            .name = Name::chars,
            .tag = hash({hash_text("at_least"), hash_text(Name::chars), Axis, MinLength}),
            .options = option::checks_min_length,
            .differentiable = 1,
            .label = "the run-time extent has too few elements",
            .axis = Axis,
            .min_length = MinLength};
  }
};

// x, in a run that checks that Axis has MinLength elements or more.
template <class Rule, int Axis, index_t MinLength, class X> constexpr auto at_least(X x) {
  if constexpr (is_static(value_of<shape_of<X>>.axes[Axis]) || MinLength == 0) {
    return x;
  } else {
    return make<at_least_op<char_pack_of<&Rule::name>, Axis, MinLength>, dtype_of<X>, shape_of<X>>(x);
  }
}

template <int Axis, class X> constexpr auto reverse_axis(X x) {
  constexpr auto length = axis_of<shape_of<X>, Axis>();
  constexpr auto last = extent_excess<length, 1>();
  if constexpr (is_exactly(extent_of(length), 1)) {
    return x;
  } else {
    return make<slice_op<Axis, last, -1, false>, dtype_of<X>, shape_of<X>>(x);
  }
}

// Zeros of the given Shape, with element i of each axis of x at Starts + i * Steps. The caller makes sure that they
// fit.
template <class Shape, class Starts, class Steps, class X> constexpr auto interior_pad(X x) {
  if constexpr (std::is_same_v<Shape, shape_of<X>>) {
    return x;
  } else {
    return make<interior_pad_op<Starts, Steps>, dtype_of<X>, Shape>(x);
  }
}

template <int Axis, auto Length, auto Start, index_t Step = 1, class X> constexpr auto interior_pad_axis(X x) {
  constexpr int rank = shape_of<X>::rank;
  return interior_pad<with_axis<shape_of<X>, Axis, Length>, with_axis<uniform_shape<rank, 0>, Axis, Start>,
                      with_axis<uniform_shape<rank, 1>, Axis, Step>>(x);
}

template <int Axis, auto Start, index_t Step, bool Checked> struct slice_op {
  static constexpr operation describe() {
    return {.kind = op_kind::slice,
            .name = "slice",
            .tag = hash({hash_text("slice"), Axis, id_of(extent_of(Start)), static_cast<hash_t>(Step), Checked}),
            .options = Checked ? option::bounds_checked : 0,
            .differentiable = 1,
            .label = "the slice needs more elements than the run-time extent has",
            .axis = Axis,
            .stride = Step,
            .named_extent = extent_of(Start)};
  }

  template <int, class X> static constexpr auto gradient(auto g, auto, X) {
    if constexpr (Step == -1) {
      return reverse_axis<Axis>(g);
    } else {
      constexpr auto axis_length = axis_of<shape_of<X>, Axis>();
      return interior_pad_axis<Axis, axis_length, Start, Step>(g);
    }
  }
};

template <class Starts, class Steps> struct interior_pad_op {
  static constexpr operation describe() {
    return {.kind = op_kind::interior_pad,
            .name = "pad",
            .tag = hash({hash_text("embed"), shape_info<Starts>::id, shape_info<Steps>::id}),
            .differentiable = 1,
            .starts = &shape_info<Starts>::value,
            .strides = &shape_info<Steps>::value};
  }

  // Slices the places of x out of g, from Axis on.
  template <int Axis, class Shape> static constexpr auto slice_out(auto g) {
    if constexpr (Axis == Shape::rank) {
      return g;
    } else {
      constexpr auto first = axis_of<Starts, Axis>();
      constexpr auto length = axis_of<Shape, Axis>();
      constexpr index_t step = value_of<Steps>.axes[Axis].factor;
      return slice_out<Axis + 1, Shape>(slice_axis<Axis, first, length, step>(g));
    }
  }

  template <int, class X> static constexpr auto gradient(auto g, auto, X) { return slice_out<0, shape_of<X>>(g); }
};

}  // namespace weft::detail
