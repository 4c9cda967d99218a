// The reference: float64 arrays and the simplest loops over them. It shares no code with the library.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

namespace plain {

using index = std::vector<std::int64_t>;

inline std::int64_t count(const index& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies<>());
}

struct array {
  index shape;
  std::vector<double> items;

  // Broadcasts.
  [[nodiscard]] double at(const index& where) const {
    std::int64_t offset = 0;
    for (std::size_t a = 0, skipped = where.size() - shape.size(); a < shape.size(); ++a) {
      offset = offset * shape[a] + (shape[a] == 1 ? 0 : where[a + skipped]);
    }
    return items.at(static_cast<std::size_t>(offset));
  }
};

inline array tabulate(const index& shape, const std::function<double(index)>& element) {
  array result{shape, {}};
  index where(shape.size());
  for (std::int64_t i = count(shape); i > 0; --i) {
    result.items.push_back(element(where));
    for (std::size_t a = shape.size(); a > 0; --a) {
      if (++where[a - 1] < shape[a - 1]) break;
      where[a - 1] = 0;
    }
  }
  return result;
}

template <class Tensor> array from(const Tensor& t) {
  array result{{}, {t.begin(), t.end()}};
  for (int a = 0; a < Tensor::rank; ++a) result.shape.push_back(t.extent(a));
  return result;
}

inline array map(array x, const std::function<double(double)>& f) {
  for (double& item : x.items) item = f(item);
  return x;
}

inline array zip(const array& a, const array& b, const std::function<double(double, double)>& f) {
  index shape = a.shape.size() > b.shape.size() ? a.shape : b.shape;
  for (const array* x : {&a, &b}) {
    for (std::size_t back = 1; back <= x->shape.size(); ++back) {
      if (x->shape[x->shape.size() - back] != 1) shape[shape.size() - back] = x->shape[x->shape.size() - back];
    }
  }
  return tabulate(shape, [&](const index& i) { return f(a.at(i), b.at(i)); });
}

inline array transpose(const array& x, const index& order) {
  index shape;
  for (const std::int64_t axis : order) shape.push_back(x.shape[axis]);
  return tabulate(shape, [&](const index& i) {
    index source(i.size());
    for (std::size_t a = 0; a < i.size(); ++a) source[order[a]] = i[a];
    return x.at(source);
  });
}

// Keeps the axis.
inline array fold(const array& x, int axis, double first, const std::function<double(double, double)>& combine) {
  index shape = x.shape;
  shape[axis] = 1;
  return tabulate(shape, [&](index i) {
    double total = first;
    for (i[axis] = 0; i[axis] < x.shape[axis]; ++i[axis]) total = combine(total, x.at(i));
    return total;
  });
}

inline array sum(const array& x, int axis) { return fold(x, axis, 0, std::plus<>()); }
inline array mean(const array& x, int axis) {
  return map(sum(x, axis), [&](double total) { return total / static_cast<double>(x.shape[axis]); });
}
inline array max(const array& x, int axis) {
  return fold(x, axis, -1e300, [](double a, double b) { return std::max(a, b); });
}

inline array take(const array& x, int axis, const index& positions) {
  index shape = x.shape;
  shape[axis] = static_cast<std::int64_t>(positions.size());
  return tabulate(shape, [&](index i) {
    i[axis] = positions[i[axis]];
    return x.at(i);
  });
}

inline array concat(const array& a, const array& b, int axis) {
  index shape = a.shape;
  shape[axis] += b.shape[axis];
  return tabulate(shape, [&](index i) {
    if (i[axis] < a.shape[axis]) return a.at(i);
    i[axis] -= a.shape[axis];
    return b.at(i);
  });
}

// Both have one batch axis.
inline array matmul(const array& a, const array& b) {
  array c{{a.shape[0], a.shape[1], b.shape[2]}, {}};
  for (std::int64_t n = 0; n < c.shape[0]; ++n) {
    for (std::int64_t i = 0; i < c.shape[1]; ++i) {
      for (std::int64_t j = 0; j < c.shape[2]; ++j) {
        double total = 0;
        for (std::int64_t k = 0, depth = a.shape[2]; k < depth; ++k) {
          total += a.items[(n * c.shape[1] + i) * depth + k] * b.items[(n * depth + k) * c.shape[2] + j];
        }
        c.items.push_back(total);
      }
    }
  }
  return c;
}

}  // namespace plain
