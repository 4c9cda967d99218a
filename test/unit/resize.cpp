// Resizing and interpolation against plain float64 loops. test/import/ compares them with ONNX's own cases too.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>

#include "support/differences.hpp"

using namespace weft::literals;
using weft::interpolation, weft::tensor;
namespace nn = weft::nn;

namespace {

constexpr auto height = weft::dim<"height">;
constexpr auto width = weft::dim<"width", weft::up_to<20>>;
constexpr auto image = weft::placeholder<"image", double, 2, height, width, 3>;
using picture = tensor<double, 2, height, width, 3>;

// The weight of old pixel j in new pixel i, before a row of them is scaled to the sum 1.
using filter = std::function<double(double i, double j, double old_size, double new_size)>;

double centred(double i, double old_size, double new_size) { return (i + 0.5) * old_size / new_size - 0.5; }
double triangle(double at, double j, double size) {
  return std::max(1 - std::abs(std::clamp(at, 0.0, size - 1) - j), 0.0);
}

double cubic(double distance, double slope) {
  const double d = std::abs(distance);
  return d < 1 ? (slope + 2) * d * d * d - (slope + 3) * d * d + 1
               : (d < 2 ? slope * (d * d * d - 5 * d * d + 8 * d - 4) : 0);
}

double cubic_with_repeated_edges(double i, double j, double old_size, double new_size) {
  double sum = 0;
  for (int tap = -3; tap < old_size + 3; ++tap)
    sum += std::clamp<double>(tap, 0, old_size - 1) == j ? cubic(centred(i, old_size, new_size) - tap, -0.75) : 0;
  return sum;
}

values resized(const picture& x, int rows, int columns, const filter& weight) {
  const auto old_rows = static_cast<int>(x.extent(1)), old_columns = static_cast<int>(x.extent(2));
  values all;
  for (int e = 0; e < 2 * rows * columns * 3; ++e) {
    const int channel = e % 3, column = e / 3 % columns, row = e / 3 / columns % rows, n = e / 3 / columns / rows;
    double sum = 0, total = 0;
    for (int pixel = 0; pixel < old_rows * old_columns; ++pixel) {
      const int i = pixel / old_columns, j = pixel % old_columns;
      const double w = weight(row, i, old_rows, rows) * weight(column, j, old_columns, columns);
      sum += w * x(n, i, j, channel), total += w;
    }
    all.items.push_back(sum / total);
  }
  return all.within(1e-12);
}

}  // namespace

TEST_CASE("each method and grid, at run-time sizes") {
  constexpr auto taller = height * 3_k / 2_k;
  constexpr auto narrower = weft::min_extent<width, 4>;
  constexpr auto all =
      std::tuple(nn::resize<taller, narrower>(image), nn::resize<taller, narrower, weft::align_corners>(image),
                 nn::resize<taller, narrower, interpolation::nearest>(image),
                 nn::resize<taller, narrower, interpolation::nearest, weft::asymmetric>(image),
                 nn::resize<taller, narrower, interpolation::bicubic>(image),
                 nn::resize<taller, narrower, weft::sharp_cubic>(image));
  weft::session session;
  for (const auto& [down, across] : {std::pair(5, 7), std::pair(1, 3), std::pair(4, 8)}) {
    const picture x = uniformly_filled(picture(down, across), 1);
    const auto [linear, cornered, nearest, floored, smooth, sharp] = session.run(all, image = x);
    const auto by = [&, rows = down * 3 / 2, columns = std::min(across, 4)](const filter& weight) {
      return resized(x, rows, columns, weight);
    };
    CHECK(flat(linear) == by([](double i, double j, double a, double b) { return triangle(centred(i, a, b), j, a); }));
    CHECK(flat(cornered) ==
          by([](double i, double j, double a, double b) { return triangle(b > 1 ? i * (a - 1) / (b - 1) : 0, j, a); }));
    CHECK(flat(nearest) ==
          by([](double i, double j, double a, double b) { return std::floor((i + 0.5) * a / b) == j ? 1 : 0; }));
    CHECK(flat(floored) ==
          by([](double i, double j, double a, double b) { return std::floor(i * a / b) == j ? 1 : 0; }));
    CHECK(flat(smooth) == by([](double i, double j, double a, double b) { return cubic(centred(i, a, b) - j, -0.5); }));
    CHECK(flat(sharp) == by(cubic_with_repeated_edges));
  }
}

TEST_CASE("positions along an axis") {
  const tensor<float, 2, 3> x{{1, 2, 4}, {0, 10, 30}};
  const tensor<float, 4> at{-5, 0.5F, 1.25F, 9};
  CHECK(flat(weft::interpolate<-1>(x, at)) == values{1, 1.5, 2.5, 4, 0, 5, 15, 30});
  CHECK(flat(weft::interpolate<1, interpolation::nearest>(weft::cast<std::int32_t>(x), at)) ==
        values{1, 2, 2, 4, 0, 10, 10, 30});
}

TEST_CASE("gradients for the elements and for the positions") {
  constexpr auto x = weft::placeholder<"x", double, 1, 4, 1>;
  const tensor<double, 1, 4, 1> point{{{0.3}, {1.6}, {2.2}, {0.9}}};
  check_derivatives(x, point,
                    nn::resize<4>(nn::resize<7>(x)) + weft::interpolate<1, weft::sharp_cubic>(x, weft::reshape<4>(x)));
}
