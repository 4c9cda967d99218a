// Fourth pass: which element-wise nodes are computed in their reader's index order. For transpose(a * b), the transpose
// moves onto a and b, and the product needs no pass of its own.
#pragma once

#include <weft/plan/index_map.hpp>
#include <weft/plan/liveness.hpp>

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
  table<map_chain> chains;
  table<int> shape;  // of each live node

  constexpr pushdown(const flat_graph& graph, const table<int>& same, const liveness& live, size_table& sizes)
      : shape(graph.size()),
        graph_(graph),
        same_(same),
        sizes_(sizes),
        chain_(graph.size(), none),
        readers_(graph.size()),
        anchored_(graph.size()) {
    for (int n = 0; n < graph.size(); ++n) {
      if (live.needed[n] != none || graph.nodes[n].what == role::write) survey(n);
    }
    for (int n = graph.size() - 1; n >= 0; --n) {
      const role what = graph.nodes[n].what;
      const bool reads_values =
          n == graph.size() - 1 || what == role::cond || (is_effect(what) ? live.runs[n] : live.needed[n]) != none;
      if (reads_values) offer_to_inputs(n);
    }
  }

  // The maps to apply to the node's operands, or a negative number.
  [[nodiscard]] constexpr int chain(int n) const { return chain_[n]; }

 private:
  static constexpr int fixed = -3;  // its readers disagree, or need it in memory
  static constexpr int max_depth = 8;

  // A node next to a product or a reduction is better fused with that.
  constexpr void survey(int n) {
    const flat_node& node = graph_.nodes[n];
    shape[n] = sizes_.shape_index(*node.source->shape, node.source->shape_id);
    bool anchored = node.what == role::contract || node.what == role::reduce;
    if (node.what == role::map || node.what == role::reshape) {
      for (int k = 0; k < node.arity && !anchored; ++k)
        anchored = anchored_[same_[graph_.inputs[node.first_input + k]]];
    }
    anchored_[n] = anchored;
  }

  constexpr int extend(int chain, index_map map) {
    const int depth = chain < 0 ? 0 : chains[chain].depth;
    if (depth == max_depth) return fixed;
    return chains.push(
        {map, chain, depth + 1,
         map.what == role::broadcast || map.what == role::window || (chain >= 0 && chains[chain].expands)});
  }

  constexpr int through_view(int n, int input) {
    const role what = graph_.nodes[n].what;
    const int own = chain_[n];
    if (own == fixed || ((what == role::broadcast || what == role::window) && readers_[n] > 1)) return fixed;
    if (what == role::reshape) {
      const bool proved = sizes_.count(shape[n]) == sizes_.count(shape[input]);
      if (!proved || own == no_maps) return proved ? no_maps : fixed;
    }
    return extend(own, {what, &graph_.op(n), shape[input], shape[n]});
  }

  constexpr int through_map(int n, int input) {
    const int own = chain_[n];
    if (shape[input] == shape[n] || sizes_.count(shape[input]) == sizes_.count(shape[n])) return own;
    return extend(own, {role::broadcast, nullptr, shape[input], shape[n]});
  }

  constexpr void offer_to_inputs(int n) {
    const flat_node& node = graph_.nodes[n];
    const role what = node.what;
    if (what == role::map && !moves(n)) chain_[n] = no_maps;
    for (int k = first_value_input(what); k < node.arity; ++k) {
      const int input = same_[graph_.inputs[node.first_input + k]];
      const role source = graph_.nodes[input].what;
      if (anchored_[input] || (source != role::map && !is_index_map(source)) || graph_.nodes[input].source->empty)
        continue;
      int offer = no_maps;
      if (what == role::map) {
        offer = through_map(n, input);
      } else if (is_index_map(what)) {
        offer = through_view(n, input);
      } else if (what >= role::contract || what == role::scatter || what == role::call || what == role::loop) {
        offer = fixed;
      }
      ++readers_[input];
      chain_[input] = chain_[input] == none || chain_[input] == offer ? offer : fixed;
    }
    if (what != role::map) chain_[n] = no_maps;
  }

  [[nodiscard]] constexpr bool moves(int n) const {
    const int own = chain_[n];
    if (own < 0 || sizes_.count(shape[n]) == unit) return false;
    return !chains[own].expands || (graph_.op(n).options & option::cheap) != 0;
  }

  const flat_graph& graph_;
  const table<int>& same_;
  size_table& sizes_;
  table<int> chain_;
  table<int> readers_;
  table<bool> anchored_;
};

}  // namespace weft::detail::plan
