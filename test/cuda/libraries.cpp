// Gemms and convolutions that are large enough for cuBLASLt and cuDNN.
#include <optional>

#include "counted_calls.hpp"
#include "programs.hpp"
#include "support/exact_products.hpp"

using namespace programs;

namespace {

// Only the simulator tells which of cuDNN's engines ran.
#ifdef __CUDACC__
#define CHECK_ENGINES(name)
#else
#define CHECK_ENGINES(name) CHECK(std::exchange(simulator::observed.dnn_engines, {}) == std::set<std::string>{name})
#endif

constexpr auto a = placeholder<"a", float, 130, 1'001>;
constexpr auto b = placeholder<"b", float, 1'001, 133>;

constexpr auto image = placeholder<"image", float, few, 17, 19, 32>;
constexpr auto filter = placeholder<"filter", float, 3, 3, 32, 64>;
constexpr auto filtered = weft::nn::conv2d(image, filter);

auto images(int count) { return noise<float, few, 17, 19, 32>(1, count); }
auto filters() { return noise<float, 3, 3, 32, 64>(2); }

template <auto... Options, class Image, class Filter> outcome convolved(Image x, Filter w) {
  const auto y = weft::nn::conv2d<Options...>(x, w);
  return on_both(std::tuple(y, weft::gradient(y * y, w)), 1e-9,
                 x = uniformly_filled(weft::detail::tensor_for<Image>(), 1),
                 w = uniformly_filled(weft::detail::tensor_for<Filter>(), 2));
}

}  // namespace

