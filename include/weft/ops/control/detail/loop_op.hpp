// The loop primitive. Its body is a graph of its own, with a parameter for each operand, which the session runs as a
// program once for each iteration. The operands come in three groups: carried ones, which are the first values of the
// state; scanned ones, which give a row to each iteration; and fixed ones.
#pragma once

#include <weft/core/detail/diagnose.hpp>
#include <weft/graph/detail/parameter.hpp>
#include <weft/graph/detail/rewrite.hpp>
#include <weft/graph/detail/search.hpp>
#include <weft/ops/control/detail/cotangents.hpp>

namespace weft::detail {

// The steps that the session runs itself, and not as kernels.
enum class call_kind : std::uint8_t { loop, bind, print, host, collective };

namespace loop_flag {
inline constexpr unsigned reverse = 1;
inline constexpr unsigned counted = 2;       // the last operand says how many iterations there are
inline constexpr unsigned draws = 4;         // the last operand says where in the program the loop is
inline constexpr unsigned unbounded = 8;     // Length means nothing
inline constexpr unsigned safe = 16;         // see option::cannot_fail
inline constexpr unsigned in_place = 32;     // see option::in_place
inline constexpr unsigned over_layers = 64;  // the gradient of a `repeat`, or of such a loop
}  // namespace loop_flag

// Hook: the gradient of a loop with respect to its operand I. autodiff/detail/loop_gradient.hpp specializes it.
template <class Cotangents> struct loop_gradient_hook {
  template <int I> static constexpr auto build(auto) {
    WEFT_DETAIL_DIAGNOSE("gradient: to differentiate a loop, include <weft/weft.hpp>", Cotangents);
  }
};

// Each hash is the id of a node.
//   Parameters  the group of the body's parameters, one for each operand
//   Next        the group of the next values of the carried operands
//   Effects     reaches all that an iteration does
//   Test        the condition for another iteration, or 0
//   Essential   how many carried values are always computed; the later ones only if their result is used
//   Scanned     the number of scanned operands
//   Length      the number of iterations, or its bound
//   Flags       from loop_flag
//   Traits      the body's
//   Level       above that of every loop inside
//   Layers      the scope of the variables of which each iteration has its own, or void
template <hash_t Parameters, hash_t Next, hash_t Effects, hash_t Test, int Essential, int Scanned, auto Length,
          unsigned Flags, unsigned Traits, int Level, class Layers = void>
struct loop_op {
  static constexpr call_kind kind = call_kind::loop;
  static constexpr hash_t parameters = Parameters, next = Next, effects = Effects, test = Test;
  static constexpr int operands = definition_of<Parameters>::value.arity;
  static constexpr int carried = definition_of<Next>::value.arity;
  static constexpr int essential = Essential, scanned = Scanned;
  static constexpr auto length = Length;
  static constexpr unsigned flags = Flags;
  static constexpr bool is_over_layers = !std::is_void_v<Layers> || (Flags & loop_flag::over_layers) != 0;
  using layer_scope = Layers;
  using layer_text = std::conditional_t<std::is_void_v<Layers>, text<>, Layers>;
  static constexpr const char* layers = layer_text::chars;

  static constexpr operation describe() {
    constexpr hash_t tag = hash({hash_text("loop"), Parameters, Next, Effects, Test, Essential, Scanned,
                                 id_of(extent_of(Length)), Flags, Traits, Level});
    return {.kind = (Traits & trait::effects) != 0 ? op_kind::call : op_kind::loop,
            .name = "loop",
            .tag = std::is_void_v<Layers> ? tag : mix(tag, layer_text::id),
            .options = ((Traits & trait::impure) != 0 ? option::impure : 0) |
                       ((Flags & loop_flag::safe) != 0 ? option::cannot_fail : 0) |
                       ((Flags & loop_flag::in_place) != 0 ? option::in_place : 0),
            .traits = (Traits & ~trait::writes) | ((Traits & trait::writes) != 0 ? trait::checks : 0) |
                      (definition_of<Effects>::value.traits & trait::checks),
            .differentiable = ~1U,
            .label = layers,
            .value_operands = operands,
            .named_extent = extent_of(Length),
            .level = Level};
  }

  // Input 0 is the effect token.
  template <int I, class Cotangents> static constexpr auto gradient(Cotangents, auto loop, auto...) {
    return loop_gradient_hook<Cotangents>::template build<I - 1>(loop);
  }
};

enum class result_kind : std::uint8_t {
  last,     // Key: the number of a carried value
  history,  // Key: any node of the body, whose values are stacked
  count,    // of the iterations
};

template <result_kind Kind, hash_t Key> struct result_op {
  static constexpr result_kind kind = Kind;
  static constexpr hash_t key = Key;

  static constexpr operation describe() {
    return {.kind = op_kind::result,
            .name = "loop result",
            .tag = hash({hash_text("result"), static_cast<hash_t>(Kind), Key}),
            .differentiable = 1};
  }

  template <int, class G> static constexpr auto gradient(G, auto, auto) {
    return cotangents<cotangent<result_op, G>>{};
  }
};

template <int K, class Loop> constexpr auto last_value(Loop loop) {
  using like = mp::mp_at_c<inputs_with<op_of<Loop>::parameters>, K>;
  return make<result_op<result_kind::last, K>, dtype_of<like>, shape_of<like>>(loop);
}

// The values of a node of the body in all iterations, stacked. Rows that no iteration reached are zeros.
template <class Loop, class Node> constexpr auto history_of(Loop loop, Node) {
  constexpr hash_t id = Node::id;
  constexpr auto length = op_of<Loop>::length;
  return make<result_op<result_kind::history, id>, dtype_of<Node>, spliced<shape_of<Node>, 0, 0, shape<length>>>(loop);
}

template <class... E> constexpr hash_t id_of_group(mp::mp_list<E...>) {
  return decltype(make<group_op, void, shape<>>(E{}...))::id;
}

}  // namespace weft::detail
