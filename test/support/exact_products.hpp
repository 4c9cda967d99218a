// Matrix products whose float32 sums are exact in any order, so that a 16-bit result has one right value.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "values.hpp"

// Multiples of 1/8 in [-1, 1]. A seed gives the same ones in every type.
template <class T, auto... E> weft::tensor<T, E...> eighths(unsigned seed, auto... sizes) {
  weft::tensor<T, E...> t(sizes...);
  std::mt19937 random(seed);
  for (T& x : t) x = static_cast<float>(random() % 17) / 8 - 1;
  return t;
}

// Of a(i, p) by b(p, j), in float64, and then rounded to T.
template <class T> values product_of(int rows, int terms, int columns, const auto& a, const auto& b) {
  std::vector<double> left, right;  // a line of terms for each row, and for each column
  for (int i = 0; i < rows * terms; ++i) left.push_back(a(i / terms, i % terms));
  for (int j = 0; j < columns * terms; ++j) right.push_back(b(j % terms, j / terms));
  values c;
  for (std::int64_t i = 0; i < std::int64_t{rows} * columns; ++i) {
    const double *row = left.data() + i / columns * terms, *column = right.data() + i % columns * terms;
    double sum = 0;
    for (int p = 0; p < terms; ++p) sum += row[p] * column[p];
    c.items.push_back(static_cast<T>(sum));
  }
  return c;
}
