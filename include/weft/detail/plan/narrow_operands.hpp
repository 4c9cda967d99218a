// Part of the fifth pass: which gemms read half floats as they are stored. The graph casts them to float32 first. That
// is exact, so a gemm may do it itself, and the cast remains only for its other readers.
#pragma once

#include <weft/detail/plan/liveness.hpp>

namespace weft::detail::plan {

// Of a float32 node.
struct narrow_form {
  dtype type = dtype::nothing;  // of the half floats that it only widens, rearranges and pads with zeros
  bool is_read = false;         // in that type
  bool is_read_wide = false;
};

// The right operand is narrow wherever it can be, as weights often are. The left one only if it has the same type.
constexpr bool reads_left_narrow(narrow_form left, narrow_form right) {
  return left.type != dtype::nothing && left.type == right.type;
}

// One for each node, or none at all if the graph has no half floats.
constexpr constexpr_vector<narrow_form> find_narrow_forms(const flat_graph& graph, const int* canonical,
                                                          const liveness& live) {
  const flat_node* const nodes = graph.nodes.begin();
  const int count = graph.size();
  int first = 0;
  while (first != count && nodes[first].source->type != dtype::float16 && nodes[first].source->type != dtype::bfloat16)
    ++first;
  if (first == count) return {};

  constexpr_vector<narrow_form> forms(count, narrow_form{});
  const auto input = [&](int n, int k) -> narrow_form& { return forms[canonical[graph.input(n, k)]]; };
  for (int n = first; n < count; ++n) {
    if (live.value_guard[n] == never) continue;
    if (is_widening(*nodes[n].source)) forms[n].type = nodes[n].source->inputs[0]->type;
    if (is_index_map(nodes[n].kind) || nodes[n].kind == op_kind::interior_pad) forms[n].type = input(n, 0).type;
  }
  for (int n = count - 1; n > first; --n) {
    const op_kind kind = nodes[n].kind;
    if (n != count - 1 && (is_effect(kind) ? live.effect_guard[n] : live.value_guard[n]) == never) continue;
    if (kind == op_kind::contract) {
      narrow_form &left = input(n, 0), &right = input(n, 1);
      (reads_left_narrow(left, right) ? left.is_read : left.is_read_wide) = true;
      (right.type != dtype::nothing ? right.is_read : right.is_read_wide) = true;
    } else if (forms[n].type != dtype::nothing && kind != op_kind::map) {
      input(n, 0).is_read |= forms[n].is_read;
      input(n, 0).is_read_wide |= forms[n].is_read_wide;
    } else {
      for (int k = 0; k < operands_end(*nodes[n].source); ++k) input(n, k).is_read_wide = true;
    }
  }
  return forms;
}

}  // namespace weft::detail::plan
