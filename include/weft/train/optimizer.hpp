/// @file
/// What all optimizers share: choosing variables, taking gradients, and applying them.
#pragma once

#include <tuple>
#include <utility>
#include <weft/autodiff/detail/loop_gradient.hpp>
#include <weft/autodiff/gradient.hpp>
#include <weft/ops/state/assign.hpp>
#include <weft/ops/state/collections.hpp>
#include <weft/ops/state/pending_update.hpp>
#include <weft/ops/state/variable.hpp>
#include <weft/train/detail/layerwise.hpp>
#include <weft/train/detail/update_target.hpp>

/// @page optimizers Optimizers
///
/// `weft::train::sgd`, `weft::train::adam` and the others return an optimizer. Its settings are symbolic real scalars:
/// literals such as `0.01_k`, placeholders or schedules. Anything else is a compile error.
///
/// An optimizer keeps its state in *slots*: untrainable variables named `<variable>/<optimizer>/<slot>`, which are
/// float32 for a 16-bit variable. `weft::global_variables_initializer` of a step initializes them.
///
/// Its members are:
/// - `minimize(loss, variables...)` is the effect of one step on the listed variables, or on all trainable ones that
///   the loss has a gradient for. It refuses a loss that is not real, a list that holds more than real variables, and a
///   loss with no gradient for any of them.
/// - `apply_gradients(pairs)` is the same for a tuple of (gradient, variable) pairs, as from
///   `weft::train::compute_gradients`. It refuses a gradient without its variable's element type and shape.
/// - `named(scope)` is the same optimizer with other slots, `<variable>/<scope>/<slot>`.
/// - `multistep<Steps>()` is the same optimizer, stepping on every `Steps`-th call with the mean of their gradients.
///
/// A step also runs the effects and checks of the loss, and the `weft::update_ops` of the layers that it trains.

