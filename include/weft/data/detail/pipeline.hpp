// Builds and opens datasets, for the library's own sources and stages.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <weft/core/error.hpp>
#include <weft/data/cursor.hpp>

namespace weft::data {
template <class T> class dataset;
}

namespace weft::detail {

template <class T> using pass_opener = std::function<data::cursor<T>(const pass&)>;

inline void require_in(const char* operation, const char* what, std::int64_t value, std::int64_t lowest,
                       std::int64_t highest = std::numeric_limits<std::int64_t>::max()) {
  if (value >= lowest && value <= highest) return;
  fail(operation, std::string(what) + " is " + std::to_string(value) + ", and must be at " +
                      (value < lowest ? "least " + std::to_string(lowest) : "most " + std::to_string(highest)));
}

struct pipeline {
  // start(pass) gives a stage: a function that gives each element as an optional, and then an empty one.
  template <class Start> static auto make(Start start, const ancestry& earlier = {}) {
    using T = typename decltype(start(pass{})())::value_type;
    return data::dataset<T>(
        [start = std::move(start)](const pass& current) { return data::cursor<T>(current, start(current)); },
        earlier.followed_by<Start>());
  }

  template <class T> static data::cursor<T> open(const data::dataset<T>& items, const pass& current) {
    return (*items.open_)(current);
  }

  // A pass whose epoch does not come from the stages after it.
  template <class T>
  static data::cursor<T> open_at(const data::dataset<T>& items, epoch_number epoch, const stop_flag* stop) {
    return open(
        items,
        {.epoch = epoch, .stages = std::make_shared<const random_stages>(items.ancestry_.stages()), .stop = stop});
  }

  template <class T> static ancestry ancestry_of(const data::dataset<T>& items) { return items.ancestry_; }
};

template <class T> inline constexpr bool is_dataset = false;
template <class T> inline constexpr bool is_dataset<data::dataset<T>> = true;

}  // namespace weft::detail
