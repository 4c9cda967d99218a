// Closure conversion for `recompute`: copies what a block computes onto parameters, as the graph of its second pass.
// Reads, keys and the values of effects become parameters, so the second pass sees what the first did, and has no
// effects.
#pragma once

#include <weft/ops/control/custom_gradient.hpp>

namespace weft::detail {

inline constexpr hash_t block_operand_key = hash_text("operand of recompute");

// Marks where a block begins. Block tells the operands of one block from those of any other.
template <hash_t Block> struct block_operand_op : passes_gradient {
  static constexpr operation describe() {
    return {.kind = op_kind::alias,
            .name = "recompute",
            .tag = mix(block_operand_key, Block),
            .traits = trait::recomputes,
            .differentiable = 1,
            .key = block_operand_key};
  }
};

// Like XLA's optimization barrier: no pass takes it for its first input, or runs it before the others.
struct barrier_op : passes_gradient {
  static constexpr operation describe() {
    return {.kind = op_kind::routine,
            .name = "barrier",
            .options = option::barrier,
            .traits = trait::recomputes,
            .differentiable = 1};
  }
};

template <class X> constexpr auto copy_after(X x, auto... others) {
  return make<barrier_op, dtype_of<X>, shape_of<X>>(x, others...);
}

// The second pass computes what depends on the block's operands, and the masks that come from keys alone.
class block_analysis {
 public:
  constexpr block_analysis(flat_graph& graph, const node_info& results, hash_t operand_tag)
      : graph_(graph), operand_tag_(operand_tag) {
    graph.add(results);
    for (int n = 0; n < graph.size(); ++n) origins_.push(origin_of(n));
  }

  [[nodiscard]] constexpr action decide(int n) const {
    const node_info& node = *graph_.nodes[n].source;
    if (node.type == dtype::nothing)
      return node.kind == op_kind::loop && origins_[n] == origin::operands ? action::rebuild_values : action::drop;
    if (origins_[n] == origin::constants) return action::keep;
    if (is_index_map(node.kind) && node.type != dtype::boolean) return action::rebuild_values;  // it costs nothing
    if (origins_[n] == origin::outside || is_taken_from_first_pass(node)) return action::replace;
    return node.kind == op_kind::alias && (node.op->traits & trait::has_pending_update) != 0 ? action::bypass
                                                                                             : action::rebuild_values;
  }

 private:
  // A node has the last of these that one of its inputs has.
  enum class origin : std::uint8_t { constants, keys, outside, operands };

  [[nodiscard]] constexpr origin origin_of(int n) const {
    const flat_node& node = graph_.nodes[n];
    if (node.source->op->tag == operand_tag_) return origin::operands;
    if (node.kind == op_kind::random_key) return origin::keys;
    if (traits_of(node.kind).is_leaf) return traits_of(node.kind).is_generated ? origin::constants : origin::outside;
    const bool is_pure = traits_of(node.kind).derives_value && !is_taken_from_first_pass(*node.source, false);
    origin widest = is_pure ? origin::constants : origin::outside;
    bool has_outer_scalar = false;  // such as the rate of a mask
    for (int k = 0; k < node.arity; ++k) {
      if (!follows_input(node, action::rebuild_values, k)) continue;
      const node_info& input = *node.source->inputs[k];
      const origin from = origins_[graph_.input(n, k)];
      const bool is_outer_scalar = from == origin::outside && input.type != dtype::nothing && input.shape->rank == 0;
      has_outer_scalar = has_outer_scalar || is_outer_scalar;
      if (!is_outer_scalar) widest = max(widest, from);
    }
    return widest == origin::constants && has_outer_scalar ? origin::outside : widest;
  }

  // Besides what cannot run twice: a value that has a gradient of its own, and a predicate, since the planner knows a
  // branch by that node.
  [[nodiscard]] constexpr bool is_taken_from_first_pass(const node_info& node, bool with_predicates = true) const {
    const operation& op = *node.op;
    if (node.kind == op_kind::result) return node.inputs[0]->kind == op_kind::call;
    return op.tag == operand_tag_ || traits_of(node.kind).takes_token || has_default(node) ||
           (op.traits & trait::calls_collective) != 0 ||
           (op.options & (option::gradient_source | option::async_done)) != 0 ||
           (with_predicates && node.type == dtype::boolean && node.shape->rank == 0);
  }

  const flat_graph& graph_;
  hash_t operand_tag_;
  constexpr_vector<origin> origins_;
};

// Whether the second pass may begin at this parameter. If so it waits there, or it would be the first pass again.
constexpr bool begins_second_pass(const node_info& node) {
  if (node.op->key == block_operand_key || node.kind == op_kind::random_key) return true;
  const bool is_watched = node.kind == op_kind::alias && (node.op->options & option::gradient_source) != 0;
  return node.shape->rank > 0 && (node.kind == op_kind::result || node.kind == op_kind::write || is_watched);
}

// The parameter that the second pass waits for. A gradient of any shape takes its place.
template <hash_t Family> constexpr auto gate_parameter() {
  return make_parameter<Family, 0>(expr<float, shape<>, 0>{});
}

// The rewrite that closes the group Root of a block's results.
template <hash_t Root, hash_t OperandTag> struct block_closure_policy : block_analysis {
  static constexpr hash_t root = Root;

  constexpr explicit block_closure_policy(flat_graph& graph)
      : block_analysis(graph, definition_of<Root>::value, OperandTag) {}

  template <hash_t Id, int Slot> static constexpr auto replacement() {
    using parameter = decltype(make_parameter<gradient_parameters, Slot + 1>(node_with<Id>()));
    if constexpr (begins_second_pass(definition_of<Id>::value)) {
      return copy_after(parameter{}, gate_parameter<gradient_parameters>());
    } else {
      return parameter{};
    }
  }
};

}  // namespace weft::detail
