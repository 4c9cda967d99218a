// A run-time extent that `take` binds has no value until its step has run. Whatever it sizes must wait for that step.
#pragma once

#include <weft/detail/plan/dataflow.hpp>

namespace weft::detail::plan {

class binding_order {
 public:
  constexpr binding_order(dataflow& flow, const size_table& sizes) : flow_(flow), sizes_(sizes) {}

  constexpr void run() {
    for (int b = 0; b < flow_.bindings.size(); ++b) {
      dim_ = flow_.bindings[b].dim->id;
      if (is_bound_before(b)) continue;
      for (int n = 0; n < flow_.nodes.size(); ++n) {
        if (is_computed(flow_.nodes[n].kind) && mentions(flow_.nodes[n])) flow_.run_after(n, flow_.bindings[b].node);
      }
    }
  }

 private:
  // A later `take` of one extent only checks that it agrees.
  [[nodiscard]] constexpr bool is_bound_before(int b) const {
    for (int earlier = 0; earlier < b; ++earlier) {
      const binding& other = flow_.bindings[earlier];
      if (other.dim->id == dim_ && flow_.nodes[other.node].guard == always) return true;
    }
    return false;
  }

  [[nodiscard]] constexpr bool mentions(size s) const {
    for (; s.symbols != 0; s.symbols >>= 8U) {
      if (depends_on(*sizes_.symbols[static_cast<int>(s.symbols & 255U) - 1], dim_)) return true;
    }
    return false;
  }

  [[nodiscard]] constexpr bool view_mentions(int view) const {
    if (view <= repeated) return false;
    const mode_list modes = flow_.views.modes(view, unit_size);
    for (int i = 0; i < modes.count; ++i) {
      if (mentions(modes.items[i].length) || mentions(modes.items[i].stride)) return true;
    }
    for (int term = flow_.views.offset(view); term != none; term = flow_.views.offsets[term].next) {
      if (mentions(flow_.views.offsets[term].value)) return true;
    }
    return false;
  }

  [[nodiscard]] constexpr bool mentions(const node& n) const {
    if (mentions(n.count) || mentions(n.range) || view_mentions(n.target)) return true;
    if (n.shape != none) {
      const geometry& g = flow_.geometries[n.shape];
      if (mentions(g.outer) || mentions(g.length) || mentions(g.inner) || mentions(g.rows)) return true;
    }
    for (int k = 0; k < n.arity; ++k) {
      const edge input = flow_.edges[n.first_edge + k];
      const node& source = flow_.nodes[input.node];
      if (view_mentions(input.view)) return true;
      if (source.kind != node_kind::source) continue;
      const buffer& memory = flow_.buffers[source.buffer];
      if (memory.where == storage::extent && mentions(flow_.extents[memory.index])) return true;
    }
    return false;
  }

  dataflow& flow_;
  const size_table& sizes_;
  hash_t dim_ = 0;
};

}  // namespace weft::detail::plan
