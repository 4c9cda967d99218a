// Running in slices changes only the rounding of sums across the batch. `slice_bytes = 0` gives the expected values,
// and test/tensorflow checks those.
#include <cstdint>
#include <string>

#include "support/allocations.hpp"
#include "support/values.hpp"

using namespace weft::literals;
using weft::scope, weft::tensor;

namespace {

constexpr auto batch = weft::dim<"batch", weft::up_to<37>>;
constexpr auto images = weft::placeholder<"images", float, batch, 10, 10, 3>;
constexpr auto labels = weft::placeholder<"labels", std::int32_t, batch>;

constexpr auto pooled =
    weft::nn::relu(weft::nn::max_pool<2>(weft::layers::conv2d<18, 3, weft::same>(scope<"conv">, images)));
constexpr auto tokens = weft::nn::dropout(scope<"drop">, weft::reshape<-1, 25, 18>(pooled), 0.2_k, weft::training);
constexpr auto attended =
    weft::layers::layer_norm(scope<"norm">, tokens + weft::nn::dot_product_attention(tokens, tokens, tokens));
constexpr auto logits = weft::reduce_mean<1>(weft::layers::dense<5>(scope<"out">, weft::nn::gelu(attended)));
constexpr auto loss = weft::reduce_mean(weft::nn::sparse_softmax_cross_entropy_with_logits(labels, logits));
constexpr auto step = weft::train::momentum(0.1_k, 0.5_k).minimize(loss);

values trained(std::int64_t slice_bytes, int threads) {
  weft::session session({.threads = threads, .slice_bytes = slice_bytes});
  session.run(weft::global_variables_initializer(step));
  values all;
  for (const int size : {37, 1, 20, 36, 1, 17}) {
    const auto x = uniformly_filled(tensor<float, batch, 10, 10, 3>(size), size);
    const auto y = uniformly_filled(tensor<std::int32_t, batch>(size), size, 0, 5);
    const long before = allocations_so_far();
    const float value = std::get<0>(session.run(weft::fetch(loss, step), images = x, labels = y));
    const long after = allocations_so_far();
    if (all.items.size() >= 3) CHECK(after == before);  // each size class has been seen
    all.items.push_back(value);
  }
  const auto append = [&](const auto& t) { all.items.insert(all.items.end(), t.begin(), t.end()); };
  std::apply([&](const auto&... t) { (append(t), ...); }, session.run(weft::trainable_variables(loss)));
  return all;
}

std::int64_t arena_of(const std::string& report) { return std::stoll(report.substr(report.find("arena of ") + 9)); }

}  // namespace

