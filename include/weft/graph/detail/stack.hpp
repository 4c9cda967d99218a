// A variable of a `repeat`'s block has two declarations: one layer's, and the stack of all layers along a new first
// axis. The stack keeps the layer's initializer. See detail/support/layer_range.hpp for their names.
#pragma once

#include <weft/detail/support/layer_range.hpp>
#include <weft/graph/detail/declaration.hpp>
#include <weft/graph/detail/parameter.hpp>

namespace weft::detail {

// "scope/<0..Count-1>"
template <int Count, class Scope> constexpr auto layer_scope(Scope scope) {
  constexpr unsigned last = Count - 1;
  constexpr int end = 4 + static_cast<int>(text_length(decltype(spell_number<last>())::chars));
  // Joining puts a slash where the second dot belongs, and another where the range ends.
  constexpr auto joined = join_path(join_path(spell<"<0.">(), spell_number<last>()), spell<">">());
  return join_path(scope, prefix_of<end + 1>(with_chars<3, '.', end, current_layer.closing>(joined)));
}

template <class Scope> constexpr auto layer_count() {
  constexpr std::int64_t layers = range_of_layer(Scope::chars, Scope::chars).layers;
  return product<layers>;
}

// The name of a layer's variable as that of its stack: `<0..11>` becomes `{0..11}`.
template <class Name, class Scope> constexpr auto stack_name() {
  constexpr layer_range range = range_of_layer(Name::chars, Scope::chars);
  if constexpr (range.first == none) {
    return Name{};
  } else {
    constexpr int first = range.first, last = range.last;
    return with_chars<first, all_layers.opening, last, all_layers.closing>(Name{});
  }
}

// Scope is a block's, or void in any other loop.
template <class Declaration, class Scope> constexpr bool belongs_to_layer() {
  if constexpr (std::is_void_v<Scope>) {
    return false;
  } else {
    return range_of_layer(Declaration::info.name, Scope::chars).first != none;
  }
}

template <class Like, class Name, auto... E> constexpr auto redeclared(Name, shape<E...>) {
  constexpr hash_t initializer = Like::initializer;
  constexpr bool trainable = Like::info.trainable, local = Like::info.local;
  return declaration<Name, typename Like::value_type, shape<E...>, initializer, trainable, local>{};
}

// What a variable of the body is outside the loop.
template <class Declaration, class Scope> constexpr auto seen_from_outside() {
  if constexpr (belongs_to_layer<Declaration, Scope>()) {
    constexpr auto layers = layer_count<Scope>();
    return redeclared<Declaration>(stack_name<typename Declaration::name_type, Scope>(),
                                   spliced<typename Declaration::shape_type, 0, 0, shape<layers>>{});
  } else {
    return Declaration{};
  }
}

constexpr bool is_stack(const variable_info& variable) {
  return variable.initializer->shape->rank < variable.shape->rank;
}

// These three lead from a stack to the name, the declaration and the scope of one layer of its first axis.
template <class Stack> constexpr auto layer_name() {
  constexpr layer_range range = find_range(Stack::info.name, all_layers);
  constexpr int first = range.first, last = range.last;
  return with_chars<first, current_layer.opening, last, current_layer.closing>(typename Stack::name_type{});
}

template <class Stack> constexpr auto layer_of() {
  return redeclared<Stack>(layer_name<Stack>(), spliced<typename Stack::shape_type, 0, 1>{});
}

template <class Stack> constexpr auto layer_scope_of() {
  constexpr int length = find_range(Stack::info.name, all_layers).last + 1;
  return prefix_of<length>(layer_name<Stack>());
}

// A parameter for a layer's variable as it was before the loop. It names the variable, so that a body that also writes
// that reads this first.
template <class Declaration> struct layer_operand_op {
  static constexpr operation describe() {
    operation info = parameter_op<0>::describe();
    info.tag = mix(hash_text("layer operand"), Declaration::info.id);
    info.label = Declaration::info.name;
    info.variable = &Declaration::info;
    return info;
  }
};

template <class Declaration> constexpr auto layer_operand() {
  return make<layer_operand_op<Declaration>, typename Declaration::value_type, typename Declaration::shape_type>();
}

}  // namespace weft::detail
