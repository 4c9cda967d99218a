// Padding, strides and groups of convolutions and poolings: values and gradients against plain float64 loops.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "support/values.hpp"

using weft::padding, weft::same, weft::strides, weft::dilations, weft::tensor;
namespace nn = weft::nn;
namespace layers = weft::layers;

namespace {

constexpr auto height = weft::dim<"height", weft::up_to<9>>;
constexpr auto width = weft::dim<"width", weft::up_to<9>>;
constexpr auto long_width = weft::dim<"long width", weft::up_to<40>>;

struct axis_settings {
  std::int64_t size = 1, stride = 1, dilation = 1, before = 0, after = 0;

  [[nodiscard]] std::int64_t windows(std::int64_t length) const {
    const std::int64_t room = length + before + after - (size - 1) * dilation - 1;
    return room < 0 ? 0 : room / stride + 1;
  }
  [[nodiscard]] std::int64_t position(std::int64_t window, std::int64_t tap) const {
    return window * stride - before + tap * dilation;
  }
};

struct settings {
  axis_settings down, across;
};

struct tap {
  std::int64_t number;  // in the window
  std::int64_t pixel;   // in the batch
};

// For each pixel of the result, the taps that lie in the image.
std::vector<std::vector<tap>> windows_of(const auto& image, const settings& window) {
  const std::int64_t rows = image.extent(1), columns = image.extent(2);
  const std::int64_t down = window.down.windows(rows), across = window.across.windows(columns);
  std::vector<std::vector<tap>> windows;
  for (std::int64_t place = 0; place < image.extent(0) * down * across; ++place) {
    std::vector<tap>& taps = windows.emplace_back();
    for (std::int64_t number = 0; number < window.down.size * window.across.size; ++number) {
      const std::int64_t row = window.down.position(place / across % down, number / window.across.size);
      const std::int64_t column = window.across.position(place % across, number % window.across.size);
      if (row < 0 || row >= rows || column < 0 || column >= columns) continue;
      taps.push_back({.number = number, .pixel = (place / across / down * rows + row) * columns + column});
    }
  }
  return windows;
}

// One product of a convolution, as offsets into its three arrays.
struct term {
  std::int64_t image, filter, result;
};

struct convolution_terms {
  std::vector<term> terms;
  std::size_t results = 0;
};

// A depthwise filter [rows, columns, in, multiplier] is a grouped one [rows, columns, 1, in * multiplier].
convolution_terms terms_of(const auto& image, const auto& filter, const settings& window, bool depthwise) {
  const std::int64_t in = depthwise ? 1 : filter.extent(2), out = filter.extent(2) * filter.extent(3) / in;
  const std::int64_t group_outputs = out / (image.extent(3) / in);
  convolution_terms all;
  for (const std::vector<tap>& taps : windows_of(image, window)) {
    const auto first = static_cast<std::int64_t>(all.results);
    for (const tap& t : taps) {
      for (std::int64_t pair = 0; pair < in * out; ++pair) {
        all.terms.push_back({.image = t.pixel * image.extent(3) + pair % out / group_outputs * in + pair / out,
                             .filter = t.number * in * out + pair,
                             .result = first + pair % out});
      }
    }
    all.results += static_cast<std::size_t>(out);
  }
  return all;
}

values zeros(std::size_t count) { return values(std::vector<double>(count), 1e-10); }

// (y, the gradients of sum(y^2) / 2 for x and for the filter), where y = convolve(x, filter).
template <auto... X, auto... W>
auto run(auto convolve, const tensor<double, X...>& input, const tensor<double, W...>& filter) {
  constexpr auto x = weft::placeholder<"x", double, X...>;
  constexpr auto w = weft::placeholder<"w", double, W...>;
  const auto y = convolve(x, w);
  const auto loss = nn::l2_loss(y);
  return tested_session().run(weft::fetch(y, weft::gradient(loss, x), weft::gradient(loss, w)), x = input, w = filter);
}

void check_convolution(auto convolve, const auto& image, const auto& filter, const settings& window,
                       bool depthwise = false) {
  const auto [y, of_image, of_filter] = run(convolve, image, filter);
  const convolution_terms all = terms_of(image, filter, window, depthwise);
  values result = zeros(all.results), image_slope = zeros(image.size()), filter_slope = zeros(filter.size());
  for (const term& t : all.terms) result.items[t.result] += image.data()[t.image] * filter.data()[t.filter];
  for (const term& t : all.terms) {
    image_slope.items[t.image] += result.items[t.result] * filter.data()[t.filter];
    filter_slope.items[t.filter] += result.items[t.result] * image.data()[t.image];
  }
  CHECK(y.extent(1) == window.down.windows(image.extent(1)));
  CHECK(flat(y) == result);
  CHECK(flat(of_image) == image_slope);
  CHECK(flat(of_filter) == filter_slope);
}

// It has the terms of the convolution that leads from its result back to its input.
void check_transposed(auto convolve, const auto& input, const auto& filter, const settings& window,
                      std::array<std::int64_t, 2> lengths) {
  const auto [y, of_input, of_filter] = run(convolve, input, filter);
  REQUIRE(std::array{y.extent(1), y.extent(2)} == lengths);
  const convolution_terms all = terms_of(y, filter, window, false);
  REQUIRE(all.results == input.size());
  values result = zeros(y.size()), input_slope = zeros(input.size()), filter_slope = zeros(filter.size());
  for (const term& t : all.terms) result.items[t.image] += input.data()[t.result] * filter.data()[t.filter];
  for (const term& t : all.terms) {
    input_slope.items[t.result] += result.items[t.image] * filter.data()[t.filter];
    filter_slope.items[t.filter] += result.items[t.image] * input.data()[t.result];
  }
  CHECK(flat(y) == result);
  CHECK(flat(of_input) == input_slope);
  CHECK(flat(of_filter) == filter_slope);
}

enum class pooling : std::uint8_t { max, mean, mean_with_padding };

template <auto... X>
void check_pooling(auto pool, const tensor<double, X...>& image, const settings& window, pooling kind) {
  constexpr auto x = weft::placeholder<"x", double, X...>;
  const auto [y, of_image] =
      tested_session().run(weft::fetch(pool(x), weft::gradient(nn::l2_loss(pool(x)), x)), x = image);
  const std::int64_t channels = image.extent(3);
  values result = zeros(0), slope = zeros(image.size());
  for (const std::vector<tap>& taps : windows_of(image, window)) {
    for (std::int64_t c = 0; c < channels; ++c) {
      const auto element = [&](const tap& t) { return image.data()[t.pixel * channels + c]; };
      const std::vector<tap> used =
          kind == pooling::max ? std::vector<tap>(1, *std::ranges::max_element(taps, {}, element)) : taps;
      const double count = kind == pooling::mean_with_padding
                               ? static_cast<double>(window.down.size * window.across.size)
                               : static_cast<double>(used.size());
      double mean = 0;
      for (const tap& t : used) mean += element(t) / count;
      for (const tap& t : used) slope.items[t.pixel * channels + c] += mean / count;
      result.items.push_back(mean);
    }
  }
  CHECK(flat(y) == result);
  CHECK(flat(of_image) == slope);
}

template <auto... Extents> auto random_tensor(unsigned seed, auto... sizes) {
  return uniformly_filled(tensor<double, Extents...>(sizes...), seed);
}

constexpr axis_settings halving{.size = 3, .stride = 2, .before = 1, .after = 1};

}  // namespace

