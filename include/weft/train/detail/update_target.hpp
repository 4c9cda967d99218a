// What an optimizer's method updates: a whole variable, or only the rows that a sparse gradient has.
#pragma once

#include <weft/autodiff/gradient.hpp>
#include <weft/ops/indexing/gather_nd.hpp>
#include <weft/ops/state/assign.hpp>
#include <weft/ops/state/variable.hpp>
#include <weft/train/detail/sparse_gradient.hpp>

namespace weft::detail {

// How a method treats a sparse gradient.
enum class sparse_update : std::uint8_t {
  dense,   // as a dense one
  rows,    // it leaves the other rows alone
  linear,  // the same, and rows with one index need not be summed first
};

// Declares the slots of one variable, <variable>/<optimizer>/<slot>. They are float32 for a 16-bit variable.
template <class Variable, class Optimizer> struct slot_factory {
  using value_type = widened<dtype_of<Variable>>;

  template <name Slot, class T = value_type, class Shape = shape_of<Variable>,
            class Initializer = filled_initializer<0>>
  static constexpr auto slot(Initializer initializer = {}) {
    constexpr auto path =
        join_path(join_path(typename declaration_of<Variable>::name_type{}, Optimizer{}), spell<Slot>());
    return declare<T>(path, Shape{}, initializer, untrainable);
  }

  // A hyperparameter, in the type that the update is computed in.
  static constexpr auto setting(auto value) { return weft::cast<value_type>(value); }
};

// A target has `value` and `subtract` for the variable, and `get` and `set` for a slot. `set` and `subtract` are
// effects, and `set` has the value that it was given.
template <class Variable, class Optimizer> struct dense_target : slot_factory<Variable, Optimizer> {
  static constexpr auto value() { return widen(Variable{}); }
  static constexpr auto get(auto slot) { return slot; }
  static constexpr auto set(auto slot, auto x) { return assign_rule::write(slot, x); }

  static constexpr auto subtract(auto x) {
    if constexpr (half_precision<dtype_of<Variable>>) {
      return assign_rule::write(Variable{}, narrow<dtype_of<Variable>>(value() - x));
    } else {
      return assign_sub_rule::write(Variable{}, x);
    }
  }
};

// Unless Linear, a repeated index must have the same row each time.
template <class Variable, class Optimizer, class Indices, bool Linear> struct sparse_target
    : slot_factory<Variable, Optimizer> {
  static constexpr auto value() { return widen(get(Variable{})); }
  static constexpr auto get(auto slot) { return gather_op<0>::build(slot, Indices{}); }
  static constexpr auto set(auto slot, auto x) {
    return with_effects(x, scatter_update_rule::write(slot, Indices{}, x));
  }

  static constexpr auto subtract(auto x) {
    if constexpr (Linear) {
      return scatter_sub_rule::write(Variable{}, Indices{}, x);
    } else {
      return scatter_update_rule::write(Variable{}, Indices{}, narrow<dtype_of<Variable>>(value() - x));
    }
  }
};

template <class Method, class G> constexpr bool updates_sparsely() {
  if constexpr (Method::on_sparse == sparse_update::dense) {
    return false;
  } else {
    return !std::is_same_v<decltype(as_sparse(G{})), not_sparse>;
  }
}

// Method::update(target, gradient, settings...) gives the effects of one step.
template <class Method, class Name, class V, class G> constexpr auto update_variable(V, G g, auto... settings) {
  if constexpr (updates_sparsely<Method, G>()) {
    // The dense gradient is never computed, but the effects that it carries must still run.
    const auto with_gradient_effects = []<class X>(X x) {
      return make<gradient_of_op, dtype_of<X>, shape_of<X>>(x, G{});
    };
    using sparse = decltype(as_sparse(g));
    using indices = decltype(with_gradient_effects(sparse{}.first));
    // A 16-bit variable would round away each small term.
    constexpr bool linear = Method::on_sparse == sparse_update::linear && !half_precision<dtype_of<V>>;
    const sparse_target<V, Name, indices, linear> target;
    if constexpr (linear) {
      return Method::update(target, with_gradient_effects(sparse{}.second), settings...);
    } else {
      return Method::update(target, summed_by_index(indices{}, with_gradient_effects(sparse{}.second)), settings...);
    }
  } else {
    return Method::update(dense_target<V, Name>{}, widen(g), settings...);
  }
}

}  // namespace weft::detail
