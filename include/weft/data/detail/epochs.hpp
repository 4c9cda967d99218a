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

// The parts of a flat_map may draw or not, so they are counted apart: a pass over files is no epoch of their shuffle.
struct epoch_number {
  hash_t of_stages = 0, of_parts = 0;

  [[nodiscard]] epoch_number after(hash_t epochs) const { return {of_stages + epochs, of_parts + epochs}; }
};

enum class chance : std::uint8_t { map, shuffle, parts };

// The next epoch of each stage that is counted here, by the kinds of stages that lead up to it.
using epoch_counts = std::map<hash_t, hash_t>;

struct random_stage;
using random_stages = std::vector<std::shared_ptr<const random_stage>>;

struct random_stage {
  chance kind;
  hash_t key, lineage;
  std::vector<std::shared_ptr<epoch_counts>> counts;

  // A stage that is built twice without a seed has one count. Where both meet in a zip, their keys must differ.
  [[nodiscard]] hash_t key_among(const random_stages& all) const {
    hash_t own = key;
    for (const auto& other : all) {
      if (other.get() == this) break;
      if (other->lineage == lineage && other->counts == counts) own = mix(own, 1);
    }
    return own;
  }
};

template <class Stage> inline char stage_kind = 0;  // its address tells one kind of stage from another

// What a dataset knows of the stages that it is made of.
class ancestry {
 public:
  // The epochs of the earliest stage that one pass may go through.
  [[nodiscard]] hash_t span() const { return span_; }
  [[nodiscard]] const random_stages& stages() const { return stages_; }

  template <class Stage> [[nodiscard]] ancestry followed_by() const {
    ancestry next = *this;
    next.lineage_ = mix(lineage_, reinterpret_cast<std::uintptr_t>(&stage_kind<Stage>));
    return next;
  }

  // The sources count for a stage without a seed, so one that is built anew for each epoch goes on from the last.
  template <class Stage> [[nodiscard]] ancestry drawing(chance kind, std::optional<std::uint64_t> seed) const {
    // Stages of one seed differ by their depth. A shuffle's leaves out maps, which one side of a zip alone may have.
    const hash_t key = hash({seed.value_or(0), kind == chance::shuffle ? shuffles_ : shuffles_ + maps_});
    ancestry next = followed_by<Stage>();
    next.stages_.push_back(std::make_shared<const random_stage>(
        random_stage{kind, key, next.lineage_, seed ? std::vector{std::make_shared<epoch_counts>()} : sources_}));
    next.shuffles_ += kind == chance::shuffle ? 1 : 0;
    next.maps_ += kind == chance::map ? 1 : 0;
    return next;
  }

  [[nodiscard]] ancestry repeated(hash_t count) const {
    // The multiples of this odd number lie far apart, also where they wrap around.
    constexpr hash_t endless = 0x9E3779B97F4A7C15ULL;
    ancestry next = *this;
    next.span_ *= count >> 32U == 0 ? count : endless;
    return next;
  }

  // Of a dataset that is the same on every pass.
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
    const std::lock_guard lock(counting);
    epoch_number first;
    for_each_count([&](chance kind, hash_t count) {
      if (kind != chance::parts) first.of_stages = std::max(first.of_stages, count);
      first.of_parts = std::max(first.of_parts, count);
    });
    const epoch_number next = first.after(span_);
    for_each_count([&](chance kind, hash_t& count) { count = kind == chance::parts ? next.of_parts : next.of_stages; });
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

  static inline std::mutex counting;
  std::vector<std::shared_ptr<epoch_counts>> sources_{std::make_shared<epoch_counts>()};
  random_stages stages_;
  hash_t lineage_ = 0, span_ = 1, shuffles_ = 0, maps_ = 0;
};

}  // namespace weft::detail
