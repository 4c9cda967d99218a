// The parts of a weft::function's signature, as the tensors and views that a call passes.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <weft/core/session_options.hpp>
#include <weft/runtime/tensor.hpp>

namespace weft::detail {

namespace exec {
class engine;
}

// The tensor that a part of a signature stands for. A number is a scalar.
template <class Part> struct signature_part : tensor_with<dtype_of<Part>, shape_of<Part>> {};
template <element T> struct signature_part<T> : tensor_with<T, shape<>> {};

template <class Part> using part_tensor = typename signature_part<std::remove_cvref_t<Part>>::type;
template <class Part> using argument_view = typename signature_part<std::remove_cvref_t<Part>>::const_view;

// Where a result goes: to a tensor, which takes the result's size, or to a view, which must have it.
template <class Tensor> struct result_destination {
  using view = typename signature_part<Tensor>::view;
  Tensor* owning = nullptr;
  std::optional<view> viewed;
};

template <class T>
concept result_part = element<T> || is_tensor<T>;

template <class T>
concept function_parameter = element<std::remove_cvref_t<T>> || stored_tensor<T>;

template <class... Parts> struct result_parts {
  static constexpr std::size_t count = sizeof...(Parts);
  using tensors = std::tuple<part_tensor<Parts>...>;
  using destination_tuple = std::tuple<result_destination<part_tensor<Parts>>...>;
  static tensors unallocated() { return tensors(private_access::without_elements<part_tensor<Parts>>()...); }
};

template <class Result> struct parts_of_result {};
template <> struct parts_of_result<void> : result_parts<> {};
template <result_part T> struct parts_of_result<T> : result_parts<T> {};
template <result_part... T> struct parts_of_result<std::tuple<T...>> : result_parts<T...> {};
template <result_part A, result_part B> struct parts_of_result<std::pair<A, B>> : result_parts<A, B> {};

template <class T>
concept function_result = requires { parts_of_result<T>::count; };

template <class Argument, class Tensor> constexpr bool suits_part() {
  if constexpr (concrete<Argument>) {
    return std::is_same_v<dtype_of<Argument>, dtype_of<Tensor>> && may_match<shape_of<Argument>, shape_of<Tensor>>();
  } else if constexpr (std::is_arithmetic_v<Argument> || half_precision<Argument>) {
    return Tensor::rank == 0 && (std::is_integral_v<Argument> || is_floating(dtype_code<dtype_of<Tensor>>));
  } else {
    return false;
  }
}

template <class Argument>
concept writable_array =
    stored_tensor<Argument> && !std::is_const_v<std::remove_pointer_t<decltype(std::declval<Argument&>().data())>> &&
    (std::is_lvalue_reference_v<Argument> || !owns_elements<Argument>);

// Sizes that the view's extents do not allow throw.
template <class View> View view_as(const auto& array, auto* first) {
  const auto& sizes = private_access::of(array).sizes;
  return private_access::view<View>(layout<shape_of<View>>::from_axes([&](int axis) { return sizes[axis]; }), first);
}

// An argument's elements for the length of a call: the caller's own, or those of a number or an evaluated expression.
template <class Tensor, class Argument> decltype(auto) stored_argument(const Argument& argument) {
  if constexpr (stored_tensor<Argument>) {
    return argument;
  } else if constexpr (concrete<Argument>) {
    return eval(argument);
  } else {
    return Tensor(exact_cast<dtype_of<Tensor>>(argument));
  }
}

template <class Tensor, class Argument> result_destination<Tensor> destination_for(Argument& argument) {
  if constexpr (std::is_same_v<Argument, Tensor>) {
    return {.owning = &argument, .viewed = {}};
  } else {
    return {.owning = nullptr, .viewed = view_as<typename result_destination<Tensor>::view>(argument, argument.data())};
  }
}

// The code that a function calls. Results is a tuple of result_destination.
template <class Results, class... Views> struct function_code {
  void (*run)(const std::shared_ptr<exec::engine>&, const Results&, const Views&...) = nullptr;
  // The arguments are all null, or have the largest sizes.
  void (*prepare)(const std::shared_ptr<exec::engine>&, const Views*...) = nullptr;
};

// What a function keeps of its session. The type of the back end is only in the code that `fork_engine` points at.
struct shared_session {
  std::shared_ptr<exec::engine> shared_engine;
  std::shared_ptr<exec::engine> (*fork_engine)(const std::shared_ptr<exec::engine>&, const fork_options&) = nullptr;

  [[nodiscard]] const std::shared_ptr<exec::engine>& required() const {
    if (!shared_engine) fail("function", "it is empty");
    return shared_engine;
  }
  [[nodiscard]] shared_session fork(const fork_options& options) const {
    const auto& parent = required();
    return {.shared_engine = fork_engine(parent, options), .fork_engine = fork_engine};
  }
};

// Hook: connects a function to a session. function_entry.hpp specializes it. It has no default, so that the constructor
// takes nothing but a session, and a file that has one has included <weft/weft.hpp>.
template <class Session> struct function_hook;

}  // namespace weft::detail
