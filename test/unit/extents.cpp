// Memory follows the actual sizes, extents need no bound, and no run depends on the sizes of earlier ones.
#include <cmath>
#include <cstdint>
#include <string>

#include "support/allocations.hpp"
#include "support/values.hpp"

using namespace weft::literals;
using weft::placeholder, weft::tensor, weft::up_to;

namespace {

constexpr auto rows = weft::dim<"rows">;
constexpr auto columns = weft::dim<"columns">;
constexpr auto x = placeholder<"x", float, rows, columns>;
using matrix = tensor<float, rows, columns>;

std::int64_t arena_of(const std::string& report) { return std::stoll(report.substr(report.find("arena of ") + 9)); }

// With a kernel for each row if the planner expects the rows to be short.
constexpr auto normalized(auto a) { return weft::nn::softmax(a * weft::reduce_mean<weft::keepdims, 1>(a)); }

}  // namespace

TEST_CASE("products, derived extents and gradients without bounds") {
  constexpr auto line = weft::reshape<-1>(weft::concat<1>(x, x * 2_k));
  constexpr auto total = weft::reduce_sum(weft::square(weft::matmul(x, weft::transpose(x)))) + weft::reduce_sum(line);
  static_assert(std::is_same_v<weft::dtype_of<decltype(weft::size(x))>, std::int64_t>);
  weft::session session;
  for (const auto& [m, n] : {std::pair(3, 5), {0, 4}, {33, 1}, {2, 0}, {70, 300}, {3, 5}}) {
    matrix given(m, n);
    given = 0.5F;
    const auto [sum, slope] = session.run(weft::fetch(total, weft::gradient(total, x)), x = given);
    // Each of the m * m products is n / 4.
    CHECK(values{sum()} == values{m * m * n * n / 16.0 + 1.5 * m * n}.within(1e-6));
    CHECK(flat(slope) == values(std::vector<double>(given.size(), m * n / 2.0 + 3)));
  }
  CHECK(flat(session.run(weft::sort(x), x = matrix(-counting(matrix(1, 3))))) == values{-2, -1, 0});
}

TEST_CASE("no bound, or a huge one, is planned as a fitting one is") {
  constexpr auto fitting = placeholder<"x", float, weft::dim<"m", up_to<64>>, weft::dim<"n", up_to<512>>>;
  constexpr auto huge = placeholder<"x", float, weft::dim<"m", up_to<1LL << 40>>, weft::dim<"n", up_to<1LL << 40>>>;
  static_assert(weft::kernel_count(normalized(x)) == weft::kernel_count(normalized(fitting)));
  static_assert(weft::kernel_count(normalized(huge)) == weft::kernel_count(normalized(fitting)));
  CHECK(weft::explain(normalized(x)).find("rows [1024, 1024]") != std::string::npos);
  CHECK(weft::explain(normalized(huge)) == weft::explain(normalized(x)));
  const values long_rows = flat(weft::session().run(normalized(x), x = matrix(2, 200'000)));
  CHECK(long_rows == values(std::vector<double>(400'000, 5e-6)).within(1e-9));
}

TEST_CASE("sizes that overflow are an error, which leaves the session as it was") {
  constexpr auto count = weft::reduce_sum(weft::exp(weft::matmul(x, weft::transpose(x))));
  weft::session session;
  CHECK_FAILS(session.run(count, x = matrix(std::int64_t{1} << 40U, 0)),
              "too many elements to address, with rows = 1099511627776 and columns = 0");
  CHECK(session.run(count, x = matrix(3, 0)) == 9);
  CHECK_FAILS(matrix(std::int64_t{1} << 32U, std::int64_t{1} << 32U), "2^59 elements or more");
}

TEST_CASE("a run depends on no earlier one, and a size that has been seen allocates nothing") {
  constexpr auto tall = placeholder<"tall", float, rows, 20>;
  constexpr auto w = placeholder<"w", float, 20, 20>;
  constexpr auto slope = weft::gradient(weft::square(weft::tanh(weft::matmul(tall, w))), w);
  const auto weights = uniformly_filled(tensor<float, 20, 20>(), 1);
  const weft::session_options options{.profile = true, .slice_bytes = 20'000};
  weft::session session(options);
  tensor<float, 20, 20> result;
  for (const bool seen : {false, true}) {
    for (const int size : {700, 9000, 1, 2100}) {
      const auto given = uniformly_filled(tensor<float, rows, 20>(size), size);
      const long before = allocations_so_far();
      session.run(weft::into(result, slope), tall = given, w = weights);
      CHECK((allocations_so_far() == before) == seen);
      CHECK(flat(result) == flat(weft::session(options).run(slope, tall = given, w = weights)));
      CHECK((session.profile(slope).find("slices") != std::string::npos) == (size > 1));
    }
  }
}

TEST_CASE("memory follows a take's count, and what came before the take survives its growth") {
  constexpr auto context = weft::dim<"context", up_to<1 << 20>>;
  constexpr auto queries = placeholder<"queries", float, rows, 2>;
  constexpr auto count = placeholder<"count", std::int32_t>;
  constexpr auto early = weft::matmul(queries, weft::ones<float, 2, 2>());
  // The count waits for `early`, and the first part of the concat for nothing.
  constexpr auto taken = weft::take<0, context>(weft::ones<float, 1 << 20, 2>(),
                                                count + weft::cast<std::int32_t>(weft::reduce_min(early) * 0_k));
  constexpr auto keys = weft::concat<0>(early, taken);
  constexpr auto sums = weft::cumsum<1>(weft::matmul(early, weft::transpose(keys)));
  constexpr auto last = weft::reduce_max(sums);
  weft::session session({.profile = true});
  const auto check = [&](int prompt, int length) {
    tensor<float, rows, 2> given(prompt);
    given = 0.5F;
    const long before = allocations_so_far();
    const float value = session.run(last, queries = given, count = length);
    const bool allocates = allocations_so_far() != before;
    CHECK(value == 2 * (prompt + length));
    return allocates;
  };
  int allocating_runs = 0;
  check(300, 0);
  for (int length = 301; length < 1100; ++length) allocating_runs += check(1, length) ? 1 : 0;
  CHECK(allocating_runs <= 3);
  CHECK(arena_of(session.profile(last)) < 50'000);
  check(200, 5000);
  CHECK(!check(1, 700));
  CHECK(!check(300, 0));
}

TEST_CASE("a loop's states, histories and body follow the sizes") {
  constexpr auto states =
      weft::scan([](auto state, auto row) { return weft::cumsum<0>(row) + state; }, x, weft::zeros<float, columns>());
  constexpr auto slope = weft::gradient(states, x);
  weft::session session;
  for (const auto& [m, n] : {std::pair(2, 3), {40, 1000}, {0, 7}, {5, 2}}) {
    values wanted;
    for (int i = 0; i < m * n; ++i)
      wanted.items.push_back((m - i / n) * (n - i % n));  // NOLINT(bugprone-integer-division)
    CHECK(flat(session.run(slope, x = matrix(m, n))) == wanted);
  }
}
