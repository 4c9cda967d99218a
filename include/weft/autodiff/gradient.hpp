/// @file
/// Gradients, by reverse mode. A gradient is an ordinary graph, so it has gradients too.
#pragma once

#include <tuple>
#include <weft/autodiff/detail/backward_pass.hpp>

namespace weft {
namespace detail {

// A gradient keeps y, for its effects and its variables. Only y says which effects run, because the gradient mentions
// forward nodes whichever branch they lie in.
struct gradient_of_op : passes_gradient {
  static constexpr operation describe() {
    return {.kind = op_kind::alias, .name = "gradient", .options = option::drops_effects, .differentiable = 1};
  }
};

struct gradient_rule : rule {
  WEFT_DETAIL_NAMED("gradient")
  static constexpr domain accepts = domain::floating;
  static constexpr bool widens = false;
  static constexpr int auxiliary = 1;
  static constexpr domain auxiliary_accepts = domain::floating;

  template <class Y, class X> static constexpr auto build(Y y, X x) {
    if constexpr ((info_of<X>.op->options & option::gradient_source) == 0) {
      WEFT_DETAIL_DIAGNOSE("gradient: x must be a placeholder, a variable, or a value marked with watch<\"name\">(x)",
                           X);
    } else {
      return make<gradient_of_op, dtype_of<X>, shape_of<X>>(bare_gradient(y, x), y);
    }
  }
};

}  // namespace detail

/// The gradient of the sum of `y`'s elements with respect to `x`. Running it also runs the effects of `y`.
/// @param y a symbolic floating-point tensor of any shape
/// @param x a floating-point placeholder or variable, or a value marked with `watch<"name">(h)`
/// @return a tensor with the shape and element type of `x`; zeros if `y` does not depend on `x`
/// @refuses any other `x`, integers and `bool`, concrete operands (call it inside `fuse`), a path through a
/// `while_loop` that has no bound on its iterations
template <tensor_operand Y, tensor_operand X> constexpr auto gradient(const Y& y, const X& x) {
  if constexpr (!detail::any_invalid<Y, X> && (concrete<Y> || concrete<X>)) {
    WEFT_DETAIL_DIAGNOSE("gradient: takes symbolic tensors; for concrete ones, call it inside fuse", Y, X);
  } else {
    return detail::call<detail::gradient_rule>(y, x);
  }
}

/// The `gradient` of `y` with respect to each of several tensors. They share one backward pass.
/// @param y,x as for `gradient`
/// @return a `std::tuple` with a gradient for each `x`
template <symbolic Y, symbolic... X> constexpr auto gradients([[maybe_unused]] Y y, X... x) {
  return std::make_tuple(weft::gradient(y, x)...);
}

/// The `gradient` of `y` with respect to each tensor of a tuple, such as `trainable_variables(y)`.
/// @param y as for `gradient`
/// @param xs the tensors
/// @return a `std::tuple` with a gradient for each
template <symbolic Y, symbolic... X> constexpr auto gradients(Y y, [[maybe_unused]] std::tuple<X...> xs) {
  return weft::gradients(y, X{}...);
}

}  // namespace weft
