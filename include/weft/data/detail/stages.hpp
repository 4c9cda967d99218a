// The state of each stage of a pipeline during one pass. A call gives the stage's next element, or nothing at the end.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>
#include <weft/data/detail/pipeline.hpp>
#include <weft/data/detail/stacking.hpp>
#include <weft/data/random.hpp>

namespace weft::detail {

template <class T> using item_buffer = std::vector<std::optional<T>>;

template <class T> void fill_buffer(item_buffer<T>& buffer, data::cursor<T>& input, std::int64_t size) {
  while (std::ssize(buffer) < size) {
    std::optional<T> item = input.next();
    if (!item.has_value()) return;
    buffer.push_back(std::move(item));
  }
}

// The user's function of a `map`, as a function of an element and its position.
template <class T, class F> struct item_transform {
  static constexpr bool draws = !item_function<F, T>;

  std::shared_ptr<const F> function;
  hash_t key = 0, epoch = 0;

  auto operator()(T&& item, [[maybe_unused]] std::uint64_t index) const {
    if constexpr (draws) {
      data::random generator(hash({key, epoch, index}));
      return call_on_item(*function, std::move(item), generator);
    } else {
      return call_on_item(*function, std::move(item));
    }
  }
};

template <class T, class F> struct map_stage {
  data::cursor<T> input;
  item_transform<T, F> transform;
  std::uint64_t index = 0;

  auto operator()() {
    std::optional<T> item = input.next();
    using result = std::optional<decltype(transform(std::move(*item), 0))>;
    return item.has_value() ? result(std::in_place, transform(std::move(*item), index++)) : result();
  }
};

template <class T> struct flatten_stage {
  data::cursor<data::dataset<T>> datasets;
  pass current;
  hash_t opened = 0;
  data::cursor<T> items{};

  std::optional<T> operator()() {
    while (true) {
      if (std::optional<T> item = items.next(); item.has_value()) return item;
      const std::optional<data::dataset<T>> inner = datasets.next();
      if (!inner) return std::nullopt;
      const hash_t epoch = mix(current.epoch.of_flat_maps, opened++);
      items = pipeline::open_at(*inner, {epoch, epoch}, current.stop);
    }
  }
};

template <class T, class F> struct filter_stage {
  data::cursor<T> input;
  std::shared_ptr<const F> predicate;

  std::optional<T> operator()() {
    std::optional<T> item = input.next();
    while (item.has_value() && !call_on_item(*predicate, std::as_const(*item))) item = input.next();
    return item;
  }
};

template <class T, class State, class F> struct scan_stage {
  data::cursor<T> input;
  State state;
  F step;

  auto operator()() {
    using result = std::optional<decltype(owning(std::get<1>(step(std::move(state), std::declval<T>()))))>;
    std::optional<T> item = input.next();
    if (!item.has_value()) return result();
    auto [next_state, output] = owning(step(State(state), std::move(*item)));
    state = std::move(next_state);
    return result(std::in_place, std::move(output));
  }
};

template <class T> struct shuffle_stage {
  data::cursor<T> input;
  std::int64_t buffer_size;
  data::random generator;
  item_buffer<T> buffer{};

  std::optional<T> operator()() {
    fill_buffer(buffer, input, buffer_size);
    if (buffer.empty()) return std::nullopt;
    buffer[static_cast<std::size_t>(generator.integer(0, std::ssize(buffer)))].swap(buffer.back());
    std::optional<T> item = std::move(buffer.back());
    buffer.pop_back();
    return item;
  }
};

template <class T> struct repeat_stage {
  std::shared_ptr<const pass_opener<T>> open;
  pass current;
  std::int64_t count;
  hash_t span;  // the epochs that each repetition uses up
  std::int64_t opened = 0;
  data::cursor<T> items{};

  std::optional<T> operator()() {
    if (std::optional<T> item = items.next(); item.has_value() || opened == count) return item;
    pass repetition = current;
    repetition.epoch = current.epoch.after(span * static_cast<hash_t>(opened++));
    items = (*open)(repetition);
    return items.next();
  }
};

template <class T> struct take_stage {
  data::cursor<T> input;
  std::int64_t remaining;

  std::optional<T> operator()() { return remaining-- > 0 ? input.next() : std::nullopt; }
};

// For `skip` and `shard`.
template <class T> struct skip_stage {
  data::cursor<T> input;
  std::int64_t next_gap;    // how many elements to leave out before the next
  std::int64_t later_gaps;  // and before each one after that

  std::optional<T> operator()() {
    for (std::int64_t left = std::exchange(next_gap, later_gaps); left > 0 && input.next().has_value();) --left;
    return input.next();
  }
};

template <class T, auto Batch> struct batch_stage {
  data::cursor<T> input;
  std::int64_t size, min_size;
  bool pads;
  item_buffer<T> buffer{};

  auto operator()() {
    buffer.clear();
    fill_buffer(buffer, input, size);
    const auto item = [this](std::size_t i) -> T& { return *buffer[i]; };
    using result = std::optional<decltype(stack_items<Batch>(0, item, pads))>;
    if (std::ssize(buffer) < min_size) return result();
    return result(std::in_place, stack_items<Batch>(buffer.size(), item, pads));
  }
};

}  // namespace weft::detail
