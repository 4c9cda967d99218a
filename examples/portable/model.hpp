// What the program knows of its model.
#pragma once

#include <weft/function.hpp>

inline constexpr auto batch = weft::dim<"batch", weft::up_to<256>>;
using rows = weft::tensor<float, batch, 64>;

struct model {
  const char* instruction_set;
  weft::function<rows(rows)> reconstruct;
  weft::function<float(rows)> train;  // gives the loss
};

model make_model();
