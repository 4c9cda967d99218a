// Labelled 28 by 28 images from a pair of IDX files, gzipped or not.
#pragma once

#include <zlib.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>
#include <weft/runtime/tensor.hpp>

class image_set {
 public:
  image_set(const std::filesystem::path& folder, const std::string& prefix)
      : pixels_(read_idx(folder / (prefix + "-images-idx3-ubyte"), {side, side})),
        labels_(read_idx(folder / (prefix + "-labels-idx1-ubyte"), {})) {
    if (pixels_.size() != labels_.size() * area) {
      throw std::runtime_error((folder / prefix).string() + ": the numbers of images and of labels differ");
    }
  }

  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(labels_.size()); }

  // Views of at most `count` images and their labels.
  template <auto Batch> [[nodiscard]] auto slice(std::int64_t first, std::int64_t count) const {
    count = std::min(count, size() - first);
    return std::pair(weft::tensor_view<const std::uint8_t, Batch, side, side>(pixels_.data() + first * area, count),
                     weft::tensor_view<const std::uint8_t, Batch>(labels_.data() + first, count));
  }

  // Not std::shuffle, whose order differs between standard libraries.
  void shuffle(std::mt19937& random) {
    for (std::size_t i = labels_.size(); i-- > 1;) {
      const std::size_t other = random() % (i + 1);
      if (other == i) continue;
      std::swap(labels_[i], labels_[other]);
      std::swap_ranges(&pixels_[i * area], &pixels_[i * area] + area, &pixels_[other * area]);
    }
  }

 private:
  static constexpr int side = 28;
  static constexpr std::int64_t area = std::int64_t{side} * side;
  static constexpr std::uint32_t most_items = 1'000'000;

  static std::vector<std::uint8_t> read_idx(std::filesystem::path path,
                                            std::initializer_list<std::uint32_t> item_shape) {
    if (!std::filesystem::exists(path)) path += ".gz";
    const auto require = [&](bool holds, const char* cause) {
      if (!holds) throw std::runtime_error(path.string() + ": " + cause);
    };
    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), &gzclose);
    require(file != nullptr, "cannot be opened");
    const auto read = [&](std::size_t count) {
      std::vector<std::uint8_t> bytes(count);
      require(gzfread(bytes.data(), 1, count, file.get()) == count, "is cut short or corrupt");
      return bytes;
    };
    const auto read_number = [&] {
      std::uint32_t number = 0;
      for (const std::uint8_t byte : read(4)) number = number * 256 + byte;
      return number;
    };

    require(read_number() == 0x801 + item_shape.size(), "is not an IDX file of bytes with the expected rank");
    std::size_t bytes = read_number();
    require(bytes > 0 && bytes <= most_items, "must hold from 1 to 1,000,000 items");
    for (const std::uint32_t extent : item_shape) {
      require(read_number() == extent, "does not hold images of 28 by 28 pixels");
      bytes *= extent;
    }
    return read(bytes);
  }

  std::vector<std::uint8_t> pixels_, labels_;
};
