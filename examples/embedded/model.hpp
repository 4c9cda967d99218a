// A network that gives a sensor's response to an angle.
#pragma once

#include <weft/weft.hpp>

constexpr auto response_to(auto angles) {
  const auto first = weft::tanh(weft::layers::dense<16>(weft::scope<"first">, angles));
  const auto second = weft::tanh(weft::layers::dense<16>(weft::scope<"second">, first));
  return weft::layers::dense<1>(weft::scope<"last">, second);
}
