// A tile of the batch goes through a `repeat` and its gradient with no change but the rounding of sums across the
// batch. `slice_bytes = 0` gives the expected values, and test/files/repeat.cpp checks those.
#include <cstdint>
#include <string>

#include "support/allocations.hpp"
#include "support/values.hpp"

using namespace weft::literals;
using weft::scope, weft::tensor;
namespace layers = weft::layers;
namespace train = weft::train;

namespace {

constexpr auto batch = weft::dim<"batch", weft::up_to<37>>;
constexpr auto x = weft::placeholder<"x", float, batch, 24, 40>;
constexpr auto gain = weft::variable<"gain", float, 40>(weft::ones_initializer);
constexpr auto embedded = layers::dense<40>(scope<"in">, x);

constexpr auto loss_of(auto y) { return weft::reduce_sum(weft::square(y - x)) * 0.0001_k; }

values trained(auto loss, auto step, std::int64_t slice_bytes, int threads) {
  weft::session session({.threads = threads, .slice_bytes = slice_bytes});
  session.run(weft::global_variables_initializer(step));
  values all;
  for (const int size : {37, 1, 20, 0, 36, 17}) {
    const auto given = uniformly_filled(tensor<float, batch, 24, 40>(size), size);
    const long before = allocations_so_far();
    const float value = std::get<0>(session.run(weft::fetch(loss, step), x = given));
    const long after = allocations_so_far();
    if (all.items.size() >= 4) CHECK(after == before);  // each size class has been seen
    all.items.push_back(value);
  }
  const auto append = [&](const auto& t) { all.items.insert(all.items.end(), t.begin(), t.end()); };
  std::apply([&](const auto&... t) { (append(t), ...); }, session.run(weft::global_variables(step)));
  return all;
}

// Returns how many loops ran in tiles.
int check_tiles(auto loss, auto step) {
  const values whole = trained(loss, step, 0, 1), tiled = trained(loss, step, 1, 1);
  CHECK(tiled == whole.within(1e-5));
  CHECK(trained(loss, step, 1, 3) == tiled);
  const std::string report = weft::session({.profile = true, .slice_bytes = 1}).profile(weft::fetch(loss, step));
  int loops = 0;
  for (auto at = report.find("call in "); at != std::string::npos; at = report.find("call in ", at + 1)) ++loops;
  return loops;
}

}  // namespace

TEST_CASE("attention with dropout, a shared variable, and an operand that every layer reads") {
  constexpr auto y = weft::repeat<3>(scope<"block">, embedded, [](auto layer, auto h) {
    const auto mixed = weft::nn::dot_product_attention(layers::dense<40>(layer / scope<"query">, h), embedded, h);
    const auto kept = weft::nn::dropout(layer / scope<"drop">, mixed * gain, 0.25_k, weft::training);
    return layers::layer_norm(layer / scope<"norm">, h + kept + x);
  });
  CHECK(check_tiles(loss_of(y), train::momentum(0.1_k, 0.5_k).minimize(loss_of(y))) == 2);
}

TEST_CASE("gradients that are stacked before the step, and a state that is partly the same for all of the batch") {
  constexpr auto state = weft::repeat<3>(scope<"block">, std::make_tuple(embedded, gain), [](auto layer, auto both) {
    const auto [h, scale] = both;
    return std::make_tuple(h + weft::tanh(layers::dense<40>(layer, h * weft::stop_gradient(scale))), scale * 0.5_k);
  });
  constexpr auto loss = loss_of(std::get<0>(state));
  constexpr auto optimizer = train::sgd(0.1_k);
  constexpr auto clipped = weft::clip_by_global_norm(train::compute_gradients(loss), 0.5_k);
  CHECK(check_tiles(loss, optimizer.apply_gradients(clipped)) == 2);
}

TEST_CASE("layers that mix the batch are not tiled") {
  constexpr auto y = weft::repeat<3>(scope<"block">, embedded, [](auto layer, auto h) {
    return weft::tanh(layers::dense<40>(layer, h - weft::reduce_sum<0>(h * 0.01_k)));
  });
  CHECK(check_tiles(loss_of(y), train::sgd(0.1_k).minimize(loss_of(y))) == 0);
}
