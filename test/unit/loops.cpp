// Effects, draws and extents inside loops. test/tensorflow/loops.cpp has their values and gradients.
#include <cstdint>
#include <set>
#include <string>

#include "support/differences.hpp"
#include "support/values.hpp"

using namespace weft::literals;
using weft::assign, weft::assign_add, weft::sequence, weft::tensor;

namespace {

constexpr auto length = weft::dim<"length", weft::up_to<8>>;
constexpr auto xs = weft::placeholder<"xs", float, length>;
constexpr auto v = weft::variable<"v", float>(1_k);
constexpr auto u = weft::variable<"u", float>(0_k);
const tensor<float, length> given{1, 2, 3};

tested_session fresh(weft::session_options options = {}) {
  tested_session session(options);
  session.run(weft::global_variables_initializer(v, u));
  return session;
}

}  // namespace

TEST_CASE("each iteration sees the writes of those before it") {
  auto session = fresh();
  constexpr auto seen =
      weft::map_fn([](auto x) { return weft::control_dependencies(assign(v, v * 2_k + x))(weft::before(v)); }, xs);
  const auto [olds, outside] = session.run(weft::fetch(seen, v), xs = given);
  CHECK(flat(olds) == values{1, 3, 8});
  CHECK(outside == 1);  // not ordered after the loop
  CHECK(session.run(v) == 19);
  CHECK(session.run(sequence(assign(v, 0_k), seen, seen, v), xs = given) == 99);
  CHECK(session.run(sequence(seen, v), xs = tensor<float, length>(0)) == 99);
}

TEST_CASE("a while_loop's condition reads what the body wrote") {
  auto session = fresh();
  constexpr auto doubling = weft::while_loop([] { return v < 100_k; }, [] { return assign(v, v * 2_k); });
  CHECK(session.run(sequence(doubling, v)) == 128);
  CHECK(session.run(sequence(doubling, v)) == 128);
  constexpr auto counted = weft::while_loop<5>([](auto n) { return n >= 0_k; }, [](auto n) { return n + 1_k; }, 0_k);
  CHECK(weft::eval(counted) == 5);
}

TEST_CASE("nested loops with effects, and a loop in a branch") {
  auto session = fresh();
  constexpr auto table = weft::map_fn(
      [](auto x) {
        return sequence(weft::map_fn([=](auto y) { return weft::group(assign_add(u, x * y)); }, xs), assign(v, v + u));
      },
      xs);
  CHECK(flat(session.run(table, xs = given)) == values{7, 25, 61});
  CHECK(session.run(u) == 36);
  session.run(weft::cond(v < 0_k, table, weft::no_op()), xs = given);
  CHECK(session.run(u) == 36);
  session.run(weft::map_fn([](auto x) { return weft::cond(x > 1_k, assign_add(u, x), weft::no_op()); }, xs),
              xs = given);
  CHECK(session.run(u) == 41);
}

TEST_CASE("let holds a value through the iterations") {
  auto session = fresh();
  constexpr auto held = weft::let(assign_add(v, 1_k), [](auto once) {
    return weft::map_fn([=](auto x) { return sequence(assign_add(v, x), once + v); }, xs);
  });
  CHECK(flat(session.run(held, xs = given)) == values{5, 7, 10});
}

TEST_CASE("a failed check keeps the earlier iterations' writes and no others") {
  auto session = fresh();
  constexpr auto loop =
      weft::map_fn([](auto x) { return weft::group(assign_add(v, x), weft::assert_less(x, 3_k)); }, xs);
  CHECK_FAILS(session.run(weft::group(assign(u, 7_k), loop), xs = given), "assert_less: 3 < 3");
  CHECK(session.run(v) == 4);
  CHECK(session.run(u) == 0);
  constexpr auto other = weft::map_fn([](auto x) { return assign_add(u, x); }, xs);
  CHECK_FAILS(session.run(weft::group(other, loop), xs = given), "assert_less");
  CHECK(session.run(u) == 0);
  CHECK_FAILS(session.run(weft::group(loop, other), xs = given), "assert_less");
  CHECK(session.run(u) == 0);
}

TEST_CASE("a check that is the same in every iteration stays in its branch") {
  constexpr auto loop =
      weft::map_fn([](auto x) { return weft::cond(x > 2.5_k, weft::check_numerics(weft::log(u)), x); }, xs);
  auto session = fresh();
  CHECK(flat(session.run(loop, xs = tensor<float, length>{1, 2})) == values{1, 2});
  CHECK_FAILS(session.run(loop, xs = given), "check_numerics");
}

TEST_CASE("a loop may give a variable its first value") {
  tested_session session;
  constexpr auto loop = weft::map_fn([](auto x) { return assign(v, x); }, xs);
  CHECK_FAILS(session.run(sequence(loop, v), xs = tensor<float, length>(0)), "\"v\" has no value");
  CHECK(session.run(sequence(loop, v), xs = given) == 3);
}

TEST_CASE("gradients use the values that each iteration read, and repeat no effect") {
  auto session = fresh();
  constexpr auto ys =
      weft::map_fn([](auto x) { return weft::control_dependencies(assign(v, v + 1_k))(weft::before(v * v) * x); }, xs);
  const auto [by_x, by_v] = session.run(weft::gradients(ys, xs, v), xs = given);
  CHECK(flat(by_x) == values{1, 4, 9});
  CHECK(by_v == 2 * (1 * 1 + 2 * 2 + 3 * 3));
  CHECK(session.run(v) == 4);
}

