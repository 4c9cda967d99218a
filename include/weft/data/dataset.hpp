/// @file
/// A lazy sequence of elements, and the stages that can be added to it, as in `tf.data`.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <utility>
#include <weft/data/detail/parallel_map.hpp>
#include <weft/data/detail/pass_iterator.hpp>
#include <weft/data/detail/stages.hpp>
#include <weft/data/remainder.hpp>

namespace weft::data {

/// The options of `dataset::map`.
struct map_options {
  /// How many threads call the function at once, up to 1024. With 0, the reader's thread calls it.
  int threads = 0;
  /// Of the function's `data::random`.
  std::optional<std::uint64_t> seed = std::nullopt;
};

/// A description of a sequence of elements, which is computed as it is read. Copies are cheap.
///
/// Each pass over it, over a copy or over a dataset that is built on it is its next epoch, which shuffles and draws
/// anew. A function that is given to a stage takes an element, or the parts of one that is a tuple or a pair.
/// @tparam T the type of the elements
template <class T> class dataset {
  using pass = detail::pass;
  using opener = detail::pass_opener<T>;

 public:
  /// The type of the elements.
  using value_type = T;

  /// Starts the next pass.
  [[nodiscard]] cursor<T> iterator() const { return detail::pipeline::open_at(*this, ancestry_.take_epoch(), nullptr); }
  /// Starts the next pass, as an input iterator for `for`.
  [[nodiscard]] detail::pass_iterator<T> begin() const { return detail::pass_iterator<T>(iterator()); }
  /// The end of any pass.
  [[nodiscard]] std::default_sentinel_t end() const { return {}; }

  /// Applies a function to each element. The order stays the same, whatever the number of threads.
  /// @param function may take a `data::random&` last, which depends on the seed, the epoch and the element's position
  /// @param options the threads and the seed
  /// @return a dataset of the results, in which expressions are evaluated and views are copied
  /// @throws weft::error if the number of threads is outside [0, 1024]
  template <class F>
    requires detail::item_function<F, T> || detail::item_function<F, T, random&>
  [[nodiscard]] auto map(F function, const map_options& options = {}) const {
    detail::require_in("map", "the number of threads", options.threads, 0, detail::exec::max_threads);
    constexpr bool draws = detail::item_transform<T, F>::draws;
    const dataset input = draws ? with_random_stage<F>(detail::draw_kind::map, options.seed) : *this;
    const auto transform_for = [shared = std::make_shared<const F>(std::move(function)),
                                stage = draws ? input.ancestry_.stages().back() : nullptr](const pass& current) {
      return detail::item_transform<T, F>{
          .function = shared, .key = stage ? stage->key_among(*current.stages) : 0, .epoch = current.epoch.of_stages};
    };
    if (options.threads > 0) return input.on_threads(transform_for, options.threads, 4 * options.threads);
    return input.then([=](cursor<T> items, const pass& current) {
      return detail::map_stage<T, F>{.input = std::move(items), .transform = transform_for(current)};
    });
  }

  /// Gives the elements of one dataset for each element, in turn. Each of them shuffles and draws differently.
  /// @param function gives a `dataset<U>`
  /// @return a `dataset<U>`
  /// @refuses a function that gives no dataset
  template <detail::item_function<T> F> [[nodiscard]] auto flat_map(F function) const {
    using inner = decltype(detail::call_on_item(function, std::declval<T>()));
    if constexpr (!detail::is_dataset<inner>) {
      WEFT_DETAIL_REPORT("flat_map: the function must give a dataset", inner)
      return *this;
    } else {
      const dataset input = with_random_stage<F>(detail::draw_kind::flat_map, std::nullopt);
      return input.map(std::move(function)).then([](cursor<inner> datasets, const pass& current) {
        return detail::flatten_stage<typename inner::value_type>{.datasets = std::move(datasets), .current = current};
      });
    }
  }

  /// Keeps some of the elements.
  /// @param predicate is true for those to keep
  template <detail::item_function<const T&> F> [[nodiscard]] dataset filter(F predicate) const {
    return then([shared = std::make_shared<const F>(std::move(predicate))](cursor<T> items, const pass&) {
      return detail::filter_stage<T, F>{.input = std::move(items), .predicate = shared};
    });
  }

  /// Maps the elements with a state that passes from each to the next.
  /// @param initial the state at the start of each pass
  /// @param step takes the state and the whole element, and gives the pair (next state, output)
  /// @return a dataset of the outputs
  template <std::copyable State, std::invocable<State, T> F> [[nodiscard]] auto scan(State initial, F step) const {
    return then([initial = std::move(initial), step = std::move(step)](cursor<T> items, const pass&) {
      return detail::scan_stage<T, State, F>{.input = std::move(items), .state = initial, .step = step};
    });
  }

  /// Draws each element at random from a buffer of the next ones.
  /// @param buffer_size One as large as the dataset shuffles it wholly.
  /// @param seed The same one shuffles two sides of a `zip` alike.
  /// @throws weft::error if `buffer_size` is below 1
  [[nodiscard]] dataset shuffle(std::int64_t buffer_size, std::optional<std::uint64_t> seed = std::nullopt) const {
    detail::require_in("shuffle", "the buffer's size", buffer_size, 1);
    const dataset input = with_random_stage<void>(detail::draw_kind::shuffle, seed);
    return input.then([buffer_size, stage = input.ancestry_.stages().back()](cursor<T> items, const pass& current) {
      const random generator(detail::mix(stage->key_among(*current.stages), current.epoch.of_stages));
      return detail::shuffle_stage<T>{.input = std::move(items), .buffer_size = buffer_size, .generator = generator};
    });
  }

  /// Repeats the dataset. Each repetition is the next epoch, and one that is empty is the last.
  /// @param count Without it, the repetitions never end.
  /// @throws weft::error if `count` is negative
  [[nodiscard]] dataset repeat(std::int64_t count = std::numeric_limits<std::int64_t>::max()) const {
    detail::require_in("repeat", "the count", count, 0);
    const auto start = [open = open_, count, span = ancestry_.span()](const pass& current) {
      return detail::repeat_stage<T>{.open = open, .current = current, .count = count, .span = span};
    };
    return detail::pipeline::make(start, ancestry_.repeated(static_cast<detail::hash_t>(count)));
  }

  /// Fixes the order and the draws: every pass gives what one pass of this dataset gives. It uses up no epoch.
  /// @param number that pass, counted from 0
  /// @throws weft::error if `number` is negative
  [[nodiscard]] dataset epoch(std::int64_t number) const {
    detail::require_in("epoch", "the number", number, 0);
    const auto first = detail::epoch_number().after(ancestry_.span() * static_cast<detail::hash_t>(number));
    return dataset(
        [all = *this, first](const pass& current) { return detail::pipeline::open_at(all, first, current.stop); },
        ancestry_.fixed());
  }

  /// Keeps the first elements.
  /// @param count at most how many
  /// @throws weft::error if `count` is negative
  [[nodiscard]] dataset take(std::int64_t count) const {
    detail::require_in("take", "the count", count, 0);
    return then([count](cursor<T> items, const pass&) {
      return detail::take_stage<T>{.input = std::move(items), .remaining = count};
    });
  }

  /// Leaves out the first elements. They are still computed.
  /// @param count how many
  /// @throws weft::error if `count` is negative
  [[nodiscard]] dataset skip(std::int64_t count) const {
    detail::require_in("skip", "the count", count, 0);
    return skipping(count, 0);
  }

  /// Keeps the elements whose position is `index`, modulo `count`.
  /// @param count the number of shards
  /// @param index this shard
  /// @throws weft::error unless `0 <= index < count`
  [[nodiscard]] dataset shard(std::int64_t count, std::int64_t index) const {
    detail::require_in("shard", "the count", count, 1);
    detail::require_in("shard", "the index", index, 0, count - 1);
    return skipping(index, count - 1);
  }

  /// Stacks consecutive elements along a new first axis. The last batch may be short.
  /// @tparam Batch the new axis's extent, a run-time `dim`
  /// @param size the number of elements in a batch: by default the bound of `Batch`, if it has one
  /// @return A tensor [...] becomes [Batch, ...], and a number [Batch]. The parts of a tuple or a pair are stacked one
  ///   by one, and anything else goes into a `std::vector`.
  /// @refuses a static extent
  /// @throws weft::error if `size` is outside [1, bound], or during a pass if a batch's tensors differ in shape
  template <extent_argument auto Batch>
  [[nodiscard]] auto batch(std::int64_t size = detail::default_batch_size<Batch>()) const {
    return batches<Batch, true>(size, remainder::kept, false);
  }

  /// Stacks consecutive elements along a new first axis, whose extent may be static.
  /// @tparam Batch the new axis's extent
  /// @param last `drop_remainder` leaves out a last batch that is short
  /// @param size the number of elements in a batch: by default the bound of `Batch`, if it has one
  /// @throws weft::error as the other form does, and if `size` is not the static extent
  template <extent_argument auto Batch>
  [[nodiscard]] auto batch(remainder last, std::int64_t size = detail::default_batch_size<Batch>()) const {
    return batches<Batch, false>(size, last, false);
  }

  /// As `batch`, with zeros after each tensor that is smaller than its batch's largest along some axis.
  /// @tparam Batch the new axis's extent, a run-time `dim`
  /// @param size the number of elements in a batch: by default the bound of `Batch`, if it has one
  /// @refuses a static extent
  template <extent_argument auto Batch>
  [[nodiscard]] auto padded_batch(std::int64_t size = detail::default_batch_size<Batch>()) const {
    return batches<Batch, true>(size, remainder::kept, true);
  }

  /// As `padded_batch`, for an extent that may be static.
  /// @tparam Batch the new axis's extent
  /// @param last `drop_remainder` leaves out a last batch that is short
  /// @param size the number of elements in a batch: by default the bound of `Batch`, if it has one
  template <extent_argument auto Batch>
  [[nodiscard]] auto padded_batch(remainder last, std::int64_t size = detail::default_batch_size<Batch>()) const {
    return batches<Batch, false>(size, last, true);
  }

  /// Runs all earlier stages on another thread, ahead of the reader.
  /// @param count at most how many elements ahead
  /// @throws weft::error if `count` is below 1
  [[nodiscard]] dataset prefetch(std::int64_t count = 2) const {
    detail::require_in("prefetch", "the count", count, 1);
    return on_threads([](const pass&) { return [](T&& item, std::uint64_t) { return std::move(item); }; }, 1, count);
  }

 private:
  friend detail::pipeline;
  template <class> friend class dataset;

  dataset(opener open, detail::ancestry stages)
      : open_(std::make_shared<const opener>(std::move(open))), ancestry_(std::move(stages)) {}

  // The same elements, as the input of a stage that draws and so has epochs.
  template <class Stage>
  [[nodiscard]] dataset with_random_stage(detail::draw_kind kind, std::optional<std::uint64_t> seed) const {
    dataset next = *this;
    next.ancestry_ = ancestry_.with_random_stage<Stage>(kind, seed);
    return next;
  }

  // Adds the stage that start(cursor, pass) gives.
  template <class Start> [[nodiscard]] auto then(Start start) const {
    return detail::pipeline::make(
        [open = open_, start = std::move(start)](const pass& current) { return start((*open)(current), current); },
        ancestry_);
  }

  // transform_for(pass) gives a function of an element and its position.
  template <class TransformFor>
  [[nodiscard]] auto on_threads(TransformFor transform_for, int threads, std::int64_t capacity) const {
    using stage = detail::parallel_map<T, decltype(transform_for(pass{})(std::declval<T>(), 0))>;
    const auto start = [=, open = open_](const pass& current) {
      return [workers = std::make_unique<stage>(*open, current, transform_for(current), threads,
                                                static_cast<std::size_t>(capacity))] { return workers->next(); };
    };
    return detail::pipeline::make(start, ancestry_);
  }

  [[nodiscard]] dataset skipping(std::int64_t first_gap, std::int64_t later_gaps) const {
    return then([=](cursor<T> items, const pass&) {
      return detail::skip_stage<T>{.input = std::move(items), .next_gap = first_gap, .later_gaps = later_gaps};
    });
  }

  template <auto Batch, bool MayBeShort>
  [[nodiscard]] auto batches(std::int64_t size, remainder last, bool pads) const {
    constexpr bool is_fixed = detail::static_extents<Batch>;
    if constexpr (is_fixed && MayBeShort) {
      WEFT_DETAIL_REPORT("batch: the last batch may be short; use a run-time dim, or pass data::drop_remainder",
                         shape<Batch>)
    }
    constexpr detail::index_t bound = detail::bound_for<Batch>;
    detail::require_in("batch", "the size", size, is_fixed ? detail::max<detail::index_t>(bound, 1) : 1, bound);
    const std::int64_t min_size = last == drop_remainder ? size : 1;
    return then([=](cursor<T> items, const pass&) {
      return detail::batch_stage<T, Batch>{.input = std::move(items), .size = size, .min_size = min_size, .pads = pads};
    });
  }

  std::shared_ptr<const opener> open_;
  detail::ancestry ancestry_;
};

}  // namespace weft::data
