/// @file
/// Equal layers with weights of their own, compiled once.
#pragma once

#include <tuple>
#include <utility>
#include <weft/graph/scope.hpp>
#include <weft/ops/control/detail/layer_loop.hpp>
#include <weft/ops/control/sequence.hpp>
#include <weft/ops/state/pending_update.hpp>

namespace weft {
namespace detail {

constexpr bool writes_variable(const node_info& root, hash_t variable) {
  const flat_graph graph(root, trait::writes);
  for (int n = 0; n < graph.size(); ++n) {
    if (is_write(graph.nodes[n].kind) && graph.op(n).variable->id == variable) return true;
  }
  return false;
}

// The pending updates of moving statistics that a block leaves to an optimizer. The loop stacks each layer's statistic
// and weight, and these become one pending update of the whole stack.
template <class Scope, class Block> struct layer_statistics {
  template <class Update> static constexpr bool is_left_pending() {
    if constexpr (info_of<Update>.kind == op_kind::alias) {
      using variable = updated_variable<Update>;
      return belongs_to_layer<variable, Scope>() && !writes_variable(info_of<Block>, variable::info.id);
    } else {
      return false;
    }
  }
  template <class Update> using is_pending = mp::mp_bool<is_left_pending<Update>()>;
  using updates = mp::mp_copy_if<decltype(find_nodes<pending_filter>(Block{})), is_pending>;

  // The statistic and its weight, which is 0 in a branch that is not taken.
  template <class Update> static constexpr auto observation(Update update) {
    constexpr hash_t block = Block::id, id = Update::id;
    using guarded = guarded_update<block, id>;
    using statistic = decltype(input_of<1>(update));
    constexpr auto no_update = zeros_of<dtype_of<statistic>, shape_of<statistic>>();
    return std::make_pair(
        guarded::where_reached(statistic{}, no_update),
        guarded::where_reached(broadcast_unchecked<shape_of<statistic>>(input_of<2>(update)), no_update));
  }

  template <class... Updates> static constexpr auto observations(mp::mp_list<Updates...>) {
    return std::make_tuple(observation(Updates{})...);
  }

  template <class Update, class Statistic, class Weight>
  static constexpr auto pending(Update, std::pair<Statistic, Weight>) {
    using layer = decltype(as_scope(stack_name<typename op_of<Update>::layer_name, Scope>()));
    using variable = decltype(seen_from_outside<updated_variable<Update>, Scope>());
    return with_pending_update<layer>(Statistic{}, read_at<variable>(start_token), Statistic{}, Weight{});
  }

  // The state, as aliases that carry the pending updates of the stacks.
  template <class State, class... Stacked, class... Updates>
  static constexpr auto attached(State state, std::tuple<Stacked...>, mp::mp_list<Updates...>) {
    using stack_updates = decltype(make_effect<group_op>(pending(Updates{}, Stacked{})...));
    return weft::map_structure([](auto x) { return sequenced_after<0>(x, stack_updates{}); }, state);
  }
};

template <class Scope, class Next> using statistics_in = layer_statistics<Scope, decltype(group_all(Next{}))>;

template <class Scope, class Function> struct block_step {
  template <class State> static constexpr auto build(State, std::tuple<>) {
    using next = result_of_call<Function, scope_path<Scope>, State>;
    if constexpr (!graph_argument<next>) {
      return iteration<next, std::tuple<>>{};
    } else if constexpr (any_invalid_in(nodes_in<next>())) {
      return invalid{};
    } else {
      using statistics = statistics_in<Scope, next>;
      return iteration<next, decltype(statistics::observations(typename statistics::updates{}))>{};
    }
  }
};

template <class Function, class Scope, class State> constexpr auto repeated_block(Scope, State) {
  using loop = decltype(layer_loop<Scope, block_step<Scope, Function>, State, std::tuple<>>());
  using results = decltype(loop::build());
  using observed = decltype(get_result<1>(results{}));
  if constexpr (any_invalid<observed> || std::is_same_v<observed, std::tuple<>>) {
    return get_state<0, State>(results{});
  } else {
    using statistics = statistics_in<Scope, typename loop::template traced_at<0>::next>;
    return statistics::attached(results{}.first, observed{}, typename statistics::updates{});
  }
}

}  // namespace detail

/// Computes `state = block(prefix / nth<i>, state)` for i = 0, ..., N - 1, as `unroll` does, but compiles the block
/// once.
///
/// Each of the block's variables is one stack [N, ...] in the graph, and `prefix/i/...` in a checkpoint.
/// @tparam N the number of layers
/// @param prefix the scope that the layers' scopes lie under
/// @param state a tensor or a nest of tensors
/// @param block takes a scope and the state, and returns the next state
/// @return the last state
/// @refuses a block that changes the state's nesting, element types or shapes
template <int N, scope_argument Scope, graph_argument State, class Block>
  requires(N >= 0)
constexpr auto repeat([[maybe_unused]] Scope prefix, [[maybe_unused]] State state, [[maybe_unused]] Block block) {
  using namespace detail;
  if constexpr (N == 0 || any_invalid_in(nodes_in<State>())) {
    return state;
  } else if constexpr (!all_have_values(nodes_in<State>())) {
    return diagnose<repeat_name, diagnostic::no_value, State>();
  } else {
    return decltype(repeated_block<Block>(layer_scope<N>(typename Scope::text_type{}), state)){};
  }
}

}  // namespace weft
