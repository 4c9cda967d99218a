// Attention and its gradients by the textbook's formulas, in float64.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <vector>

#include "plain.hpp"

namespace plain {

struct attended {
  std::vector<double> y, dq, dk, dv;
};

// The arrays are [batch, heads, length, depth], and g is the gradient of the result. factor(b, h, i, j) is 1, or
// what dropout multiplies that weight by, or negative where a mask hides it.
inline attended attention(const array& q, const array& k, const array& v, const array& g,
                          const std::function<double(std::int64_t, std::int64_t, std::int64_t, std::int64_t)>& factor) {
  const std::int64_t heads = q.shape[1], queries = q.shape[2], depth = q.shape[3];
  const std::int64_t key_heads = k.shape[1], keys = k.shape[2], width = v.shape[3];
  const double scale = 1 / std::sqrt(static_cast<double>(depth));
  attended all{std::vector<double>(g.items.size()), std::vector<double>(q.items.size()),
               std::vector<double>(k.items.size()), std::vector<double>(v.items.size())};
  for (std::int64_t row = 0; row < q.shape[0] * heads * queries; ++row) {
    const std::int64_t b = row / queries / heads, h = row / queries % heads;
    const std::int64_t first = (b * key_heads + h / (heads / key_heads)) * keys;
    std::vector<double> p(keys), dp(keys), factors(keys);
    double sum = 0, mean = 0;
    for (std::int64_t j = 0; j < keys; ++j) {
      factors[j] = factor(b, h, row % queries, j);
      double score = 0;
      for (std::int64_t d = 0; d < depth; ++d) score += q.items[row * depth + d] * k.items[(first + j) * depth + d];
      for (std::int64_t d = 0; d < width; ++d) dp[j] += g.items[row * width + d] * v.items[(first + j) * width + d];
      sum += p[j] = factors[j] < 0 ? 0 : std::exp(score * scale);
    }
    for (std::int64_t j = 0; j < keys && sum > 0; ++j) mean += (p[j] /= sum) * (dp[j] *= factors[j]);
    for (std::int64_t j = 0; j < keys; ++j) {
      for (std::int64_t d = 0; d < width; ++d) {
        all.y[row * width + d] += p[j] * factors[j] * v.items[(first + j) * width + d];
        all.dv[(first + j) * width + d] += p[j] * factors[j] * g.items[row * width + d];
      }
      for (std::int64_t d = 0; d < depth; ++d) {
        all.dq[row * depth + d] += p[j] * (dp[j] - mean) * scale * k.items[(first + j) * depth + d];
        all.dk[(first + j) * depth + d] += p[j] * (dp[j] - mean) * scale * q.items[row * depth + d];
      }
    }
  }
  return all;
}

}  // namespace plain
