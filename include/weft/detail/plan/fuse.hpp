// Seventh pass: groups nodes into kernels. It walks the schedule backwards. A node joins the first kernel that reads
// it, or a kernel of its siblings that runs early enough, or else starts a new one in front of all the others. Nodes
// only ever move later, up to a deadline, so no cycle can arise.
#pragma once

#include <weft/detail/plan/kernel_shape.hpp>

namespace weft::detail::plan {

// Where a node goes. Kernels are numbered backwards: a higher number runs earlier.
struct placement {
  int kernel;
  bool uniform;        // it is computed once, before the kernel's loops
  bool stored;         // another kernel reads it
  bool needs_uniform;  // a uniform node of its first reader reads it
  int first_reader;    // the earliest kernel that reads it
  int deadline;        // the lowest kernel number that it may join
  node_id parent;      // in a union-find forest of the nodes that are joined by contiguous edges
  int upstream;        // roughly, how many element-wise nodes lead to it
  size row_hint;       // the length of the rows whose reduction it depends on, or zero_size
};

inline constexpr placement unplaced{.kernel = none,
                                    .uniform = false,
                                    .stored = false,
                                    .needs_uniform = false,
                                    .first_reader = none,
                                    .deadline = 0,
                                    .parent = no_node,
                                    .upstream = 1,
                                    .row_hint = zero_size};

struct fused_kernel {
  kernel_shape shape;
  int members;  // a list, in schedule order
  int roots;    // how many members no other member reads
  int previous_in_component;
  bool small;  // its first root is
};

class fusion {
 public:
  constexpr_vector<placement> placements;
  constexpr_vector<fused_kernel> kernels;

  constexpr fusion(dataflow& flow, const size_table& sizes, const constexpr_vector<node_id>& schedule)
      : placements(flow.nodes.size(), unplaced),
        flow_(flow),
        sizes_(sizes),
        fitter_(flow, sizes),
        latest_in_component_(flow.nodes.size(), none) {
    for (const node_id n : schedule) survey(n);
    for (int i = schedule.size() - 1; i >= 0; --i) place(schedule[i]);
  }

 private:
  static constexpr int max_roots = 8;  // more streams of memory than this outrun the prefetchers
  static constexpr int max_slots = 4;  // each is two streams, and in all they must not outnumber the L1 cache's ways
  static constexpr int max_sibling_tries = 3;
  static constexpr int small_upstream = 8;
  static constexpr int large_upstream = 1000;
  static constexpr index_t large_range = index_t{1} << 16U;

  constexpr node_id component_of(node_id n) {
    node_id root = n;
    while (placements_[root].parent != no_node) root = placements_[root].parent;
    if (root != n) placements_[n].parent = root;
    return root;
  }

  constexpr void unite(node_id a, node_id b) {
    const node_id first = component_of(a);
    const node_id second = component_of(b);
    if (first < second) placements_[second].parent = first;
    if (second < first) placements_[first].parent = second;
  }

  // The forward walk: finds the node's component, `upstream` and `row_hint`.
  constexpr void survey(node_id n) {
    const node& current = nodes_[n];
    const node_kind kind = current.kind;
    placement& placed = placements_[n];
    if (kind == node_kind::allocation) {
      for (int list = current.dependencies; list != none; list = flow_.lists[list].next)
        unite(n, flow_.lists[list].node);
    }
    if (kind == node_kind::gemm || kind == node_kind::reduce) placed.upstream = large_upstream;
    if (node_kinds[static_cast<int>(kind)].is_opaque) return;
    for (int e = current.first_edge, end = e + current.arity; e != end; ++e) {
      const edge input = edges_[e];
      if (input.view != contiguous || nodes_[input.node].kind == node_kind::constant) continue;
      unite(n, input.node);
      const placement& producer = placements_[input.node];
      if (placed.upstream < large_upstream) placed.upstream += producer.upstream;
      if (producer.row_hint.factor != 0) placed.row_hint = producer.row_hint;
    }
    if (kind == node_kind::reduce) {
      placed.row_hint = fitter_.is_row_reduction(current) ? flow_.reductions[current.geometry].length : zero_size;
    }
  }

  constexpr void place(node_id n) {
    const node& current = nodes_[n];
    placement& placed = placements_[n];
    if (!node_kinds[static_cast<int>(current.kind)].is_computed) {
      if (current.dependencies != none)
        set_deadlines(current.dependencies, max(placed.deadline, placed.first_reader + 1));
      return;
    }
    // A failed check must find the stores before it done, and those after it not begun.
    const bool has_effect = current.effect != none || current.kind == node_kind::call;
    const bool writes = has_effect && writes_variable(current);
    if (writes) placed.deadline = max(placed.deadline, first_check_ + 1);
    if (current.kind == node_kind::check) placed.deadline = max(placed.deadline, max(first_write_ + 1, first_check_));
    respect_overwrites(current, placed);

    if (!join(n, placed.first_reader, placed.needs_uniform) && !join_sibling(n)) start_kernel(n);
    const int kernel = placed.kernel;
    if (placed.first_reader != none && placed.first_reader != kernel) placed.stored = true;
    flow_.lists.prepend(kernels[kernel].members, n);
    if (writes) first_write_ = max(first_write_, kernel);
    if (has_effect && current.may_fail()) first_check_ = kernel;
    if (current.dependencies != none) set_deadlines(current.dependencies, kernel + 1);
    for (int k = 0, arity = current.arity; k != arity; ++k) note_read(current, placed, k);
  }

  constexpr void set_deadlines(int list, int kernel) {
    for (; list != none; list = flow_.lists[list].next) {
      int& deadline = placements_[flow_.lists[list].node].deadline;
      deadline = max(deadline, kernel);
    }
  }

