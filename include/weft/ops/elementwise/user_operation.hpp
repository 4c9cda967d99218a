/// @file
/// Element-wise operations that users define.
#pragma once

#include <atomic>
#include <cstring>
#include <tuple>
#include <weft/core/error.hpp>
#include <weft/ops/elementwise/arithmetic.hpp>
#include <weft/ops/elementwise/detail/map.hpp>
#include <weft/ops/shape/fill.hpp>

namespace weft {
namespace detail {

// Kernels are named by their operations' names, so two operations with one name in different files would silently
// share one kernel. Each enters this list when the program starts.
struct operation_entry {
  WEFT_DETAIL_LOCAL static inline std::atomic<const operation_entry*> head{nullptr};
  const char* name;
  const operation_entry* next;

  explicit operation_entry(const char* operation_name) : name(operation_name), next(head.load()) {
    while (!head.compare_exchange_weak(next, this)) {
    }
  }
};

template <class Definition> WEFT_DETAIL_LOCAL inline const operation_entry entry_for{Definition::name};

// The name that two operations have, or null.
WEFT_DETAIL_COLD inline const char* repeated_operation() {
  for (const operation_entry* a = operation_entry::head.load(); a != nullptr; a = a->next) {
    for (const operation_entry* b = a->next; b != nullptr; b = b->next) {
      if (std::strcmp(a->name, b->name) == 0) return a->name;
    }
  }
  return nullptr;
}

WEFT_DETAIL_COLD inline void require_distinct_operations() {
  if (const char* const name = repeated_operation()) {
    fail("elementwise", message() << "two operations are named \"" << name
                                  << "\"; give each its own name, and define it outside unnamed namespaces");
  }
}

// The gradient for operand I among what a user's function returned: a tuple, or one tensor for one operand.
template <int I, class X, class Gradients> constexpr auto user_gradient([[maybe_unused]] Gradients returned) {
  constexpr auto no_gradient = [] { return zeros_of<dtype_of<X>, shape_of<X>>(); };
  if constexpr (is_tuple<Gradients>) {
    if constexpr (I < std::tuple_size_v<Gradients>) {
      return user_gradient<0, X>(std::get<I>(returned));
    } else {
      return user_gradient<I, X>(false);  // too short a tuple: diagnosed below, like any value that is no tensor
    }
  } else if constexpr (any_invalid<Gradients>) {
    return no_gradient();
  } else if constexpr (I == 0 && is_literal<Gradients>) {
    return broadcast_unchecked<shape_of<X>>(typed<dtype_of<X>>(returned));
  } else if constexpr (!requires {
                         requires I == 0 && is_node<Gradients> && std::is_same_v<dtype_of<Gradients>, dtype_of<X>> &&
                                          broadcasts_to(value_of<shape_of<X>>, value_of<shape_of<Gradients>>);
                       }) {
    WEFT_DETAIL_REPORT(
        "gradient: a custom gradient must give a tensor for each operand, with its element type and shape", X,
        Gradients)
    return no_gradient();
  } else {
    return returned;
  }
}

// A static_assert takes only a literal, so the messages say "elementwise" in place of the user's name.
struct user_op_diagnostics {
  WEFT_DETAIL_NAMED_MAP("elementwise")
};

template <class Definition> struct user_op : elementwise<user_op<Definition>>, user_op_diagnostics {
  static constexpr const char* name = Definition::name;
  static constexpr domain accepts = domain::numeric;
  static constexpr bool cheap = false;
  static constexpr hash_t attribute = hash_text("user");

  static constexpr void register_name() { static_cast<void>(&entry_for<Definition>); }

  template <class T, class... Rest>
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static T apply_scalar(T first, Rest... rest) {
#ifndef __CUDA_ARCH__
    register_name();
#endif
    return static_cast<T>(Definition::apply(first, rest...));
  }

  template <int I, class G, class... X> static constexpr auto gradient(G g, auto y, X... x) {
    if constexpr (requires { Definition::gradient(g, y, x...); }) {
      return user_gradient<I, G>(Definition::gradient(g, y, x...));
    } else {
      WEFT_DETAIL_REPORT("gradient: the operation defines no gradient(g, y, operands...)", Definition)
      return g;
    }
  }
};

}  // namespace detail

/// Applies an element-wise operation that you define. It fuses like any other, though it runs one lane at a time.
/// @tparam Definition a struct with static members: `name`, a string that is unique in the program;
///   `apply(operands...)` on plain numbers; and, if it is to be differentiated, `gradient(g, y, operands...)` on
///   symbolic tensors, which gives a tensor, or a tuple with one for each operand
/// @param x numbers of one element type, whose shapes broadcast
/// @return that element type, in the broadcast shape
/// @refuses `bool`; a gradient, if `Definition` has none or it gives the wrong type or shape
/// @throws weft::error in every run, if two definitions in the program share a name
template <class Definition, operand... X>
  requires requires { static_cast<const char*>(Definition::name); } && (tensor_operand<X> || ...)
constexpr auto elementwise(X&&... x) {
  return detail::call<detail::user_op<Definition>>(WEFT_DETAIL_FORWARD(x)...);
}

}  // namespace weft
