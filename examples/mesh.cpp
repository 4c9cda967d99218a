// The code of docs/distributed.md. It needs four ranks.
#include <cmath>
#include <cstdio>
#include <exception>
#include <weft/mesh.hpp>

#include "support/backend.hpp"

using namespace weft::literals;
using weft::scope;
namespace mesh = weft::mesh;

// [model]
constexpr auto batch = weft::dim<"batch", 8>;
constexpr auto width = weft::dim<"width", 4>;
constexpr auto hidden = weft::dim<"hidden", 32>;
constexpr auto x = weft::placeholder<"x", float, 8, 4>;

template <class Layout> constexpr auto loss() {
  const auto given = mesh::import_tensor<Layout, batch, width>(x);
  const auto wide = mesh::relu(mesh::layers::dense<width, hidden>(scope<"up">, given));
  const auto rebuilt = mesh::layers::dense<hidden, width>(scope<"down">, wide);
  return mesh::export_tensor(mesh::reduce_mean(mesh::square(rebuilt - given)));
}

using grid = mesh::layout<mesh::axis<2, batch>, mesh::axis<2, hidden>>;
constexpr auto step = weft::train::sgd(0.05_k).minimize(loss<grid>());
// [model]

int main() try {
  weft::tensor<float, 8, 4> data;
  for (int i = 0; i < 32; ++i) data.data()[i] = std::sin(static_cast<float>(i));

  // [run]
  const mesh::world world(grid{});  // throws unless there are four ranks
  auto session = session_on_rank(world, {.seed = 1});
  session.run(weft::global_variables_initializer(step));
  float last = 0;
  for (int i = 0; i < 200; ++i) last = std::get<0>(session.run(weft::fetch(loss<grid>(), step), x = data));
  mesh::save(session, "rebuilder.safetensors");
  // [run]

  if (world.rank() == 0) std::printf("%sloss: %g\n", weft::explain(weft::fetch(loss<grid>(), step)).c_str(), last);
  return last < 0.01F ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
