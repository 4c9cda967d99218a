#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>
#include <weft/data/batch.hpp>
#include <weft/data/detail/workers.hpp>
#include <weft/data/random.hpp>

namespace weft {
namespace data {

struct map_options {
  int threads = 0;  // 0 is the reader's own thread
  std::optional<std::uint64_t> seed = std::nullopt;
};

template <class T> class dataset;

}  // namespace data

namespace detail {

inline void require_in(const char* operation, const char* what, std::int64_t value, std::int64_t least,
                       std::int64_t most = std::numeric_limits<std::int64_t>::max()) {
  if (value >= least && value <= most) return;
  fail(operation, std::string(what) + " is " + std::to_string(value) + ", and must be at " +
                      (value < least ? "least " + std::to_string(least) : "most " + std::to_string(most)));
}

// The library's way into a dataset. start(pass) gives a function that gives each element as an optional, then none.
struct pipeline {
  template <class Start> static auto make(Start start, const ancestry& earlier = {}) {
    using T = typename decltype(start(pass{})())::value_type;
    return data::dataset<T>([start = std::move(start)](const pass& own) { return data::cursor<T>(own, start(own)); },
                            earlier.followed_by<Start>());
  }

  template <class T> static data::cursor<T> open(const data::dataset<T>& items, const pass& own) {
    return (*items.open_)(own);
  }

  // A pass whose epoch does not come from the stages after it.
  template <class T>
  static data::cursor<T> open_at(const data::dataset<T>& items, epoch_number epoch, const stop_flag* stop) {
    return open(items, {epoch, std::make_shared<const random_stages>(items.ancestry_.stages()), stop});
  }

