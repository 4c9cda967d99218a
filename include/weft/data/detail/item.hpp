// How a pipeline holds its elements, and gives them to functions.
#pragma once

#include <concepts>
#include <tuple>
#include <type_traits>
#include <utility>
#include <weft/runtime/lazy.hpp>

namespace weft::detail {

template <class T> inline constexpr bool has_parts = false;
template <class... T> inline constexpr bool has_parts<std::tuple<T...>> = true;
template <class A, class B> inline constexpr bool has_parts<std::pair<A, B>> = true;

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
    return std::apply(
        [](auto&&... parts) { return same_kind_as(mp::mp_identity<plain>{}, owning(WEFT_DETAIL_FORWARD(parts))...); },
        std::forward<X>(x));
  } else if constexpr (stored_tensor<plain> && !owns_elements<plain>) {
    auto copy = inside::uninitialized<tensor_for<plain>>(inside::of(x).sizes);
    std::copy_n(x.data(), x.size(), copy.data());
    return copy;
  } else if constexpr (concrete<plain> && !owns_elements<plain>) {
    return weft::eval(x);
  } else {
    return plain(std::forward<X>(x));
  }
}

template <class F, class Item, class... Extra> constexpr bool takes_parts() {
  if constexpr (has_parts<std::remove_cvref_t<Item>>) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return std::invocable<const F&, decltype(std::get<I>(std::declval<Item>()))..., Extra...>;
    }(std::make_index_sequence<std::tuple_size_v<std::remove_cvref_t<Item>>>{});
  } else {
    return false;
  }
}

// F takes the parts of a tuple or pair, or else the whole element; and then the Extra arguments.
template <class F, class Item, class... Extra>
concept item_function = takes_parts<F, Item, Extra...>() || std::invocable<const F&, Item, Extra...>;

template <class F, class Item, class... Extra> auto call_on_item(const F& f, Item&& item, Extra&... extra) {
  if constexpr (takes_parts<F, Item, Extra&...>()) {
    return std::apply([&](auto&&... parts) { return owning(f(WEFT_DETAIL_FORWARD(parts)..., extra...)); },
                      std::forward<Item>(item));
  } else {
    return owning(f(std::forward<Item>(item), extra...));
  }
}

}  // namespace weft::detail
