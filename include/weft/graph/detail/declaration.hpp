// What a variable is: a name, a shape and an initializer. A use of it is a read, which takes an effect token.
#pragma once

#include <weft/detail/ir/flatten.hpp>
#include <weft/detail/support/layer_range.hpp>
#include <weft/detail/support/static_vector.hpp>
#include <weft/graph/detail/effect_token.hpp>

namespace weft::detail {

template <class Name, class T, class Shape, hash_t Initializer, bool Trainable, bool Local> struct declaration {
  using name_type = Name;
  using value_type = T;
  using shape_type = Shape;
  static constexpr hash_t initializer = Initializer;
  static constexpr variable_info info{.name = Name::chars,
                                      .name_id = Name::id,
                                      .id = hash({Name::id, Initializer, Trainable, Local}),
                                      .type = dtype_code<T>,
                                      .shape = &shape_info<Shape>::value,
                                      .initializer = &definition_of<Initializer>::value,
                                      .trainable = Trainable,
                                      .local = Local};
  static_assert(sizeof(registry::define<info.id, declaration>) > 0);
};

template <hash_t Id> using declaration_with = registry::find<Id>;

// A read or a write, for one variable. Each variable has its own, and a call costs compilers less than spelling one
// out.
constexpr operation on_variable(const operation* generic, const variable_info* variable) {
  operation specific = *generic;
  specific.tag = mix(specific.tag, variable->id);
  specific.label = variable->name;
  specific.variable = variable;
  return specific;
}

inline constexpr operation any_read{.kind = op_kind::read,
                                    .name = "variable",
                                    .tag = hash_text("read"),
                                    .options = option::gradient_source,
                                    .traits = trait::needs_session};

template <class Declaration> struct read_op {
  using declared = Declaration;
  static constexpr operation describe() { return on_variable(&any_read, &Declaration::info); }
};

template <class Declaration> constexpr auto read_at(auto token) {
  return make<read_op<Declaration>, typename Declaration::value_type, typename Declaration::shape_type>(token);
}

template <class E> constexpr bool is_variable_node() {
  if constexpr (is_node<E>) {
    return info_of<E>.kind == op_kind::read;
  } else {
    return false;
  }
}

template <class V> using declaration_of = typename op_of<V>::declared;

constexpr bool uses_variable(op_kind kind) { return kind == op_kind::read || is_write(kind); }

// The variables that a graph uses, in order of first use; optionally those of their initializers too.
constexpr constexpr_vector<const variable_info*> variables_in(const node_info& root, bool through_initializers) {
  flat_graph graph(root, trait::needs_session);
  constexpr_vector<const variable_info*> variables;
  hash_index seen;
  const int without_initializers = graph.size();
  for (int n = 0; n < graph.size(); ++n) {
    if (!uses_variable(graph.nodes[n].kind)) continue;
    const variable_info* variable = graph.op(n).variable;
    // A stack's initializer reads single layers, which are not variables outside the loop.
    if (n >= without_initializers && find_range(variable->name, current_layer)) continue;
    if (seen.insert(variable->id) < variables.size()) continue;
    variables.push(variable);
    if (through_initializers) graph.add(*variable->initializer);
  }
  return variables;
}

// The ids of the declarations that Filter::keeps.
template <hash_t Root, class Filter> struct variable_search {
  using item_type = hash_t;
  static constexpr const node_info* graph = &definition_of<Root>::value;
  static constexpr int guess = graph->weight;

  static constexpr constexpr_vector<hash_t> collect(const node_info& root) {
    constexpr_vector<hash_t> ids;
    const constexpr_vector<const variable_info*> all = variables_in(root, Filter::through_initializers);
    for (const variable_info* variable : all) {
      if (Filter::keeps(*variable)) ids.push(variable->id);
    }
    return ids;
  }
};

template <class Source, int I> constexpr auto nth_declaration() {
  constexpr hash_t id = item_of<Source, I>();
  return declaration_with<id>{};
}

template <class Source, int... I> constexpr auto list_declarations(std::integer_sequence<int, I...>) {
  return mp::mp_list<decltype(nth_declaration<Source, I>())...>{};
}

// An mp_list of declarations.
template <class Filter, class E> constexpr auto select_variables(E) {
  constexpr hash_t root = E::id;
  using ids = collected<variable_search<root, Filter>>;
  return list_declarations<ids>(std::make_integer_sequence<int, ids::count>{});
}

}  // namespace weft::detail
