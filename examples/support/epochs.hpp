// Walks Fashion-MNIST in batches.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <random>

#include "image_set.hpp"
#include "progress_bar.hpp"

// learn(images, labels, left) takes one step and gives its loss; `left` is the share of all steps still to come.
// count_right(images, labels) gives the number of right answers. The last line is the test accuracy.
template <auto Batch>
void train_and_test(const std::filesystem::path& folder, int batch_size, int epochs, auto learn, auto count_right) {
  image_set training(folder, "train");
  const image_set test(folder, "t10k");
  std::mt19937 shuffler(1);
  for (int epoch = 0; epoch < epochs; ++epoch) {
    training.shuffle(shuffler);
    progress_bar progress(epoch + 1, epochs, training.size());
    for (std::int64_t first = 0; first < training.size(); first += batch_size) {
      const auto [x, y] = training.slice<Batch>(first, batch_size);
      const double done = (epoch + static_cast<double>(first) / static_cast<double>(training.size())) / epochs;
      progress.advance(y.extent(0), learn(x, y, static_cast<float>(1 - done)));
    }
  }
  int right = 0;
  for (std::int64_t first = 0; first < test.size(); first += batch_size) {
    const auto [x, y] = test.slice<Batch>(first, batch_size);
    right += count_right(x, y);
  }
  std::printf("test accuracy: %.4f\n", right / static_cast<double>(test.size()));
}
