// Rebuilds a graph with some nodes replaced. A Policy gives:
//   root                     the id of the graph's last node
//   Policy(flat_graph&)      which may add nodes of its own to the graph first
//   decide(n)                an action for each node that the root still reaches, from the last to the first
//   replacement<Id, Slot>()  the node in place of a replaced one; slots count those from 0, in topological order
#pragma once

#include <utility>
#include <weft/detail/ir/flatten.hpp>
#include <weft/detail/support/static_vector.hpp>
#include <weft/graph/expr.hpp>

namespace weft::detail {

enum class action : std::uint8_t {
  unreached,
  keep,            // with all its ancestors
  rebuild,         // on its rewritten inputs
  rebuild_values,  // without the inputs that only carry order
  bypass,          // becomes its first input
  replace,
  replace_with_effects,  // a read: the replacement, with the effects of its token
  drop,                  // becomes an effect that does nothing
  edge,                  // only in a plan: no node, but an input of the next one
};

struct group_op {
  static constexpr operation describe() { return {.kind = op_kind::group, .name = "group"}; }
};

// The base of an operation whose gradient is that of the identity.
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

// A rewrite's plan lists the nodes in topological order, each after an entry for each of its edges. The members have
// no defaults, which would make a constexpr_vector construct its spare room.
struct rewrite_entry {
  action kind;
  hash_t id;  // of the node before the rewrite
  int input;  // edge: the entry of the node that it comes from
  int slot;   // replace, replace_with_effects
  int edges;  // how many come just before
};

// The one entry for all that is dropped.
inline constexpr int dropped_entry = 0;

constexpr bool is_replaced(action kind) { return kind == action::replace || kind == action::replace_with_effects; }

constexpr bool follows_input(const flat_node& node, action kind, int k) {
  if (kind == action::replace_with_effects || kind == action::bypass) return k == 0;
  if (kind != action::rebuild_values) return kind == action::rebuild;
  if (node.kind == op_kind::alias || node.kind == op_kind::depend)
    return k == 0 || is_differentiable(node.source->op->differentiable, k) ||
           (node.source->op->options & option::carries_check) != 0;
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
  entries.push({.kind = action::drop, .id = 0, .input = none, .slot = none, .edges = 0});
  constexpr_vector<int> entry_of(graph.size(), dropped_entry);
  for (int n = 0, slot = 0; n <= root; ++n) {
    const flat_node& node = graph.nodes[n];
    const action kind = actions[n];
    if (kind == action::bypass) entry_of[n] = entry_of[graph.input(n, 0)];
    if (kind == action::unreached || kind == action::drop || kind == action::bypass) continue;
    const int edges = kind == action::keep || kind == action::replace ? 0 : node.arity;
    for (int k = 0; k < edges; ++k) {
      const int input = follows_input(node, kind, k) ? entry_of[graph.input(n, k)] : dropped_entry;
      entries.push({.kind = action::edge, .id = 0, .input = input, .slot = none, .edges = 0});
    }
    entry_of[n] = entries.push({.kind = kind, .id = node.source->id, .input = none, .slot = slot, .edges = edges});
    if (is_replaced(kind)) ++slot;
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

template <class Policy, int First, class Node, class Op, class... Inputs, int... K>
constexpr auto rewrite_node(definition<Node, Op, Inputs...>, std::integer_sequence<int, K...>) {
  return make<Op, typename Node::value_type, typename Node::shape_type>(rewritten<Policy, First + K>()...);
}

template <class Policy, int Entry> constexpr auto rewritten() {
  constexpr rewrite_entry entry = item_of<rewrite_plan<Policy>, Entry>();
  constexpr hash_t id = entry.id;
  if constexpr (entry.kind == action::edge) {
    constexpr int input = entry.input;
    return decltype(rewritten<Policy, input>()){};
  } else if constexpr (entry.kind == action::keep) {
    return node_with<id>();
  } else if constexpr (entry.kind == action::drop) {
    return make<group_op, void, shape<>>();
  } else if constexpr (entry.kind == action::replace) {
    constexpr int slot = entry.slot;
    return Policy::template replacement<id, slot>();
  } else if constexpr (entry.kind == action::replace_with_effects) {
    constexpr int slot = entry.slot;
    return decltype(with_effects(Policy::template replacement<id, slot>(), rewritten<Policy, Entry - 1>())){};
  } else {
    constexpr int edges = entry.edges, first = Entry - edges;
    return decltype(rewrite_node<Policy, first>(definition_of<id>{}, std::make_integer_sequence<int, edges>{})){};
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

// The nodes that a rewrite replaces, by slot.
template <class Policy> struct replacements {
  static constexpr auto value = [] {
    static_vector<rewrite_entry, rewrite_plan<Policy>::count> replaced;
    for (int i = 0; i < rewrite_plan<Policy>::count; ++i) {
      if (is_replaced(rewrite_plan<Policy>::value.items[i].kind)) {
        replaced.items[replaced.size++] = rewrite_plan<Policy>::value.items[i];
      }
    }
    return replaced;
  }();

  template <int Slot> static constexpr auto node() {
    constexpr hash_t id = value.items[Slot].id;
    return node_with<id>();
  }

  template <int Slot> static constexpr bool keeps_effects = value.items[Slot].kind == action::replace_with_effects;
};

template <class Policy> using replaced_slots = std::make_integer_sequence<int, replacements<Policy>::value.size>;

}  // namespace weft::detail
