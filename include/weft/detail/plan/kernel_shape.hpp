// What one kernel can hold. A kernel walks a range of elements in row-major order. Each node in it works on those
// elements, on its rows, or on one scalar.
#pragma once

#include <weft/detail/plan/dataflow.hpp>

namespace weft::detail::plan {

// A longer row would not stay in the cache between passes.
inline constexpr index_t longest_row = index_t{1} << 17U;
// Threads and slices could not share a longer one.
inline constexpr index_t longest_single_row = index_t{1} << 15U;
inline constexpr int most_nodes = 96;

struct kernel_shape {
  step_kind kind;
  int guard;
  size count;
  size row;         // `nought` while any length will do
  size reduced;     // columns: how many rows make one result
  bool whole_rows;  // some node works on rows
  int nodes;
  int cuts;

  [[nodiscard]] constexpr bool row_can_be(size length) const { return row == zero_size || row == length; }
};

// A node, and what is known about its place.
struct candidate {
  const node* self;
  bool as_producer;    // the kernel reads it
  bool needs_uniform;  // the kernel's scalar nodes read it
  size row_hint;       // the length of the rows whose reduction it depends on, or `nought`
};

enum class fit : std::uint8_t { refused, uniform, looped };

class kernel_fitter {
 public:
  constexpr kernel_fitter(dataflow& flow, const size_table& sizes) : flow_(flow), sizes_(sizes) {}

  [[nodiscard]] constexpr bool is_row_reduction(const node& n) const {
    const geometry& g = flow_.geometries[n.shape];
    return g.inner == unit_size && sizes_.bound(g.length) <= (g.outer == unit_size ? longest_single_row : longest_row);
  }

  constexpr kernel_shape start(const node& n) {
    const step_kind whole_arrays = n.kind == node_kind::routine ? step_kind::routine : step_kind::call;
    const step_kind alone = n.kind == node_kind::scatter ? step_kind::scatter : whole_arrays;
    kernel_shape kernel{
        stands_alone(n.kind) ? alone : step_kind::elements, n.guard, n.range, zero_size, zero_size, false, 0, none};
    if (!stands_alone(n.kind)) join(kernel, {&n, n.kind == node_kind::contract, false, zero_size});
    return kernel;
  }

  // Changes the kernel only if the node fits.
  constexpr fit join(kernel_shape& kernel, const candidate& c) {
    const node& n = *c.self;
    if (kernel.guard != n.guard || kernel.kind >= step_kind::scatter || stands_alone(n.kind)) return fit::refused;
    if (kernel.nodes >= most_nodes) return fit::refused;
    const bool pointwise = n.kind != node_kind::reduce && n.kind != node_kind::contract;
    if (pointwise && n.count == unit_size && kernel.count != unit_size && n.kind != node_kind::check &&
        n.cuts == none && (c.needs_uniform || (c.as_producer && c.row_hint != kernel.count))) {
      ++kernel.nodes;
      return fit::uniform;
    }
    if (c.needs_uniform) return fit::refused;
    if (pointwise && n.cuts == none && n.range == kernel.count) {
      ++kernel.nodes;
      return fit::looped;
    }
    kernel_shape changed = kernel;
    cut_set cuts = kernel.cuts == none ? cut_set{} : flow_.cut_sets[kernel.cuts];
    const bool fits =
        pointwise ? place_pointwise(changed, cuts, c)
                  : (n.kind == node_kind::reduce ? place_reduction(changed, cuts, c) : place_product(changed, c));
    if (!fits || (changed.row != zero_size && !cuts.add(changed.row))) return fit::refused;
    if (changed.kind == step_kind::gemm && changed.row != unit_size && cuts.cuts[0] != changed.row) return fit::refused;
    ++changed.nodes;
    changed.cuts = flow_.cut_sets.push(cuts);
    kernel = changed;
    return fit::looped;
  }

 private:
  constexpr bool add_cuts(cut_set& cuts, const node& n, size scale) const {
    for (int i = 0; n.cuts != none && i < flow_.cut_sets[n.cuts].count; ++i) {
      if (!cuts.add(flow_.cut_sets[n.cuts].cuts[i] * scale)) return false;
    }
    return true;
  }

  static constexpr bool work_on_rows(kernel_shape& kernel, size length) {
    if (kernel.kind == step_kind::gemm || kernel.kind == step_kind::long_rows || !kernel.row_can_be(length))
      return false;
    if (kernel.kind == step_kind::elements) kernel.kind = step_kind::rows;
    kernel.row = length;
    kernel.whole_rows = true;
    return true;
  }

  constexpr bool place_pointwise(kernel_shape& kernel, cut_set& cuts, const candidate& c) const {
    const node& n = *c.self;
    if (n.range == kernel.count) return add_cuts(cuts, n, unit_size);
    const size length = kernel.count / n.range;
    const bool worthwhile =
        kernel.row == length || c.row_hint == length || (n.kind == node_kind::check && n.range != unit_size);
    return length != zero_size && worthwhile && sizes_.bound(length) <= longest_row && work_on_rows(kernel, length) &&
           add_cuts(cuts, n, length);
  }

  constexpr bool place_reduction(kernel_shape& kernel, cut_set& cuts, const candidate& c) const {
    const node& n = *c.self;
    const geometry& g = flow_.geometries[n.shape];
    if (!is_row_reduction(n))
      return !c.as_producer && place_unfinished_reduction(kernel, n, g) && add_cuts(cuts, n, unit_size);
    if (c.as_producer && n.count == kernel.count && kernel.kind == step_kind::elements) {
      // What the kernel has done for each element, it now does for each row.
      kernel.count = n.range;
      for (int i = 0; i < cuts.count; ++i) cuts.cuts[i] = cuts.cuts[i] * g.length;
    }
    return n.range == kernel.count && work_on_rows(kernel, g.length) && add_cuts(cuts, n, unit_size);
  }

  // Its result exists only when the kernel has ended.
  static constexpr bool place_unfinished_reduction(kernel_shape& kernel, const node& n, const geometry& g) {
    const step_kind kind = g.inner == unit_size ? step_kind::long_rows : step_kind::columns;
    const size row = g.inner == unit_size ? g.length : g.inner;
    const bool alike = kernel.kind == kind && kernel.reduced == g.length;
    const bool free =
        kernel.kind == step_kind::elements || (kernel.kind == step_kind::rows && kind == step_kind::columns);
    if (n.range != kernel.count || !kernel.row_can_be(row) || !(alike || free)) return false;
    kernel.kind = kind;
    kernel.row = row;
    kernel.reduced = g.length;
    return true;
  }

  constexpr bool place_product(kernel_shape& kernel, const candidate& c) const {
    if (!c.as_producer || kernel.kind != step_kind::elements || c.self->count != kernel.count) return false;
    kernel.kind = step_kind::gemm;
    kernel.row = flow_.geometries[c.self->shape].inner;
    return true;
  }

  dataflow& flow_;
  const size_table& sizes_;
};

}  // namespace weft::detail::plan
