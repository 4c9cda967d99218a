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
  values result, image_gradient, filter_gradient;
};

// With `same` padding. The gradients are those of the sum of the result times `weights`.
template <class Image, class Filter, class Weights>
convolved by_loops(const Image& image, const Filter& filter, const Weights& weights) {
  const std::int64_t rows = image.extent(1), columns = image.extent(2), in = filter.extent(2), out = filter.extent(3);
  const auto zeros = [](const auto& like) { return values(std::vector<double>(like.size()), 2e-4); };
  convolved wanted{zeros(weights), zeros(image), zeros(filter)};
  for (std::int64_t output = 0; output < image.extent(0) * rows * columns; ++output) {
    for (std::int64_t tap = 0; tap < 9; ++tap) {
      const std::int64_t down = tap / 3 - 1, across = tap % 3 - 1;
      const std::int64_t row = output / columns % rows + down, column = output % columns + across;
      if (row < 0 || row >= rows || column < 0 || column >= columns) continue;
      for (std::int64_t c = 0; c < in; ++c) {
        const std::int64_t pixel = (output + down * columns + across) * in + c, taps = (tap * in + c) * out;
        const double x = image.data()[pixel];
        const auto *w = filter.data() + taps, *upstream = weights.data() + output * out;
        double *result = &wanted.result.items[output * out], *filter_gradient = &wanted.filter_gradient.items[taps],
               sum = 0;
        for (std::int64_t f = 0; f < out; ++f) {
          result[f] += x * w[f];
          filter_gradient[f] += x * upstream[f];
          sum += static_cast<double>(w[f]) * upstream[f];
        }
        wanted.image_gradient.items[pixel] += sum;
      }
    }
  }
  return wanted;
}

template <class T, int In, int Out> struct convolution {
  static constexpr auto x = weft::placeholder<"x", T, batch, height, width, In>;
  static constexpr auto w = weft::placeholder<"w", T, 3, 3, In, Out>;
  static constexpr auto weights = weft::placeholder<"weights", T, batch, height, width, Out>;
  static constexpr auto y = nn::conv2d<weft::same>(x, w);
  static constexpr auto total = weft::reduce_sum(y * weights);

  tensor<T, 3, 3, In, Out> filter = uniformly_filled(tensor<T, 3, 3, In, Out>(), 1);
  tensor<T, batch, height, width, In> image;
  tensor<T, batch, height, width, Out> output_gradient;

  convolution(int n, int h, int v)
      : image(uniformly_filled(tensor<T, batch, height, width, In>(n, h, v), 2)),
        output_gradient(uniformly_filled(tensor<T, batch, height, width, Out>(n, h, v), 3)) {}

  [[nodiscard]] convolved run(const weft::session_options& options = {}) const {
    const auto [result, of_image, of_filter] =
        tested_session(options).run(weft::fetch(y, weft::gradient(total, x), weft::gradient(total, w)), x = image,
                                    w = filter, weights = output_gradient);
    return {flat(result), flat(of_image), flat(of_filter)};
  }

  [[nodiscard]] convolved wanted() const { return by_loops(image, filter, output_gradient); }

  // A power of two changes no rounding, but one this large rules Winograd's method out.
  [[nodiscard]] convolved summed_directly() const {
    const T scale = std::ldexp(T{1}, std::numeric_limits<T>::max_exponent / 2 - 16);
    convolution large = *this;
    for (T& pixel : large.image) pixel *= scale;
    for (T& upstream : large.output_gradient) upstream *= scale;
    convolved unscaled = large.run({.slice_bytes = 0});
    for (double& item : unscaled.result.items) item /= scale;
    for (double& item : unscaled.image_gradient.items) item /= scale;
    for (double& item : unscaled.filter_gradient.items) item = item / scale / scale;
    return unscaled;
  }
};

void check_equal(const convolved& got, const convolved& wanted) {
  CHECK(got.result == wanted.result);
  CHECK(got.image_gradient == wanted.image_gradient);
  CHECK(got.filter_gradient == wanted.filter_gradient);
}

