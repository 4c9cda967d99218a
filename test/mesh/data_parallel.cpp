// Three ranks with plain variables.
#include <weft/mesh.hpp>

#include "ranks.hpp"
#include "support/values.hpp"

using namespace weft;

namespace {

constexpr auto batch = dim<"batch", up_to<8>>;
constexpr auto x = placeholder<"x", float, batch, 3>;
constexpr auto hidden = tanh(layers::dense<5>(scope<"first">, x));
constexpr auto loss = reduce_mean(square(layers::dense<2>(scope<"second">, hidden) - 1_k));
constexpr auto optimizer = train::momentum(0.1_k, 0.9_k);

// The second layer's 48 bytes fill one bucket.
constexpr auto mean_gradients = mesh::all_reduce_mean<48>(train::compute_gradients(loss), extent_value(batch));
constexpr auto step = optimizer.apply_gradients(mean_gradients);

constexpr auto weights = std::apply([](auto... v) { return concat<0>(reshape<-1>(v)...); }, trainable_variables(loss));

tested_session started(int seed) {
  tested_session session({.seed = static_cast<std::uint64_t>(seed)});
  session.run(global_variables_initializer(step));
  return session;
}

}  // namespace

TEST_CASE("uneven and empty batches train as their union does") {
  auto alone = started(1), together = started(this_rank());
  together.run(mesh::broadcast<1>(variables(step)));
  REQUIRE(flat(together.run(weights)) == flat(alone.run(weights)));

  const int ends[][4] = {{0, 1, 4, 8}, {0, 5, 5, 8}, {0, 0, 0, 8}, {0, 3, 6, 8}};
  unsigned seed = 0;
  for (const auto& end : ends) {
    const auto rows = uniformly_filled(tensor<float, 8, 3>(), ++seed);
    const int first = end[this_rank()], count = end[this_rank() + 1] - first;
    const auto [expected, _] = alone.run(fetch(loss, optimizer.minimize(loss)), x = rows);
    const auto [actual, ignored] = together.run(fetch(mesh::all_reduce_mean(loss, extent_value(batch)), step),
                                                x = tensor_view<const float, batch, 3>(rows.data() + 3 * first, count));
    CHECK(flat(actual) == flat(expected).within(1e-5));
  }
  CHECK(flat(together.run(weights)) == flat(alone.run(weights)).within(1e-5));

  const auto [highest, lowest] = together.run(fetch(mesh::all_reduce_max(weights), mesh::all_reduce_min(weights)));
  CHECK(flat(highest) == flat(lowest));
}

TEST_CASE("a bucket is sent before the earlier layers' gradients are computed") {
  const std::string text = explain(fetch(mesh::all_reduce_mean(loss, extent_value(batch)), step));
  INFO(text);
  const std::size_t first = text.find("collective of all ranks: start all_reduce_sum; 52 bytes");
  const std::size_t product = text.find("product 1 x [3, 8] by [8, 5]");
  const std::size_t second = text.find("collective of all ranks: start all_reduce_sum; 84 bytes");
  const std::size_t wait = text.find("call: wait");
  CHECK(first < product);
  CHECK(product < second);
  CHECK(second < wait);
  CHECK(wait < text.find("write second/"));
  CHECK(wait != std::string::npos);
}

TEST_CASE("collectives of each element type, and their gradients") {
  constexpr auto z = placeholder<"z", float, 2>;
  constexpr auto scale = cast<float>(mesh::rank() + 1_k);
  const auto rank_value = static_cast<float>(this_rank());
  const auto [sum, largest, stacked, flags, mixed, slopes] = tested_session().run(
      fetch(mesh::all_reduce_sum(cast<std::int32_t>(z)), mesh::all_reduce_max(cast<std::uint8_t>(z)),
            cast<float>(mesh::all_gather<3>(cast<bfloat16>(z))), mesh::all_gather<3>(z > 1_k),
            mesh::all_reduce_mean(std::tuple(cast<double>(z), cast<float16>(z), z), scale),
            gradient((reduce_sum(mesh::all_reduce_sum(z) + mesh::all_reduce_max(z)) +
                      reduce_sum(transpose(mesh::all_gather<3>(z)) * cast<float>(range<3>()))) *
                         scale,
                     z)),
      z = tensor<float, 2>{rank_value, 2});
  CHECK(flat(sum) == values{3, 6});
  CHECK(flat(largest) == values{2, 2});
  CHECK(flat(stacked) == values{0, 2, 1, 2, 2, 2});
  CHECK(flat(flags) == values{0, 1, 0, 1, 1, 1});
  CHECK(flat(std::get<0>(mixed)) == values{8.0 / 6, 2}.within(1e-14));
  CHECK(flat(cast<float>(std::get<1>(mixed))) == values{8.0 / 6, 2}.within(1e-3));
  CHECK(flat(std::get<2>(mixed)) == values{8.0 / 6, 2}.within(1e-6));
  // The scales add up to 6. Rank 2 has the first maximum, and all have the second.
  CHECK(flat(slopes) == values{6 + (rank_value == 2 ? 6 : 0) + 6 * rank_value, 6 + 2 + 6 * rank_value});
}
