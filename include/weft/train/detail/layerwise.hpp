// Applies optimizers and `transform` to the stacks of a `repeat` one layer at a time, so that they act as they would on
// separate variables. Lists here are mp_lists of (gradient, variable) pairs.
#pragma once

#include <concepts>
#include <tuple>
#include <utility>
#include <weft/ops/control/detail/layer_loop.hpp>

namespace weft::detail {

// The scope of the block that a stack belongs to, or void for any other variable.
template <class V> constexpr auto scope_of_layers() {
  if constexpr (is_variable_node<V>()) {
    if constexpr (is_stack(declaration_of<V>::info)) return layer_scope_of<declaration_of<V>>();
  }
}

template <class Pair> using layers_of = decltype(scope_of_layers<mp::mp_second<Pair>>());
template <class Pair> using is_stacked = mp::mp_not<std::is_void<layers_of<Pair>>>;

template <class Scope> struct in_layers {
  template <class Pair> using fn = std::is_same<layers_of<Pair>, Scope>;
};

template <class Pairs> using gradients_of = mp::mp_rename<mp::mp_transform<mp::mp_first, Pairs>, std::tuple>;

// The same variables in one layer, with these gradients.
template <class... G, class... V, class... Rows>
constexpr auto in_one_layer(mp::mp_list<std::pair<G, V>...>, std::tuple<Rows...>) {
  return mp::mp_list<std::pair<Rows, decltype(read_at<decltype(layer_of<declaration_of<V>>())>(start_token))>...>{};
}

// The result of the loop that stacks the gradient, or void.
template <class G> constexpr auto stacked_by_loop(G g) {
  if constexpr (info_of<G>.kind == op_kind::alias && (info_of<G>.op->options & option::drops_effects) != 0) {
    return stacked_by_loop(input_of<0>(g));
  } else if constexpr (info_of<G>.kind == op_kind::result) {
    if constexpr (op_of<G>::kind == result_kind::history) return g;
  }
}

// Whether the gradients all come straight from one loop that has no effects and cannot fail.
template <class First, class... Rest> constexpr bool share_a_loop() {
  if constexpr (std::is_void_v<First> || (std::is_void_v<Rest> || ...)) {
    return false;
  } else {
    constexpr const node_info& loop = *info_of<First>.inputs[0];
    return loop.kind == op_kind::loop && !may_fail(loop) && !any_true({(info_of<Rest>.inputs[0]->id != loop.id)...});
  }
}

// Update::update(gradient, variable) gives the effects of a step on a plain variable.
template <class Update> struct layerwise {
  template <class Pairs> struct one_layer {
    static constexpr auto build(auto rows) { return update<false>(in_one_layer(Pairs{}, rows)); }
  };

  // The stacks of one `repeat` share a loop, which the first of them stands for.
  template <class Stacks, class Pair> static constexpr auto step_for() {
    if constexpr (is_stacked<Pair>::value) {
      using pairs = mp::mp_copy_if_q<Stacks, in_layers<layers_of<Pair>>>;
      if constexpr (mp::mp_find<pairs, Pair>::value == 0) {
        return for_each_layer<layers_of<Pair>, one_layer<pairs>>(gradients_of<pairs>{});
      } else {
        return std::tuple<>{};
      }
    } else {
      return Update::update(mp::mp_first<Pair>{}, mp::mp_second<Pair>{});
    }
  }

  template <class... Done, class... Pairs> static constexpr auto steps(mp::mp_list<Done...>, mp::mp_list<Pairs...>) {
    using stacks = mp::mp_copy_if<mp::mp_list<Pairs...>, is_stacked>;  // all pairs would make each name very long
    return weft::group(step_for<stacks, Pairs>()..., Done{}...);
  }

  // The loop that makes the gradients, with each layer's step at the end of its iteration. No gradient then outlives
  // its layer, or need reach memory at all.
  template <class Scope, class Pairs, class Loop, class... Stacked>
  static constexpr auto loop_with_steps(Loop, Stacked...) {
    using op = op_of<Loop>;
    using step = decltype(one_layer<Pairs>::build(std::make_tuple(node_with<op_of<Stacked>::key>()...)));
    constexpr auto length = op::length;
    constexpr unsigned flags = op::flags | loop_flag::in_place;
    constexpr hash_t family = mix(described<op>::info.tag, 3);
    constexpr int scanned = op::scanned;
    return close_loop<loop_form<repeat_name, length, flags, Scope, op>, family, 0, scanned>(
        inputs_with<op::parameters>{}, mp::mp_rest<inputs_with<Loop::id>>{}, inputs_with<op::next>{},
        list_of_nodes(step{}), mp::mp_list<>{});
  }

  // Fuses the steps of the stacks under Scope into the loop of their gradients, if they have one. The other gradients
  // and the steps that are Done then use the fused loop in its place.
  template <class Scope, class Scopes, class... Done, class... G, class... V, class... OtherG, class... OtherV>
  static constexpr auto fuse_layers(mp::mp_list<Done...> done, mp::mp_list<std::pair<G, V>...> stacks,
                                    mp::mp_list<std::pair<OtherG, OtherV>...> others) {
    if constexpr (!share_a_loop<decltype(stacked_by_loop(G{}))...>()) {
      return fuse_each(Scopes{}, done, mp::mp_append<decltype(stacks), decltype(others)>{});
    } else {
      using first = mp::mp_first<mp::mp_list<G...>>;
      using loop = decltype(input_of<0>(stacked_by_loop(first{})));
      using fused = decltype(loop_with_steps<Scope, decltype(stacks)>(loop{}, stacked_by_loop(G{})...));
      // The step still runs the effects of the loss.
      using step = decltype(with_effects(typename fused::done{}, input_of<1>(first{})));
      using rewritten = inputs_with<decltype(substitute(make_effect<group_op>(OtherG{}..., Done{}...), loop{},
                                                        typename fused::loop{}))::id>;
      return fuse_each(
          Scopes{}, mp::mp_push_back<mp::mp_drop_c<rewritten, sizeof...(OtherG)>, step>{},
          mp::mp_transform<std::pair, mp::mp_take_c<rewritten, sizeof...(OtherG)>, mp::mp_list<OtherV...>>{});
    }
  }

  template <class... Scopes, class Done, class Pairs>
  static constexpr auto fuse_each(mp::mp_list<Scopes...>, Done done, Pairs pairs) {
    if constexpr (sizeof...(Scopes) == 0) {
      return steps(done, pairs);
    } else {
      using scope = mp::mp_first<mp::mp_list<Scopes...>>;
      return decltype(fuse_layers<scope, mp::mp_rest<mp::mp_list<Scopes...>>>(
          done, mp::mp_copy_if_q<Pairs, in_layers<scope>>{}, mp::mp_remove_if_q<Pairs, in_layers<scope>>{})){};
    }
  }

  // The effect of a step on all pairs. OwnsGradients says that nothing else uses the gradients, which allows fusion.
  template <bool OwnsGradients, class Pairs> static constexpr auto update(Pairs pairs) {
    using scopes = mp::mp_unique<mp::mp_transform<layers_of, mp::mp_copy_if<Pairs, is_stacked>>>;
    return decltype(fuse_each(std::conditional_t<OwnsGradients, scopes, mp::mp_list<>>{}, mp::mp_list<>{}, pairs)){};
  }
};

template <class All, class G, class V, class Function> constexpr auto transform_gradient(std::pair<G, V>, Function& f);

template <class Pairs, class Function> struct transform_layer {
  template <class... Layer> static auto transformed(mp::mp_list<Layer...>)
      -> std::tuple<decltype(transform_gradient<mp::mp_list<Layer...>>(Layer{}, std::declval<Function&>()))...>;
  static constexpr auto build(auto rows) { return decltype(transformed(in_one_layer(Pairs{}, rows))){}; }
};

// For `transform`. The stacks of one `repeat` share a loop.
template <class All, class G, class V, class Function>
constexpr auto transform_gradient(std::pair<G, V>, [[maybe_unused]] Function& f) {
  using pair = std::pair<G, V>;
  if constexpr (is_stacked<pair>::value) {
    using pairs = mp::mp_copy_if_q<All, in_layers<layers_of<pair>>>;
    constexpr int position = mp::mp_find<pairs, pair>::value;
    return get_result<position>(
        for_each_layer<layers_of<pair>, transform_layer<pairs, Function>>(gradients_of<pairs>{}));
  } else if constexpr (std::invocable<Function&, G, V>) {
    return f(G{}, V{});
  } else {
    return f(G{});
  }
}

// `transform` for a change that treats all elements alike, and so can take a stack whole.
template <class... G, class... V> constexpr auto transform_elements(std::tuple<std::pair<G, V>...>, auto f) {
  return std::make_tuple(std::make_pair(f(G{}), V{})...);
}

constexpr invalid transform_elements(invalid, auto) { return {}; }

}  // namespace weft::detail