TEST_CASE("each operand may be transposed, or a part of a larger matrix") {
  constexpr auto at = placeholder<"at", float, 1'001, 131>;
  constexpr auto bt = placeholder<"bt", float, 134, 1'001>;
  constexpr auto left = weft::transpose(weft::slice<0, 1, 1'001, 130>(at));
  constexpr auto right = weft::transpose(weft::slice<1, 0, 133, 1'001>(bt));
  CHECK_AGREES(on_both(std::tuple(weft::matmul(a, b), weft::nn::relu(weft::matmul(left, b)), weft::matmul(a, right),
                                  weft::matmul(left, right) + 1_k),
                       1e-4, a = noise<float, 130, 1'001>(1), b = noise<float, 1'001, 133>(2),
                       at = noise<float, 1'001, 131>(3), bt = noise<float, 134, 1'001>(4)));
  CHECK_CALLS(blas_gemms, 4);
}

TEST_CASE("batches that are evenly spaced take one call, and the heads of a few sentences one for each") {
  constexpr auto x = placeholder<"x", double, 2, 64, 3, 700>;
  constexpr auto y = placeholder<"y", double, 2, 3, 700, 64>;
  constexpr auto heads = weft::transpose<0, 2, 1, 3>(x);
  CHECK_AGREES(
      on_both(std::tuple(weft::matmul(weft::matrix_transpose(y), y)), 1e-11, y = noise<double, 2, 3, 700, 64>(1)));
  CHECK_CALLS(blas_gemms, 1);
  CHECK_AGREES(on_both(std::tuple(weft::matmul(heads, y)), 1e-11, x = noise<double, 2, 64, 3, 700>(1),
                       y = noise<double, 2, 3, 700, 64>(2)));
  CHECK_CALLS(blas_gemms, 2);
}

TEST_CASE("any number of heads takes a call for each product") {
  constexpr auto q = placeholder<"q", float, few, 24, 3, 24>;
  constexpr auto w = placeholder<"w", float, 72, 80>;
  constexpr auto heads = weft::transpose<0, 2, 1, 3>(q);
  constexpr auto mixed = weft::matmul(weft::matmul(heads, weft::matrix_transpose(heads)), heads);
  constexpr auto merged = weft::reshape<few, 24, 72>(weft::transpose<0, 2, 1, 3>(mixed));
  constexpr auto tiny = placeholder<"tiny", float, n, 2, 64>;
  CHECK_AGREES(on_both(std::tuple(weft::matmul(merged, w)), 1e-4, q = noise<float, few, 24, 3, 24>(1, 600),
                       w = noise<float, 72, 80>(2)));
  CHECK_CALLS(blas_gemms, 3);
  // More than one call takes.
  CHECK_AGREES(on_both(std::tuple(weft::matmul(tiny, weft::matrix_transpose(tiny))), 1e-4,
                       tiny = noise<float, n, 2, 64>(3, 65'540)));
  CHECK_CALLS(blas_gemms, 2);
}

TEST_CASE_TEMPLATE("half floats reach the library as they are, and are rounded once", T, weft::float16,
                   weft::bfloat16) {
  constexpr auto x = placeholder<"x", T, 130, 1'001>;
  constexpr auto w = placeholder<"w", T, 1'001, 133>;
  const auto left = eighths<T, 130, 1'001>(1);
  const auto right = eighths<T, 1'001, 133>(2);
  const values exact = product_of<float>(130, 1'001, 133, left, right);
  const values rounded = product_of<T>(130, 1'001, 133, left, right);
  weft::session<weft::cuda> session({}, {.products = weft::product_precision::tensor_float32});
  CHECK(flat(session.run(weft::matmul(x, w), x = left, w = right)) == rounded);
  CHECK(flat(session.run(weft::cast<float>(weft::matmul(x, w)), x = left, w = right)) == rounded);
  CHECK(flat(session.run(weft::matmul(weft::cast<float>(x), weft::cast<float>(w)), x = left, w = right)) == exact);
  CHECK(flat(session.run(weft::matmul(a, weft::cast<float>(w)), a = eighths<float, 130, 1'001>(1), w = right)) ==
        exact);
  CHECK_CALLS(blas_gemms, 4);
}

TEST_CASE("an einsum of half floats over two axes, and its gradient") {
  constexpr auto x = placeholder<"x", weft::bfloat16, 5, 7, 26, 143>;
  constexpr auto w = placeholder<"w", weft::bfloat16, 7, 143, 133>;
  constexpr auto y = weft::einsum<"bhqd,hdm->bqm">(x, w);
  const auto heads = eighths<weft::bfloat16, 5, 7, 26, 143>(1);
  const auto weights = eighths<weft::bfloat16, 7, 143, 133>(2);
  const auto results = tested_session().run(weft::fetch(y, weft::gradient(y * y, w)), x = heads, w = weights);
  const auto merged = [&](int i, int p) { return heads(i / 26, p / 143, i % 26, p % 143); };
  const auto& product = std::get<0>(results);
  CHECK(flat(product) == product_of<weft::bfloat16>(130, 1'001, 133, merged,
                                                    [&](int p, int j) { return weights(p / 143, p % 143, j); }));
  CHECK(flat(std::get<1>(results)) == product_of<weft::bfloat16>(
                                          1'001, 130, 133, [&](int p, int i) { return merged(i, p); },
                                          [&](int i, int j) { return 2 * product(i / 26, i % 26, j); }));
  CHECK_CALLS(blas_gemms, 2);
}

TEST_CASE("operands are rounded only on request") {
  const auto left = noise<float, 130, 1'001>(1);
  const auto right = noise<float, 1'001, 133>(2);
  const auto with = [&](weft::product_precision precision) {
    return flat(weft::session<weft::cuda>({}, {.products = precision}).run(weft::matmul(a, b), a = left, b = right));
  };
  const values exact = flat(weft::matmul(weft::cast<double>(left), weft::cast<double>(right)));
  CHECK(with(weft::product_precision::float32) == exact.within(1e-4));
  CHECK(with(weft::product_precision::tensor_float32) == exact.within(0.03));
  CHECK(with(weft::product_precision::bfloat16) == exact.within(0.2));
  CHECK_CALLS(blas_gemms, 3);
}

TEST_CASE("convolutions and their gradients for the filter") {
  constexpr auto w = placeholder<"w", double, 3, 3, 32, 64>;
  CHECK_AGREES(convolved<weft::same>(placeholder<"x", double, 3, 17, 19, 32>, w));
  CHECK_AGREES(convolved<weft::strides<2, 3>, weft::valid>(placeholder<"x", double, 4, 33, 47, 32>, w));
  CHECK_AGREES(convolved<weft::dilations<2, 2>, weft::same>(placeholder<"x", double, 1, 31, 31, 32>, w));
  constexpr auto volume = placeholder<"x", double, 2, 8, 11, 13, 16>;
  constexpr auto cube = placeholder<"w", double, 2, 3, 4, 16, 48>;
  constexpr auto y = weft::nn::conv3d(volume, cube);
  CHECK_AGREES(on_both(std::tuple(y, weft::gradient(y * y, cube)), 1e-9, volume = noise<double, 2, 8, 11, 13, 16>(1),
                       cube = noise<double, 2, 3, 4, 16, 48>(2)));
#ifdef WEFT_WITH_CUDNN
  const int taken = cudnnGetVersion() < 91500 ? 3 : 4;
  CHECK_CALLS(convolutions, taken);
  CHECK_CALLS(filter_gradients, taken);
#endif
  CHECK_ENGINES("tensor cores");
}

TEST_CASE("all the groups of a convolution, or of either gradient, take one call") {
  constexpr auto x = placeholder<"x", double, 2, 13, 15, 3 * 35>;
  constexpr auto w = placeholder<"w", double, 3, 3, 35, 3 * 47>;
  constexpr auto y = weft::nn::conv2d<weft::same>(x, w);
  CHECK_AGREES(on_both(std::tuple(y, weft::gradient(y * y, w), weft::gradient(y * y, x)), 1e-9,
                       x = noise<double, 2, 13, 15, 3 * 35>(1), w = noise<double, 3, 3, 35, 3 * 47>(2)));
  CHECK_CALLS(convolutions, 2);
  CHECK_CALLS(filter_gradients, 1);
  CHECK_ENGINES("tensor cores");
}

TEST_CASE("a convolution in float32 and both its gradients are rounded to TF32 only on request") {
  constexpr auto dy = placeholder<"dy", float, few, 15, 17, 64>;
  constexpr auto y = weft::nn::conv2d(image, filter);
  constexpr auto all = weft::fetch(weft::nn::relu(y), weft::gradient(y * dy, filter), weft::gradient(y * dy, image));
  const auto run = [&](auto&& session) {
    return joined(session.run(all, image = images(4), filter = filters(), dy = noise<float, few, 15, 17, 64>(3, 4)));
  };
  const values on_cpu = run(weft::session<>({.threads = 1}));
  tested_session session;
  const values first = run(session);
  CHECK(first == on_cpu.within(5e-4));
  CHECK_CALLS(convolutions, 2);
  CHECK_CALLS(filter_gradients, 1);
  // The second run is captured as a graph.
  for (int again = 0; again < 2; ++again) CHECK(run(session) == first);
  CHECK_ENGINES("plain");
  CHECK(run(tested_session({}, {.products = weft::product_precision::tensor_float32})) == on_cpu.within(0.1));
  CHECK_ENGINES("tensor cores");
  CHECK_CALLS(convolutions, 4);
  CHECK_CALLS(filter_gradients, 2);
}

TEST_CASE_TEMPLATE("a convolution of half floats and its filter's gradient are summed in float32", T, weft::float16,
                   weft::bfloat16) {
  constexpr auto x = placeholder<"x", T, 4, 17, 19, 32>;
  constexpr auto w = placeholder<"w", T, 3, 3, 32, 64>;
  constexpr auto dy = placeholder<"dy", T, 4, 15, 17, 64>;
  constexpr auto y = weft::nn::conv2d(x, w);
  const auto pixels = eighths<T, 4, 17, 19, 32>(1);
  const auto weights = eighths<T, 3, 3, 32, 64>(2);
  const auto slopes = eighths<T, 4, 15, 17, 64>(3);
  const auto patch = [&](int i, int p) { return pixels(i / 255, i / 17 % 15 + p / 96, i % 17 + p / 32 % 3, p % 32); };
  const auto weight = [&](int p, int j) { return weights.data()[p * 64 + j]; };
  tested_session session;
  const auto results = session.run(weft::fetch(y, weft::gradient(y * dy, w)), x = pixels, w = weights, dy = slopes);
  CHECK(flat(std::get<0>(results)) == product_of<T>(1'020, 288, 64, patch, weight));
  CHECK(flat(std::get<1>(results)) == product_of<T>(
                                          288, 1'020, 64, [&](int p, int i) { return patch(i, p); },
                                          [&](int i, int j) { return slopes.data()[i * 64 + j]; }));
  CHECK_ENGINES("tensor cores, 16 bits");
  constexpr auto unrounded = weft::nn::conv2d(weft::cast<float>(x), weft::cast<float>(w));
  CHECK(flat(session.run(unrounded, x = pixels, w = weights)) == product_of<float>(1'020, 288, 64, patch, weight));
  CHECK_CALLS(convolutions, 2);
  CHECK_CALLS(filter_gradients, 1);
  CHECK_ENGINES("tensor cores");
}

TEST_CASE("an image may start at any element") {
  const auto shifted = noise<float, 4 * 17 * 19 * 32 + 1>(1);
  const weft::device_tensor on_gpu(shifted);
  auto expected = images(4);
  std::copy(shifted.begin() + 1, shifted.end(), expected.begin());
  const weft::device_view<const float, few, 17, 19, 32> view(on_gpu.data() + 1, 4);
  CHECK(flat(tested_session().run(filtered, image = view, filter = filters())) ==
        flat(weft::session<>({.threads = 1}).run(filtered, image = expected, filter = filters())).within(1e-4));
  CHECK_CALLS(convolutions, 1);
  CHECK_ENGINES("fallback");
}

TEST_CASE("a library's work is captured with the rest of a run") {
  static std::optional<tested_session> session;  // it ends after the library has
  session.emplace();
  const auto product = [] {
    return flat(session->run(weft::matmul(a, b), a = noise<float, 130, 1'001>(1), b = noise<float, 1'001, 133>(2)));
  };
  const values first = product();
  CALLS(graph_launches);
  for (int run = 0; run < 3; ++run) CHECK(product() == first);
  CHECK_CALLS(graph_launches, 3);
  CHECK_CALLS(blas_gemms, 2);
}

TEST_CASE("a failed check keeps a library from writing a variable") {
  constexpr auto w = weft::variable<"w", float, 130, 133>(weft::ones_initializer);
  constexpr auto step = weft::sequence(weft::assert_positive(a), weft::assign(w, weft::matmul(a, b)), weft::no_op());
  tested_session session;
  session.run(weft::global_variables_initializer(w));
  CHECK_FAILS(session.run(step, a = noise<float, 130, 1'001>(1), b = noise<float, 1'001, 133>(2)), "assert_greater");
  CHECK(session.run(weft::reduce_all(w == 1_k)));
}

#ifndef __CUDACC__
static outcome filtered_on_both(int count) {
  return {flat(tested_session().run(filtered, image = images(count), filter = filters())),
          flat(weft::session<>({.threads = 1}).run(filtered, image = images(count), filter = filters())).within(1e-4)};
}

TEST_CASE("weft's own kernel takes what a library declines") {
  simulator::observed = {};
  simulator::settings.libraries_decline = true;
  CHECK_AGREES(
      on_both(std::tuple(weft::matmul(a, b)), 1e-4, a = noise<float, 130, 1'001>(1), b = noise<float, 1'001, 133>(2)));
  CHECK_AGREES(filtered_on_both(4));
  CHECK(simulator::observed.blas_gemms + simulator::observed.convolutions == 0);
  simulator::settings = {};
}

TEST_CASE("cuDNN gets the workspace that its plan asks for, and a graph keeps its own") {
  const values expected = filtered_on_both(6).on_gpu;
  CHECK_ENGINES("plain");
  tested_session session;
  const auto run = [&](int count) { return flat(session.run(filtered, image = images(count), filter = filters())); };
  simulator::settings.dnn_workspace_bytes = 70 << 20;
  simulator::settings.largest_allocation = 100 << 20;
  for (int again = 0; again < 2; ++again) CHECK(run(6) == expected);
  simulator::settings.dnn_workspace_bytes = 80 << 20;
  run(5);  // in the same size class, so the arena stays where it is
  const long replays = simulator::observed.graph_launches;
  CHECK(run(6) == expected);
  CHECK(simulator::observed.graph_launches == replays + 1);
  CHECK_ENGINES("plain");

  simulator::settings.dnn_workspace_bytes = 101 << 20;
  CHECK_AGREES(filtered_on_both(4));
  CHECK_ENGINES("fallback");
  simulator::settings = {};
}

TEST_CASE("an earlier cuDNN 9 learns of the GPU from its handle") {
  simulator::settings.dnn_version = 90100;
  CHECK_AGREES(filtered_on_both(4));
  CHECK_ENGINES("plain");
  simulator::settings = {};
}

TEST_CASE("a broken capture leaves cuDNN's plans as they were") {
  tested_session session({}, {.device = 1});
  const auto run = [&] { return flat(session.run(filtered, image = images(4), filter = filters())); };
  const values first = run();
  simulator::observed = {};
  simulator::settings.call_that_breaks_captures = 1;  // after the copy of the filter
  CHECK(run() == first);
  CHECK(simulator::observed.broken_captures == 1);
  CHECK_ENGINES("plain");
  simulator::settings = {};
}
#endif
