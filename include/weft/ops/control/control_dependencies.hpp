/// @file
/// TensorFlow's `control_dependencies`, which refuses the reads that would race there.
#pragma once

#include <weft/graph/detail/declaration.hpp>
#include <weft/ops/control/group.hpp>
#include <weft/ops/control/identity.hpp>

namespace weft {
namespace detail {

struct depend_op : passes_gradient {
  static constexpr operation describe() {
    return {.kind = op_kind::depend, .name = "control_dependencies", .differentiable = 1};
  }
};

// Finds a read in a graph that could mean the value either before or after some dependencies.
class ambiguous_read_search {
 public:
  constexpr ambiguous_read_search(const node_info& x, const node_info& dependencies)
      : graph_(dependencies, trait::uses_token),
        dependency_count_(graph_.size()),
        root_(graph_.add(x)),
        skipped_(graph_.size()) {
    if (dependency_count_ > 0) skip_listed(dependency_count_ - 1);
  }

  // The name of the variable that is read, or "" if there is no such read.
  constexpr const char* run() {
    constexpr_vector<int> pending;
    pending.push(root_);
    while (!pending.empty()) {
      const int n = pending.pop();
      if (n == none || skipped_[n]) continue;
      skipped_[n] = true;
      const flat_node& node = graph_.nodes[n];
      if ((n < dependency_count_ && is_effect(node.kind)) || (graph_.op(n).options & option::before) != 0) continue;
      if (node.kind == op_kind::read && misses_a_write(n)) return graph_.op(n).variable->name;
      for (int k = 0; k < node.arity; ++k) pending.push(graph_.input(n, k));
    }
    return "";
  }

 private:
  // To use the value of a dependency is not ambiguous, unless the dependency is itself a read.
  constexpr void skip_listed(int n) {
    if (n == none) return;
    const flat_node& node = graph_.nodes[n];
    skipped_[n] = node.kind != op_kind::read;
    for (int k = 0; node.kind == op_kind::group && k < node.arity; ++k) skip_listed(graph_.input(n, k));
  }

  // Whether the dependencies have a write to the variable that the read does not already follow.
  [[nodiscard]] constexpr bool misses_a_write(int read) const {
    const flat_graph followed(*graph_.nodes[read].source, trait::writes);
    const hash_t variable = graph_.op(read).variable->name_id;
    for (int n = 0; n < dependency_count_; ++n) {
      const flat_node& node = graph_.nodes[n];
      if (is_write(node.kind) && graph_.op(n).variable->name_id == variable && followed.find(node.source->id) == none) {
        return true;
      }
    }
    return false;
  }

  flat_graph graph_;
  int dependency_count_;  // the dependencies' nodes come first
  int root_;
  constexpr_vector<bool> skipped_;
};

template <class X, class Dependencies> struct ambiguous_read {
  static constexpr const char* chars =
      has_trait<trait::writes, Dependencies> ? ambiguous_read_search(info_of<X>, info_of<Dependencies>).run() : "";
};

template <class Dependencies> struct dependency_block {
  template <symbolic X> constexpr auto operator()(X) const {
    using node = decltype(as_node(X{}));
    if constexpr (any_invalid<X, Dependencies>) {
      return invalid{};
    } else if constexpr (is_variable_node<node>()) {
      return read_at<declaration_of<node>>(make_effect<depend_op>(input_of<0>(node{}), Dependencies{}));
    } else if constexpr (ambiguous_read<node, Dependencies>::chars[0] != 0) {
      WEFT_DETAIL_DIAGNOSE(
          "control_dependencies: the expression reads a variable that the dependencies write; put "
          "before(...) around that part for the earlier value, or use sequence for the later one",
          quoted<ambiguous_read<node, Dependencies>>);
    } else {
      return make<depend_op, dtype_of<node>, shape_of<node>>(node{}, Dependencies{});
    }
  }
};

}  // namespace detail

/// Orders an expression after some effects: `control_dependencies(a, b)(x)` runs `a` and `b`, then `x`.
/// @param dependencies effects, tensors, or tuples of them
/// @return a function of one symbolic `x`. If `x` is a variable, its result is that variable as the dependencies left
///   it; otherwise it is the value of `x`.
/// @refuses any other `x` that reads a variable which the dependencies write, unless that part is in `before`
template <graph_argument... Dependencies> constexpr auto control_dependencies(Dependencies... dependencies) {
  return detail::dependency_block<decltype(detail::group_all(dependencies...))>{};
}

}  // namespace weft
