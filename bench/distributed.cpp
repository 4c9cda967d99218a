// Times a step of the demo's convolutional network on one thread of each rank, for distributed.py.
// Arguments: "together" or "apart", seconds, and batch sizes for all ranks together.
#include <chrono>
#include <cstdio>
#include <random>
#include <string>
#include <weft/mesh.hpp>

#include "../examples/support/cnn.hpp"

namespace {

using namespace weft::literals;
namespace mesh = weft::mesh;

constexpr auto batch = weft::dim<"batch", weft::up_to<256>>;
constexpr auto images = weft::placeholder<"images", std::uint8_t, batch, 28, 28>;
constexpr auto labels = weft::placeholder<"labels", std::uint8_t, batch>;
constexpr auto gradients = weft::train::compute_gradients(cnn::loss(images, labels));
constexpr auto adam = weft::train::adam(0.001_k);
constexpr auto own_step = adam.apply_gradients(gradients);
constexpr auto joint_step = adam.apply_gradients(mesh::all_reduce_mean(gradients, weft::extent_value(batch)));

// Of the slowest rank. The ranks meet only between groups of steps.
double mean_seconds(auto step, std::int64_t size, double seconds, const mesh::world& world) {
  using clock = std::chrono::steady_clock;
  constexpr int group = 5;
  constexpr auto own_time = weft::placeholder<"time", double>;
  std::mt19937 random(world.rank());
  weft::tensor<std::uint8_t, batch, 28, 28> x(size);
  weft::tensor<std::uint8_t, batch> y(size);
  for (auto& pixel : x) pixel = random() % 256;
  for (auto& label : y) label = random() % 10;

  weft::session session({.threads = 1});
  session.run(weft::global_variables_initializer(own_step));
  double total = 0;
  int steps = -group;  // the first group warms up
  for (; total < seconds; steps += group) {
    const auto start = clock::now();
    for (int i = 0; i < group; ++i) session.run(step, images = x, labels = y);
    const double own = std::chrono::duration<double>(clock::now() - start).count();
    const double slowest = session.run(mesh::all_reduce_max(own_time), own_time = own);
    total += steps < 0 ? 0 : slowest;
  }
  return total / steps;
}

}  // namespace

int main(int count, char** arguments) {
  const mesh::world world;
  for (int i = 3; i < count; ++i) {
    const std::int64_t size = std::stoi(arguments[i]) / world.size();
    const double seconds = std::stod(arguments[2]);
    const double time = std::string(arguments[1]) == "together" ? mean_seconds(joint_step, size, seconds, world)
                                                                : mean_seconds(own_step, size, seconds, world);
    if (world.rank() == 0) std::printf("%g\n", time);
  }
}
