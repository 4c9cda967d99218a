// What the application knows of its model. docs/building.md explains the three files.
#pragma once

// [interface]
#include <weft/function.hpp>

inline constexpr auto batch = weft::dim<"batch", weft::up_to<64>>;
using points = weft::tensor<float, batch, 2>;
using scores = weft::tensor<float, batch, 1>;

struct model {
  weft::function<scores(points)> predict;
  weft::function<float(points, scores)> train;  // gives the loss
};

model make_model();
// [interface]
