// Fourth pass: which element-wise nodes are computed in their reader's index order. For transpose(a * b), the transpose
// moves onto a and b, and the multiplication needs no pass of its own. Each node offers its inputs the index maps that
// lie between them and the final reader; an input accepts if all its readers offer the same.
#pragma once

#include <weft/detail/plan/index_map.hpp>
#include <weft/detail/plan/liveness.hpp>

namespace weft::detail::plan {

// The index maps between a node and its reader, innermost first.
struct map_chain {
  index_map map;
  int next;  // a position in pushdown::chains, or negative at the end
  int depth;
  bool expands;  // includes a broadcast or a window
};

inline constexpr int no_maps = -2;

class pushdown {
 public:
  constexpr_vector<map_chain> chains;
  constexpr_vector<shape_id> shape;  // of each live node

  constexpr pushdown(const flat_graph& graph, const constexpr_vector<int>& canonical, const liveness& live,
                     size_table& sizes)
      : shape(graph.size()),
        graph_(graph),
        canonical_(canonical.begin()),
        sizes_(sizes),
        offers_(graph.size(), {.chain = none, .readers = 0, .anchored = false}) {
    const int root = graph.size() - 1;
    const guard_id* const value_guard = live.value_guard.begin();
    for (int n = 0; n <= root; ++n) {
      if (value_guard[n] != never || nodes_[n].kind == op_kind::write) note_shape_and_anchor(n);
    }
    for (int n = root; n >= 0; --n) {
      const op_kind kind = nodes_[n].kind;
      if (n == root || kind == op_kind::cond || (is_effect(kind) ? live.effect_guard[n] : value_guard[n]) != never)
        offer_to_inputs(n);
    }
  }

  // The maps to apply to the node's operands, or a negative number.
  [[nodiscard]] constexpr int chain_of(int n) const { return offer_[n].chain; }

 private:
  static constexpr int pinned = -3;  // its readers disagree, or need it in memory
  static constexpr int max_depth = 8;

  // What a node's readers have offered it.
  struct node_offer {
    int chain;  // or `none` before the first offer, no_maps, or `pinned`
    int readers;
    bool anchored;  // it follows a gemm or a reduction, with which it is better fused
  };

  constexpr void note_shape_and_anchor(int n) {
    const flat_node node = nodes_[n];
    shape_[n] = sizes_.intern(*node.source->shape, node.source->shape_id);
    bool anchored = node.kind == op_kind::contract || node.kind == op_kind::reduce;
    if (node.kind == op_kind::map || node.kind == op_kind::reshape) {
      for (int k = 0; k < node.arity && !anchored; ++k)
        anchored = offer_[canonical_[inputs_[node.first_input + k]]].anchored;
    }
    if (anchored) offer_[n].anchored = true;
  }

  constexpr int extend(int chain, index_map map) {
    const int depth = chain < 0 ? 0 : chains[chain].depth;
    if (depth == max_depth) return pinned;
    const bool expands =
        map.kind == op_kind::broadcast || map.kind == op_kind::window || (chain >= 0 && chains[chain].expands);
    return chains.push({.map = map, .next = chain, .depth = depth + 1, .expands = expands});
  }

  constexpr int offer_through_index_map(int n, int input) {
    const op_kind kind = nodes_[n].kind;
    const int chain = offer_[n].chain;
    if (chain == pinned || ((kind == op_kind::broadcast || kind == op_kind::window) && offer_[n].readers > 1))
      return pinned;
    if (kind == op_kind::reshape) {
      const bool is_static = sizes_.count(shape_[n]) == sizes_.count(shape_[input]);
      if (!is_static || chain == no_maps) return is_static ? no_maps : pinned;
    }
    return extend(chain, {.kind = kind, .op = &graph_.op(n), .from = shape_[input], .to = shape_[n]});
  }

  constexpr int offer_through_map(int n, int input) {
    const int chain = offer_[n].chain;
    if (shape_[input] == shape_[n] || sizes_.count(shape_[input]) == sizes_.count(shape_[n])) return chain;
    return extend(chain, {.kind = op_kind::broadcast, .op = nullptr, .from = shape_[input], .to = shape_[n]});
  }

  constexpr void offer_to_inputs(int n) {
    const flat_node node = nodes_[n];
    const op_kind kind = node.kind;
    if (kind == op_kind::map && !accepts_offer(n)) offer_[n].chain = no_maps;
    for (int k = first_value_input(kind); k < node.arity; ++k) {
      const int input = canonical_[inputs_[node.first_input + k]];
      const op_kind source = nodes_[input].kind;
      if ((source != op_kind::map && !is_index_map(source)) || offer_[input].anchored || nodes_[input].source->empty)
        continue;
      int offer = no_maps;
      if (kind == op_kind::map) {
        offer = offer_through_map(n, input);
      } else if (is_index_map(kind)) {
        offer = offer_through_index_map(n, input);
      } else if (traits_of(kind).takes_whole_operands) {
        offer = pinned;
      }
      ++offer_[input].readers;
      const int earlier = offer_[input].chain;
      offer_[input].chain = earlier == none || earlier == offer ? offer : pinned;
    }
    if (kind != op_kind::map) offer_[n].chain = no_maps;
  }

  // Only a cheap operation is worth repeating for each element of a broadcast or a window.
  [[nodiscard]] constexpr bool accepts_offer(int n) const {
    const int chain = offer_[n].chain;
    if (chain < 0 || sizes_.count(shape_[n]) == unit_size) return false;
    return !chains[chain].expands || (graph_.op(n).options & option::cheap) != 0;
  }

  const flat_graph& graph_;
  const flat_node* const nodes_ = graph_.nodes.begin();
  const int* const inputs_ = graph_.inputs.begin();
  const int* const canonical_;
  size_table& sizes_;
  constexpr_vector<node_offer> offers_;
  node_offer* const offer_ = offers_.begin();
  shape_id* const shape_ = shape.begin();
};

}  // namespace weft::detail::plan
