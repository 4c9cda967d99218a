#pragma once

#include <cstdint>
#include <weft/weft.hpp>

// From images of [count, 28, 28, 1], with levels from 0 to 1, to one picture with Columns of them in each row.
template <int Columns> constexpr auto sheet_of(auto images) {
  using namespace weft::literals;
  const auto framed = weft::pad<0, 0, 1, 1, 1, 1, 0, 0>(weft::cast<std::uint8_t>(weft::round(images * 255_k)));
  return weft::reshape<-1, Columns * 30, 1>(weft::transpose<0, 2, 1, 3>(weft::reshape<-1, Columns, 30, 30>(framed)));
}