namespace weft {
namespace detail {

template <class V> constexpr bool is_real_variable() {
  if constexpr (is_variable_node<V>()) {
    return floating_element<dtype_of<V>>;
  } else {
    return false;
  }
}

template <class Loss> struct has_gradient_in {
  template <class V> using fn = mp::mp_bool<reaches<Loss, V>()>;
};

template <class... Declarations> constexpr auto reads_of(mp::mp_list<Declarations...>) {
  return mp::mp_list<decltype(read_at<Declarations>(start_token))...>{};
}

template <class Loss, class... V> constexpr auto pair_with_gradients(Loss loss, mp::mp_list<V...>) {
  return mp::mp_list<std::pair<decltype(gradient_rule::build(loss, V{})), V>...>{};
}

// An mp_list of (gradient, variable) for the variables that the loss has a gradient for, or `invalid`.
template <class Loss, class... V> constexpr auto gradients_for(Loss loss, mp::mp_list<V...>) {
  if constexpr (any_invalid<Loss, V...>) {
    return invalid{};
  } else if constexpr (!is_node<Loss> || !floating_element<dtype_of<Loss>>) {
    WEFT_DETAIL_DIAGNOSE("minimize: the loss must be a floating-point tensor", Loss);
  } else if constexpr (any_true({!is_real_variable<V>()...})) {
    WEFT_DETAIL_DIAGNOSE("minimize: the list must hold floating-point variables", V...);
  } else if constexpr (mp::mp_none_of_q<mp::mp_list<V...>, has_gradient_in<Loss>>::value) {
    WEFT_DETAIL_DIAGNOSE(
        "minimize: there is no variable to train: none is selected, or the loss has no gradient for any", Loss);
  } else {
    return pair_with_gradients(loss, mp::mp_copy_if_q<mp::mp_list<V...>, has_gradient_in<Loss>>{});
  }
}

template <class Loss, class... Variables> constexpr auto selected_gradients(Loss loss, Variables...) {
  if constexpr (sizeof...(Variables) > 0 || !is_node<Loss>) {
    return gradients_for(loss, nodes_in<Variables...>());
  } else {
    return gradients_for(loss, reads_of(select_variables<variable_filter<collection::trainable>>(loss)));
  }
}

template <class... Pairs> constexpr auto as_tuple(mp::mp_list<Pairs...>) { return std::tuple<Pairs...>{}; }
constexpr invalid as_tuple(invalid) { return {}; }

// Sums the gradients of Steps calls, and gives Method their mean on the last.
template <class Method, int Steps> struct multistep_method {
  static constexpr sparse_update on_sparse = sparse_update::dense;

  template <class Target> static constexpr auto update(Target target, auto gradient, auto... settings) {
    const auto sum = Target::template slot<"gradient_sum">();
    const auto calls = Target::template slot<"calls", std::int64_t, shape<>>();
    const auto due = calls >= constant<Steps - 1>;
    const auto step = weft::cond(
        due, weft::group(Method::update(target, (sum + gradient) / constant<Steps>, settings...)), weft::no_op());
    return weft::group(step, weft::assign(sum, weft::where(due, zero, sum + gradient)),
                       weft::assign(calls, weft::where(due, zero, calls + one)));
  }
};

struct is_step_counter {
  static constexpr bool through_initializers = false;
  static constexpr bool keeps(const variable_info& variable) { return variable.name_id == hash_text("global_step"); }
};

// Selects the pending updates of the layers that have one of the variables V.
template <class... V> struct is_layer_of {
  template <class Update> using fn =
      mp::mp_bool<any_true({is_under(declaration_of<V>::info.name, op_of<Update>::layer)...})>;
};

// Method is an update rule: see update_variable. The page "Optimizers" above describes the public members.
template <class Method, class Name, class... Settings> class optimizer {
 public:
  template <symbolic Loss, graph_argument... Variables> constexpr auto minimize(Loss, Variables...) const {
    // With a list, another step may use the same gradients, so they must be there without this one's writes.
    constexpr bool owns_gradients = sizeof...(Variables) == 0;
    return decltype(apply<owns_gradients>(selected_gradients(Loss{}, Variables{}...))){};
  }

  template <class... G, class... V> constexpr auto apply_gradients(std::tuple<std::pair<G, V>...>) const {
    return decltype(apply<false>(mp::mp_list<std::pair<G, V>...>{})){};
  }
  [[nodiscard]] constexpr invalid apply_gradients(invalid) const { return {}; }

  template <scope_argument Scope> constexpr auto named(Scope) const {
    return optimizer<Method, typename Scope::text_type, Settings...>{};
  }

  template <int Steps>
    requires(Steps > 0)
  constexpr auto multistep() const {
    return optimizer<multistep_method<Method, Steps>, Name, Settings...>{};
  }

 private:
  template <class G, class V> static constexpr auto checked_gradient(G, V) {
    if constexpr (any_invalid<G, V>) {
      return invalid{};
    } else if constexpr (!is_real_variable<V>()) {
      WEFT_DETAIL_DIAGNOSE("apply_gradients: the second of each pair must be a floating-point variable", V);
    } else if constexpr (!std::is_same_v<widened<dtype_of<G>>, widened<dtype_of<V>>> || !equally_shaped<G, V>) {
      WEFT_DETAIL_DIAGNOSE("apply_gradients: a gradient must have its variable's element type and shape",
                           quoted<typename declaration_of<V>::name_type>, shape_of<V>, shape_of<G>);
    } else {
      return decltype(assign_rule::fitted<shape_of<V>>(as_node(G{}))){};
    }
  }

  struct one_variable {
    template <class G, class V> static constexpr auto update(G, V) {
      return decltype(update_variable<Method, Name>(V{}, G{}, Settings{}...)){};
    }
  };

  template <class... Counters> static constexpr auto count_step(mp::mp_list<Counters...>) {
    return make_effect<group_op>(weft::assign_add(read_at<Counters>(start_token), one)...);
  }

  template <bool OwnsGradients, class... G, class... V>
  static constexpr auto update_each(mp::mp_list<std::pair<G, V>...>) {
    if constexpr (any_invalid<decltype(checked_gradient(G{}, V{}))...>) {
      return invalid{};
    } else {
      using pairs = mp::mp_list<std::pair<decltype(checked_gradient(G{}, V{})), V>...>;
      return weft::group(layerwise<one_variable>::template update<OwnsGradients>(pairs{}),
                         run_pending_updates<is_layer_of<V...>>(group_all(G{}...)),
                         count_step(select_variables<is_step_counter>(group_all(Settings{}...))));
    }
  }

  // Last layer first, the order in which gradients appear, so that each can be used and freed at once.
  template <bool OwnsGradients, class... Pairs> static constexpr auto apply(mp::mp_list<Pairs...>) {
    if constexpr (sizeof...(Pairs) == 0) {
      WEFT_DETAIL_DIAGNOSE("apply_gradients: there is no variable to train", Name);
    } else {
      return update_each<OwnsGradients>(mp::mp_reverse<mp::mp_list<Pairs...>>{});
    }
  }
  template <bool> static constexpr invalid apply(invalid) { return {}; }
};

// What follows a compile error, so that its uses add no others.
struct invalid_optimizer {
  constexpr invalid minimize(auto...) const { return {}; }
  constexpr invalid apply_gradients(auto) const { return {}; }
  constexpr invalid_optimizer named(auto) const { return {}; }
  template <int> constexpr invalid_optimizer multistep() const { return {}; }
};

template <class Setting> constexpr bool is_real_scalar() {
  if constexpr (symbolic<Setting>) {
    return shape_of<Setting>::rank == 0 && floating_element<dtype_of<Setting>>;
  } else {
    return false;
  }
}

template <class Method, name Name, class... Settings> constexpr auto make_optimizer(Settings...) {
  if constexpr (any_invalid<Settings...>) {
    return invalid_optimizer{};
  } else if constexpr (!(is_real_scalar<Settings>() && ...)) {
    WEFT_DETAIL_REPORT("optimizer: each setting must be a symbolic real scalar: write 0.01_k, or feed a placeholder",
                       Settings...)
    return invalid_optimizer{};
  } else {
    return optimizer<Method, decltype(spell<Name>()), Settings...>{};
  }
}

}  // namespace detail

namespace train {

/// The int64 variable "global_step". An optimizer whose settings read it adds 1 to it with each step.
inline constexpr auto global_step = variable<"global_step", std::int64_t>(zeros_initializer);

/// Takes the gradients of a loss for an optimizer's `apply_gradients`.
/// @param loss a real tensor
/// @param variables real variables, or tuples of them. With none, all the trainable variables of the loss.
/// @return a `std::tuple` of (gradient, variable) pairs, without the variables that the loss has no gradient for
/// @refuses a loss that is not real, a list that holds more than real variables, a loss with no gradient for any
template <symbolic Loss, graph_argument... Variables>
constexpr auto compute_gradients(Loss loss, Variables... variables) {
  return detail::as_tuple(detail::selected_gradients(loss, variables...));
}

/// Replaces each gradient in a list. Of the stacks of a `repeat`, the function sees one layer at a time.
/// @param pairs (gradient, variable) pairs
/// @param f `f(gradient)` or `f(gradient, variable)` returns the new gradient
/// @return the pairs with the new gradients
template <class... G, class... V, class Function>
constexpr auto transform([[maybe_unused]] std::tuple<std::pair<G, V>...> pairs, Function f) {
  using all = detail::mp::mp_list<std::pair<G, V>...>;
  return std::make_tuple(std::make_pair(detail::transform_gradient<all>(std::pair<G, V>{}, f), V{})...);
}

/// @cond
template <class Function> constexpr detail::invalid transform(detail::invalid, Function) { return {}; }
/// @endcond

}  // namespace train

using train::transform;

}  // namespace weft
