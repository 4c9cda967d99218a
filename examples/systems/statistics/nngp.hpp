// The covariance of an infinitely wide network's outputs (Lee and others, 2018), in float64.
#pragma once

#include "../vocabulary.hpp"

namespace systems {

// Grid has the numbers of `variances`, `correlations` and integration `points`, a `min_variance` and a
// `max_variance`, and whether variances are spaced by their `logarithm`.
template <class Grid> struct nngp {
  static constexpr auto spaced(auto variance) {
    if constexpr (Grid::logarithm) {
      return log(cast<double>(variance));
    } else {
      return cast<double>(variance);
    }
  }

  template <int Count> static constexpr auto between(auto first, auto last) {
    return first + range<Count, double>() * (last - first) / constant<Count - 1>;
  }

  static constexpr auto variances() {
    const auto steps = between<Grid::variances>(spaced(Grid::min_variance), spaced(Grid::max_variance));
    return where(cast<bool>(constant<int{Grid::logarithm}>), exp(steps), steps);
  }

  // E[f(u) f(v)] for Gaussians of each variance and correlation, summed on a grid.
  static constexpr auto table(auto f) {
    const auto z = between<Grid::points>(-6_k, 6_k);
    const auto weights = nn::softmax(-0.5_k * square(z));
    const auto c = reshape<-1, 1, 1>(between<Grid::correlations>(-1_k, 1_k));
    const auto deviation = reshape<-1, 1, 1, 1>(sqrt(variances()));
    const auto u = expand_dims<1>(z);
    const auto v = c * u + sqrt(maximum(1_k - square(c), 0_k)) * z;
    return reduce_sum<2, 3>(f(deviation * u) * f(deviation * v) * expand_dims<1>(weights) * weights);
  }

  // Bilinear, and straight on past the table's ends. `variance` is a scalar.
  static constexpr auto looked_up(auto moments, auto variance, auto correlation) {
    const auto cell = [](auto place, auto count) {
      const auto index = clip_by_value(cast<std::int32_t>(place), 0_k, count - 2_k);
      return std::pair(index, place - cast<double>(index));
    };
    const auto share =
        (spaced(variance) - spaced(Grid::min_variance)) / (spaced(Grid::max_variance) - spaced(Grid::min_variance));
    const auto row = cell(share * constant<Grid::variances - 1>, constant<Grid::variances>);
    const auto column =
        cell((correlation + 1_k) / 2_k * constant<Grid::correlations - 1>, constant<Grid::correlations>);
    const auto corner = [=](auto down, auto right) {
      return gather_nd(moments, stack<-1>(zeros_like(column.first) + row.first + down, column.first + right));
    };
    const auto along = [=](auto down) {
      return corner(down, 0_k) + column.second * (corner(down, 1_k) - corner(down, 0_k));
    };
    return along(0_k) + row.second * (along(1_k) - along(0_k));
  }

  // Between the rows of a and those of b, which are first given one length. Chunks of a's rows are looked up apart.
  template <int Depth, int Chunks = 1, symbolic A>
  static constexpr auto covariance(auto moments, A a, auto b, auto weight_variance, auto bias_variance) {
    const auto affine = [=](auto moment) { return weight_variance * moment + bias_variance; };
    const auto layer = [=](auto state, auto) {
      const auto [variance, k] = state;
      return std::pair(affine(looked_up(moments, variance, ones_like(variance))),
                       affine(looked_up(moments, variance, k / variance)));
    };
    const auto of_chunk = [=](auto rows) {
      const auto cosines = matmul(nn::l2_normalize<1>(rows), transpose(nn::l2_normalize<1>(b)));
      return foldl(layer, range<Depth>(), std::pair(affine(ones<double>()), affine(cosines))).second;
    };
    return reshape<dim_of<A, 0>, -1>(parallel_stack(map_structure(of_chunk, split<0, Chunks>(a))));
  }
};

}  // namespace systems
