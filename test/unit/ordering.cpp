// The nine rules of docs/ordering.md. Expected values are worked out by hand from them.
#include <cstdint>

#include "support/values.hpp"

using namespace weft::literals;
using weft::assign, weft::assign_add, weft::cond, weft::control_dependencies, weft::fetch, weft::group, weft::sequence,
    weft::tensor;

namespace {

constexpr auto v = weft::variable<"v", float>(5_k);
constexpr auto c = weft::variable<"c", float>(0_k);
constexpr auto d = weft::variable<"d", float>(0_k);
constexpr auto m = weft::variable<"m", float, 2, 2>(weft::constant_initializer(1_k, 2_k, 3_k, 4_k));
constexpr auto p = weft::placeholder<"p", bool>;
constexpr auto q = weft::placeholder<"q", bool>;
constexpr auto x = weft::placeholder<"x", float>;
constexpr auto increment = assign(v, v + 1_k);
constexpr auto count_c = assign_add(c, 1_k);
constexpr auto count_d = assign_add(d, 1_k);
constexpr auto x_is_zero = weft::assert_equal(x, 0_k);

struct started {
  tested_session session;
  started() { session.run(weft::global_variables_initializer(v, c, d, m)); }
  values state() { return flat(session.run(weft::stack(v, c, d))); }
  values run(auto graph, const auto&... feeds) { return flat(session.run(graph, feeds...)); }
};

}  // namespace

TEST_CASE_FIXTURE(started, "1: each node runs once, and an effect is the value that it wrote") {
  CHECK(run(count_c + count_c * 10_k) == values{11});
  CHECK(state() == values{5, 1, 0});
  CHECK(run(weft::stack(increment, assign(control_dependencies(increment)(v), 2_k))) == values{6, 2});
  CHECK(state() == values{2, 1, 0});
}

TEST_CASE_FIXTURE(started, "1: scatters change rows") {
  constexpr auto rows = weft::placeholder<"rows", std::int32_t, 3>;
  constexpr auto updates = weft::placeholder<"updates", float, 3, 2>;
  const tensor<std::int32_t, 3> which{1, 0, 1};
  const tensor<float, 3, 2> amounts{{10, 20}, {30, 40}, {50, 60}};
  CHECK(run(weft::scatter_add(m, rows, updates), rows = which, updates = amounts) == values{31, 42, 63, 84});
  CHECK(run(weft::scatter_update(m, rows, updates), rows = which, updates = amounts) == values{30, 40, 50, 60});
  CHECK(run(weft::scatter_sub(m, 1_k - weft::range<2>(), m)) == values{-20, -20, 20, 20});
  const tensor<std::int32_t, 3> bad{1, 2, 0};
  CHECK_FAILS(session.run(weft::scatter_add(m, rows, updates), rows = bad, updates = amounts),
              "weft: scatter_add: index 2 is outside [0, 2)");
  CHECK(run(m) == values{-20, -20, 20, 20});
}

TEST_CASE_FIXTURE(started, "2: an unordered read sees the start of the run") {
  const auto [written, old] = session.run(fetch(assign_add(v, 1_k), v));
  CHECK(values{old, written} == values{5, 6});
  session.run(group(assign(v, c), assign(c, d + 1_k), assign(d, v)));
  CHECK(state() == values{0, 1, 6});
  CHECK(run(control_dependencies(increment)(v) * 10_k + v) == values{10});
}

TEST_CASE_FIXTURE(started, "2: a write may read other elements of its own variable") {
  CHECK(run(assign(m, weft::transpose(m))) == values{1, 3, 2, 4});
  CHECK(run(assign_add(m, weft::transpose(m))) == values{2, 5, 5, 8});
  CHECK(run(assign(m, weft::matmul(m, m))) == values{29, 50, 50, 89});
  CHECK(run(assign(m, m - weft::reduce_max<weft::keepdims, 1>(m))) == values{-21, 0, -39, 0});
  CHECK(run(assign(m, weft::gather(m, 1_k - weft::range<2>()))) == values{-39, 0, -21, 0});
  CHECK(run(assign(m, m - weft::strided_slice<0, 0>(m))) == values{0, 39, 18, 39});
}

