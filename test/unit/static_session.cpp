// A static session gives the bits of a session, whose own values the other tests check.
#include <array>
#include <cstdint>
#include <memory>
#include <tuple>

#include "support/system_calls.hpp"
#include "support/values.hpp"

using namespace weft::literals;
using weft::into, weft::placeholder, weft::scope, weft::tensor;

namespace {

template <class E> using result_of = weft::detail::tensor_for<E>;

// Trains both kinds of session for some steps, and compares the losses.
void check_training(auto loss, auto step, const auto&... feeds) {
  constexpr auto initializer = weft::global_variables_initializer(decltype(step){});
  const auto fixed = std::make_unique<decltype(weft::static_session(initializer, weft::fetch(loss, step)))>();
  weft::session session({.seed = 7, .stream = 2, .threads = 1, .slice_bytes = 0});
  fixed->set_seed(7, 2);
  session.run(initializer);
  REQUIRE(fixed->run(initializer).ok());
  tensor<float> got;
  const auto train = [&] { return fixed->run(weft::fetch(into(got, loss), step), feeds...); };
  float before = inf;
  for (int i = 0; i < 3; ++i) {
    REQUIRE(train().ok());
    CHECK(float(got) == float(std::get<0>(session.run(weft::fetch(loss, step), feeds...))));
    CHECK(std::exchange(before, got) != float(got));
  }
  CHECK(requests_of([&] { static_cast<void>(train()); }) == "");
}

constexpr auto table = weft::variable<"table", float, 4>(weft::ones_initializer);
constexpr auto position = placeholder<"position", std::int32_t>;

}  // namespace

TEST_CASE("a small network with draws trains") {
  constexpr auto x = placeholder<"x", float, 4, 3>;
  constexpr auto hidden =
      weft::nn::dropout(scope<"drop">, weft::tanh(weft::layers::dense<5>(scope<"a">, x)), 0.25_k, weft::training);
  constexpr auto loss = weft::reduce_mean(weft::square(weft::layers::dense<3>(scope<"b">, hidden) - x));
  const auto given = uniformly_filled(tensor<float, 4, 3>(), 1);
  check_training(loss, weft::train::adam(0.01_k).minimize(loss), x = given);
}

TEST_CASE("kernels that need scratch memory: Winograd's, a large product, a scatter and attention") {
  constexpr auto ids = placeholder<"ids", std::int32_t, 1, 14, 14>;
  constexpr auto image = weft::gather(weft::variable<"embedding", float, 30, 16>(), ids);
  constexpr auto features = weft::reshape<1, 2, 72, 16>(weft::layers::conv2d<16, 3, 3>(scope<"conv">, image));
  constexpr auto attended = weft::nn::dot_product_attention(features, features, features);
  constexpr auto loss =
      weft::reduce_mean(weft::square(weft::layers::dense<20>(scope<"out">, weft::reshape<1, -1>(attended))));
  const auto given = uniformly_filled(tensor<std::int32_t, 1, 14, 14>(), 1, 0, 30);
  check_training(loss, weft::train::sgd(0.5_k).minimize(loss), ids = given);
}

TEST_CASE("a failed check is a status, and leaves the destination and later writes alone") {
  constexpr auto count = weft::variable<"count", float>(weft::zeros_initializer);
  constexpr auto picked = weft::gather(table, position) + 1_k;
  constexpr auto counted = weft::group(weft::assign_add(count, picked));
  constexpr auto initializer = weft::global_variables_initializer(counted);
  weft::static_session session(initializer, weft::fetch(picked, counted), count);
  tensor<float> got = -1;

  const weft::status early = session.run(weft::fetch(into(got, picked), counted), position = 0);
  CHECK_FALSE(early);
  CHECK(std::string(early.missing_variable()) == "table");
  REQUIRE(session.run(initializer).ok());
  const weft::status outside = session.run(weft::fetch(into(got, picked), counted), position = 4);
  CHECK(std::string(outside.failed_operation()) == "gather");
  CHECK(float(got) == -1);
  weft::session throwing;
  throwing.run(initializer);
  CHECK_THROWS_WITH(throwing.run(weft::fetch(picked, counted), position = 4), outside.message().c_str());

  auto snapshot = session;
  REQUIRE(session.run(weft::fetch(into(got, picked), counted), position = 3).ok());
  CHECK((session.run(into(got, count)).ok() && float(got) == 2));
  CHECK((snapshot.run(into(got, count)).ok() && float(got) == 0));
}

TEST_CASE("a write that had to come before a check is undone") {
  constexpr auto other = weft::variable<"other", float, 4>(weft::zeros_initializer);
  constexpr auto both = weft::group(weft::assign_add(other, 1_k),
                                    weft::sequence(weft::assign_add(table, 1_k), weft::gather(table, position)));
  constexpr auto initializer = weft::global_variables_initializer(both);
  constexpr auto state = weft::concat<0>(table, other);
  weft::static_session session(initializer, both, state);
  weft::session throwing;
  throwing.run(initializer);
  REQUIRE(session.run(initializer).ok());
  CHECK_FALSE(session.run(both, position = 9));
  CHECK_FAILS(throwing.run(both, position = 9), "gather");
  tensor<float, 8> got;
  REQUIRE(session.run(into(got, state)).ok());
  CHECK(flat(got).items == flat(throwing.run(state)).items);
}

TEST_CASE("only the branch that is taken runs, or needs its variables") {
  constexpr auto is_on = placeholder<"is_on", bool>;
  constexpr auto x = placeholder<"x", float, 4>;
  constexpr auto y = weft::cond(is_on, weft::assign_add(table, x), x * 2_k);
  weft::static_session session(y, weft::global_variables_initializer(y));
  tensor<float, 4> got{1, 2, 3, 4};
  CHECK(session.run(into(got, y), is_on = false, x = got).ok());
  CHECK(flat(got) == values{2, 4, 6, 8});
  CHECK(session.run(into(got, y), is_on = true, x = got).missing_variable() != nullptr);
  REQUIRE(session.run(weft::global_variables_initializer(y)).ok());
  CHECK(session.run(into(got, y), is_on = true, x = got).ok());
  CHECK(flat(got) == values{3, 5, 7, 9});
}

TEST_CASE("a result may overwrite its feed") {
  constexpr auto x = placeholder<"x", float, 7, 7>;
  constexpr auto y = weft::transpose(x);
  constinit static weft::static_session session(y);
  auto square = counting(tensor<float, 7, 7>());
  REQUIRE(session.run(into(square, y), x = square).ok());
  for (int i = 0; i < 49; ++i) CHECK(square(i % 7, i / 7) == static_cast<float>(i));
}

TEST_CASE("it receives weights") {
  constexpr auto total = weft::reduce_sum(table);
  weft::session trainer;
  weft::static_session player(total);
  weft::weight_exchange exchange(weft::variables(total));
  CHECK_FALSE(exchange.publish(player));
  trainer.run(weft::global_variables_initializer(total));
  exchange.publish(trainer);
  CHECK(exchange.receive(player));
  tensor<float> got;
  CHECK((player.run(into(got, total)).ok() && float(got) == 4));
}
