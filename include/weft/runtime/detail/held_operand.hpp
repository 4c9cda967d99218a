// The operands that a concrete expression holds, and the placeholders that stand for them in its graph.
#pragma once

#include <memory>
#include <weft/runtime/detail/elements.hpp>
#include <weft/runtime/detail/runnable.hpp>

namespace weft::detail {

template <int Slot> struct operand_op {
  static constexpr operation describe() {
    return {
        .kind = op_kind::placeholder, .name = "operand", .tag = mix(hash_text("operand"), Slot), .label = "operand"};
  }
};

// A tensor knows the size of an axis such as batch * length, but not its factors, so the product becomes one symbol.
template <auto Extent> constexpr auto as_one_symbol() {
  if constexpr (unnamed(extent_of(Extent)).degree > 1) {
    return derived_dim<symbol_kind::sum, Extent, 0>::is::dim;
  } else {
    return Extent;
  }
}

template <auto... E> constexpr auto operand_shape(shape<E...>) { return declared_shape<as_one_symbol<E>()...>(); }

// A tensor on the heap, as an expression holds it. A small tensor is copied, and a view stays a view.
template <class T, class Shape> struct shared_elements {
  using shape_type = Shape;

  [[no_unique_address]] layout<Shape> sizes;
  std::shared_ptr<snapshot> value;
};

template <class T, class Shape> auto held_elements(const elements<T, Shape, heap_store<T>>& stored) {
  return shared_elements<T, Shape>{stored.sizes,
                                   stored.store.owner() != nullptr ? stored.store.owner()->share() : nullptr};
}
template <class Elements> Elements held_elements(const Elements& stored) { return stored; }

// How each kind of held operand appears in the graph: its number of leaves, its node when its first leaf is numbered
// First, its inputs, and how often it holds a snapshot. This one is for literals and for nodes that need no session.
template <class Held> struct held_traits {
  static constexpr int leaves = 0;
  template <int> static constexpr auto graph() { return Held{}; }
  template <int> using parameters = mp::mp_list<>;
  template <int> static void list_inputs(const Held&, exec::input*, snapshot::reading*) {}
  static long snapshot_holds(const Held&, const snapshot*) { return 0; }
};

template <class T, class Shape> struct held_leaf {
  static constexpr int leaves = 1;
  template <int First> static constexpr auto graph() {
    return make<operand_op<First>, T, decltype(operand_shape(Shape{}))>();
  }
  template <int First> using parameters = mp::mp_list<decltype(graph<First>())>;
};

template <class T, class Shape, class Store> struct held_traits<elements<T, Shape, Store>> : held_leaf<T, Shape> {
  template <int First>
  static void list_inputs(const elements<T, Shape, Store>& held, exec::input* inputs, snapshot::reading*) {
    inputs[First] = input_for<decltype(held_traits::template graph<First>())>(held.sizes, held.readable());
  }
  static long snapshot_holds(const elements<T, Shape, Store>&, const snapshot*) { return 0; }
};

template <class T, class Shape> struct held_traits<shared_elements<T, Shape>> : held_leaf<T, Shape> {
  template <int First>
  static void list_inputs(const shared_elements<T, Shape>& held, exec::input* inputs, snapshot::reading* readings) {
    if (!held.value && held.sizes.count() > 0) fail_on_moved_tensor();
    inputs[First] = input_for<decltype(held_traits::template graph<First>())>(
        held.sizes, held.value ? readings[First].begin(*held.value) : nullptr);
  }
  static long snapshot_holds(const shared_elements<T, Shape>& held, const snapshot* value) {
    return held.value.get() == value ? 1 : 0;
  }
};

}  // namespace weft::detail