  template <class T> static ancestry ancestry_of(const data::dataset<T>& items) { return items.ancestry_; }
};

template <class T> inline constexpr bool is_dataset = false;
template <class T> inline constexpr bool is_dataset<data::dataset<T>> = true;

}  // namespace detail

namespace data {

// A recipe for a sequence of elements. Each pass over it, over a copy or over a dataset that is built on it is its next
// epoch, which shuffles and draws anew. A function that is given to it takes an element, or the parts of one that is a
// tuple or a pair.
template <class T> class dataset {
  using pass = detail::pass;
  using opener = std::function<cursor<T>(const pass&)>;

 public:
  using value_type = T;

  [[nodiscard]] cursor<T> iterator() const { return detail::pipeline::open_at(*this, ancestry_.take_epoch(), nullptr); }
  [[nodiscard]] detail::pass_iterator<T> begin() const { return detail::pass_iterator<T>(iterator()); }
  [[nodiscard]] std::default_sentinel_t end() const { return {}; }

  // The function may take a data::random& last, which depends on the seed, the epoch and the element's position. With
  // threads, it is called on several at once, and the order stays the same.
  template <class F>
    requires detail::item_function<F, T> || detail::item_function<F, T, random&>
  [[nodiscard]] auto map(F function, const map_options& options = {}) const {
    detail::require_in("map", "the number of threads", options.threads, 0, detail::most_threads);
    constexpr bool draws = !detail::item_function<F, T>;
    const dataset from = draws ? drawing<F>(detail::chance::map, options.seed) : *this;
    const auto transformation = [f = std::make_shared<const F>(std::move(function)),
                                 stage = draws ? from.ancestry_.stages().back() : nullptr](const pass& own) {
      return [f, key = stage ? stage->key_among(*own.stages) : 0, epoch = own.epoch.of_stages](
                 T&& item, [[maybe_unused]] std::uint64_t index) {
        random source(draws ? detail::hash({key, epoch, index}) : 0);
        if constexpr (draws) {
          return detail::call_on_item(*f, std::move(item), source);
        } else {
          return detail::call_on_item(*f, std::move(item));
        }
      };
    };
    if (options.threads > 0) return from.on_threads(transformation, options.threads, 4 * options.threads);
    const auto start = [=](cursor<T> items, const pass& own) {
      return [items = std::move(items), apply = transformation(own), index = std::uint64_t{0}]() mutable {
        std::optional<T> item = items.next();
        using result = std::optional<decltype(apply(std::move(*item), 0))>;
        return item.has_value() ? result(std::in_place, apply(std::move(*item), index++)) : result();
      };
    };
    return from.then(start);
  }

  // The elements of each dataset that the function gives, in turn. Each shuffles and draws differently.
  template <detail::item_function<T> F> [[nodiscard]] auto flat_map(F function) const {
    using inner = decltype(detail::call_on_item(function, std::declval<T>()));
    if constexpr (!detail::is_dataset<inner>) {
      WEFT_DETAIL_REPORT("flat_map: the function must give a dataset", inner)
      return *this;
    } else {
      const dataset from = drawing<F>(detail::chance::parts, std::nullopt);
      return from.map(std::move(function)).then([](cursor<inner> parts, const pass& own) {
        return [parts = std::move(parts), own, begun = detail::hash_t{0},
                items = cursor<typename inner::value_type>()]() mutable {
          while (true) {
            if (auto item = items.next(); item.has_value()) return item;
            const std::optional<inner> part = parts.next();
            if (!part) return decltype(items.next())();
            const detail::hash_t epoch = detail::mix(own.epoch.of_parts, begun++);
            items = detail::pipeline::open_at(*part, {epoch, epoch}, own.stop);
          }
        };
      });
    }
  }

  template <detail::item_function<const T&> F> [[nodiscard]] dataset filter(F keeps) const {
    return then([keeps = std::make_shared<const F>(std::move(keeps))](cursor<T> items, const pass&) {
      return [items = std::move(items), keeps]() mutable {
        std::optional<T> item = items.next();
        while (item.has_value() && !detail::call_on_item(*keeps, std::as_const(*item))) item = items.next();
        return item;
      };
    });
  }

  // step(state, element) gives the pair (next state, output). Each pass starts from `first`.
  template <std::copyable State, std::invocable<State, T> F> [[nodiscard]] auto scan(State first, F step) const {
    return then([first = std::move(first), step = std::move(step)](cursor<T> items, const pass&) {
      return [items = std::move(items), state = first, step]() mutable {
        using result = std::optional<decltype(detail::owning(std::get<1>(step(std::move(state), std::declval<T>()))))>;
        std::optional<T> item = items.next();
        if (!item.has_value()) return result();
        auto [next_state, output] = detail::owning(step(State(state), std::move(*item)));
        state = std::move(next_state);
        return result(std::in_place, std::move(output));
      };
    });
  }

  // Draws from a buffer of the next elements, so one as large as the dataset shuffles it wholly.
  [[nodiscard]] dataset shuffle(std::int64_t buffer_size, std::optional<std::uint64_t> seed = std::nullopt) const {
    detail::require_in("shuffle", "the buffer's size", buffer_size, 1);
    const dataset from = drawing<void>(detail::chance::shuffle, seed);
    const auto start = [buffer_size, stage = from.ancestry_.stages().back()](cursor<T> items, const pass& own) {
      return [items = std::move(items), buffer_size,
              source = random(detail::mix(stage->key_among(*own.stages), own.epoch.of_stages)),
              buffer = std::vector<std::optional<T>>()]() mutable -> std::optional<T> {
        fill(buffer, items, buffer_size);
        if (buffer.empty()) return std::nullopt;
        buffer[static_cast<std::size_t>(source.integer(0, std::ssize(buffer)))].swap(buffer.back());
        std::optional<T> item = std::move(buffer.back());
        buffer.pop_back();
        return item;
      };
    };
    return from.then(start);
  }

  // Without a count, for ever. Each repetition is the next epoch. One that is empty is the last.
  [[nodiscard]] dataset repeat(std::int64_t count = std::numeric_limits<std::int64_t>::max()) const {
    detail::require_in("repeat", "the count", count, 0);
    const auto start = [open = open_, count, span = ancestry_.span()](const pass& own) {
      return [open, own, count, span, begun = std::int64_t{0}, items = cursor<T>()]() mutable {
        if (std::optional<T> item = items.next(); item.has_value() || begun == count) return item;
        items = (*open)({own.epoch.after(span * static_cast<detail::hash_t>(begun++)), own.stages, own.stop});
        return items.next();
      };
    };
    return detail::pipeline::make(start, ancestry_.repeated(static_cast<detail::hash_t>(count)));
  }

  // On every pass, what the pass with this number gives, counted from 0. It uses up no epoch.
  [[nodiscard]] dataset epoch(std::int64_t number) const {
    detail::require_in("epoch", "the number", number, 0);
    const auto first = detail::epoch_number().after(ancestry_.span() * static_cast<detail::hash_t>(number));
    return dataset([all = *this, first](const pass& own) { return detail::pipeline::open_at(all, first, own.stop); },
                   ancestry_.fixed());
  }

  [[nodiscard]] dataset take(std::int64_t count) const {
    detail::require_in("take", "the count", count, 0);
    return then([count](cursor<T> items, const pass&) {
      return [items = std::move(items), left = count]() mutable { return left-- > 0 ? items.next() : std::nullopt; };
    });
  }

  [[nodiscard]] dataset skip(std::int64_t count) const {
    detail::require_in("skip", "the count", count, 0);
    return skipping(count, 0);
  }

  // The elements whose position is `index`, modulo `count`.
  [[nodiscard]] dataset shard(std::int64_t count, std::int64_t index) const {
    detail::require_in("shard", "the count", count, 1);
    detail::require_in("shard", "the index", index, 0, count - 1);
    return skipping(index, count - 1);
  }

  // Tensors and numbers are stacked along a new first axis, whose extent is Batch. The size is its bound, unless given.
  template <extent_argument auto Batch> [[nodiscard]] auto batch(std::int64_t size = detail::bound_for<Batch>) const {
    return batches<Batch, true>(size, remainder::kept, false);
  }
  template <extent_argument auto Batch>
  [[nodiscard]] auto batch(remainder last, std::int64_t size = detail::bound_for<Batch>) const {
    return batches<Batch, false>(size, last, false);
  }

  // The same, with zeros after each element that is smaller than its batch's largest.
  template <extent_argument auto Batch>
  [[nodiscard]] auto padded_batch(std::int64_t size = detail::bound_for<Batch>) const {
    return batches<Batch, true>(size, remainder::kept, true);
  }
  template <extent_argument auto Batch>
  [[nodiscard]] auto padded_batch(remainder last, std::int64_t size = detail::bound_for<Batch>) const {
    return batches<Batch, false>(size, last, true);
  }

  // All earlier stages run on a thread of their own, up to `count` elements ahead.
  [[nodiscard]] dataset prefetch(std::int64_t count = 2) const {
    detail::require_in("prefetch", "the count", count, 1);
    return on_threads([](const pass&) { return [](T&& item, std::uint64_t) { return std::move(item); }; }, 1, count);
  }

 private:
  friend detail::pipeline;
  template <class> friend class dataset;

  dataset(opener open, detail::ancestry stages)
      : open_(std::make_shared<const opener>(std::move(open))), ancestry_(std::move(stages)) {}

  // The same elements, for a stage that draws and so has epochs.
  template <class Stage> [[nodiscard]] dataset drawing(detail::chance kind, std::optional<std::uint64_t> seed) const {
    dataset next = *this;
    next.ancestry_ = ancestry_.drawing<Stage>(kind, seed);
    return next;
  }

  template <class Start> [[nodiscard]] auto then(Start start) const {
    return detail::pipeline::make(
        [open = open_, start = std::move(start)](const pass& own) { return start((*open)(own), own); }, ancestry_);
  }

  template <class Transformation>
  [[nodiscard]] auto on_threads(Transformation transformation, int threads, std::int64_t ahead) const {
    using crew = detail::workers<T, decltype(transformation(pass{})(std::declval<T>(), 0))>;
    const auto start = [=, open = open_](const pass& own) {
      return [workers = std::make_unique<crew>(*open, own, transformation(own), threads,
                                               static_cast<std::size_t>(ahead))] { return workers->next(); };
    };
    return detail::pipeline::make(start, ancestry_);
  }

  static void fill(std::vector<std::optional<T>>& buffer, cursor<T>& items, std::int64_t size) {
    while (std::ssize(buffer) < size) {
      std::optional<T> item = items.next();
      if (!item.has_value()) return;
      buffer.push_back(std::move(item));
    }
  }

  [[nodiscard]] dataset skipping(std::int64_t first, std::int64_t between) const {
    return then([=](cursor<T> items, const pass&) {
      return [items = std::move(items), gap = first, between]() mutable {
        for (std::int64_t left = std::exchange(gap, between); left > 0 && items.next().has_value();) --left;
        return items.next();
      };
    });
  }

  template <auto Batch, bool MayBeShort>
  [[nodiscard]] auto batches(std::int64_t size, remainder last, bool pads) const {
    constexpr bool is_fixed = detail::static_extents<Batch>;
    if constexpr (is_fixed && MayBeShort) {
      WEFT_DETAIL_REPORT("batch: the last batch may be short; use a dim with up_to, or pass data::drop_remainder",
                         shape<Batch>)
    }
    constexpr detail::index_t bound = detail::bound_for<Batch>;
    detail::require_in("batch", "the size", size, is_fixed ? detail::max<detail::index_t>(bound, 1) : 1, bound);
    return then([=](cursor<T> items, const pass&) {
      return [=, items = std::move(items), buffer = std::vector<std::optional<T>>()]() mutable {
        buffer.clear();
        fill(buffer, items, size);
        const auto item = [&buffer](std::size_t i) -> T& { return *buffer[i]; };
        using result = std::optional<decltype(detail::stack_items<Batch>(0, item, pads))>;
        if (std::ssize(buffer) < (last == drop_remainder ? size : 1)) return result();
        return result(std::in_place, detail::stack_items<Batch>(buffer.size(), item, pads));
      };
    });
  }

  std::shared_ptr<const opener> open_;
  detail::ancestry ancestry_;
};

}  // namespace data
}  // namespace weft
