// What one kernel can hold. A kernel walks a range of elements in row-major order. Each node in it works on those
// elements, on its rows, or on one scalar.
#pragma once

#include <weft/detail/plan/dataflow.hpp>

namespace weft::detail::plan {

// A longer row would not stay in the cache between passes.
inline constexpr index_t max_row_length = index_t{1} << 17U;
// A kernel with one row has only that to share among threads and tiles.
inline constexpr index_t max_single_row_length = index_t{1} << 15U;
// With so many rows to share, a row that turns out longer than it was likely to be costs little.
inline constexpr index_t many_rows = 4;
inline constexpr int max_fused_nodes = 96;

struct kernel_shape {
  step_kind kind;
  guard_id guard;
  size count;       // of the elements that it walks
  size row_length;  // zero_size while any length will do
  size terms;       // long_rows and columns: how many make one result
  bool whole_rows;  // some node works on rows
  int nodes;
  int boundaries;  // in dataflow::boundary_sets, or `none`

  [[nodiscard]] constexpr bool row_can_be(size length) const { return row_length == zero_size || row_length == length; }
};

// A node that might join a kernel.
struct candidate {
  const plan::node* node;
  bool as_producer;    // the kernel reads it
  bool needs_uniform;  // the kernel's scalar nodes read it
  size row_hint;       // the length of the rows whose reduction it depends on, or zero_size
};

// Whether a node joins a kernel, and if so, whether it is computed once or in the loops.
enum class fit : std::uint8_t { rejected, uniform, looped };

class kernel_fitter {
 public:
  constexpr kernel_fitter(dataflow& flow, const size_table& sizes) : flow_(flow), sizes_(sizes) {}

  // Whether its result is ready within the kernel, after one pass over a row.
  [[nodiscard]] constexpr bool is_row_reduction(const node& n) const {
    const reduction_shape& shape = flow_.reductions[n.geometry];
    return shape.inner == unit_size && (shape.outer == unit_size ? sizes_.bound(shape.length) <= max_single_row_length
                                                                 : are_short(shape.outer, shape.length));
  }

  // A kernel of one node.
  constexpr kernel_shape start(const node& n) {
    kernel_shape kernel{.kind = step_kind::elements,
                        .guard = n.guard,
                        .count = n.range,
                        .row_length = zero_size,
                        .terms = zero_size,
                        .whole_rows = false,
                        .nodes = 0,
                        .boundaries = none};
    if (n.kind == node_kind::scatter) {
      kernel.kind = step_kind::scatter;
    } else if (n.kind == node_kind::routine) {
      kernel.kind = step_kind::routine;
    } else if (n.kind == node_kind::call) {
      kernel.kind = step_kind::call;
    } else {
      join(kernel,
           {.node = &n, .as_producer = n.kind == node_kind::gemm, .needs_uniform = false, .row_hint = zero_size});
    }
    return kernel;
  }

  // Changes the kernel only if the node fits.
  constexpr fit join(kernel_shape& kernel, const candidate& joining) {
    const node& n = *joining.node;
    const node_kind kind = n.kind;
    if (kernel.guard != n.guard || kernel.nodes >= max_fused_nodes) return fit::rejected;
    if (!step_kinds[static_cast<int>(kernel.kind)].has_loops || stands_alone(kind)) return fit::rejected;
    const bool pointwise = kind != node_kind::reduce && kind != node_kind::gemm;
    const bool has_flat_loop = pointwise && n.boundaries == none;
    if (has_flat_loop && n.count == unit_size && kernel.count != unit_size && kind != node_kind::check &&
        (joining.needs_uniform || (joining.as_producer && joining.row_hint != kernel.count))) {
      ++kernel.nodes;
      return fit::uniform;
    }
    if (joining.needs_uniform) return fit::rejected;
    if (has_flat_loop && n.range == kernel.count) {
      ++kernel.nodes;
      return fit::looped;
    }
    return reshape_for(kernel, joining) ? fit::looped : fit::rejected;
  }

 private:
  [[nodiscard]] constexpr bool are_short(size rows, size length) const {
    return sizes_.bound(length) <= max_row_length ||
           (sizes_.bound(rows) >= many_rows && sizes_.likely(length) <= max_row_length);
  }

