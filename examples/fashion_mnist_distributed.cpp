// Trains the convolutional network on several ranks. Each takes its part of every batch that one process would see.
#include <cstdint>
#include <cstdio>
#include <exception>
#include <weft/mesh.hpp>

#include "support/backend.hpp"
#include "support/cnn.hpp"
#include "support/epochs.hpp"

namespace mesh = weft::mesh;

namespace {

constexpr int batch_size = 64;
constexpr int epochs = 3;

constexpr auto batch = weft::dim<"batch", weft::up_to<batch_size>>;
constexpr auto images = weft::placeholder<"images", std::uint8_t, batch, 28, 28>;
constexpr auto labels = weft::placeholder<"labels", std::uint8_t, batch>;
constexpr auto rate = weft::placeholder<"rate", float>;
constexpr auto loss = cnn::loss(images, labels);

// [step]
constexpr auto gradients = mesh::all_reduce_mean(weft::train::compute_gradients(loss), weft::extent_value(batch));
constexpr auto step = weft::train::adam(rate).apply_gradients(gradients);
// [step]

constexpr auto mean_loss = mesh::all_reduce_mean(loss, weft::extent_value(batch));
constexpr auto right_answers = mesh::all_reduce_sum(cnn::right_answers(images, labels));

struct all_ranks {
  bool speaks;

  static auto restore(auto& session, const std::filesystem::path& path) { return mesh::restore(session, path); }
  static void save(auto& session, const std::filesystem::path& path, const weft::io::metadata& notes) {
    mesh::save(session, path, notes);
  }
};

auto run_on_own_part(auto& session, const mesh::world& world, auto fetches, const auto& x, const auto& y,
                     const auto&... more) {
  const std::int64_t first = y.extent(0) * world.rank() / world.size();
  const std::int64_t count = y.extent(0) * (world.rank() + 1) / world.size() - first;
  return session.run(fetches,
                     images = weft::tensor_view<const std::uint8_t, batch, 28, 28>(x.data() + 784 * first, count),
                     labels = weft::tensor_view<const std::uint8_t, batch>(y.data() + first, count), more...);
}

}  // namespace

int main(int argc, char** argv) try {
  // [start]
  const mesh::world world;
  auto session = session_on_rank(world, {.seed = 1, .stream = static_cast<std::uint64_t>(world.rank())});
  session.run(weft::global_variables_initializer(step));
  session.run(mesh::broadcast(weft::global_variables(step)));
  // [start]

  const auto learn = [&](const auto& x, const auto& y, float left) {
    return std::get<0>(run_on_own_part(session, world, weft::fetch(mean_loss, step), x, y, rate = 0.001F * left));
  };
  const auto count_right = [&](const auto& x, const auto& y) {
    return run_on_own_part(session, world, right_answers, x, y);
  };
  const demo_options options(argc, argv);
  const all_ranks company{world.rank() == 0};
  const auto test = labelled_images(options.folder, "t10k");
  train_for<batch>(epochs, session, options, learn, company);
  session.run(mesh::broadcast(weft::global_variables(step)));  // each rank has its own moving statistics
  report_accuracy<batch>(test, count_right, company);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