  // Whether the kernel's loops walk input k, so that it could come from a register.
  static constexpr bool loops_over(const node& reader, int k) {
    const node_kind kind = reader.kind;
    return kind == node_kind::map || (!is_opaque(kind) && (kind != node_kind::gather || k > 0));
  }

  // A kernel may overwrite what it reads only element by element.
  constexpr void respect_overwrites(const node& reader, placement& placed) {
    for (int k = 0, first = reader.first_edge, arity = reader.arity; k != arity; ++k) {
      const edge input = edges_[first + k];
      const node_id store = nodes_[input.node].overwritten_by;
      if (store == no_node) continue;
      const bool pointwise = input.view == contiguous && loops_over(reader, k);
      placed.deadline = max(placed.deadline, placements_[store].kernel + (pointwise ? 0 : 1));
    }
  }

  // Tells the producer of input k where its reader has gone.
  constexpr void note_read(const node& reader, const placement& reader_placed, int k) {
    const edge input = edges_[reader.first_edge + k];
    const node& producer = nodes_[input.node];
    if (producer.kind == node_kind::constant) return;
    placement& placed = placements_[input.node];
    const bool same_order = input.view == contiguous
                                ? producer.count == reader.range
                                : (input.view == repeated ? producer.count == unit_size
                                                          : flow_.views.repeats_each(input.view, producer.count));
    const int kernel = reader_placed.kernel, other_reader = placed.first_reader;
    const int deadline = same_order && loops_over(reader, k) ? kernel : kernel + 1;
    if (deadline > placed.deadline) placed.deadline = deadline;
    if (other_reader != none && other_reader != kernel) placed.stored = true;
    if (kernel > other_reader) {
      placed.first_reader = kernel;
      placed.needs_uniform = reader_placed.uniform;
    } else if (kernel == other_reader && reader_placed.uniform) {
      placed.needs_uniform = true;
    }
  }

  constexpr bool join(node_id n, int kernel, bool needs_uniform) {
    placement& placed = placements_[n];
    if (kernel < placed.deadline) return false;
    const fit result = fitter_.join(kernels[kernel].shape, {.node = &nodes_[n],
                                                            .as_producer = kernel == placed.first_reader,
                                                            .needs_uniform = needs_uniform,
                                                            .row_hint = placed.row_hint});
    if (result == fit::rejected) return false;
    placed.kernel = kernel;
    placed.uniform = result == fit::uniform;
    return true;
  }

  constexpr bool join_as_root(node_id n, int kernel, bool needs_uniform = false) {
    if (kernel <= placements_[n].first_reader) return false;
    const int roots = kernels[kernel].roots;
    const bool is_full = roots >= max_roots || (roots >= max_slots && fills_large_slot(nodes_[n]));
    if (is_full || !join(n, kernel, needs_uniform)) return false;
    ++kernels[kernel].roots;
    return true;
  }

  // Whether it stores one long run of a concat, which shares neither its value nor cache lines with its siblings.
  [[nodiscard]] constexpr bool fills_large_slot(const node& root) const {
    return root.kind == node_kind::store && root.effect == none && sizes_.bound(root.range) >= large_range &&
           placements_[edges_[root.first_edge].node].first_reader == none &&
           !flow_.views.has_boundaries(root.store_view) &&
           flow_.views.stride_at(root.store_view, unit_size) == unit_size;
  }

  // Horizontal fusion, with a kernel that does not read the node.
  constexpr bool join_sibling(node_id n) {
    const node& current = nodes_[n];
    if (is_opaque(current.kind) || kernels.empty()) return false;
    const int front = kernels.size() - 1;
    if (current.kind == node_kind::map && (current.op->options & option::runs_early) != 0)
      return join_as_root(n, front);
    if (current.kind == node_kind::store) {
      const placement& value = placements_[edges_[current.first_edge].node];
      if (join_as_root(n, value.first_reader, value.needs_uniform && current.count == unit_size)) return true;
    }
    int kernel = latest_in_component_[component_of(n)];
    for (int tries = 0; kernel != none && tries < max_sibling_tries;
         ++tries, kernel = kernels[kernel].previous_in_component) {
      if (join_as_root(n, kernel)) return true;
    }
    const bool suits = current.kind == node_kind::check ? may_take_check(kernels[front].shape, current)
                                                        : is_small_root(n) && kernels[front].small;
    return suits && join_as_root(n, front);
  }

  // A kernel that may fail is not tiled. That is too high a price for a large one to save a small check's launch.
  [[nodiscard]] constexpr bool may_take_check(const kernel_shape& kernel, const node& check) const {
    return kernel.count == check.range || sizes_.bound(kernel.count) < large_range;
  }

  // Unrelated nodes share a loop only if both are small, or few kernels would be alike enough to share their code.
  [[nodiscard]] constexpr bool is_small_root(node_id n) const {
    return placements_[n].first_reader == none && placements_[n].upstream <= small_upstream;
  }

  constexpr void start_kernel(node_id n) {
    int& latest = latest_in_component_[component_of(n)];
    latest = placements_[n].kernel = kernels.push({.shape = fitter_.start(nodes_[n]),
                                                   .members = none,
                                                   .roots = 1,
                                                   .previous_in_component = latest,
                                                   .small = is_small_root(n)});
  }

  dataflow& flow_;
  const node* const nodes_ = flow_.nodes.begin();
  const edge* const edges_ = flow_.edges.begin();
  placement* const placements_ = placements.begin();
  const size_table& sizes_;
  kernel_fitter fitter_;
  constexpr_vector<int> latest_in_component_;  // of each root of a component: the kernel that it started last
  int first_write_ = none;                     // the earliest kernel so far that writes a variable
  int first_check_ = none;                     // and that may fail
};

}  // namespace weft::detail::plan