TEST_CASE_FIXTURE(started, "3: each step of a sequence is evaluated anew") {
  CHECK(run(sequence(increment, sequence(increment, assign(v, v * 2_k)), increment, v * 10_k)) == values{150});
  CHECK(run(weft::stack(v, sequence(count_c, v + c), sequence(increment, v))) == values{15, 16, 16});
  CHECK(run(weft::unroll<4>(weft::no_op(), [](auto done, auto) { return sequence(done, count_d); })) == values{4});
  session.run(group(sequence(count_d, count_d), count_d));
  CHECK(state() == values{16, 1, 7});
}

TEST_CASE_FIXTURE(started, "3: let carries a value through later steps") {
  constexpr auto nested = weft::let(v, [](auto first) {
    return sequence(increment,
                    weft::let(v, [=](auto second) { return sequence(increment, first * 100_k + second * 10_k + v); }));
  });
  CHECK(run(nested) == values{567});
  CHECK(run(sequence(assign(v, 1_k), nested)) == values{123});
  CHECK(run(weft::let(count_c, [](auto once) { return sequence(once, once, once + c); })) == values{2});
  CHECK(run(weft::let(v * v, [](auto square) { return sequence(increment, weft::gradient(square * square, v)); })) ==
        values{108});
}

TEST_CASE_FIXTURE(started, "4: control dependencies") {
  CHECK(run(control_dependencies(increment, count_c)(weft::identity(v))) == values{6});
  CHECK(run(control_dependencies(increment)(weft::before(v * 10_k) + increment)) == values{67});
  CHECK(run(control_dependencies(increment)(assign(v, 0_k))) == values{0});
  CHECK(run(control_dependencies(assign(v, 3_k))(assign_add(v, 1_k))) == values{4});
  session.run(group(control_dependencies(count_c)(count_d), count_d));
  CHECK(run(control_dependencies()(v)) == values{4});
  CHECK(state() == values{4, 2, 1});
}

TEST_CASE_FIXTURE(started, "5: additions commute, and a later read sees them all") {
  constexpr auto both = group(assign_add(c, 1_k), assign_add(c, 10_k), weft::assign_sub(c, v));
  CHECK(run(control_dependencies(both)(c)) == values{6});
  CHECK(run(assign_add(v, assign(v, 2_k))) == values{4});
}

TEST_CASE_FIXTURE(started, "6: only the taken branch has effects and checks") {
  constexpr auto branches = cond(p, control_dependencies(count_c)(1_k), control_dependencies(count_d)(2_k));
  CHECK(run(branches, p = true) == values{1});
  CHECK(state() == values{5, 1, 0});
  CHECK(run(branches, p = false) == values{2});
  CHECK(state() == values{5, 1, 1});
  CHECK_NOTHROW(session.run(cond(p, x_is_zero, weft::no_op()), p = false, x = 1));
  CHECK_FAILS(session.run(cond(p, x_is_zero, weft::no_op()), p = true, x = 1),
              "weft: assert_equal: 1 == 0 does not hold");
  CHECK(run(sequence(cond(increment > 5_k, assign(v, 0_k), weft::no_op()), v)) == values{0});
}

TEST_CASE_FIXTURE(started, "6: nested branches, and an effect that two conds share") {
  constexpr auto nested =
      sequence(cond(p, cond(q, assign(v, 1_k), assign(v, 2_k)), cond(q, assign(v, 3_k), weft::no_op())), v);
  constexpr auto shared = cond(p, count_c * 2_k, 0_k) + cond(q, count_c * 2_k, 0_k);
  values seen, sums;
  for (const int bits : {3, 2, 1, 0}) {
    seen.items.push_back(session.run(nested, p = bits >= 2, q = bits % 2 == 1));
    sums.items.push_back(session.run(shared, p = bits >= 2, q = bits % 2 == 1));
  }
  CHECK(seen == values{1, 2, 3, 3});
  CHECK(sums == values{4, 4, 6, 0});
  CHECK(state() == values{3, 3, 0});
}

TEST_CASE("6: a predicate is read once, even if its branch overwrites it") {
  constexpr auto flag = weft::variable<"flag", bool>(weft::ones_initializer);
  tested_session session;
  session.run(weft::global_variables_initializer(flag, c, d));
  session.run(cond(flag, sequence(assign(flag, 0_k), count_c), count_d));
  CHECK(flat(session.run(weft::stack(c, d, weft::cast<float>(flag)))) == values{1, 0, 0});
}

