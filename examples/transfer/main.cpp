// A network from PyTorch knows five kinds of clothes. This gives it a new head, and teaches it the other five from a
// few pictures. Arguments: the imported weights, and Fashion-MNIST's folder.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>
#include <weft/data.hpp>
#include <weft/io.hpp>

#include "clothes.hpp"

using namespace weft::literals;

namespace {

constexpr int batch_size = 100, first_new_class = 5;

// [head]
constexpr auto labels = weft::placeholder<"labels", std::int64_t, clothes::batch>;
constexpr auto logits = weft::layers::dense<5>(weft::scope<"new_head">, weft::layers::flatten(clothes::blocks));
constexpr auto loss = weft::reduce_mean(weft::nn::sparse_softmax_cross_entropy_with_logits(labels, logits));
constexpr auto step = weft::train::adam(0.002_k).minimize(loss);
// [head]
constexpr auto accuracy = weft::reduce_mean(weft::cast<float>(weft::argmax<1>(logits) == labels));

using batch = std::pair<weft::tensor<float, clothes::batch, 1, 28, 28>, weft::tensor<std::int64_t, clothes::batch>>;

std::vector<batch> batches_of_new_classes(const std::filesystem::path& folder, const std::string& part, int count) {
  constexpr auto all = weft::dim<"all">;
  const auto images = weft::data::load_idx<std::uint8_t, all, 28, 28>(folder / (part + "-images-idx3-ubyte.gz"));
  const auto classes = weft::data::load_idx<std::uint8_t, all>(folder / (part + "-labels-idx1-ubyte.gz"));
  std::vector<batch> batches(count, {batch::first_type(batch_size), batch::second_type(batch_size)});
  for (std::int64_t from = 0, to = 0; to < std::int64_t{count} * batch_size; ++from) {
    if (classes(from) < first_new_class) continue;
    auto& [x, y] = batches[to / batch_size];
    std::transform(&images(from, 0, 0), &images(from, 27, 27) + 1, &x(to % batch_size, 0, 0, 0),
                   [](std::uint8_t pixel) { return static_cast<float>(pixel) / 255; });
    y(to++ % batch_size) = classes(from) - first_new_class;
  }
  return batches;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) return std::fprintf(stderr, "usage: transfer clothes.safetensors data-folder\n"), 2;
  const auto training = batches_of_new_classes(argv[2], "train", 10);
  const auto testing = batches_of_new_classes(argv[2], "t10k", 50);

  // [restore]
  weft::session session({.seed = 1});
  session.run(weft::global_variables_initializer(step));
  weft::io::restore(session, weft::variables(clothes::blocks), argv[1]);
  // [restore]

  for (int epoch = 1; epoch <= 10; ++epoch) {
    for (const auto& [x, y] : training) session.run(step, clothes::image = x, labels = y);
    float total = 0;
    for (const auto& [x, y] : testing) total += session.run(accuracy, clothes::image = x, labels = y);
    std::printf("epoch %d, test accuracy: %.3f\n", epoch, total / static_cast<float>(testing.size()));
  }
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
