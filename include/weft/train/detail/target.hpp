// What an optimizer's method updates: a whole variable, or the rows that a gradient from `gather` has.
#pragma once

#include <weft/autodiff/gradient.hpp>
#include <weft/graph/detail/routine.hpp>
#include <weft/ops/indexing/gather_nd.hpp>
#include <weft/ops/state/assign.hpp>
#include <weft/ops/state/variable.hpp>

namespace weft::detail {

// How a method treats such a gradient.
enum class sparsity : std::uint8_t {
  dense,   // as any other
  rows,    // it leaves the other rows alone
  linear,  // the same, and the shares of a repeated row need not be summed first
};

// Slots are float32 for a 16-bit variable.
template <class Variable, class Optimizer> struct with_slots {
  using value_type = widened<dtype_of<Variable>>;

  template <name Slot, class T = value_type, class Shape = shape_of<Variable>,
            class Initializer = filled_initializer<0>>
  static constexpr auto slot(Initializer initializer = {}) {
    constexpr auto path =
        join_path(join_path(typename declaration_of<Variable>::name_type{}, Optimizer{}), spell<Slot>());
    return declare<T>(path, Shape{}, initializer, untrainable);
  }

  static constexpr auto setting(auto value) { return weft::cast<value_type>(value); }
};

// `set` and `subtract` are effects. `set` has the value that it was given.
template <class Variable, class Optimizer> struct whole_variable : with_slots<Variable, Optimizer> {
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

// Unless Linear, all copies of a repeated index bring the same row.
template <class Variable, class Optimizer, class Indices, bool Linear> struct some_rows
    : with_slots<Variable, Optimizer> {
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

// For each index, the position of its first copy.
struct first_copy_routine : routine<first_copy_routine> {
  static constexpr const char* name = "first_copy";
  static constexpr hash_t attribute = 0;

  static constexpr index_t scratch_bytes(const routine_item& item) { return 8 * item.rows; }

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, std::int64_t* firsts, const std::int64_t* indices) {
    auto* const order = item.scratch_as<index_t>();
    for_each_in_group<ThreadGroup>(0, item.rows, [&](index_t i) { order[i] = i; });
    ThreadGroup::sort(order, item.rows, item.rows,
                      [&](index_t i, index_t j) { return indices[i] != indices[j] ? indices[i] < indices[j] : i < j; });
    for_each_in_group<ThreadGroup>(0, item.rows, [&](index_t at) {
      const auto is_copy = [&](index_t place) { return place >= 0 && indices[order[place]] == indices[order[at]]; };
      index_t first = at, step = 1;
      for (; is_copy(first - step); step *= 2) first -= step;
      for (; step > 0; step /= 2) first -= is_copy(first - step) ? step : 0;
      firsts[order[at]] = order[first];
    });
  }
};

// Each row as the sum of all those with its index.
template <class Indices, class Rows> constexpr auto summed_by_index(Indices indices, Rows rows) {
  constexpr auto count = axis_of<shape_of<Indices>, 0>();
  const auto firsts = run_routine<first_copy_routine, std::int64_t, shape_of<Indices>, 1, count>(indices);
  return gather_op<0>::build(sum_rows<shape_of<Rows>>(firsts, rows), firsts);
}

template <class Op, class G> inline constexpr bool is_made_by = std::is_same_v<op_of<G>, Op>;

// (int64 indices, rows) if the gradient is made of rows that were scattered, added and scaled; and else false.
template <class G> constexpr auto as_sparse(G g) {
  if constexpr (is_made_by<scatter_sum_op<0>, G>) {
    using indices = decltype(input_of<0>(g));
    constexpr int rank = shape_of<indices>::rank;
    return std::make_pair(weft::cast<std::int64_t>(merge_axes<0, rank>(indices{})),
                          merge_axes<0, rank>(input_of<1>(g)));
  } else if constexpr (info_of<G>.kind == op_kind::alias || is_made_by<cast_op<float16>, G> ||
                       is_made_by<cast_op<bfloat16>, G>) {
    return as_sparse(input_of<0>(g));
  } else if constexpr (is_made_by<cast_op<float>, G>) {
    if constexpr (half_precision<dtype_of<decltype(input_of<0>(g))>>) {
      return as_sparse(input_of<0>(g));
    } else {
      return false;
    }
  } else if constexpr (is_made_by<add_op, G> || is_made_by<multiply_op, G> || is_made_by<divide_op, G>) {
    using a = decltype(input_of<0>(g));
    using b = decltype(input_of<1>(g));
    using left = decltype(as_sparse(a{}));
    using right = decltype(as_sparse(b{}));
    constexpr bool has_left = !std::is_same_v<left, bool>, has_right = !std::is_same_v<right, bool>;
    if constexpr (is_made_by<add_op, G> && has_left && has_right && std::is_same_v<shape_of<a>, shape_of<b>>) {
      return std::make_pair(weft::concat<0>(left{}.first, right{}.first),
                            weft::concat<0>(left{}.second, right{}.second));
    } else if constexpr (!is_made_by<add_op, G> && has_left && shape_of<b>::rank == 0) {
      return std::make_pair(left{}.first, op_of<G>::build(left{}.second, widen(b{})));
    } else if constexpr (is_made_by<multiply_op, G> && has_right && shape_of<a>::rank == 0) {
      return std::make_pair(right{}.first, widen(a{}) * right{}.second);
    } else {
      return false;
    }
  } else {
    return false;
  }
}

template <class Method, class G> constexpr bool goes_by_rows() {
  if constexpr (Method::takes == sparsity::dense) {
    return false;
  } else {
    return !std::is_same_v<decltype(as_sparse(G{})), bool>;
  }
}

// Method::update(target, gradient, settings...) gives the effects of one step.
template <class Method, class Name, class V, class G> constexpr auto update_variable(V, G g, auto... settings) {
  if constexpr (goes_by_rows<Method, G>()) {
    // The gradient's own node says which effects run, as it would have.
    const auto carrying = []<class X>(X x) { return make<gradient_of_op, dtype_of<X>, shape_of<X>>(x, G{}); };
    using parts = decltype(as_sparse(g));
    using indices = decltype(carrying(parts{}.first));
    // A 16-bit real could not hold the small shares.
    constexpr bool linear = Method::takes == sparsity::linear && !half_precision<dtype_of<V>>;
    const some_rows<V, Name, indices, linear> target;
    if constexpr (linear) {
      return Method::update(target, carrying(parts{}.second), settings...);
    } else {
      return Method::update(target, summed_by_index(indices{}, carrying(parts{}.second)), settings...);
    }
  } else {
    return Method::update(whole_variable<V, Name>{}, widen(g), settings...);
  }
}

}  // namespace weft::detail
