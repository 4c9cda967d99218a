// Seventh pass: groups nodes into kernels. It walks the schedule backwards. A node joins the first kernel that reads
// it, or a kernel of its siblings that runs early enough, or else starts a new one in front of all the others. Nodes
// only ever move later, up to a deadline, so no cycle can arise.
#pragma once

#include <weft/detail/plan/kernel_shape.hpp>

namespace weft::detail::plan {

// Kernels are numbered backwards: a higher number runs earlier.
struct placement {
  int kernel;
  bool uniform;
  bool stored;  // another kernel reads it
  bool needs_uniform;
  int first_reader;
  int deadline;  // the lowest kernel number that it may join
  int family;
  int cone;  // roughly, how many element-wise nodes lead to it
  size row_hint;
};

inline constexpr placement unplaced{.kernel = none,
                                    .uniform = false,
                                    .stored = false,
                                    .needs_uniform = false,
                                    .first_reader = none,
                                    .deadline = 0,
                                    .family = none,
                                    .cone = 1,
                                    .row_hint = zero_size};

struct fused_kernel {
  kernel_shape shape;
  int members;  // a list, in schedule order
  int roots;
  int previous_in_family;
  bool small;
};

class fusion {
 public:
  constexpr_vector<placement> places;
  constexpr_vector<fused_kernel> kernels;

  constexpr fusion(dataflow& flow, const size_table& sizes, const constexpr_vector<int>& order)
      : places(flow.nodes.size(), unplaced),
        flow_(flow),
        fitter_(flow, sizes),
        latest_in_family_(flow.nodes.size(), none) {
    for (const int n : order) survey(n);
    for (int i = order.size() - 1; i >= 0; --i) place(order[i]);
  }

 private:
  static constexpr int most_roots = 8;  // more streams of memory than this outrun the prefetchers
  static constexpr int small_cone = 8;
  static constexpr int large_cone = 1000;

  constexpr int family_of(int n) {
    int root = n;
    while (places_[root].family != none) root = places_[root].family;
    if (root != n) places_[n].family = root;
    return root;
  }

  constexpr void unite(int a, int b) {
    const int first = family_of(a);
    const int second = family_of(b);
    if (first < second) places_[second].family = first;
    if (second < first) places_[first].family = second;
  }

  // A family is the nodes that pass elements to one another in step.
  constexpr void survey(int n) {
    const node& self = nodes_[n];
    placement& place = places_[n];
    if (self.kind == node_kind::assembly) {
      for (int list = self.after; list != none; list = flow_.lists[list].next) unite(n, flow_.lists[list].value);
    }
    if (self.kind == node_kind::contract || self.kind == node_kind::reduce) place.cone = large_cone;
    if (is_opaque(self.kind)) return;
    for (int at = self.first_edge, last = at + self.arity; at != last; ++at) {
      const edge input = edges_[at];
      if (input.view != contiguous || nodes_[input.node].kind == node_kind::constant) continue;
      unite(n, input.node);
      const placement& source = places_[input.node];
      if (place.cone < large_cone) place.cone += source.cone;
      if (source.row_hint.factor != 0) place.row_hint = source.row_hint;
    }
    if (self.kind == node_kind::reduce) {
      place.row_hint = fitter_.is_row_reduction(self) ? flow_.geometries[self.shape].length : zero_size;
    }
  }

  constexpr void place(int n) {
    const node& self = nodes_[n];
    placement& own = places_[n];
    if (!is_computed(self.kind)) {
      finish_before(self.after, own.deadline - 1, own.first_reader);
      return;
    }
    // A failed check must find the stores before it done, and those after it not begun.
    const bool writes = self.kind >= node_kind::store && flow_.writes_variable(self);
    if (writes) own.deadline = max(own.deadline, first_check_ + 1);
    if (self.kind == node_kind::check) own.deadline = max(own.deadline, max(first_write_ + 1, first_check_));
    respect_overwrites(self, own);

    if (!join(n, own.first_reader, own.needs_uniform) && !join_sibling(n)) start_kernel(n);
    own.stored = own.stored || (own.first_reader != none && own.first_reader != own.kernel);
    flow_.lists.prepend(kernels[own.kernel].members, n);
    if (writes) first_write_ = max(first_write_, own.kernel);
    if (self.kind >= node_kind::check && self.may_fail()) first_check_ = own.kernel;
    if (self.after != none) finish_before(self.after, own.kernel, none);
    for (int k = 0, arity = self.arity; k != arity; ++k) note_read(self, own, k);
  }

