// Which epoch a pass over a dataset is. The stages that draw keep the count, so that copies of a dataset, and the
// datasets that are built on it, share it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>
#include <weft/detail/support/hash.hpp>

namespace weft::detail {

// The inner datasets of a flat_map may draw or not, so their epochs are counted separately. Thus a pass over some
// files uses up no epoch of a shuffle that is built on them.
struct epoch_number {
  hash_t of_stages = 0, of_flat_maps = 0;

  [[nodiscard]] epoch_number after(hash_t epochs) const { return {of_stages + epochs, of_flat_maps + epochs}; }
};

// The stages that may draw random numbers.
enum class draw_kind : std::uint8_t { map, shuffle, flat_map };

// From a random stage's lineage to its next epoch.
using epoch_counts = std::map<hash_t, hash_t>;

struct random_stage;
using random_stages = std::vector<std::shared_ptr<const random_stage>>;

struct random_stage {
  draw_kind kind;
  hash_t key;                                         // of its draws
  hash_t lineage;                                     // a hash of the types of the stages that lead up to it
  std::vector<std::shared_ptr<epoch_counts>> counts;  // where its epochs are counted

  // A stage that is built twice without a seed has one count. Where both meet in a zip, their keys must differ.
  [[nodiscard]] hash_t key_among(const random_stages& all) const {
    hash_t distinct_key = key;
    for (const auto& other : all) {
      if (other.get() == this) break;
      if (other->lineage == lineage && other->counts == counts) distinct_key = mix(distinct_key, 1);
    }
    return distinct_key;
  }
};

template <class Stage> inline char stage_type_tag = 0;  // its address tells one kind of stage from another

// What a dataset knows of the stages that it is made of.
class ancestry {
 public:
  // How many epochs of the earliest stage one pass may use up: the product of the counts of `repeat`.
  [[nodiscard]] hash_t span() const { return span_; }
  [[nodiscard]] const random_stages& stages() const { return stages_; }

  template <class Stage> [[nodiscard]] ancestry followed_by() const {
    ancestry next = *this;
    next.lineage_ = mix(lineage_, reinterpret_cast<std::uintptr_t>(&stage_type_tag<Stage>));
    return next;
  }

  // A stage without a seed keeps its count in the sources, so it goes on counting if it is built anew for each epoch.
  template <class Stage>
  [[nodiscard]] ancestry with_random_stage(draw_kind kind, std::optional<std::uint64_t> seed) const {
    // Stages of one seed differ by their depth. A shuffle's leaves out maps, which one side of a zip alone may have.
    const hash_t key = hash({seed.value_or(0), kind == draw_kind::shuffle ? shuffles_ : shuffles_ + maps_});
    ancestry next = followed_by<Stage>();
    next.stages_.push_back(std::make_shared<const random_stage>(
        random_stage{.kind = kind,
                     .key = key,
                     .lineage = next.lineage_,
                     .counts = seed ? std::vector{std::make_shared<epoch_counts>()} : sources_}));
    next.shuffles_ += kind == draw_kind::shuffle ? 1 : 0;
    next.maps_ += kind == draw_kind::map ? 1 : 0;
    return next;
  }

  [[nodiscard]] ancestry repeated(hash_t count) const {
    // The multiples of this odd number lie far apart, also where they wrap around.
    constexpr hash_t endless = 0x9E3779B97F4A7C15ULL;
    ancestry next = *this;
    next.span_ *= count >> 32U == 0 ? count : endless;
    return next;
  }

  // For a dataset that is the same on every pass.
  [[nodiscard]] ancestry fixed() const {
    ancestry next = *this;
    next.stages_.clear();
    next.span_ = 1;
    return next;
  }

  [[nodiscard]] static ancestry joined(const std::vector<ancestry>& parts) {
    ancestry all;
    all.sources_.clear();
    for (const ancestry& part : parts) {
      add_missing(all.sources_, part.sources_);
      add_missing(all.stages_, part.stages_);
      all.lineage_ = mix(all.lineage_, part.lineage_);
      all.span_ = std::max(all.span_, part.span_);
      all.shuffles_ = std::max(all.shuffles_, part.shuffles_);
      all.maps_ = std::max(all.maps_, part.maps_);
    }
    return all;
  }

  // The first epoch that none of the stages has had. All get the same, which keeps the sides of a zip aligned.
  [[nodiscard]] epoch_number take_epoch() const {
    const std::lock_guard lock(counts_mutex);
    epoch_number first;
    for_each_count([&](draw_kind kind, hash_t count) {
      if (kind != draw_kind::flat_map) first.of_stages = std::max(first.of_stages, count);
      first.of_flat_maps = std::max(first.of_flat_maps, count);
    });
    const epoch_number next = first.after(span_);
    for_each_count([&](draw_kind kind, hash_t& count) {
      count = kind == draw_kind::flat_map ? next.of_flat_maps : next.of_stages;
    });
    return first;
  }

 private:
  template <class T> static void add_missing(std::vector<T>& to, const std::vector<T>& more) {
    for (const T& item : more) {
      if (std::find(to.begin(), to.end(), item) == to.end()) to.push_back(item);
    }
  }

  template <class Visit> void for_each_count(Visit visit) const {
    for (const auto& stage : stages_) {
      for (const auto& counts : stage->counts) visit(stage->kind, (*counts)[stage->lineage]);
    }
  }

  static inline std::mutex counts_mutex;
  std::vector<std::shared_ptr<epoch_counts>> sources_{std::make_shared<epoch_counts>()};
  random_stages stages_;
  hash_t lineage_ = 0, span_ = 1, shuffles_ = 0, maps_ = 0;
};

}  // namespace weft::detail