template <class T, int In, int Out> void check_sizes(const std::vector<std::array<int, 3>>& sizes) {
  for (const auto& [n, h, v] : sizes) {
    const std::string name = std::to_string(n) + " x " + std::to_string(h) + " x " + std::to_string(v);
    INFO(name, " x ", In, " to ", Out);
    const convolution<T, In, Out> problem(n, h, v);
    const convolved wanted = problem.wanted();
    for (const std::int64_t slice_bytes : {0, 400'000}) {
      const convolved alone = problem.run({.threads = 1, .slice_bytes = slice_bytes});
      check_equal(alone, wanted);
      check_equal(problem.run({.threads = 3, .slice_bytes = slice_bytes}), alone);
    }
  }
}

// It rounds otherwise than the direct sum, which is how one can tell.
template <class T, int In, int Out> void check_that_winograd_runs(int n, int h, int v) {
  const convolution<T, In, Out> problem(n, h, v);
  const convolved usual = problem.run({.slice_bytes = 0}), direct = problem.summed_directly();
  check_equal(direct, problem.wanted());
  CHECK(usual.result.items != direct.result.items);
  CHECK(usual.image_gradient.items != direct.image_gradient.items);
  CHECK(usual.filter_gradient.items != direct.filter_gradient.items);
}

using narrow = convolution<float, 19, 21>;

}  // namespace

TEST_CASE("results and gradients for odd and even sides, on any number of threads, whole and in slices") {
  check_sizes<float, 19, 21>({{1, 13, 11}, {40, 6, 8}, {2, 30, 29}, {9, 2, 9}, {3, 1, 30}, {1, 3, 3}, {0, 5, 5}});
}

TEST_CASE("more channels and filters than one block") {
  check_sizes<float, 67, 130>({{1, 12, 12}, {5, 7, 10}});
  check_sizes<double, 32, 80>({{7, 9, 12}});
}

TEST_CASE("ordinary operands take Winograd's method, forward and in both gradients") {
  check_that_winograd_runs<float, 19, 21>(2, 30, 29);
  check_that_winograd_runs<float, 67, 130>(5, 7, 10);
  check_that_winograd_runs<double, 32, 80>(7, 9, 12);
}

TEST_CASE("an infinite or large element gives the direct sum's answer, in whichever operand it is") {
  for (const float odd : {inf, -inf, 2e38F, 1e8F}) {
    INFO(odd);
    narrow in_image(2, 13, 13), in_gradient = in_image, in_filter = in_image;
    in_image.image(1, 5, 6, 18) = in_image.image(1, 11, 2, 0) = odd;
    in_gradient.output_gradient(1, 5, 6, 20) = odd;
    in_filter.filter(1, 1, 3, 20) = odd;
    if (std::isfinite(odd)) {
      in_image.output_gradient(1, 4, 6, 2) = 0;
      in_gradient.output_gradient(0, 0, 0, 1) = odd;  // meets the padding
    }
    for (const narrow* problem : {&in_image, &in_gradient, &in_filter})
      check_equal(problem->run({.threads = 3}), problem->wanted());
  }
}

TEST_CASE("a tap of zero hides its pixel entirely") {
  narrow masked(1, 16, 16);
  masked.filter(1, 2, 7, 20) = 0;
  const values before = masked.run().result;
  masked.image(0, 8, 9, 7) = 1000;
  const int output = (8 * 16 + 8) * 21 + 20;
  CHECK(masked.run().result.items[output] == before.items[output]);
  CHECK(masked.run().result.items[output - 1] != before.items[output - 1]);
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

TEST_CASE("a frozen filter gives the same bits, whichever method its first run took") {
  constexpr auto x = weft::placeholder<"x", float, batch, height, width, 24>;
  constexpr auto start = weft::placeholder<"start", float, 3, 3, 24, 70>;
  constexpr auto y = nn::conv2d<weft::same>(x, weft::variable<"w", float, 3, 3, 24, 70>(start));
  for (const int first_side : {4, 14}) {
    for (const bool is_masked : {false, true}) {
      auto filter = uniformly_filled(tensor<float, 3, 3, 24, 70>(), 1);
      if (is_masked) filter(2, 2, 23, 69) = 0;
      tested_session frozen, plain;
      for (tested_session* session : {&frozen, &plain})
        session->run(weft::global_variables_initializer(y), start = filter);
      frozen.freeze();
      for (const int side : {first_side, 18 - first_side, first_side}) {
        const auto image = uniformly_filled(tensor<float, batch, height, width, 24>(1, side, side), 2);
        CHECK(flat(frozen.run(y, x = image)) == flat(plain.run(y, x = image)).within(0));
      }
    }
  }
}