TEST_CASE("each iteration draws anew, and the gradient sees the same draws") {
  constexpr auto noisy = weft::map_fn(
      [](auto x) {
        return weft::map_fn([=](auto y) { return x * y * weft::random::uniform<"r", float>(1_k, 2_k); },
                            weft::ones<float, 4>());
      },
      xs);
  const tensor<float, length> ones{1, 1, 1};
  auto session = fresh({.seed = 5});
  const auto [draws, slopes] = session.run(weft::fetch(noisy, weft::gradient(noisy, xs)), xs = ones);
  CHECK(std::set<float>(draws.begin(), draws.end()).size() == 12);
  CHECK(flat(slopes) == flat(weft::reduce_sum<1>(draws)).within(1e-6));
  CHECK(flat(session.run(noisy, xs = ones)) != flat(draws));
  CHECK(flat(fresh({.seed = 5, .threads = 1}).run(noisy, xs = ones)) == flat(draws));
}

TEST_CASE("first and second derivatives of a while_loop around a scan") {
  constexpr auto x = weft::placeholder<"x", double, 3>;
  const auto body = [=](auto n, auto state) {
    return std::tuple(n + 1_k,
                      weft::scan([](auto s, auto e) { return weft::sin(s + e); }, state * x, weft::zeros<double>()));
  };
  check_derivatives(x, tensor<double, 3>{0.3, -0.8, 1.1},
                    std::get<1>(weft::while_loop<4>([](auto n, auto) { return n < 2_k; }, body, 0_k, x)));
}

TEST_CASE("take binds an extent from a scalar") {
  constexpr auto seen = weft::dim<"seen", weft::up_to<6>>;
  constexpr auto count = weft::placeholder<"count", std::int32_t>;
  constexpr auto first = weft::take<0, seen>(xs, count);
  auto session = fresh();
  const auto [scaled, slope] =
      session.run(weft::fetch(first * weft::range<seen, float>(), weft::gradient(weft::reduce_mean(first), xs)),
                  xs = given, count = 2);
  CHECK(flat(scaled) == values{0, 2});
  CHECK(flat(slope) == values{0.5, 0.5, 0});

  tensor<float, seen> out(1);
  CHECK_FAILS(session.run(weft::fetch(weft::into(out, first), assign(u, 1_k)), xs = given, count = 4),
              "take: the count 4 for seen is outside [0, 3]");
  CHECK(session.run(u) == 0);
  CHECK(out.size() == 1);
  session.run(weft::into(out, first), xs = given, count = 3);
  CHECK(flat(out) == values{1, 2, 3});
  CHECK_FAILS(session.run(first + weft::take<0, seen>(xs, count + 1_k), xs = given, count = 1), "is already 1");
  CHECK_FAILS(session.run(first + xs, xs = given, count = 1), "run-time extents must be equal");
  CHECK(flat(weft::take<0, seen>(weft::boolean_mask(given, given > 1))) == values{2, 3});

  constexpr auto prefixes = weft::map_fn(
      [=](auto n) { return weft::reduce_sum(weft::square(weft::take<0, seen>(xs, n))); }, weft::range<4>());
  const auto [sums, by_x] = session.run(weft::fetch(prefixes, weft::gradient(prefixes, xs)), xs = given);
  CHECK(flat(sums) == values{0, 1, 5, 14});
  CHECK(flat(by_x) == values{6, 8, 6});
  constexpr auto by_size_alone = [=](auto n) {
    const auto weights = weft::square(weft::range<seen, float>()) + weft::cast<float>(weft::extent_value(seen));
    return weft::reduce_sum(weights * weft::take<0, seen>(xs, n));
  };
  CHECK(flat(session.run(weft::map_fn(by_size_alone, weft::range<4>()), xs = given)) ==
        values{0, 1, 2 + 6, 3 + 8 + 21});
  CHECK(flat(session.run(weft::scan([](auto s, auto x) { return s + x; }, first, 0_k), xs = given, count = 2)) ==
        values{1, 3});
}

TEST_CASE("a custom gradient may hold loops and checks, also inside a loop") {
  constexpr auto with_running_slope = weft::custom_gradient(
      [](auto x) { return x + 1_k; },
      [](auto g, auto, auto x) {
        return weft::scan([](auto s, auto row) { return s + row; }, g * weft::gather(x, weft::range<2, -1, -1>()), 0_k);
      });
  auto session = fresh();
  CHECK(flat(session.run(weft::gradient(with_running_slope(xs), xs), xs = given)) == values{3, 5, 6});
  constexpr auto rows = weft::map_fn(with_running_slope, weft::stack(xs, 2_k * xs));
  CHECK(flat(session.run(weft::gradient(rows, xs), xs = given)) == values{15, 25, 30});
}

TEST_CASE("a loop inside fuse") {
  const auto running =
      weft::fuse([](auto x) { return weft::scan([](auto s, auto e) { return weft::maximum(s, e); }, x, 0_k); });
  CHECK(flat(running(tensor<float, 4>{1, 3, 2, 5})) == values{1, 3, 3, 5});
}