TEST_CASE("a training step in slices, on any number of threads") {
  const values whole = trained(0, 1);
  for (const std::int64_t bytes : {1, 30'000, 200'000}) {
    const values sliced = trained(bytes, 1);
    CHECK(sliced == whole.within(1e-5));
    CHECK(trained(bytes, 3) == sliced);
  }
  const auto report = [](std::int64_t bytes, int threads = 1) {
    return weft::session({.threads = threads, .profile = true, .slice_bytes = bytes}).profile(weft::fetch(loss, step));
  };
  CHECK(report(0).find("slices") == std::string::npos);
  CHECK(arena_of(report(30'000)) < arena_of(report(0)) * 2 / 3);
}

TEST_CASE("threads have slices of their own, and add to the gradients in the slices' order") {
  constexpr auto rows = weft::dim<"rows", weft::up_to<5000>>;
  constexpr auto x = weft::placeholder<"x", float, rows, 20>;
  constexpr auto w = weft::placeholder<"w", float, 20, 20>;
  constexpr auto y = weft::tanh(weft::matmul(weft::tanh(weft::matmul(x, w)), w));
  constexpr auto slope = weft::gradient(y * y, w);
  const auto weights = uniformly_filled(tensor<float, 20, 20>(), 1);
  weft::session alone({.threads = 1, .profile = true, .slice_bytes = 100'000});
  weft::session together({.threads = 3, .profile = true, .slice_bytes = 100'000});
  CHECK(arena_of(together.profile(slope)) > 2 * arena_of(alone.profile(slope)));
  for (const int size : {5000, 1, 1700, 4999}) {
    const auto given = uniformly_filled(tensor<float, rows, 20>(size), size);
    CHECK(flat(together.run(slope, x = given, w = weights)) == flat(alone.run(slope, x = given, w = weights)));
  }
}

TEST_CASE("attention keeps the scores of only a few heads, and may overwrite its input") {
  constexpr auto x = weft::placeholder<"x", float, batch, 3, 70, 8>;
  constexpr auto y = weft::nn::dot_product_attention(x, x, x);
  CHECK(arena_of(weft::explain(y)) < 37 * 3 * 70 * 70 * 4 / 6);
  for (const int size : {0, 2, 37}) {
    auto given = uniformly_filled(tensor<float, batch, 3, 70, 8>(size), 1);
    const values wanted = flat(weft::session({.slice_bytes = 0}).run(y, x = given));
    weft::session session({.threads = 3});
    for (int run = 0; run < 2; ++run) CHECK(flat(session.run(y, x = given)) == wanted);
    session.run(weft::into(given, y), x = given);
    CHECK(flat(given) == wanted);
  }
}

TEST_CASE("stencils and their gradients take a slice of the images at a time") {
  constexpr auto x = weft::placeholder<"x", float, batch, 9, 11, 35>;
  constexpr auto w = weft::placeholder<"w", float, 3, 3, 35, 1>;
  constexpr auto loss =
      weft::nn::l2_loss(weft::nn::max_pool<3, weft::strides<2>>(weft::nn::depthwise_conv2d<weft::same>(x, w)));
  constexpr auto slopes = weft::fetch(weft::gradient(loss, x), weft::gradient(loss, w));
  const auto filter = uniformly_filled(tensor<float, 3, 3, 35, 1>(), 2);
  weft::session sliced({.threads = 3, .profile = true, .slice_bytes = 50'000});
  for (const int size : {0, 1, 37}) {
    const auto given = uniformly_filled(tensor<float, batch, 9, 11, 35>(size), 1);
    const auto [wanted_x, wanted_w] = weft::session({.slice_bytes = 0}).run(slopes, x = given, w = filter);
    const auto [of_x, of_w] = sliced.run(slopes, x = given, w = filter);
    CHECK(flat(of_x) == flat(wanted_x).within(0));
    CHECK(flat(of_w) == flat(wanted_w).within(1e-4));
  }
  for (const char* const step : {"slices: grouped_convolution", "slices: max_pool_gradient", "slices: grouped_filter"})
    CHECK(sliced.profile(slopes).find(step) != std::string::npos);
}

TEST_CASE("a mean across slices divides once, and a failed check after them writes nothing") {
  constexpr auto rows = weft::dim<"rows", weft::up_to<5000>>;
  constexpr auto x = weft::placeholder<"x", float, rows, 20>;
  constexpr auto v = weft::variable<"v", float, 20>(weft::ones_initializer);
  constexpr auto means = weft::reduce_mean<0>(weft::matmul(x * v, weft::ones<float, 20, 20>()));
  constexpr auto update = weft::assign(v, weft::check_numerics<"means">(means));
  weft::session session({.threads = 2, .profile = true, .slice_bytes = 20'000});
  CHECK(session.profile(update).find("slices") != std::string::npos);
  tensor<float, rows, 20> given(4999);
  CHECK_FAILS(session.run(update, x = given), "\"v\" has no value yet");
  session.run(weft::global_variables_initializer(v));
  given = 0.25F;
  CHECK(flat(session.run(update, x = given)) == values(std::vector<double>(20, 5)));
  given(4998, 0) = inf;
  CHECK_FAILS(session.run(update, x = given), "means");
  CHECK(flat(session.run(v)) == values(std::vector<double>(20, 5)));
  CHECK_FAILS(weft::session({.slice_bytes = -1}), "slice_bytes cannot be negative");
}

TEST_CASE("threads share the rows of a loop's body, and change no bit") {
  constexpr auto x = weft::placeholder<"x", float, batch, 3, 300>;
  constexpr auto outputs = weft::nn::dynamic_rnn(weft::layers::lstm_cell<40>(weft::scope<"cell">), x).first;
  constexpr auto wanted = weft::fetch(outputs, weft::gradient(outputs * outputs, x));
  const auto run = [&](int threads, int size) {
    weft::session session({.threads = threads, .profile = true});
    session.run(weft::global_variables_initializer(outputs));
    const auto [y, slope] = session.run(wanted, x = uniformly_filled(tensor<float, batch, 3, 300>(size), 1));
    return std::tuple(flat(y), flat(slope), session.profile(wanted).find("slices") != std::string::npos);
  };
  for (const int size : {1, 14, 20, 37}) {
    const auto [y, slope, sliced] = run(1, size);
    CHECK(!sliced);
    for (const int threads : {2, 3}) {
      const auto [shared_y, shared_slope, shared] = run(threads, size);
      CHECK(shared_y == y);
      CHECK(shared_slope == slope);
#ifdef _OPENMP
      CHECK((shared || size < 20));
#endif
    }
  }
}
