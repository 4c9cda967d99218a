// The code in docs/ordering.md. It checks each value that the page states.
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>
#include <weft/weft.hpp>

using namespace weft::literals;

namespace {

void expect(bool holds) {
  if (!holds) throw std::runtime_error("a claim does not hold");
}

void expect(float got, int wanted) {
  if (got != static_cast<float>(wanted))
    throw std::runtime_error(std::to_string(got) + " is not " + std::to_string(wanted));
}

constexpr auto v = weft::variable<"v", float>(5_k);
constexpr auto increment = weft::assign(v, v + 1_k);

// The value of a graph, in a run that starts with v at 5.
float run(auto graph) {
  weft::session session;
  session.run(weft::global_variables_initializer(v));
  return session.run(graph);
}

// Whether a run throws.
bool fails(weft::session<>& session, auto graph) {
  try {
    session.run(graph);
    return false;
  } catch (const weft::error&) {
    return true;
  }
}

void each_node_once() {
  expect(run(increment * increment), 6 * 6);  // one write, used twice
}

void unordered_reads() {
  expect(run(increment + v), 6 + 5);  // the read of v does not see the write
}

void sequences() {
  expect(run(weft::sequence(increment, increment, v * 10_k)), 70);
  expect(run(weft::let(v, [](auto old) { return weft::sequence(increment, old); })), 5);
}

void dependencies() {
  constexpr auto after_increment = weft::control_dependencies(increment);
  expect(run(after_increment(v) * 10_k), 60);
  expect(run(after_increment(weft::before(v * 10_k))), 50);
  // after_increment(v * 10_k) does not compile.
}

void unordered_writes() {
  constexpr auto both = weft::group(weft::assign_add(v, 3_k), weft::assign_sub(v, 1_k));
  expect(run(weft::sequence(both, v)), 7);
  // A run of weft::group(weft::assign(v, 3_k), weft::assign(v, 1_k)) does not compile.
}

void branches() {
  constexpr auto if_large = weft::cond(v > 9_k, increment, weft::no_op());
  expect(run(weft::sequence(if_large, v)), 5);
  expect(run(weft::sequence(weft::group(if_large, increment), v)), 6);  // the group needs it anyway
}

void initializers() {
  constexpr auto twice = weft::variable<"twice", float>(v * 2_k);
  weft::session session;
  expect(fails(session, twice));                           // it has no value yet
  session.run(weft::global_variables_initializer(twice));  // v first, then twice
  expect(session.run(twice), 10);
}

void gradients() {
  constexpr auto loss = weft::sequence(increment, v * v);
  expect(run(weft::gradient(loss, v)), 2 * 6);  // the forward pass read 6
}

void checks() {
  weft::session session;
  session.run(weft::global_variables_initializer(v));
  constexpr auto failing = weft::assert_less(v, 0_k);
  expect(fails(session, weft::group(increment, failing)));
  expect(session.run(v), 5);  // the write was not ordered before the check
  expect(fails(session, weft::sequence(increment, failing)));
  expect(session.run(v), 6);  // here it was
}

void loops() {
  constexpr auto three = weft::zeros<float, 3>();
  constexpr auto sum = [=](auto x) { return weft::foldl([=](auto total, auto) { return total + x; }, three, 0_k); };
  expect(run(sum(increment)), 6 + 7 + 8);             // each iteration writes
  expect(run(weft::let(increment, sum)), 6 + 6 + 6);  // one write, before the loop
}

void host() {
  weft::session session;
  session.run(weft::global_variables_initializer(v));
  float seen = 0;
  session.bind<"look">([&](float value) { seen = value; });
  session.run(weft::sequence(increment, weft::host_call<"look">(v), increment));
  expect(seen, 6);
}

void draws() {
  constexpr auto noise = weft::random::normal<"noise", float>();
  expect(run(noise - noise), 0);  // one draw

  weft::session session;
  const float first = session.run(noise);
  const float second = session.run(noise);
  expect(first != second);      // each run draws anew
  expect(run(noise) == first);  // a new session with the same seed starts again
}

}  // namespace

int main() try {
  each_node_once();
  unordered_reads();
  sequences();
  dependencies();
  unordered_writes();
  branches();
  initializers();
  gradients();
  checks();
  loops();
  host();
  draws();
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
