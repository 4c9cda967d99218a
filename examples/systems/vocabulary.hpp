// What all the systems share.
#pragma once

#include <cstdint>
#include <tuple>
#include <utility>
#include <weft/weft.hpp>

namespace systems {

using namespace weft;

// Moves [batch, length, depth] one step later, so that no position sees its own target.
template <symbolic X> constexpr auto shifted_right(X x) {
  return ensure_shape<dim_of<X, 0>, dim_of<X, 1>, dim_of<X, 2>>(
      strided_slice<whole, until<-1>>(pad<0, 0, 1, 0, 0, 0>(x)));
}

// Sequence models take [batch, length, 1, 1], and give [batch, length, 1, 1, vocabulary].
template <class Size> constexpr auto embedded(auto prefix, auto ids) {
  return layers::embedding<Size::words, Size::width>(prefix, squeeze<2, 3>(ids));
}

template <class Size> constexpr auto word_logits(auto x) {
  return expand_dims<2>(expand_dims<2>(layers::dense<Size::words>(scope<"logits">, x)));
}

}  // namespace systems
