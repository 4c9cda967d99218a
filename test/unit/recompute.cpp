// A block in `recompute` gives what it gives without, which the other tests check, in less memory.
#include <cstdint>
#include <string>

#include "support/differences.hpp"

using namespace weft::literals;
using weft::scope, weft::tensor;
namespace layers = weft::layers;

namespace {

constexpr auto batch = weft::dim<"batch", weft::up_to<512>>;
constexpr auto x = weft::placeholder<"x", float, batch, 4>;

constexpr auto block = [](auto prefix, auto h) {
  const auto wide = weft::tanh(layers::dense<64>(prefix / scope<"up">, h));
  return h + layers::dense<4>(prefix / scope<"down">, weft::nn::dropout(prefix, wide, 0.5_k, weft::training));
};
constexpr auto recomputed_block = [](auto prefix, auto h) { return weft::recompute(block, prefix, h); };

struct outcome {
  values state;
  std::int64_t arena_bytes;
};

outcome trained(auto y) {
  constexpr auto step = weft::train::sgd(0.01_k).minimize(weft::reduce_mean(weft::square(decltype(y){})));
  tested_session session({.profile = true, .slice_bytes = 0});
  session.run(weft::global_variables_initializer(step));
  for (const int size : {3, 512}) session.run(step, x = uniformly_filled(tensor<float, batch, 4>(size), 1));
  const std::string report = session.profile(step);
  outcome result{.state = {}, .arena_bytes = 0};
  for (auto at = report.find("arena of "); at != std::string::npos; at = report.find("arena of ", at + 1))
    result.arena_bytes += std::stoll(report.substr(at + 9));
  const auto append = [&](const auto& t) { result.state.items.insert(result.state.items.end(), t.begin(), t.end()); };
  std::apply([&](const auto&... t) { (append(t), ...); }, session.run(weft::global_variables(step)));
  return result;
}

}  // namespace

TEST_CASE("blocks in a row have the same masks and gradients, and only one block's activations at a time") {
  const outcome plain = trained(weft::unroll<4>(scope<"row">, x, block));
  const outcome again = trained(weft::unroll<4>(scope<"row">, x, recomputed_block));
  CHECK(again.state == plain.state.within(1e-6));
  CHECK(again.arena_bytes < plain.arena_bytes / 2);
}

TEST_CASE("a repeat keeps only each layer's input") {
  const outcome plain = trained(weft::repeat<24>(scope<"stack">, x, block));
  const outcome again = trained(weft::repeat<24>(scope<"stack">, x, recomputed_block));
  CHECK(again.state == plain.state.within(1e-5));
  CHECK(again.arena_bytes < plain.arena_bytes / 3);
}

TEST_CASE("nests, captured tensors, a block within a block, and second derivatives") {
  constexpr auto a = weft::placeholder<"a", double, 3>;
  constexpr auto both = weft::recompute(
      [](auto pair) {
        const auto inner = weft::recompute([](auto v) { return weft::sin(v) * weft::cos(decltype(a){}); }, pair.first);
        return std::tuple(inner * pair.second, weft::argmax<0>(inner), weft::exp(inner));
      },
      std::pair(a * a, a));
  check_derivatives(a, uniformly_filled(tensor<double, 3>(), 1), std::get<0>(both) + std::get<2>(both));
}

TEST_CASE("effects run once, and only in the branch that is taken") {
  constexpr auto calls = weft::variable<"calls", float>(0_k);
  constexpr auto counts = weft::placeholder<"counts", bool>;
  constexpr auto y = weft::recompute(
      [](auto h) {
        const auto scaled = weft::square(h) * weft::assign_add(decltype(calls){}, 1_k);
        return layers::batch_normalization(scope<"norm">, weft::cond(decltype(counts){}, scaled, h), weft::training);
      },
      x);
  constexpr auto step = weft::train::sgd(0_k).minimize(weft::reduce_sum(y * y * y));
  tested_session session;
  session.run(weft::global_variables_initializer(step));
  tensor<float, batch, 4> given(2);
  given = 2.0F;
  for (const bool taken : {true, false}) session.run(step, x = given, counts = taken);
  CHECK(session.run(calls) == 1);
  constexpr auto mean =
      weft::get_variable<float, 4>(scope<"norm/moving_mean">, weft::zeros_initializer, weft::untrainable);
  CHECK(flat(session.run(mean)) == values(std::vector<double>(4, 0.99 * 0.01 * 4 + 0.01 * 2)).within(1e-6));
}