TEST_CASE("a convolution with stride 2 and padding 1, at run-time sizes") {
  const auto convolve = [](auto x, auto w) { return nn::conv2d<strides<2>, padding<1>>(x, w); };
  for (const auto& [rows, columns] : {std::array{8, 6}, {7, 9}, {1, 2}, {0, 3}}) {
    check_convolution(convolve, random_tensor<2, height, width, 3>(1, rows, columns), random_tensor<3, 3, 3, 4>(2),
                      {.down = halving, .across = halving});
  }
}

TEST_CASE("at stride 2, padding 1 differs from same on even lengths only") {
  using line = tensor<float, 1, width, 1>;
  const tensor<float, 3, 1, 1> taps{{{1}}, {{10}}, {{100}}};
  const line even{{{1}, {2}, {3}, {4}}}, odd{{{1}, {2}, {3}}};
  CHECK(flat(nn::conv1d<strides<2>, padding<1>>(even, taps)) == values{210, 432});
  CHECK(flat(nn::conv1d<strides<2>, same>(even, taps)) == values{321, 43});
  CHECK(flat(nn::conv1d<strides<2>, padding<1>>(odd, taps)) == flat(nn::conv1d<strides<2>, same>(odd, taps)));
}

TEST_CASE("amounts before and after, with dilation, and beyond the window's reach") {
  check_convolution([](auto x, auto w) { return nn::conv2d<padding<2, 0, 1, 3>, dilations<2, 1>>(x, w); },
                    random_tensor<2, 5, 4, 2>(1), random_tensor<2, 3, 2, 3>(2),
                    {.down = {.size = 2, .dilation = 2, .before = 2}, .across = {.size = 3, .before = 1, .after = 3}});
  const auto far = [](auto x, auto w) { return nn::conv2d<padding<3, 2>, strides<2, 1>>(x, w); };
  for (const int rows : {0, 4, 5}) {
    check_convolution(
        far, random_tensor<1, height, 3, 2>(3, rows), random_tensor<2, 1, 2, 2>(4),
        {.down = {.size = 2, .stride = 2, .before = 3, .after = 3}, .across = {.size = 1, .before = 2, .after = 2}});
  }
}

