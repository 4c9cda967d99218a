/// @file
/// Functions with a gradient of the user's choice.
#pragma once

#include <weft/graph/detail/parameter.hpp>
#include <weft/graph/detail/rewrite.hpp>
#include <weft/graph/detail/search.hpp>
#include <weft/ops/control/group.hpp>
#include <weft/ops/elementwise/user_operation.hpp>

namespace weft {
namespace detail {

// The family of the parameters g, y and x... of a gradient's graph.
inline constexpr hash_t gradient_parameters = hash_text("custom_gradient");

// The rewrite that puts the inputs of the group Values in place of the inputs of the group Parameters.
template <hash_t Root, hash_t Parameters, hash_t Values> struct bind_parameters_policy {
  static constexpr hash_t root = Root;
  const flat_graph& graph;

  constexpr explicit bind_parameters_policy(flat_graph& flattened) : graph(flattened) {}

  [[nodiscard]] constexpr action decide(int n) const {
    return is_parameter_of(gradient_parameters, *graph.nodes[n].source) ? action::replace : action::rebuild;
  }

  template <hash_t Id, int> static constexpr auto replacement() {
    return mp::mp_at<inputs_with<Values>, mp::mp_find<inputs_with<Parameters>, decltype(node_with<Id>())>>{};
  }
};

// An alias of y, whose other inputs are x.... The gradient is kept as a graph over parameters, so that its hash
// identifies it and it needs no name.
template <hash_t Gradients, hash_t Parameters> struct custom_gradient_op {
  static constexpr operation describe() {
    return {.kind = op_kind::alias,
            .name = "custom_gradient",
            .tag = hash({gradient_parameters, Gradients, Parameters}),
            .differentiable = ~1U};
  }

  template <int I> static constexpr auto gradient(auto g, auto y, auto, auto... x) {
    constexpr hash_t values = decltype(make_effect<group_op>(g, y, x...))::id;
    return input_of<I - 1>(rewrite<bind_parameters_policy<Gradients, Parameters, values>>());
  }
};

constexpr bool uses_only_parameters(const node_info& gradients) {
  if ((gradients.traits & (trait::needs_session | trait::impure)) != 0) return false;
  const flat_graph graph(gradients);
  for (const flat_node& node : graph.nodes) {
    if (is_parameter(*node.source) && !is_parameter_of(gradient_parameters, *node.source)) return false;
  }
  return true;
}

template <class X, int I, class Gradients> constexpr auto gradient_if_real([[maybe_unused]] Gradients gradients) {
  if constexpr (floating_element<dtype_of<X>>) {
    return user_gradient<I, X>(gradients);
  } else {
    return weft::no_op();
  }
}

template <class Backward, class Y, class... X, int... I>
constexpr auto attach_gradient(std::integer_sequence<int, I...>, Y y, X... x) {
  constexpr auto g = make_parameter<gradient_parameters, 0>(Y{});
  constexpr auto value = make_parameter<gradient_parameters, 1>(Y{});
  using backward_result =
      decltype(std::declval<const Backward&>()(g, value, make_parameter<gradient_parameters, I + 2>(x)...));
  constexpr hash_t gradients = decltype(make_effect<group_op>(gradient_if_real<X, I>(backward_result{})...))::id;
  constexpr hash_t parameters =
      decltype(make_effect<group_op>(g, value, make_parameter<gradient_parameters, I + 2>(x)...))::id;
  if constexpr (!uses_only_parameters(definition_of<gradients>::value)) {
    WEFT_DETAIL_DIAGNOSE(
        "custom_gradient: the gradient may use only its parameters, and has no effects; pass other tensors as operands",
        X...);
  } else {
    return make<custom_gradient_op<gradients, parameters>, dtype_of<Y>, shape_of<Y>>(y, x...);
  }
}

template <class Forward, class Backward> struct function_with_gradient {
  template <symbolic... X> constexpr auto operator()(X...) const {
    if constexpr (any_invalid<X...>) {
      return invalid{};
    } else {
      using y = std::remove_cvref_t<decltype(std::declval<const Forward&>()(as_node(X{})...))>;
      if constexpr (any_invalid<y>) {
        return invalid{};
      } else if constexpr (!requires { requires is_node<y> && floating_element<dtype_of<y>>; }) {
        WEFT_DETAIL_DIAGNOSE("custom_gradient: the function must return one floating-point tensor", y);
      } else {
        return attach_gradient<Backward>(std::make_integer_sequence<int, sizeof...(X)>{}, y{}, as_node(X{})...);
      }
    }
  }
};

}  // namespace detail

/// Makes a function on symbolic tensors whose gradient is not derived from its value.
/// @param forward `forward(x...)` returns one real tensor `y`
/// @param backward `backward(g, y, x...)`, where `g` is the gradient of `y`, returns the gradient of the operand, or a
///   tuple with one for each operand
/// @return the function of `x...`
/// @refuses a `forward` that returns anything else; a `backward` that has effects, or uses a variable or placeholder
///   that is not among its parameters
template <class Forward, class Backward>
constexpr auto custom_gradient([[maybe_unused]] Forward forward, [[maybe_unused]] Backward backward) {
  return detail::function_with_gradient<Forward, Backward>{};
}

}  // namespace weft
