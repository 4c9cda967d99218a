// The gradient of an operation with several results. Each result is a node that reads the operation's one node, and
// passes it a gradient under a key, so that the operation's rule sees them all at once.
#pragma once

#include <weft/ops/shape/fill.hpp>

namespace weft::detail {

template <class Key, class G> struct cotangent {
  using key = Key;
  using node = G;
};

template <class... Entries> struct cotangents {};

template <class T> inline constexpr bool is_cotangents = false;
template <class... Entries> inline constexpr bool is_cotangents<cotangents<Entries...>> = true;

// The gradient under a key, or zeros for a result that has none.
template <class Key, class T, class Shape, class... Keys, class... G>
constexpr auto cotangent_for(cotangents<cotangent<Keys, G>...>) {
  constexpr std::size_t at = mp::mp_find<mp::mp_list<Keys...>, Key>::value;
  if constexpr (at == sizeof...(Keys)) {
    return zeros_of<T, Shape>();
  } else {
    return mp::mp_at_c<mp::mp_list<G...>, at>{};
  }
}

}  // namespace weft::detail
