/// @file
/// Blocks whose gradient computes their activations again, in place of keeping them.
#pragma once

#include <tuple>
#include <utility>
#include <weft/autodiff/detail/close_block.hpp>
#include <weft/autodiff/detail/loop_gradient.hpp>
#include <weft/graph/scope.hpp>
#include <weft/ops/control/detail/loop_builder.hpp>
#include <weft/ops/control/identity.hpp>

namespace weft {
namespace detail {

// Differentiates a closed block, with a parameter as the seed of each of some Results.
template <class Parameters, class Results> struct block_pullback {
  static constexpr int first_seed = 1 + int{mp::mp_size<Parameters>::value};
  using seeds = decltype(parameters_for<gradient_parameters, first_seed>(Results{}));
  using root = decltype(seeded(mp::mp_append<Results, seeds>{}));
  template <class X> using gradient = decltype(bare_gradient(root{}, X{}));
};

// The gradients for the real Inputs of a block, as the inputs of a group. Body and Parameters are groups.
template <hash_t Body, hash_t Parameters, class... Key, class... G, class... Inputs>
constexpr auto block_gradients(cotangents<cotangent<Key, G>...>, Inputs...) {
  using parameters = inputs_with<Parameters>;
  using pullback = block_pullback<parameters, mp::mp_list<mp::mp_at<inputs_with<Body>, Key>...>>;
  constexpr hash_t closed =
      id_of_group(mp::mp_transform<pullback::template gradient, mp::mp_copy_if<parameters, is_floating_node>>{});
  using gate = decltype(gate_parameter<gradient_parameters>());
  constexpr hash_t unbound = id_of_group(mp::mp_append<mp::mp_list<gate>, parameters, typename pullback::seeds>{});
  // The backward pass comes to the last of the cotangents last.
  constexpr hash_t values = id_of_group(mp::mp_list<mp::mp_back<mp::mp_list<G...>>, Inputs..., G...>{});
  return rewrite<bind_parameters_policy<closed, unbound, values>>();
}

// Stands for a block in the backward pass. Its inputs are a result, then a value for each of the Parameters.
template <hash_t Body, hash_t Parameters> struct recomputed_block_op {
  static constexpr operation describe() {
    return {.kind = op_kind::alias,
            .name = "recompute",
            .tag = hash({hash_text("recomputed block"), Body, Parameters}),
            .traits = trait::recomputes,
            .differentiable = ~1U};
  }

  // The backward pass goes on from an operand only when all gradients are done. Any that was left for later would keep
  // the second pass in memory.
  template <int I, class Cotangents, class... Inputs>
  static constexpr auto gradient(Cotangents, auto, auto, Inputs...) {
    constexpr hash_t all = decltype(block_gradients<Body, Parameters>(Cotangents{}, Inputs{}...))::id;
    using inputs = mp::mp_list<Inputs...>;
    using own = mp::mp_at<inputs_with<all>, mp::mp_count_if<mp::mp_take_c<inputs, I - 1>, is_floating_node>>;
    if constexpr (info_of<mp::mp_at_c<inputs, I - 1>>.op->key == block_operand_key) {
      return copy_after_all(own{}, inputs_with<all>{});
    } else {
      return own{};
    }
  }

  template <class... Others> static constexpr auto copy_after_all(auto x, mp::mp_list<Others...>) {
    return copy_after(x, Others{}...);
  }
};

// A block's inputs may lie in its branches, so only its results say which effects run.
struct without_effects_op : passes_gradient {
  static constexpr operation describe() {
    return {.kind = op_kind::alias, .name = "without_effects", .options = option::drops_effects, .differentiable = 1};
  }
};

// The first pass's value, whose gradient goes to the block.
template <int Number> struct block_result_op {
  static constexpr operation describe() {
    return {.kind = op_kind::alias,
            .name = "recompute",
            .tag = mix(hash_text("result of recompute"), Number),
            .traits = trait::recomputes,
            .differentiable = 2};
  }
  template <int, class G> static constexpr auto gradient(G, auto...) {
    return cotangents<cotangent<mp::mp_int<Number>, G>>{};
  }
};

// An input that no gradient reaches gets none, rather than zeros, which an optimizer would apply.
template <class Pullback, class Parameter, class X> constexpr auto block_input(Parameter, X x) {
  if constexpr (!floating_element<dtype_of<X>> || has_gradient_for<typename Pullback::root>(Parameter::id)) {
    return x;
  } else {
    return stop_gradient_op::build(x);
  }
}

template <class Policy, class Y, int... Slot> constexpr auto make_block(Y y, std::integer_sequence<int, Slot...>) {
  using inputs = replacements<Policy>;
  constexpr hash_t body = decltype(rewrite<Policy>())::id;
  using parameters = decltype(parameters_for<gradient_parameters, 1>(list_of_nodes(inputs::template node<Slot>()...)));
  constexpr hash_t all_parameters = id_of_group(parameters{});
  using pullback = block_pullback<parameters, inputs_with<body>>;
  return make<without_effects_op, dtype_of<Y>, shape_of<Y>>(
      make<recomputed_block_op<body, all_parameters>, dtype_of<Y>, shape_of<Y>>(
          y, block_input<pullback>(mp::mp_at_c<parameters, Slot>{}, inputs::template node<Slot>())...));
}

template <hash_t OperandTag, class Reals, class Y> constexpr auto block_result(Y y) {
  if constexpr (floating_element<dtype_of<Y>>) {
    constexpr hash_t root = id_of_group(Reals{});
    using policy = block_closure_policy<root, OperandTag>;
    using block = decltype(make_block<policy>(mp::mp_front<Reals>{}, replaced_slots<policy>{}));
    constexpr int number = mp::mp_find<Reals, Y>::value;
    return make<block_result_op<number>, dtype_of<Y>, shape_of<Y>>(y, block{});
  } else {
    return y;
  }
}

template <hash_t OperandTag, class... Y> constexpr auto block_results(mp::mp_list<Y...>) {
  using reals = mp::mp_unique<mp::mp_copy_if<mp::mp_list<Y...>, is_floating_node>>;
  return mp::mp_list<decltype(block_result<OperandTag, reals>(Y{}))...>{};
}

// Scopes, literals and effects go to the block as they are.
template <class X> constexpr bool has_elements() {
  if constexpr (is_node<X>) {
    return !std::is_void_v<dtype_of<X>>;
  } else {
    return false;
  }
}

template <hash_t Block, class X> constexpr auto block_operand(X x) {
  if constexpr (has_elements<X>()) {
    return make<block_operand_op<Block>, dtype_of<X>, shape_of<X>>(x);
  } else {
    return x;
  }
}

template <class X> using is_block_operand = mp::mp_bool<has_elements<X>()>;

template <class Function, class... X> constexpr auto result_type_for(std::tuple<X...>) {
  return mp::mp_identity<result_of_call<Function, X...>>{};
}

template <class Function, class Operands, class... Leaf> constexpr auto recomputed(mp::mp_list<Leaf...>) {
  constexpr hash_t block = id_of_group(mp::mp_copy_if<mp::mp_list<Leaf...>, is_block_operand>{});
  using marked = decltype(pack_as<mp::mp_list<decltype(block_operand<block>(Leaf{}))...>, 0, Operands>());
  using results = typename decltype(result_type_for<Function>(marked{}))::type;
  if constexpr (!graph_argument<results>) {
    WEFT_DETAIL_DIAGNOSE("recompute: the block must return a symbolic tensor, or a tuple or pair of them", results);
  } else if constexpr (any_invalid_in(nodes_in<results>())) {
    return results{};
  } else {
    constexpr hash_t operand_tag = described<block_operand_op<block>>::info.tag;
    return pack_as<decltype(block_results<operand_tag>(nodes_in<results>())), 0, results>();
  }
}

}  // namespace detail

/// Computes `block(x...)`, but keeps only the operands for its gradient, which computes the rest again.
///
/// The second pass has the draws and the variables' values of the first, and none of its effects. Gradients also reach
/// the variables and tensors that the block uses without taking them as operands.
/// @param block returns a tensor or a nest of tensors
/// @param x tensors, nests of tensors, or scopes
/// @return what the block returns
/// @refuses a block that returns anything else
template <class Block, class... X>
  requires((graph_argument<X> || scope_argument<X>) && ...)
constexpr auto recompute([[maybe_unused]] Block block, [[maybe_unused]] X... x) {
  using leaves = detail::leaves_of<std::tuple<X...>>;
  if constexpr (detail::any_invalid_in(leaves{})) {
    return detail::result_of_call<Block, X...>{};
  } else {
    return decltype(detail::recomputed<Block, std::tuple<X...>>(leaves{})){};
  }
}

}  // namespace weft