  // For a node that changes the kernel's kind, rows or loops.
  constexpr bool reshape_for(kernel_shape& kernel, const candidate& joining) {
    const node_kind kind = joining.node->kind;
    kernel_shape changed = kernel;
    boundary_set boundaries{};
    if (kernel.boundaries != none) boundaries = flow_.boundary_sets[kernel.boundaries];
    const bool fits = kind == node_kind::gemm     ? place_gemm(changed, joining)
                      : kind == node_kind::reduce ? place_reduction(changed, boundaries, joining)
                                                  : place_pointwise(changed, boundaries, joining);
    if (!fits || (changed.row_length != zero_size && !boundaries.add(changed.row_length))) return false;
    // An epilogue takes each row of the accumulator in one loop.
    if (changed.kind == step_kind::gemm && changed.row_length != unit_size && boundaries.items[0] != changed.row_length)
      return false;
    ++changed.nodes;
    changed.boundaries = flow_.boundary_sets.push(boundaries);
    kernel = changed;
    return true;
  }

  // Each of the node's elements stands for `scale` of the kernel's.
  constexpr bool add_boundaries(boundary_set& boundaries, const node& n, size scale) const {
    if (n.boundaries == none) return true;
    const boundary_set& added = flow_.boundary_sets[n.boundaries];
    for (int i = 0; i < added.count; ++i) {
      if (!boundaries.add(added.items[i] * scale)) return false;
    }
    return true;
  }

  static constexpr bool work_on_rows(kernel_shape& kernel, size length) {
    if (kernel.kind == step_kind::gemm || kernel.kind == step_kind::long_rows || !kernel.row_can_be(length))
      return false;
    if (kernel.kind == step_kind::elements) kernel.kind = step_kind::rows;
    kernel.row_length = length;
    kernel.whole_rows = true;
    return true;
  }

  // A node with fewer elements than the kernel has one for each row.
  constexpr bool place_pointwise(kernel_shape& kernel, boundary_set& boundaries, const candidate& joining) const {
    const node& n = *joining.node;
    if (n.range == kernel.count) return add_boundaries(boundaries, n, unit_size);
    const size length = kernel.count / n.range;
    const bool worthwhile = kernel.row_length == length || joining.row_hint == length ||
                            (n.kind == node_kind::check && n.range != unit_size);
    return length != zero_size && worthwhile && are_short(n.range, length) && work_on_rows(kernel, length) &&
           add_boundaries(boundaries, n, length);
  }

  constexpr bool place_reduction(kernel_shape& kernel, boundary_set& boundaries, const candidate& joining) const {
    const node& n = *joining.node;
    const reduction_shape& shape = flow_.reductions[n.geometry];
    if (!is_row_reduction(n))
      return !joining.as_producer && place_accumulation(kernel, n, shape) && add_boundaries(boundaries, n, unit_size);
    if (joining.as_producer && n.count == kernel.count && kernel.kind == step_kind::elements) {
      // What the kernel did for each element, it will do for each row.
      kernel.count = n.range;
      for (int i = 0; i < boundaries.count; ++i) boundaries.items[i] = boundaries.items[i] * shape.length;
    }
    return n.range == kernel.count && work_on_rows(kernel, shape.length) && add_boundaries(boundaries, n, unit_size);
  }

  // A reduction whose result exists only when the kernel has ended.
  static constexpr bool place_accumulation(kernel_shape& kernel, const node& n, const reduction_shape& shape) {
    const step_kind kind = shape.inner == unit_size ? step_kind::long_rows : step_kind::columns;
    const size row_length = shape.inner == unit_size ? shape.length : shape.inner;
    const bool alike = kernel.kind == kind && kernel.terms == shape.length;
    const bool convertible =
        kernel.kind == step_kind::elements || (kernel.kind == step_kind::rows && kind == step_kind::columns);
    if (n.range != kernel.count || !kernel.row_can_be(row_length) || !(alike || convertible)) return false;
    kernel.kind = kind;
    kernel.row_length = row_length;
    kernel.terms = shape.length;
    return true;
  }

  // The kernel's other nodes become the gemm's epilogue.
  constexpr bool place_gemm(kernel_shape& kernel, const candidate& joining) const {
    if (!joining.as_producer || kernel.kind != step_kind::elements || joining.node->count != kernel.count) return false;
    kernel.kind = step_kind::gemm;
    kernel.row_length = flow_.gemms[joining.node->geometry].n;
    return true;
  }

  dataflow& flow_;
  const size_table& sizes_;
};

}  // namespace weft::detail::plan
