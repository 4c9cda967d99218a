/// @file
/// Effects that run on the host: a call of the user's function, and printing. Both are ordered as checks are.
#pragma once

#include <weft/graph/detail/effect_token.hpp>
#include <weft/ops/control/detail/loop_op.hpp>
#include <weft/ops/control/group.hpp>

namespace weft {
namespace detail {

struct array_info {
  dtype type;
  const shape_value* shape;
};

template <class T, class Shape> struct array_of {
  static constexpr array_info info{dtype_code<T>, &shape_info<Shape>::value};
  static constexpr hash_t id = mix(static_cast<hash_t>(dtype_code<T>), shape_info<Shape>::id);
};

// `arrays` describes the operands and then the result.
template <call_kind Kind, class Name, class Result, class... Operands> struct host_op {
  static constexpr call_kind kind = Kind;
  static constexpr const char* text = Name::chars;
  WEFT_DETAIL_LOCAL static constexpr array_info arrays[sizeof...(Operands) + 1] = {Operands::info..., Result::info};

  static constexpr operation describe() {
    return {.kind = op_kind::call,
            .name = Kind == call_kind::print ? "print" : "host_call",
            .tag = hash({hash_text("host"), static_cast<hash_t>(Kind), Name::id, Result::id, Operands::id...}),
            .options = option::impure,
            .traits = trait::checks | trait::calls_host | (Kind == call_kind::host ? trait::needs_session : 0),
            .label = Name::chars,
            .value_operands = sizeof...(Operands)};
  }
};

template <call_kind Kind, class T, class Name, class Shape, class... X>
constexpr auto make_host_op(Name, Shape, mp::mp_list<X...>) {
  if constexpr (any_invalid<X...>) {
    return invalid{};
  } else if constexpr ((std::is_void_v<dtype_of<X>> || ...) && Kind == call_kind::print) {
    WEFT_DETAIL_DIAGNOSE("print: an operand has effects but no value", X...);
  } else if constexpr ((std::is_void_v<dtype_of<X>> || ...)) {
    WEFT_DETAIL_DIAGNOSE("host_call: an operand has effects but no value", X...);
  } else {
    return make<host_op<Kind, Name, array_of<T, Shape>, array_of<dtype_of<X>, shape_of<X>>...>, T, Shape>(start_token,
                                                                                                          X{}...);
  }
}

}  // namespace detail

/// Calls the function that was given to `session.bind<Name>`. It has no gradient.
/// @tparam Name the name that the function is bound to
/// @tparam T the element type of its result
/// @tparam Extents the shape of its result
/// @param operands symbolic tensors, or tuples of them
/// @return [Extents...]
/// @refuses an operand that has no value
/// @throws weft::error if no such function is bound. What the function throws reaches the caller of `run` unchanged.
template <detail::name Name, element T, extent_argument auto... Extents, graph_argument... X>
constexpr auto host_call([[maybe_unused]] X... operands) {
  return detail::make_host_op<detail::call_kind::host, T>(detail::spell<Name>(), detail::declared_shape<Extents...>(),
                                                          detail::nodes_in<X...>());
}

/// Calls a bound function that returns nothing.
/// @tparam Name the name that the function is bound to
/// @param operands symbolic tensors, or tuples of them
/// @return an effect
/// @refuses an operand that has no value
template <detail::name Name, graph_argument... X> constexpr auto host_call([[maybe_unused]] X... operands) {
  return detail::make_host_op<detail::call_kind::host, void>(detail::spell<Name>(), shape<>{},
                                                             detail::nodes_in<X...>());
}

/// Writes one line to standard error, or to the function that was given to `session.print_to`.
/// @tparam Message comes before the tensors, as it stands
/// @param operands symbolic tensors, or tuples of them
/// @return an effect
/// @refuses an operand that has no value
template <detail::name Message = "", graph_argument... X> constexpr auto print([[maybe_unused]] X... operands) {
  return detail::make_host_op<detail::call_kind::print, void>(detail::spell<Message>(), shape<>{},
                                                              detail::nodes_in<X...>());
}

}  // namespace weft
