// Checks `placeholder = value` at compile time, and brings the value into a form that a run can read.
#pragma once

#include <boost/mp11/set.hpp>
#include <weft/runtime/lazy.hpp>

namespace weft::detail {

template <class F> inline constexpr bool is_feed = std::is_same_v<F, invalid>;
template <class Target, class Value> inline constexpr bool is_feed<feed<Target, Value>> = true;

template <class F> inline constexpr bool feeds_from_device = false;
template <class Target, class Value> inline constexpr bool feeds_from_device<feed<Target, Value>> = on_device<Value>;

template <class F>
concept feed_argument = is_feed<std::remove_cvref_t<F>>;

template <class Placeholder> struct label_of {
  static constexpr const char* chars = info_of<Placeholder>.op->label;
};

// The placeholder, or `invalid`.
template <class Target, class Value> constexpr auto checked_feed(mp::mp_identity<feed<Target, Value>>) {
  using fed_type = std::remove_cvref_t<Value>;
  using T = dtype_of<Target>;
  if constexpr (any_invalid<fed_type>) {
    return invalid{};
  } else if constexpr (info_of<Target>.kind != op_kind::placeholder && !has_default(info_of<Target>)) {
    WEFT_DETAIL_DIAGNOSE("run: only a placeholder can be fed; a variable is changed with assign", Target);
  } else if constexpr (std::is_arithmetic_v<fed_type>) {
    if constexpr (shape_of<Target>::rank != 0 || (std::floating_point<fed_type> && !floating_element<T>)) {
      WEFT_DETAIL_DIAGNOSE("run: a number can only feed a scalar placeholder of its kind", quoted<label_of<Target>>, T,
                           shape_of<Target>, fed_type);
    } else {
      return feed_target(Target{});
    }
  } else if constexpr (!concrete<fed_type> && !on_device<fed_type>) {
    WEFT_DETAIL_DIAGNOSE("run: a feed must be a tensor, a tensor_view, a concrete expression or a number",
                         quoted<label_of<Target>>, fed_type);
  } else if constexpr (!std::is_same_v<dtype_of<fed_type>, T> || !may_match<shape_of<fed_type>, shape_of<Target>>()) {
    WEFT_DETAIL_DIAGNOSE("run: a feed must have its placeholder's element type and shape", quoted<label_of<Target>>, T,
                         shape_of<Target>, dtype_of<fed_type>, shape_of<fed_type>);
  } else {
    return feed_target(Target{});
  }
}

constexpr invalid checked_feed(mp::mp_identity<invalid>) { return {}; }

template <class... Fed> constexpr auto distinct_feeds(mp::mp_list<Fed...> fed) {
  if constexpr (any_invalid<Fed...> || mp::mp_is_set<mp::mp_list<Fed...>>::value) {
    return fed;
  } else {
    WEFT_DETAIL_REPORT("run: a placeholder is fed twice", Fed...)
    return mp::mp_list<invalid>{};
  }
}

// The placeholders of some feeds, as an mp_list.
template <class... Feeds> using fed_placeholders =
    decltype(distinct_feeds(mp::mp_list<decltype(checked_feed(mp::mp_identity<std::remove_cvref_t<Feeds>>{}))...>{}));

// A feed's elements for the length of a run: the caller's own, or those of a number or an evaluated expression.
template <class Target, class Placeholder, class Value>
decltype(auto) fed_elements(const feed<Placeholder, Value>& fed) {
  using fed_type = std::remove_cvref_t<Value>;
  if constexpr (any_array<fed_type>) {
    return private_access::of(std::as_const(fed.value));
  } else if constexpr (std::is_arithmetic_v<fed_type>) {
    return hold<dtype_of<Placeholder>>(fed.value);
  } else {
    auto value = weft::eval<fed_type, Target>(fed.value);
    return std::remove_reference_t<decltype(private_access::of(value))>(std::move(private_access::of(value)));
  }
}

}  // namespace weft::detail
