// Draws and initializers. Bounds on sample statistics are about five standard errors wide.
#include <cstdint>
#include <numeric>

#include "support/values.hpp"

using namespace weft::literals;

namespace {

constexpr int count = 200000;

struct summary {
  double mean, deviation, lowest, highest;
};

summary summarize(const values& sample) {
  const std::vector<double>& x = sample.items;
  const auto n = static_cast<double>(x.size());
  const double mean = std::accumulate(x.begin(), x.end(), 0.0) / n;
  const double square = std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / n;
  return {mean, std::sqrt(square - mean * mean), *std::min_element(x.begin(), x.end()),
          *std::max_element(x.begin(), x.end())};
}

summary initial(auto variable) {
  tested_session session;
  session.run(weft::global_variables_initializer(variable));
  return summarize(flat(session.run(variable)));
}

constexpr auto noise = weft::random::uniform<"noise", float, 3>();

}  // namespace

TEST_CASE("the generator gives Random123's known answers") {
  const auto bits = [](std::uint64_t key, std::uint64_t counter) {
    using scalar = weft::tensor<std::int64_t>;
    return static_cast<std::uint64_t>(std::int64_t(weft::detail::call<weft::detail::random_bits_op>(
        scalar(static_cast<std::int64_t>(key)), scalar(static_cast<std::int64_t>(counter)))));
  };
  CHECK(bits(0, 0) == 0x99ba4efe6b200159);
  CHECK(bits(~0ULL, ~0ULL) == 0xbb002be71cb996fc);
  CHECK(bits(0x0370734413198a2e, 0x85a308d3243f6a88) == 0x483df7a0c4923a9c);
}

TEST_CASE_TEMPLATE("distributions", T, float, double) {
  const summary uniform = summarize(flat(weft::random::uniform<"u", T, count>(2_k, 4_k)));
  CHECK(values{uniform.mean, uniform.deviation} == values{3, 0.57735}.within(0.003));
  CHECK((uniform.lowest >= 2 && uniform.highest < 4));
  const summary normal = summarize(flat(weft::random::normal<"n", T, count>(1_k, 0.5_k)));
  CHECK(values{normal.mean, normal.deviation} == values{1, 0.5}.within(0.006));
  CHECK((normal.lowest < -0.9 && normal.highest > 2.9));
  const summary cut = summarize(flat(weft::random::truncated_normal<"t", T, count>()));
  CHECK(values{cut.mean, cut.deviation, cut.lowest, cut.highest} == values{0, 0.8796, -2, 2}.within(0.01));
  CHECK((cut.lowest >= -2 && cut.highest <= 2));
}

TEST_CASE("the width of a uniform draw may overflow") {
  const summary wide = summarize(flat(weft::random::uniform<"u", float, count>(-3e38_k, 3e38_k)));
  CHECK(values{wide.mean / 3e38, wide.lowest / 3e38, wide.highest / 3e38} == values{0, -1, 1}.within(0.007));
}

TEST_CASE("integers exclude the upper bound") {
  const summary dice = summarize(flat(weft::random::uniform<"dice", std::int32_t, count>(-2_k, 4_k)));
  CHECK(values{dice.mean, dice.lowest, dice.highest} == values{0.5, -2, 3}.within(0.02));
}

TEST_CASE("one draw for each run and step") {
  tested_session session;
  CHECK(flat(session.run(noise - weft::random::uniform<"noise", float, 3>())) == values{0, 0, 0});
  CHECK(flat(session.run(noise)) != flat(session.run(noise)));
  const auto [first, second] = session.run(weft::fetch(weft::sequence(noise), weft::sequence(weft::no_op(), noise)));
  CHECK(flat(first) != flat(second));

  constexpr auto x = weft::placeholder<"x", float, 3>;
  constexpr auto dropped = weft::where(noise > 0.5_k, x, 0_k);
  const auto [forward, backward] =
      session.run(weft::fetch(dropped, weft::gradient(dropped, x)), x = weft::tensor<float, 3>{1, 1, 1});
  CHECK(flat(forward) == flat(backward));
}

TEST_CASE("a draw depends on its name, the seed, the stream and its own count, and on nothing else") {
  constexpr auto wide = weft::random::uniform<"noise", float, 500, 400>();
  constexpr auto p = weft::placeholder<"p", bool>;
  const values wanted = flat(tested_session({.seed = 7}).run(noise));
  tested_session busy({.seed = 7, .threads = 3});
  CHECK(flat(busy.run(weft::random::uniform<"other", float, 3>())) != wanted);
  busy.run(weft::cond(p, noise, 0_k), p = false);
  CHECK(flat(busy.run(weft::strided_slice<weft::until<3>, 0>(weft::transpose(wide)))) == wanted);
  CHECK(flat(tested_session({.seed = 8}).run(noise)) != wanted);
  CHECK(flat(tested_session({.seed = 7, .stream = 1}).run(noise)) != wanted);
  CHECK(flat(tested_session({.threads = 1}).run(wide)) == flat(tested_session({.threads = 5}).run(wide)));
}

TEST_CASE("initializers ignore the stream") {
  constexpr auto a = weft::variable<"a", float, 3>(weft::random_uniform_initializer);
  constexpr auto b = weft::variable<"b", float, 3>(weft::random_uniform_initializer());
  constexpr auto c = weft::variable<"c", float, 3>(noise + a);
  const auto with = [=](weft::session_options options) {
    tested_session session(options);
    return flat(session.run(weft::sequence(weft::global_variables_initializer(b, c), weft::concat<0>(a, b, c))));
  };
  const values first = with({.seed = 1});
  CHECK(first.items[0] != first.items[3]);
  CHECK(with({.seed = 1, .stream = 9}) == first);
  CHECK(with({.seed = 2}) != first);
}

TEST_CASE("initializers have TensorFlow's ranges") {
  const summary kernel = initial(weft::variable<"kernel", float, 3, 3, 40, 80>());
  CHECK(values{kernel.lowest, kernel.highest} == values{-0.0745, 0.0745}.within(1e-4));
  CHECK(values{initial(weft::variable<"vector", float, 30000>(weft::glorot_uniform_initializer)).highest} ==
        values{0.01}.within(1e-5));
  CHECK(values{initial(weft::variable<"normal", float, 300, 500>(weft::glorot_normal_initializer)).deviation} ==
        values{0.05}.within(5e-4));
  CHECK(
      values{initial(weft::variable<"cut", float, count>(weft::truncated_normal_initializer(0_k, 0.1_k))).deviation} ==
      values{0.08796}.within(1e-3));
  CHECK(values{initial(weft::variable<"unit", float, count>(weft::random_normal_initializer)).deviation} ==
        values{1}.within(0.01));
  CHECK(initial(weft::variable<"counts", std::int64_t, 5>()).highest == 0);
  CHECK(initial(weft::variable<"ones", std::uint8_t, 5>(weft::ones_initializer)).lowest == 1);
}