  constexpr void finish_before(int list, int kernel, int other_kernel) {
    for (; list != none; list = flow_.lists[list].next) {
      int& deadline = places_[flow_.lists[list].value].deadline;
      deadline = max(deadline, max(kernel, other_kernel) + 1);
    }
  }

  static constexpr bool loops_over(const node& reader, int k) {
    const node_kind kind = reader.kind;
    return kind == node_kind::map || (!is_opaque(kind) && (kind != node_kind::gather || k > 0));
  }

  // A kernel may overwrite what it reads only element by element.
  constexpr void respect_overwrites(const node& self, placement& own) {
    for (int k = 0, first = self.first_edge, arity = self.arity; k != arity; ++k) {
      const edge input = edges_[first + k];
      const int store = nodes_[input.node].replaced_by;
      if (store == none) continue;
      const bool in_step = input.view == contiguous && loops_over(self, k);
      own.deadline = max(own.deadline, places_[store].kernel + (in_step ? 0 : 1));
    }
  }

  constexpr void note_read(const node& self, const placement& own, int k) {
    const edge input = edges_[self.first_edge + k];
    const node& source = nodes_[input.node];
    if (source.kind == node_kind::constant) return;
    placement& place = places_[input.node];
    const bool in_step =
        input.view == contiguous
            ? source.count == self.range
            : (input.view == repeated ? source.count == unit_size : flow_.views.repeats_each(input.view, source.count));
    const int kernel = own.kernel, earlier = place.first_reader;
    const int deadline = in_step && loops_over(self, k) ? kernel : kernel + 1;
    if (deadline > place.deadline) place.deadline = deadline;
    if (earlier != none && earlier != kernel) place.stored = true;
    if (kernel > earlier) {
      place.first_reader = kernel;
      place.needs_uniform = own.uniform;
    } else if (kernel == earlier && own.uniform) {
      place.needs_uniform = true;
    }
  }

  constexpr bool join(int n, int kernel, bool needs_uniform) {
    placement& own = places_[n];
    if (kernel < own.deadline) return false;
    const fit result =
        fitter_.join(kernels[kernel].shape, {&nodes_[n], kernel == own.first_reader, needs_uniform, own.row_hint});
    if (result == fit::refused) return false;
    own.kernel = kernel;
    own.uniform = result == fit::uniform;
    return true;
  }

  constexpr bool join_as_root(int n, int kernel, bool needs_uniform = false) {
    if (kernel <= places_[n].first_reader || kernels[kernel].roots >= most_roots || !join(n, kernel, needs_uniform))
      return false;
    ++kernels[kernel].roots;
    return true;
  }

  constexpr bool join_sibling(int n) {
    const node& self = nodes_[n];
    if (is_opaque(self.kind) || kernels.empty()) return false;
    if (self.kind == node_kind::map && (self.op->options & option::early) != 0)
      return join_as_root(n, kernels.size() - 1);
    if (self.kind == node_kind::store) {
      const placement& value = places_[edges_[self.first_edge].node];
      if (join_as_root(n, value.first_reader, value.needs_uniform && self.count == unit_size)) return true;
    }
    int kernel = latest_in_family_[family_of(n)];
    for (int tries = 0; kernel != none && tries < 3; ++tries, kernel = kernels[kernel].previous_in_family) {
      if (join_as_root(n, kernel)) return true;
    }
    const int front = kernels.size() - 1;
    return (self.kind == node_kind::check || (is_small_root(n) && kernels[front].small)) && join_as_root(n, front);
  }

  // Strangers share a loop only if both are small, or few kernels would be alike enough to share their code.
  [[nodiscard]] constexpr bool is_small_root(int n) const {
    return places_[n].first_reader == none && places_[n].cone <= small_cone;
  }

  constexpr void start_kernel(int n) {
    int& latest = latest_in_family_[family_of(n)];
    latest = places_[n].kernel = kernels.push({fitter_.start(nodes_[n]), none, 1, latest, is_small_root(n)});
  }

  dataflow& flow_;
  const node* const nodes_ = flow_.nodes.begin();
  const edge* const edges_ = flow_.edges.begin();
  placement* const places_ = places.begin();
  kernel_fitter fitter_;
  constexpr_vector<int> latest_in_family_;
  int first_write_ = none;
  int first_check_ = none;
};

}  // namespace weft::detail::plan
