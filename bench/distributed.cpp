// Times a step of the demo's convolutional network on one thread of each rank, for distributed.py.
// Arguments: the batch size, and a number of rounds. Each prints the seconds of a step on one rank while the others
// sleep, on all ranks, and on all if they send nothing.
#include <chrono>
#include <cstdio>
#include <random>
#include <string>
#include <thread>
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
constexpr auto local_step = adam.apply_gradients(gradients);
constexpr auto joint_step = adam.apply_gradients(mesh::all_reduce_mean(gradients, weft::extent_value(batch)));

constexpr int steps_in_turn = 5;

class trainer {
 public:
  trainer(std::int64_t size, unsigned seed) : x_(size), y_(size) {
    std::mt19937 random(seed);
    for (auto& pixel : x_) pixel = random() % 256;
    for (auto& label : y_) label = random() % 10;
    session_.run(weft::global_variables_initializer(local_step));
  }

  double seconds_for(auto step) {
    using clock = std::chrono::steady_clock;
    session_.run(step, images = x_, labels = y_);  // the caches hold another trainer's data
    const auto start = clock::now();
    for (int i = 0; i < steps_in_turn; ++i) session_.run(step, images = x_, labels = y_);
    return std::chrono::duration<double>(clock::now() - start).count() / steps_in_turn;
  }

 private:
  weft::session<> session_{{.threads = 1}};
  weft::tensor<std::uint8_t, batch, 28, 28> x_;
  weft::tensor<std::uint8_t, batch> y_;
};

double of_slowest_rank(double seconds) {
  constexpr auto local_seconds = weft::placeholder<"seconds", double>;
  return weft::session().run(mesh::all_reduce_max(local_seconds), local_seconds = seconds);
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const mesh::world world;
  const int size = std::stoi(arguments[1]), rounds = std::stoi(arguments[2]);
  trainer whole(size, 0), joint(size / world.size(), world.rank()), silent(size / world.size(), world.rank());
  double alone = 0;
  for (int round = -1; round < rounds; ++round) {
    const bool rests = (round + 1) % world.size() != world.rank();
    if (rests) std::this_thread::sleep_for(std::chrono::duration<double>(alone * (steps_in_turn + 2)));
    alone = of_slowest_rank(rests ? 0 : whole.seconds_for(local_step));
    const double together = of_slowest_rank(joint.seconds_for(joint_step));
    const double apart = of_slowest_rank(silent.seconds_for(local_step));
    if (round >= 0 && world.rank() == 0) std::printf("%g %g %g\n", alone, together, apart);
  }
}
