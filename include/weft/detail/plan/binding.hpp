// A run-time extent that `take` binds has no value until its step has run. This makes whatever it sizes wait for that
// step.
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
        if (is_computed(flow_.nodes[n].kind) && node_mentions(flow_.nodes[n]))
          flow_.run_after(node_id{n}, flow_.bindings[b].node);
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

  // Whether it depends on the extent that is being bound.
  [[nodiscard]] constexpr bool mentions(size s) const {
    for (; s.symbols != 0; s.symbols >>= 8U) {
      if (depends_on(*sizes_.symbols[static_cast<int>(s.symbols & 255U) - 1], dim_)) return true;
    }
    return false;
  }

  [[nodiscard]] constexpr bool view_mentions(view_id view) const {
    if (view == contiguous || view == repeated) return false;
    const mode_list modes = flow_.views.modes(view, unit_size);
    for (int i = 0; i < modes.count; ++i) {
      if (mentions(modes.items[i].length) || mentions(modes.items[i].stride)) return true;
    }
    for (int term = flow_.views.offset(view); term != none; term = flow_.views.offsets[term].next) {
      if (mentions(flow_.views.offsets[term].value)) return true;
    }
    return false;
  }

  // Only the sizes that are no factors of the node's range.
  [[nodiscard]] constexpr bool geometry_mentions(const node& n) const {
    if (n.geometry == none || n.kind == node_kind::reduce) return false;
    if (n.kind == node_kind::gemm) return mentions(flow_.gemms[n.geometry].k);
    if (n.kind == node_kind::gather) return mentions(flow_.gathers[n.geometry].length);
    if (n.kind == node_kind::scatter) return mentions(flow_.scatters[n.geometry].length);
    const routine_shape<size>& shape = flow_.routines[n.geometry];
    for (const size length : shape.extents) {
      if (mentions(length)) return true;
    }
    return mentions(shape.items) || mentions(shape.rows) || mentions(shape.columns) || mentions(shape.other);
  }

  // What it writes to has no place until the extent is known, even if it writes only a static part of a concat.
  [[nodiscard]] constexpr bool memory_mentions(const node& n) const {
    for (int list = n.results; list != none; list = flow_.lists[list].next) {
      if (mentions(flow_.nodes[flow_.lists[list].node].count)) return true;
    }
    return n.buffer != no_buffer && mentions(flow_.buffers[n.buffer].count);
  }

  [[nodiscard]] constexpr bool node_mentions(const node& n) const {
    if (mentions(n.count) || mentions(n.range) || view_mentions(n.store_view) || geometry_mentions(n)) return true;
    if (memory_mentions(n)) return true;
    for (int k = 0; k < n.arity; ++k) {
      const edge input = flow_.edges[n.first_edge + k];
      const node& producer = flow_.nodes[input.node];
      if (view_mentions(input.view)) return true;
      if (producer.kind != node_kind::source) continue;
      const buffer& memory = flow_.buffers[producer.buffer];
      if (memory.where == storage::extent && mentions(flow_.extents[memory.index])) return true;
    }
    return false;
  }

  dataflow& flow_;
  const size_table& sizes_;
  hash_t dim_ = 0;
};

}  // namespace weft::detail::plan
