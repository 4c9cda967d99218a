// Fourth pass: which element-wise nodes are computed in their reader's index order. For transpose(a * b), the transpose
// moves onto a and b, and the product needs no pass of its own.
#pragma once

#include <weft/detail/plan/index_map.hpp>
#include <weft/detail/plan/liveness.hpp>

namespace weft::detail::plan {

// The index maps between a node and its reader, innermost first.
struct map_chain {
  index_map map;
  int next;
  int depth;
  bool expands;  // includes a broadcast or a window
};

inline constexpr int no_maps = -2;

class pushdown {
 public:
  constexpr_vector<map_chain> chains;
  constexpr_vector<int> shape;  // of each live node

  constexpr pushdown(const flat_graph& graph, const constexpr_vector<int>& same, const liveness& live,
                     size_table& sizes)
      : shape(graph.size()),
        graph_(graph),
        same_(same.begin()),
        sizes_(sizes),
        offers_(graph.size(), {none, 0, false}) {
    const int root = graph.size() - 1;
    const int* const needed = live.needed.begin();
    for (int n = 0; n <= root; ++n) {
      if (needed[n] != none || nodes_[n].kind == op_kind::write) survey(n);
    }
    for (int n = root; n >= 0; --n) {
      const op_kind kind = nodes_[n].kind;
      if (n == root || kind == op_kind::cond || (is_effect(kind) ? live.runs[n] : needed[n]) != none)
        offer_to_inputs(n);
    }
  }

  // The maps to apply to the node's operands, or a negative number.
  [[nodiscard]] constexpr int chain(int n) const { return to_[n].chain; }

 private:
  static constexpr int fixed = -3;  // its readers disagree, or need it in memory
  static constexpr int max_depth = 8;

  // What a node's readers have offered it.
  struct offered {
    int chain;
    int readers;
    bool anchored;
  };

  // A node next to a product or a reduction is better fused with that.
  constexpr void survey(int n) {
    const flat_node node = nodes_[n];
    shape_[n] = sizes_.shape_index(*node.source->shape, node.source->shape_id);
    bool anchored = node.kind == op_kind::contract || node.kind == op_kind::reduce;
    if (node.kind == op_kind::map || node.kind == op_kind::reshape) {
      for (int k = 0; k < node.arity && !anchored; ++k) anchored = to_[same_[inputs_[node.first_input + k]]].anchored;
    }
    if (anchored) to_[n].anchored = true;
  }

  constexpr int extend(int chain, index_map map) {
    const int depth = chain < 0 ? 0 : chains[chain].depth;
    if (depth == max_depth) return fixed;
    return chains.push(
        {map, chain, depth + 1,
         map.kind == op_kind::broadcast || map.kind == op_kind::window || (chain >= 0 && chains[chain].expands)});
  }

  constexpr int through_view(int n, int input) {
    const op_kind kind = nodes_[n].kind;
    const int own = to_[n].chain;
    if (own == fixed || ((kind == op_kind::broadcast || kind == op_kind::window) && to_[n].readers > 1)) return fixed;
    if (kind == op_kind::reshape) {
      const bool proved = sizes_.count(shape_[n]) == sizes_.count(shape_[input]);
      if (!proved || own == no_maps) return proved ? no_maps : fixed;
    }
    return extend(own, {kind, &graph_.op(n), shape_[input], shape_[n]});
  }

  constexpr int through_map(int n, int input) {
    const int own = to_[n].chain;
    if (shape_[input] == shape_[n] || sizes_.count(shape_[input]) == sizes_.count(shape_[n])) return own;
    return extend(own, {op_kind::broadcast, nullptr, shape_[input], shape_[n]});
  }

  constexpr void offer_to_inputs(int n) {
    const flat_node node = nodes_[n];
    const op_kind kind = node.kind;
    if (kind == op_kind::map && !moves(n)) to_[n].chain = no_maps;
    for (int k = first_value_input(kind); k < node.arity; ++k) {
      const int input = same_[inputs_[node.first_input + k]];
      const op_kind source = nodes_[input].kind;
      if ((source != op_kind::map && !is_index_map(source)) || to_[input].anchored || nodes_[input].source->empty)
        continue;
      int offer = no_maps;
      if (kind == op_kind::map) {
        offer = through_map(n, input);
      } else if (is_index_map(kind)) {
        offer = through_view(n, input);
      } else if (traits_of(kind).takes_whole_operands) {
        offer = fixed;
      }
      ++to_[input].readers;
      const int earlier = to_[input].chain;
      to_[input].chain = earlier == none || earlier == offer ? offer : fixed;
    }
    if (kind != op_kind::map) to_[n].chain = no_maps;
  }

  [[nodiscard]] constexpr bool moves(int n) const {
    const int own = to_[n].chain;
    if (own < 0 || sizes_.count(shape_[n]) == unit_size) return false;
    return !chains[own].expands || (graph_.op(n).options & option::cheap) != 0;
  }

  const flat_graph& graph_;
  const flat_node* const nodes_ = graph_.nodes.begin();
  const int* const inputs_ = graph_.inputs.begin();
  const int* const same_;
  size_table& sizes_;
  constexpr_vector<offered> offers_;
  offered* const to_ = offers_.begin();
  int* const shape_ = shape.begin();
};

}  // namespace weft::detail::plan
