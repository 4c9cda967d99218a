// Adapts a user's function to the arrays of a host call. Its types are checked at each call, because the session does
// not know the graph when the function is bound.
#pragma once

#include <cstring>
#include <functional>
#include <string>
#include <utility>
#include <weft/detail/exec/session_state.hpp>
#include <weft/detail/support/list_view.hpp>
#include <weft/runtime/lazy.hpp>

namespace weft::detail {

inline std::string to_text(const exec::host_array& array) {
  if (array.type == dtype::nothing) return "nothing";
  std::string text = std::string(name_of(array.type)) + '[';
  for (int axis = 0; axis < array.rank; ++axis) text += (axis == 0 ? "" : ", ") + std::to_string(array.sizes[axis]);
  return text + ']';
}

template <class T>
concept host_value = element<T> || stored_tensor<T>;

template <class Signature> struct host_adaptor;

template <class Result, class... Parameters> struct host_adaptor<std::function<Result(Parameters...)>> {
  static constexpr bool is_supported =
      (std::is_void_v<Result> || host_value<Result>) && (host_value<std::remove_cvref_t<Parameters>> && ...);

  const char* name;
  std::function<Result(Parameters...)> function;

  void operator()(list_view<exec::host_array> arrays) const {
    if (arrays.size() != sizeof...(Parameters) + 1) {
      fail_because("takes " + std::to_string(sizeof...(Parameters)) + " operands, not " +
                   std::to_string(arrays.size() - 1));
    }
    call_with(arrays, std::index_sequence_for<Parameters...>{});
  }

 private:
  template <class X> using tensor_like =
      std::conditional_t<element<X>, tensor<std::conditional_t<element<X>, X, bool>>, X>;

  [[noreturn]] void fail_because(const std::string& cause) const {
    fail("host_call", std::string("the function bound to \"") + name + "\" " + cause);
  }

  template <class X> X argument(const exec::host_array& array) const {
    using T = dtype_of<tensor_like<X>>;
    using declared = shape_of<tensor_like<X>>;
    bool fits = array.type == dtype_code<T> && array.rank == declared::rank;
    for (int axis = 0; fits && axis < declared::rank; ++axis) fits = layout<declared>::admits(axis, array.sizes[axis]);
    if (!fits)
      fail_because("takes " + (name_of(dtype_code<T>) + to_text(value_of<declared>)) + ", not " + to_text(array));
    const auto* first = static_cast<const T*>(array.data);
    if constexpr (element<X>) {
      return *first;
    } else {
      const auto sizes = layout<declared>::from_axes([&](int axis) { return array.sizes[axis]; });
      if constexpr (owns_elements<X>) {
        X copy = private_access::uninitialized<X>(sizes);
        std::copy_n(first, copy.size(), copy.data());
        return copy;
      } else {
        static_assert(std::is_const_v<std::remove_pointer_t<decltype(std::declval<X>().data())>>,
                      "weft: bind: a tensor_view parameter needs a const element type");
        return private_access::view<X>(sizes, first);
      }
    }
  }

  template <class X> void store_result(const X& value, const exec::host_array& expected) const {
    exec::host_array returned{.type = dtype_code<dtype_of<X>>, .data = nullptr, .rank = X::rank, .sizes = {}};
    for (int axis = 0; axis < X::rank; ++axis) returned.sizes[axis] = value.extent(axis);
    if (returned.type != expected.type || returned.rank != expected.rank ||
        !std::equal(returned.sizes, returned.sizes + returned.rank, expected.sizes)) {
      fail_because("returned " + to_text(returned) + ", not " + to_text(expected));
    }
    std::copy_n(private_access::of(value).readable(), value.size(), static_cast<dtype_of<X>*>(expected.data));
  }

  template <std::size_t... K> void call_with(list_view<exec::host_array> arrays, std::index_sequence<K...>) const {
    if constexpr (std::is_void_v<Result>) {
      if (arrays.back().type != dtype::nothing) fail_because("returns nothing, not " + to_text(arrays.back()));
      function(argument<std::remove_cvref_t<Parameters>>(arrays[K])...);
    } else {
      const tensor_like<Result> value = function(argument<std::remove_cvref_t<Parameters>>(arrays[K])...);
      if (arrays.back().type != dtype::nothing) store_result(value, arrays.back());
    }
  }
};

template <class Function> using adaptor_for = host_adaptor<decltype(std::function(std::declval<Function>()))>;

}  // namespace weft::detail
