// The gradient of an operation with several results. Each result is a node that reads one hub, and hands the hub its
// own gradient under a key, so that the hub's rule sees them all at once.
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

// Zeros for a result that has no gradient.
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
