/// @file
/// Deferred updates of moving statistics, as in TensorFlow's `UPDATE_OPS`. A layer leaves its update in the graph, and
/// an optimizer that trains the layer runs it.
#pragma once

#include <weft/detail/ir/branches.hpp>
#include <weft/graph/detail/search.hpp>
#include <weft/ops/control/cond.hpp>
#include <weft/ops/control/group.hpp>
#include <weft/ops/elementwise/detail/decay.hpp>
#include <weft/ops/state/assign.hpp>

namespace weft {
namespace detail {

// An alias of a layer's output that records an update without running it. The inputs are the output, the batch's
// statistic, its weight in the average, and the variable.
template <class Declaration, class Layer> struct pending_update_op : passes_gradient {
  using variable_declaration = Declaration;
  using layer_name = Layer;
  static constexpr const char* layer = Layer::chars;

  static constexpr operation describe() {
    return {.kind = op_kind::alias,
            .name = "moving statistic",
            .tag = hash({hash_text("pending_update"), Declaration::info.id, Layer::id}),
            .traits = trait::has_pending_update,
            .differentiable = 1,
            .label = Declaration::info.name,
            .variable = &Declaration::info};
  }
};

template <class Layer, class X, class V>
constexpr auto with_pending_update(X x, V variable, auto statistic, auto weight) {
  return make<pending_update_op<declaration_of<V>, typename Layer::text_type>, dtype_of<X>, shape_of<X>>(
      x, statistic, weight, variable);
}

struct pending_filter {
  static constexpr unsigned traits = trait::has_pending_update;
  static constexpr bool keeps(const node_info& node) { return (node.op->traits & trait::has_pending_update) != 0; }
};

struct enclosing_branch {
  hash_t predicate = 0;
  bool taken = false;
};

// The branches around one pending update, innermost first. A gradient mentions nodes whichever branch they lie in, so
// at a gradient only the loss that it carries is followed.
constexpr constexpr_vector<enclosing_branch> branches_around(const node_info& root, hash_t update) {
  const flat_graph graph(root, trait::has_pending_update);
  guard_table guards;
  constexpr_vector<hash_t> predicates;
  hash_index predicate_numbers;
  constexpr_vector<guard_id> guard_of(graph.size(), never);
  guard_of.back() = always;
  for (int n = graph.size() - 1; n >= 0; --n) {
    const node_info& node = *graph.nodes[n].source;
    for (int k = (node.op->options & option::drops_effects) != 0 ? 1 : 0; guard_of[n] != never && k < node.arity; ++k) {
      if (graph.input(n, k) == none) continue;
      guard_id input_guard = guard_of[n];
      if (node.kind == op_kind::cond && k > 0) {
        const int number = predicate_numbers.insert(node.inputs[0]->id);
        if (number == predicates.size()) predicates.push(node.inputs[0]->id);
        input_guard = guards.enter(input_guard, number, k == 1);
      }
      guard_of[graph.input(n, k)] = guards.common(guard_of[graph.input(n, k)], input_guard);
    }
  }
  constexpr_vector<enclosing_branch> branches;
  for (guard_id g = guard_of[graph.find(update)]; g != always && g != never; g = guards[g].parent)
    branches.push({predicates[guards[g].predicate], guards[g].taken});
  return branches;
}

template <hash_t Root, hash_t Update> struct guarded_update {
  static constexpr int max_depth = 32;
  static constexpr static_vector<enclosing_branch, max_depth> branches{
      branches_around(definition_of<Root>::value, Update)};

  // `next` if all the branches around the update are taken, and otherwise `old`.
  template <int Depth = 0> static constexpr auto where_reached(auto next, auto old) {
    if constexpr (Depth == branches.size) {
      return next;
    } else {
      constexpr hash_t predicate = branches.items[Depth].predicate;
      if constexpr (branches.items[Depth].taken) {
        return where_reached<Depth + 1>(cond_op::build(node_with<predicate>(), next, old), old);
      } else {
        return where_reached<Depth + 1>(cond_op::build(node_with<predicate>(), old, next), old);
      }
    }
  }

  static constexpr auto applied_to(auto old) {
    constexpr auto update = node_with<Update>();
    return where_reached(moving_statistic_op::build(old, input_of<1>(update), input_of<2>(update)), old);
  }
};

// The step of a fold over the updates of one variable.
template <hash_t Root> struct apply_update {
  template <class Update> static constexpr auto build(auto old) {
    constexpr hash_t id = Update::id;
    return guarded_update<Root, id>::applied_to(old);
  }
  template <class Old, class Update> using fn = decltype(build<Update>(Old{}));
};

template <class Update> using updated_variable = typename op_of<Update>::variable_declaration;

template <class Declaration> struct is_update_of {
  template <class Update> using fn = std::is_same<updated_variable<Update>, Declaration>;
};

// One write for each variable, however often its layer was applied.
template <hash_t Root, class Updates, class... Declarations>
constexpr auto write_updates(mp::mp_list<Declarations...>) {
  return make_effect<group_op>(
      assign_rule::write(read_at<Declarations>(start_token),
                         mp::mp_fold_q<mp::mp_copy_if_q<Updates, is_update_of<Declarations>>,
                                       decltype(read_at<Declarations>(start_token)), apply_update<Root>>{})...);
}

struct every_update {
  template <class> using fn = mp::mp_true;
};

// A loop whose body holds pending updates has their trait too.
template <class... X> constexpr bool any_is_loop(mp::mp_list<X...>) {
  return any_true({(info_of<X>.kind != op_kind::alias)...});
}

// The effect of the pending updates under `root` for which Filter::fn is true.
template <class Filter, class Root> constexpr auto run_pending_updates(Root root) {
  if constexpr (any_invalid<Root>) {
    return root;
  } else if constexpr (any_is_loop(decltype(find_nodes<pending_filter>(root)){})) {
    WEFT_DETAIL_DIAGNOSE(
        "batch_normalization: a step outside a loop cannot update the moving statistics inside it; use unroll, or run "
        "update_ops in the body",
        Root);
  } else {
    using updates = mp::mp_copy_if_q<decltype(find_nodes<pending_filter>(root)), Filter>;
    constexpr hash_t id = Root::id;
    return write_updates<id, updates>(mp::mp_unique<mp::mp_transform<updated_variable, updates>>{});
  }
}

}  // namespace detail

/// Updates the moving statistics of every training-mode layer in some graphs. Optimizers do this by themselves for the
/// layers that they train.
/// @param first,rest graphs, or tuples of them
/// @return an effect
/// @refuses a layer inside a loop, other than `repeat`, whose body does not run `update_ops` itself
template <graph_argument First, graph_argument... Rest> constexpr auto update_ops(First first, Rest... rest) {
  return detail::run_pending_updates<detail::every_update>(detail::group_all(first, rest...));
}

}  // namespace weft