TEST_CASE("7: initializers run in dependency order, and run no update") {
  constexpr auto a = weft::variable<"a", float>(3_k);
  constexpr auto b = weft::variable<"b", float>(a * 2_k);
  constexpr auto sum = weft::variable<"sum", float, 2>(weft::stack(b + a, b), weft::untrainable);
  constexpr auto seen = weft::variable<"seen", float>(a + 1_k, weft::local);
  constexpr auto step = weft::train::adam(1_k).minimize(weft::reduce_sum(sum) * b + seen);
  tested_session session;
  CHECK_FAILS(session.run(sum), "the variable \"sum\" has no value yet");
  session.run(weft::global_variables_initializer(step));
  CHECK_FAILS(session.run(seen), "run local_variables_initializer");
  session.run(assign(a, 100_k));
  session.run(weft::global_variables_initializer(step));
  session.run(weft::local_variables_initializer(step));
  CHECK(flat(session.run(weft::concat<0>(weft::stack(a, b, seen), sum))) == values{3, 6, 4, 9, 6});
}

TEST_CASE("7: a missing value is found before anything is written") {
  tested_session session;
  CHECK(float(session.run(sequence(assign(v, 1_k), v))) == 1);
  CHECK_FAILS(session.run(sequence(increment, count_c)), "\"c\"");
  CHECK(float(session.run(cond(p, c, v), p = false)) == 1);
  CHECK_FAILS(session.run(cond(p, c, v), p = true), "\"c\"");
  session.run(cond(p, assign(c, 1_k), weft::no_op()), p = false);
  CHECK_FAILS(session.run(c), "\"c\"");
}

TEST_CASE_FIXTURE(started, "8: gradients use what the forward pass read, and repeat no effect") {
  constexpr auto later = control_dependencies(increment)(v);
  CHECK(run(weft::gradient(v * v * later, v)) == values{2 * 5 * 6 + 25});
  CHECK(run(weft::gradient(assign(c, v * 3_k) * v, v)) == values{18});
  session.run(weft::train::sgd(0.5_k).minimize(control_dependencies(count_d)(v * v), v));
  CHECK(state() == values{0, 18, 1});
}

TEST_CASE_FIXTURE(started, "8: a gradient keeps to the taken branch") {
  constexpr auto y = cond(p, weft::reduce_sum(weft::matmul(m * weft::log(x), m)) * count_c, x * count_d * 3_k);
  CHECK(run(weft::gradient(y, m), p = false, x = 0) == values{0, 0, 0, 0});
  CHECK(run(weft::gradient(y, x), p = false, x = 0) == values{6});
  CHECK(run(weft::gradient(y, x), p = true, x = 2) == values{27});
  CHECK(state() == values{5, 1, 2});
}

TEST_CASE_FIXTURE(started, "9: a failed check stops the writes that are not ordered before it") {
  CHECK_THROWS_AS(session.run(group(increment, sequence(count_c, x_is_zero, count_d)), x = 1), weft::error);
  CHECK(state() == values{5, 1, 0});
  CHECK_THROWS_AS(session.run(control_dependencies(count_d)(x_is_zero), x = 1), weft::error);
  CHECK_THROWS_AS(session.run(group(count_c, sequence(assign_add(c, 10_k), x_is_zero)), x = 1), weft::error);
  CHECK(state() == values{5, 11, 1});
  CHECK_FAILS(session.run(control_dependencies(weft::assert_less(x, 0_k))(x_is_zero), x = 1), "assert_less");
}

TEST_CASE_FIXTURE(started, "9: with two sequences, only the failing one's earlier write stays") {
  constexpr auto both =
      group(sequence(count_c, weft::assert_less(x, 1_k)), sequence(count_d, weft::assert_greater(x, -1_k)));
  CHECK_THROWS_AS(session.run(both, x = 1), weft::error);
  CHECK(state() == values{5, 1, 0});
  CHECK_THROWS_AS(session.run(both, x = -1), weft::error);
  CHECK(state() == values{5, 1, 1});
  session.run(both, x = 0);
  CHECK(state() == values{5, 2, 2});
}
