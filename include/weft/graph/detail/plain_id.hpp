// The id that a node would have if no block before it were in `recompute`. Dropout names its draw after this, so that
// `recompute` changes no mask.
#pragma once

#include <weft/detail/ir/flatten.hpp>

namespace weft::detail {

constexpr hash_t plain_id(const node_info& root) {
  if ((root.traits & trait::recomputes) == 0) return root.id;
  const flat_graph graph(root, trait::recomputes);
  constexpr_vector<hash_t> ids;
  for (int n = 0; n < graph.size(); ++n) {
    const node_info& node = *graph.nodes[n].source;
    const auto id_of_input = [&](int k) {
      return graph.input(n, k) == none ? node.inputs[k]->id : ids[graph.input(n, k)];
    };
    const bool is_marked = (node.op->traits & trait::recomputes) != 0;
    if (is_marked && node.kind == op_kind::alias) {
      ids.push(id_of_input(0));
      continue;
    }
    // As `make` computes it.
    const hash_t tag = is_marked && node.kind == op_kind::random_key ? node.op->key : node.op->tag;
    hash_t id = hash({hash({tag, static_cast<hash_t>(node.type), node.shape_id})});
    for (int k = 0; k < node.arity; ++k) id = mix(id, id_of_input(k));
    ids.push(id);
  }
  return ids.back();
}

}  // namespace weft::detail