TEST_CASE("padding with enough channels for Winograd's method") {
  check_convolution([](auto x, auto w) { return nn::conv2d<padding<3, 1>>(x, w); }, random_tensor<2, 8, 9, 16>(1),
                    random_tensor<3, 3, 16, 16>(2),
                    {.down = {.size = 3, .before = 3, .after = 3}, .across = {.size = 3, .before = 1, .after = 1}});
}

TEST_CASE("a depthwise convolution with stride 2 and padding 1") {
  check_convolution([](auto x, auto w) { return nn::depthwise_conv2d<strides<2>, padding<1>>(x, w); },
                    random_tensor<2, 6, 5, 3>(1), random_tensor<3, 3, 3, 2>(2), {.down = halving, .across = halving},
                    true);
}

TEST_CASE("strides with dilations, at each remainder of the lengths") {
  // Down, every other row has no term. Across, a column has every third tap.
  constexpr settings window{.down = {.size = 2, .stride = 4, .dilation = 2, .before = 1, .after = 2},
                            .across = {.size = 4, .stride = 3, .dilation = 2, .before = 5, .after = 3}};
  const auto convolve = [](auto x, auto w) {
    return nn::depthwise_conv2d<strides<4, 3>, dilations<2>, padding<1, 2, 5, 3>>(x, w);
  };
  for (const auto& [rows, columns] : {std::array{9, 38}, {8, 7}, {7, 3}, {6, 0}, {0, 1}}) {
    const auto image = random_tensor<2, height, long_width, 37>(1, rows, columns);
    check_convolution(convolve, image, random_tensor<2, 4, 37, 1>(2), window, true);
  }
}

TEST_CASE("a filter with fewer inputs than the image is grouped") {
  const auto halve = [](auto x, auto w) { return nn::conv2d<strides<2>, padding<1>>(x, w); };
  constexpr settings window{.down = halving, .across = halving};
  // Several groups to a register, several registers to a group, and a gemm for each group.
  check_convolution(halve, random_tensor<2, 9, 5, 22>(1), random_tensor<3, 3, 2, 33>(2), window);
  check_convolution(halve, random_tensor<1, 4, 5, 36>(1), random_tensor<3, 3, 12, 60>(2), window);
  check_convolution(halve, random_tensor<2, height, 5, 18>(1, 6), random_tensor<3, 3, 9, 20>(2), window);
  constexpr axis_settings keeping{.size = 3, .before = 1, .after = 1};
  check_convolution([](auto x, auto w) { return nn::conv2d<same, weft::groups<3>>(x, w); },
                    random_tensor<2, 4, 5, weft::dim<"channels", weft::up_to<40>>>(1, 27), random_tensor<3, 3, 9, 6>(2),
                    {.down = keeping, .across = keeping});
}

TEST_CASE("what is not finite reaches only the outputs that it is a term of") {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const auto convolve = [](auto x, auto w) { return nn::conv2d_transpose<strides<2>, padding<1>>(x, w); };
  const auto count_finite = [&](const auto& input, const auto& filter) {
    return std::ranges::count_if(std::get<0>(run(convolve, input, filter)), [](double y) { return std::isfinite(y); });
  };
  auto input = random_tensor<2, height, 3, 3>(1, 3);
  auto filter = random_tensor<3, 3, 2, 3>(2);
  constexpr int all = 2 * 5 * 5 * 2;
  filter.data()[0] = infinity;  // the first tap reaches rows and columns 1 and 3, in one channel of each image
  CHECK(count_finite(input, filter) == all - 2 * 2 * 2);
  filter.data()[0] = 1;
  input.data()[(3 + 1) * 3] = infinity;  // the middle pixel reaches 3 by 3 pixels
  CHECK(count_finite(input, filter) == all - 3 * 3 * 2);
}

