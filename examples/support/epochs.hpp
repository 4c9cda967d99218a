// Walks Fashion-MNIST in batches, and resumes from a checkpoint.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <utility>
#include <weft/data.hpp>
#include <weft/io.hpp>

#include "data_folder.hpp"
#include "progress_bar.hpp"

struct demo_options {
  std::filesystem::path folder = data_folder, checkpoint, picture;

  // A demo that draws gives the name of its picture.
  demo_options(int argc, char** argv, std::filesystem::path usual_picture = {}) : picture(std::move(usual_picture)) {
    for (int i = 1; i < argc; ++i) {
      const std::string argument = argv[i];
      if (argument == "--checkpoint" && i + 1 < argc) {
        checkpoint = argv[++i];
      } else if (argument == "--picture" && i + 1 < argc && !picture.empty()) {
        picture = argv[++i];
      } else if (argument.starts_with("--")) {
        throw std::runtime_error(
            "usage: ./run demo [cnn|distributed] [folder] [--checkpoint file]\n"
            "       ./run demo gan|vq [folder] [--checkpoint file] [--picture file]");
      } else {
        folder = argument;
      }
    }
    for (const std::filesystem::path& file : {checkpoint, picture}) {
      if (file.has_parent_path() && !std::filesystem::is_directory(file.parent_path()))
        throw std::runtime_error(file.string() + ": its folder does not exist");
    }
  }
};

// The pairs (image, label), and their number.
inline auto labelled_images(const std::filesystem::path& folder, const std::string& prefix) {
  constexpr auto count = weft::dim<"count", weft::up_to<1'000'000>>;
  auto images = weft::data::load_idx<std::uint8_t, count, 28, 28>(folder / (prefix + "-images-idx3-ubyte"));
  auto labels = weft::data::load_idx<std::uint8_t, count>(folder / (prefix + "-labels-idx1-ubyte"));
  const std::int64_t size = labels.extent(0);
  if (size == 0 || size != images.extent(0))
    throw std::runtime_error((folder / prefix).string() + ": it needs as many labels as images, and some of each");
  return std::pair(weft::data::from_tensor_slices(std::move(images), std::move(labels)), size);
}

// Who trains: whether this process prints, and how a checkpoint is kept.
struct one_process {
  bool speaks = true;

  static auto restore(auto& session, const std::filesystem::path& path) { return weft::io::restore(session, path); }
  static void save(auto& session, const std::filesystem::path& path, const weft::io::metadata& notes) {
    weft::io::save(session, path, notes);
  }
};

// The number of epochs that the checkpoint has behind it.
int resume(auto& session, const std::filesystem::path& checkpoint, auto company) {
  if (checkpoint.empty() || !std::filesystem::exists(checkpoint)) return 0;
  const std::string epochs = company.restore(session, checkpoint)["epochs"];
  if (epochs.empty()) throw std::runtime_error(checkpoint.string() + ": the demo has not written it");
  if (company.speaks) std::printf("resuming after epoch %s\n", epochs.c_str());
  return std::stoi(epochs);
}

// learn(images, labels, left) takes one step and gives its loss; `left` is the share of all steps still to come.
template <auto Batch, class Company = one_process>
void train_for(int epochs, auto& session, const demo_options& options, auto learn, Company company = {}) {
  const auto [training, training_size] = labelled_images(options.folder, "train");
  const auto batches = training.shuffle(training_size).template batch<Batch>();
  for (int epoch = resume(session, options.checkpoint, company); epoch < epochs; ++epoch) {
    progress_bar progress(epoch + 1, epochs, training_size, company.speaks);
    for (const auto& [x, y] : batches.epoch(epoch))
      progress.advance(y.extent(0), learn(x, y, static_cast<float>(1 - (epoch + progress.share()) / epochs)));
    if (!options.checkpoint.empty()) company.save(session, options.checkpoint, {{"epochs", std::to_string(epoch + 1)}});
  }
}

// count_right(images, labels) gives the number of right answers.
template <auto Batch> void report_accuracy(const auto& test, auto count_right, auto company) {
  const auto& [pairs, size] = test;
  int right = 0;
  for (const auto& [x, y] : pairs.template batch<Batch>()) right += count_right(x, y);
  if (company.speaks) std::printf("test accuracy: %.4f\n", right / static_cast<double>(size));
}

template <auto Batch>
void train_and_test(auto& session, const demo_options& options, int epochs, auto learn, auto count_right) {
  const auto test = labelled_images(options.folder, "t10k");
  train_for<Batch>(epochs, session, options, learn);
  report_accuracy<Batch>(test, count_right, one_process());
}
