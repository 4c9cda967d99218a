// Input for several towers. Each source is a dataset of (image of bytes, label).
#pragma once

#include <cmath>
#include <string>
#include <vector>
#include <weft/data.hpp>

#include "../vocabulary.hpp"

namespace systems {

// Example i goes to tower i mod Towers.
template <int Towers, symbolic X> constexpr auto dealt_out(X batch) {
  const auto examples = unstack<0>(batch);
  return generate<Towers>([=](auto tower) {
    using tower_index = decltype(tower);
    return parallel_stack(generate<(dim_of<X, 0> + Towers - 1 - tower) / Towers>(
        [=](auto i) { return std::get<i * Towers + tower_index::value>(examples); }));
  });
}

constexpr auto centered(auto bytes) { return clip_by_value(cast<float>(bytes) / 127.5_k - 1_k, -1_k, 1_k); }

// A grasp is a named feature for each moment. This gives [batch, moments, ...].
constexpr auto grasp_features(symbolic auto... moments) { return transpose<1, 0, 2>(parallel_stack(moments...)); }

// Keeps `max_count` examples of class 0, and `decay` times as many of each next class (Cui and others, 2019).
inline auto long_tailed_cifar(const std::string& files, int max_count, double decay) {
  const auto count = [=](std::vector<int> seen, const auto& example) {
    const auto label = static_cast<std::size_t>(std::get<1>(example));
    const bool is_kept = ++seen.at(label) <= std::lround(max_count * std::pow(decay, label));
    return std::pair(std::move(seen), std::pair(example, is_kept));
  };
  return data::cifar10(files)
      .scan(std::vector<int>(10), count)
      .filter([](const auto&, bool is_kept) { return is_kept; })
      .map([](const auto& example, bool) { return example; });
}

template <int Side> auto imagenet(const std::string& files) {
  return data::examples(files).map([](const data::example& record) {
    constexpr auto height = dim<"height", up_to<8192>>;
    constexpr auto width = dim<"width", up_to<8192>>;
    const auto photo = data::decode_image<height, width>(record.bytes("image/encoded"), record.source());
    return std::pair(data::resize_with_crop_or_pad<Side, Side>(photo), record.get<std::int32_t>("image/class/label"));
  });
}

// For timing a model without its input.
template <int Side> auto fake_images(int count, int classes) {
  return data::range(count).map([=](std::int64_t i) {
    tensor<std::uint8_t, Side, Side, 3> image;
    for (std::uint8_t& level : image) level = static_cast<std::uint8_t>(i);
    return std::pair(image, static_cast<std::int32_t>(i % classes));
  });
}

}  // namespace systems
