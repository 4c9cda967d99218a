/// @file
/// Nests: tuples and pairs of tensors, to any depth.
#pragma once

#include <boost/hana/ext/std/tuple.hpp>
#include <boost/hana/zip_with.hpp>
#include <cstddef>
#include <tuple>
#include <utility>
#include <weft/ops/control/group.hpp>

namespace weft {
namespace detail {

template <class T> inline constexpr bool is_nest = is_tuple<T>;
template <class A, class B> inline constexpr bool is_nest<std::pair<A, B>> = true;

template <class Nest> inline constexpr int leaf_count = mp::mp_size<leaves_of<Nest>>::value;

// A nest without its leaves, for comparing two.
template <class T> struct skeleton {
  using type = void;
};
template <class... T> struct skeleton<std::tuple<T...>> {
  using type = mp::mp_list<typename skeleton<T>::type...>;
};
template <class A, class B> struct skeleton<std::pair<A, B>> : skeleton<std::tuple<A, B>> {};

template <class A, class... B> inline constexpr bool equally_nested =
    (std::is_same_v<typename skeleton<A>::type, typename skeleton<B>::type> && ...);

template <class Leaves, int First, class Nest> constexpr auto pack_as();

template <class Leaves, int First, template <class...> class Nest, class... Items, std::size_t... I>
constexpr auto pack_items(mp::mp_identity<Nest<Items...>>, std::index_sequence<I...>) {
  [[maybe_unused]] constexpr auto leaves_before = [](std::size_t item) {
    return (0 + ... + (I < item ? leaf_count<Items> : 0));
  };
  return Nest<decltype(pack_as<Leaves, First + leaves_before(I), std::remove_cvref_t<Items>>())...>{};
}

// The inverse of leaves_of: a nest like Nest, whose leaves are the types in the mp_list Leaves, from First on.
template <class Leaves, int First, class Nest> constexpr auto pack_as() {
  if constexpr (is_nest<Nest>) {
    return pack_items<Leaves, First>(mp::mp_identity<Nest>{}, std::make_index_sequence<std::tuple_size_v<Nest>>{});
  } else {
    return mp::mp_at_c<Leaves, First>{};
  }
}

// Hana does not take a pair for a sequence.
// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the result does not outlive the full expression
template <class... T> constexpr const std::tuple<T...>& as_sequence(const std::tuple<T...>& nest) { return nest; }
template <class A, class B> constexpr auto as_sequence(const std::pair<A, B>& nest) {
  return std::tie(nest.first, nest.second);
}

// Calls a function on corresponding leaves. The result is nested like the first argument.
template <class Function> struct leaf_mapper {
  Function& f;

  template <class First, class... Rest> constexpr auto operator()(const First& first, const Rest&... rest) const {
    if constexpr (is_tuple<First>) {
      return boost::hana::zip_with(*this, first, as_sequence(rest)...);
    } else if constexpr (is_nest<First>) {
      return std::make_pair((*this)(first.first, std::get<0>(rest)...), (*this)(first.second, std::get<1>(rest)...));
    } else {
      return f(first, rest...);
    }
  }
};

}  // namespace detail

/// Applies a function to the corresponding leaves of nested tuples and pairs.
/// @param f takes one leaf of each nest, and returns a value
/// @param first,rest nests of one structure, in which a pair matches a tuple of two. Anything else is a leaf.
/// @return the results, nested like `first`
/// @refuses nests of different structures
template <class Function, class First, class... Rest>
constexpr auto map_structure(Function f, const First& first, const Rest&... rest) {
  if constexpr (!detail::equally_nested<First, Rest...>) {
    WEFT_DETAIL_DIAGNOSE("map_structure: the arguments must be nested alike", First, Rest...);
  } else {
    return detail::leaf_mapper<Function>{f}(first, rest...);
  }
}

}  // namespace weft
