#pragma once

#include <weft/train/optimizer.hpp>

namespace weft {
namespace detail {

struct sgd_method {
  template <class V> static constexpr auto update(V variable, auto gradient, auto, auto rate) {
    return weft::assign_sub(variable, weft::cast<dtype_of<V>>(rate) * gradient);
  }
};

}  // namespace detail

namespace train {

// variable -= rate * gradient
template <operand Rate> constexpr auto sgd(Rate rate) {
  return detail::make_optimizer<detail::sgd_method, "sgd">(rate);
}

}  // namespace train
}  // namespace weft
