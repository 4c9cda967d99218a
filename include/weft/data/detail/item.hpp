// How a pipeline holds its elements, and gives them to functions.
#pragma once

#include <algorithm>
#include <boost/hana/ext/std/pair.hpp>
#include <boost/hana/ext/std/tuple.hpp>
#include <boost/hana/unpack.hpp>
#include <concepts>
#include <tuple>
#include <type_traits>
#include <utility>
#include <weft/runtime/lazy.hpp>

namespace weft::detail {

template <class T> inline constexpr bool has_parts = false;
template <class... T> inline constexpr bool has_parts<std::tuple<T...>> = true;
template <class A, class B> inline constexpr bool has_parts<std::pair<A, B>> = true;

// A tuple for a tuple, and a pair for a pair. hana::transform takes no pair, and would unwrap a reference_wrapper.
template <class... T> auto same_kind_as(mp::mp_identity<std::tuple<T...>>, auto... parts) {
  return std::tuple<decltype(parts)...>(std::move(parts)...);
}

template <class A, class B> auto same_kind_as(mp::mp_identity<std::pair<A, B>>, auto first, auto second) {
  return std::pair<decltype(first), decltype(second)>(std::move(first), std::move(second));
}

// Expressions are evaluated and views are copied, so that an element can wait in a buffer.
template <class X> auto owning(X&& x) {
  using plain = std::remove_cvref_t<X>;
  if constexpr (has_parts<plain>) {
    return boost::hana::unpack(std::forward<X>(x), [](auto&&... parts) {
      return same_kind_as(mp::mp_identity<plain>{}, owning(WEFT_DETAIL_FORWARD(parts))...);
    });
  } else if constexpr (stored_tensor<plain> && !owns_elements<plain>) {
    auto copy = private_access::uninitialized<tensor_for<plain>>(private_access::of(x).sizes);
    std::copy_n(x.data(), x.size(), copy.data());
    return copy;
  } else if constexpr (concrete<plain> && !owns_elements<plain>) {
    return weft::eval(x);
  } else {
    return plain(std::forward<X>(x));
  }
}

template <class F, class... Extra> struct invocability {
  template <class... Parts>
  constexpr mp::mp_bool<std::invocable<const F&, Parts..., Extra...>> operator()(Parts&&...) const {
    return {};
  }
};

template <class F, class Item, class... Extra> constexpr bool takes_parts() {
  if constexpr (has_parts<std::remove_cvref_t<Item>>) {
    return decltype(boost::hana::unpack(std::declval<Item>(), invocability<F, Extra...>{}))::value;
  } else {
    return false;
  }
}

// F takes the parts of a tuple or pair, or else the whole element; and then the Extra arguments.
template <class F, class Item, class... Extra>
concept item_function = takes_parts<F, Item, Extra...>() || std::invocable<const F&, Item, Extra...>;

template <class F, class Item, class... Extra> auto call_on_item(const F& f, Item&& item, Extra&... extra) {
  if constexpr (takes_parts<F, Item, Extra&...>()) {
    return boost::hana::unpack(std::forward<Item>(item),
                               [&](auto&&... parts) { return owning(f(WEFT_DETAIL_FORWARD(parts)..., extra...)); });
  } else {
    return owning(f(std::forward<Item>(item), extra...));
  }
}

}  // namespace weft::detail
