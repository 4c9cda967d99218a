// Convolutions of 3 by 3 windows with enough channels for Winograd's method, against a plain float64 loop.
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>

#include "support/values.hpp"

using namespace weft::literals;
using weft::tensor;
namespace nn = weft::nn;

namespace {

constexpr auto batch = weft::dim<"batch", weft::up_to<40>>;
constexpr auto height = weft::dim<"height", weft::up_to<30>>;
constexpr auto width = weft::dim<"width", weft::up_to<30>>;

struct convolved {
  values result, image_slope, filter_slope;
};

// With `same` padding. The slopes are those of the sum of the result times `weights`.
template <class Image, class Filter, class Weights>
convolved by_loops(const Image& image, const Filter& filter, const Weights& weights) {
  const std::int64_t rows = image.extent(1), columns = image.extent(2), in = filter.extent(2), out = filter.extent(3);
  const auto zeros = [](const auto& like) { return values(std::vector<double>(like.size()), 2e-4); };
  convolved wanted{zeros(weights), zeros(image), zeros(filter)};
  for (std::int64_t place = 0; place < image.extent(0) * rows * columns; ++place) {
    for (std::int64_t tap = 0; tap < 9; ++tap) {
      const std::int64_t down = tap / 3 - 1, across = tap % 3 - 1;
      const std::int64_t row = place / columns % rows + down, column = place % columns + across;
      if (row < 0 || row >= rows || column < 0 || column >= columns) continue;
      for (std::int64_t c = 0; c < in; ++c) {
        const std::int64_t pixel = (place + down * columns + across) * in + c, taps = (tap * in + c) * out;
        const double x = image.data()[pixel];
        const auto *w = filter.data() + taps, *slope = weights.data() + place * out;
        double *result = &wanted.result.items[place * out], *filter_slope = &wanted.filter_slope.items[taps], sum = 0;
        for (std::int64_t f = 0; f < out; ++f) {
          result[f] += x * w[f];
          filter_slope[f] += x * slope[f];
          sum += static_cast<double>(w[f]) * slope[f];
        }
        wanted.image_slope.items[pixel] += sum;
      }
    }
  }
  return wanted;
}

template <class T, int In, int Out> void check_sizes(const std::vector<std::array<int, 3>>& sizes) {
  static constexpr auto x = weft::placeholder<"x", T, batch, height, width, In>;
  static constexpr auto w = weft::placeholder<"w", T, 3, 3, In, Out>;
  static constexpr auto weights = weft::placeholder<"weights", T, batch, height, width, Out>;
  static constexpr auto y = nn::conv2d<weft::same>(x, w);
  static constexpr auto total = weft::reduce_sum(y * weights);
  const auto filter = uniformly_filled(tensor<T, 3, 3, In, Out>(), 1);
  for (const auto& [n, h, v] : sizes) {
    const std::string name = std::to_string(n) + " x " + std::to_string(h) + " x " + std::to_string(v);
    INFO(name, " x ", In, " to ", Out);
    const auto image = uniformly_filled(tensor<T, batch, height, width, In>(n, h, v), 2);
    const auto slopes = uniformly_filled(tensor<T, batch, height, width, Out>(n, h, v), 3);
    const auto run = [&](const weft::session_options& options) {
      const auto [result, of_image, of_filter] = tested_session(options).run(
          weft::fetch(y, weft::gradient(total, x), weft::gradient(total, w)), x = image, w = filter, weights = slopes);
      return convolved{flat(result), flat(of_image), flat(of_filter)};
    };
    const convolved wanted = by_loops(image, filter, slopes);
    for (const std::int64_t slice_bytes : {0, 400'000}) {
      const convolved alone = run({.threads = 1, .slice_bytes = slice_bytes});
      CHECK(alone.result == wanted.result);
      CHECK(alone.image_slope == wanted.image_slope);
      CHECK(alone.filter_slope == wanted.filter_slope);
      const convolved shared = run({.threads = 3, .slice_bytes = slice_bytes});
      CHECK(shared.result == alone.result);
      CHECK(shared.image_slope == alone.image_slope);
      CHECK(shared.filter_slope == alone.filter_slope);
    }
  }
}

}  // namespace

TEST_CASE("results and gradients for odd and even sides, on any number of threads, whole and in slices") {
  check_sizes<float, 19, 21>({{1, 13, 11}, {40, 6, 8}, {2, 30, 29}, {9, 2, 9}, {3, 1, 30}, {1, 3, 3}, {0, 5, 5}});
}

TEST_CASE("more channels and filters than one block") {
  check_sizes<float, 67, 130>({{1, 12, 12}, {5, 7, 10}});
  check_sizes<double, 32, 80>({{7, 9, 12}});
}

TEST_CASE("a frozen filter, and a pixel that is not a number spoils only its own windows") {
  constexpr auto x = weft::placeholder<"x", float, 1, 16, 16, 16>;
  constexpr auto w = weft::variable<"w", float, 3, 3, 16, 16>(weft::ones<float, 3, 3, 16, 16>());
  constexpr auto y = nn::conv2d(x, w) + 1_k;
  tested_session session;
  session.run(weft::global_variables_initializer(y));
  session.freeze();
  auto image = uniformly_filled(tensor<float, 1, 16, 16, 16>(), 1, 2, 2);
  image(0, 5, 8, 3) = std::numeric_limits<float>::quiet_NaN();
  const auto result = session.run(y, x = image);
  for (int row = 0; row < 14; ++row) {
    for (int column = 0; column < 14; ++column) {
      const bool sees_it = row >= 3 && row <= 5 && column >= 6 && column <= 8;
      CHECK((sees_it ? std::isnan(result(0, row, column, 7)) : result(0, row, column, 7) == 9 * 16 * 2 + 1));
    }
  }
}
