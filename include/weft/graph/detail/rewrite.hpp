// Rebuilds a graph with some nodes replaced. Policy::decide(graph, actions) chooses at each node that is reached from
// Policy::root, last node first, and Policy::replacement<Id, Slot>() gives what stands in for a replaced one.
#pragma once

#include <utility>
#include <weft/detail/ir/flatten.hpp>
#include <weft/detail/support/static_vector.hpp>
#include <weft/graph/expr.hpp>

namespace weft::detail {

enum class action : std::uint8_t {
  unreached,
  keep,
  rebuild,
  rebuild_values,  // without the inputs that only carry order
  replace,
  replace_timed,  // a read: the replacement, with the effects of the clock
  drop,           // becomes an effect that does nothing
  edge,           // no node: an input of the next one
};

struct group_op {
  static constexpr operation describe() { return {.kind = op_kind::group, .name = "group"}; }
};

struct passes_gradient {
  template <int> static constexpr auto gradient(auto g, auto...) { return g; }
};

struct with_effects_op : passes_gradient {
  static constexpr operation describe() {
    return {.kind = op_kind::alias, .name = "with_effects", .differentiable = 1};
  }
};

// x, in a graph that also runs the effects of `others`. It adds no order between them.
template <class X, class... Others> constexpr auto with_effects(X x, Others... others) {
  if constexpr (has_trait<trait::effects, Others...>) {
    return make<with_effects_op, dtype_of<X>, shape_of<X>>(x, others...);
  } else {
    return x;
  }
}

struct rewrite_entry {
  hash_t id;
  action kind;
  int number;  // an edge's entry, a replacement's slot, or how many edges come just before
};

constexpr bool is_replaced(action kind) { return kind == action::replace || kind == action::replace_timed; }

constexpr bool follows_input(const flat_node& node, action kind, int k) {
  if (kind == action::replace_timed) return k == 0;
  if (kind != action::rebuild_values) return kind == action::rebuild;
  if (node.kind == op_kind::alias || node.kind == op_kind::depend)
    return k == 0 || passes(node.source->op->differentiable, k) || (node.source->op->options & option::vouched) != 0;
  return k >= first_value_input(node.kind);
}

template <class Policy> constexpr constexpr_vector<rewrite_entry> plan_rewrite(const node_info& result) {
  flat_graph graph;
  const Policy policy(graph);
  const int root = graph.add(result);
  constexpr_vector<action> actions(graph.size(), action::unreached);
  actions[root] = action::rebuild;
  for (int n = root; n >= 0; --n) {
    if (actions[n] == action::unreached) continue;
    if (n != root) actions[n] = policy.decide(n);
    for (int k = 0; k < graph.nodes[n].arity; ++k) {
      if (follows_input(graph.nodes[n], actions[n], k)) actions[graph.input(n, k)] = action::rebuild;
    }
  }
  constexpr_vector<rewrite_entry> entries;
  entries.push({0, action::drop, 0});
  constexpr_vector<int> entry_of(graph.size());
  for (int n = 0, slot = 0; n <= root; ++n) {
    const flat_node& node = graph.nodes[n];
    const action kind = actions[n];
    if (kind == action::unreached || kind == action::drop) continue;
    const int edges = kind == action::keep || kind == action::replace ? 0 : node.arity;
    for (int k = 0; k < edges; ++k) {
      entries.push({0, action::edge, follows_input(node, kind, k) ? entry_of[graph.input(n, k)] : 0});
    }
    entry_of[n] = entries.push({node.source->id, kind, is_replaced(kind) ? slot++ : edges});
  }
  return entries;
}

template <class Policy> struct rewrite_search {
  using item_type = rewrite_entry;
  static constexpr const node_info* graph = &definition_of<Policy::root>::value;
  static constexpr int guess = 2 * graph->weight;
  static constexpr constexpr_vector<rewrite_entry> collect(const node_info& root) { return plan_rewrite<Policy>(root); }
};

template <class Policy> using rewrite_plan = collected<rewrite_search<Policy>>;

template <class Policy, int Entry> constexpr auto rewritten();

template <class Policy, int First, class Self, class Op, class... Inputs, int... K>
constexpr auto rewrite_node(definition<Self, Op, Inputs...>, std::integer_sequence<int, K...>) {
  return make<Op, typename Self::value_type, typename Self::shape_type>(rewritten<Policy, First + K>()...);
}

template <class Policy, int Entry> constexpr auto rewritten() {
  constexpr rewrite_entry entry = item_of<rewrite_plan<Policy>, Entry>();
  constexpr hash_t id = entry.id;
  constexpr int number = entry.number;
  if constexpr (entry.kind == action::edge) {
    return decltype(rewritten<Policy, number>()){};
  } else if constexpr (entry.kind == action::keep) {
    return node_with<id>();
  } else if constexpr (entry.kind == action::drop) {
    return make<group_op, void, shape<>>();
  } else if constexpr (entry.kind == action::replace) {
    return Policy::template replacement<id, number>();
  } else if constexpr (entry.kind == action::replace_timed) {
    return decltype(with_effects(Policy::template replacement<id, number>(), rewritten<Policy, Entry - 1>())){};
  } else {
    constexpr int first = Entry - number;
    return decltype(rewrite_node<Policy, first>(definition_of<id>{}, std::make_integer_sequence<int, number>{})){};
  }
}

// Inputs first, so that depth never meets the limit on nested instantiation.
template <class Policy, int... Entry> constexpr auto rewrite_all(std::integer_sequence<int, Entry...>) {
  [[maybe_unused]] constexpr std::size_t forced[] = {sizeof(rewritten<Policy, Entry>())...};
  return rewritten<Policy, int{sizeof...(Entry)} - 1>();
}

template <class Policy> constexpr auto rewrite() {
  return decltype(rewrite_all<Policy>(std::make_integer_sequence<int, rewrite_plan<Policy>::count>{})){};
}

template <class Policy> struct replacements {
  static constexpr auto value = [] {
    static_vector<rewrite_entry, rewrite_plan<Policy>::count> found;
    for (int i = 0; i < rewrite_plan<Policy>::count; ++i) {
      if (is_replaced(rewrite_plan<Policy>::value.items[i].kind)) {
        found.items[found.size++] = rewrite_plan<Policy>::value.items[i];
      }
    }
    return found;
  }();

  template <int Slot> static constexpr auto node() {
    constexpr hash_t id = value.items[Slot].id;
    return node_with<id>();
  }

  template <int Slot> static constexpr bool is_timed = value.items[Slot].kind == action::replace_timed;
};

template <class Policy> using replaced_slots = std::make_integer_sequence<int, replacements<Policy>::value.size>;

}  // namespace weft::detail