TEST_CASE("a transposed convolution removes its padding") {
  const auto convolve = [](auto x, auto w) { return nn::conv2d_transpose<strides<2>, padding<1>>(x, w); };
  const auto filter = random_tensor<3, 3, 2, 3>(2);
  for (const int rows : {1, 4}) {
    check_transposed(convolve, random_tensor<2, height, 3, 3>(1, rows), filter, {.down = halving, .across = halving},
                     {2 * rows - 1, 5});
  }
  // As PyTorch's output_padding=1 does.
  check_transposed([](auto x, auto w) { return nn::conv2d_transpose<8, 6, strides<2>, padding<1>>(x, w); },
                   random_tensor<2, 4, 3, 3>(1), filter, {.down = halving, .across = halving}, {8, 6});
  check_transposed([](auto x, auto w) { return nn::conv2d_transpose<strides<2>, padding<1>, weft::groups<11>>(x, w); },
                   random_tensor<2, 5, 3, 33>(1), random_tensor<3, 3, 2, 33>(2), {.down = halving, .across = halving},
                   {9, 5});
}

TEST_CASE("max pooling pads with minus infinity") {
  const auto pool = [](auto x) { return nn::max_pool<3, strides<2>, padding<1>>(x); };
  for (const int rows : {0, 1, 6, 7}) {
    check_pooling(pool, uniformly_filled(tensor<double, 2, height, 4, 3>(rows), 1, -2, -1),
                  {.down = halving, .across = halving}, pooling::max);
  }
  check_pooling(
      [](auto x) { return nn::max_pool<4, 3, padding<3, 1, 0, 2>>(x); },
      uniformly_filled(tensor<double, 1, 6, 7, 2>(), 2, -2, -1),
      {.down = {.size = 4, .stride = 4, .before = 3, .after = 1}, .across = {.size = 3, .stride = 3, .after = 2}},
      pooling::max);
}

TEST_CASE("average pooling counts padding only if it is asked to") {
  const auto image = random_tensor<2, height, 5, 3>(1, 6);
  check_pooling([](auto x) { return nn::avg_pool<3, strides<2>, padding<1>>(x); }, image,
                {.down = halving, .across = halving}, pooling::mean);
  check_pooling([](auto x) { return nn::avg_pool<3, strides<2>, padding<1>, weft::count_include_pad>(x); }, image,
                {.down = halving, .across = halving}, pooling::mean_with_padding);
}

TEST_CASE("a run-time length that leaves a pooling's window empty throws") {
  using line = tensor<float, 1, width, 1>;
  const auto pool = [](const line& x) { return flat(nn::max_pool<2, dilations<3>, strides<1>, padding<1>>(x)); };
  CHECK(pool({{{1}, {2}, {3}}}) == values{3, 1});
  CHECK_FAILS(pool({{{1}, {2}}}), "max_pool");
}

TEST_CASE("the shapes of padded layers") {
  constexpr auto x = weft::placeholder<"x", float, 2, 8, 8, 3>;
  constexpr auto name = weft::scope<"layer">;
  using weft::shape;
  static_assert(has_shape<shape<2, 4, 4, 5>>(layers::conv2d<5, 7, strides<2>, padding<3>>(name, x)));
  static_assert(has_shape<shape<2, 8, 10, 6>>(layers::depthwise_conv2d<2, 3, padding<1, 2>>(name, x)));
  static_assert(has_shape<shape<2, 10, 10, 5>>(layers::separable_conv2d<5, 3, padding<2>>(name, x)));
  static_assert(has_shape<shape<2, 5, 8, 3>>(layers::conv2d<5, 3, padding<1>, weft::channels_first>(name, x)));
  static_assert(has_shape<shape<2, 16, 16, 5>>(layers::conv2d_transpose<5, 4, strides<2>, padding<1>>(name, x)));
  static_assert(
      has_shape<shape<2, 16, 16, 5>>(layers::conv2d_transpose<5, 3, strides<2>, padding<1, 0, 1, 0>>(name, x)));
  static_assert(has_shape<shape<1, 2, 4, 6, 5>>(
      layers::conv3d<5, 3, padding<0, 1, 2>>(name, weft::placeholder<"volume", float, 1, 4, 4, 4, 2>)));

  constexpr auto wide = weft::placeholder<"wide", float, 2, 8, 8, 6>;
  constexpr auto grouped = layers::conv2d<4, 3, weft::groups<2>>(name, wide, weft::zeros_initializer, weft::no_bias);
  static_assert(has_shape<shape<3, 3, 3, 4>>(std::get<0>(weft::trainable_variables(grouped))));
  constexpr auto up =
      layers::conv2d_transpose<4, 3, weft::groups<2>>(name, wide, weft::zeros_initializer, weft::no_bias);
  static_assert(has_shape<shape<2, 10, 10, 4>>(up) &&
                has_shape<shape<3, 3, 2, 6>>(std::get<0>(weft::trainable_variables(up))));

  // A residual connection needs the very same extents.
  constexpr auto image = weft::placeholder<"image", float, 2, height, width, 3>;
  static_assert(has_shape<shape<2, height, width, 3>>(layers::conv2d<3, 3, padding<1>>(name, image)));
}
