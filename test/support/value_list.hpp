#pragma once

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <ostream>
#include <utility>
#include <vector>

// Equal if each pair is within the larger tolerance, relative or absolute. NaN equals NaN.
struct values {
  std::vector<double> items;
  double tolerance = 0;

  values() = default;
  values(std::initializer_list<double> list) : items(list) {}
  explicit values(std::vector<double> list, double within = 0) : items(std::move(list)), tolerance(within) {}

  [[nodiscard]] values within(double error) const { return values(items, error); }

  friend bool operator==(const values& a, const values& b) {
    const double tolerance = std::max(a.tolerance, b.tolerance);
    return std::equal(a.items.begin(), a.items.end(), b.items.begin(), b.items.end(), [&](double x, double y) {
      return x == y || (std::isnan(x) && std::isnan(y)) ||
             (std::isfinite(y) && std::abs(x - y) <= tolerance * std::max(1.0, std::abs(y)));
    });
  }

  friend std::ostream& operator<<(std::ostream& out, const values& v) {
    out.precision(10);
    for (std::size_t i = 0; i < v.items.size() && i < 40; ++i) out << v.items[i] << ' ';
    return out << "(" << v.items.size() << " values)";
  }
};
