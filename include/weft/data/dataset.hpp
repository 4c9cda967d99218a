#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <vector>
#include <weft/data/batch.hpp>
#include <weft/data/random.hpp>
#include <weft/data/workers.hpp>

namespace weft {
namespace data {

struct map_options {
  int threads = 0;  // 0 is the reader's own thread
  std::uint64_t seed = 0;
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
  template <class Start> static auto make(Start start, hash_t random_stages = 0) {
    using T = typename decltype(start(pass{})())::value_type;
    return data::dataset<T>([start = std::move(start)](pass own) { return data::cursor<T>(own, start(own)); },
                            random_stages);
  }

  template <class T> static data::cursor<T> open(const data::dataset<T>& items, pass own) {
    return (*items.open_)(own);
  }
  template <class T> static hash_t random_stages(const data::dataset<T>& items) { return items.random_stages_; }
};

template <class T> inline constexpr bool is_dataset = false;
template <class T> inline constexpr bool is_dataset<data::dataset<T>> = true;

}  // namespace detail

namespace data {

// A recipe for a sequence of elements. Copies are cheap, and every pass over it gives the same elements. A function
// that is given to it takes an element, or the parts of one that is a tuple or a pair.
template <class T> class dataset {
  using pass = detail::pass;
  using opener = std::function<cursor<T>(pass)>;

 public:
  using value_type = T;

  [[nodiscard]] cursor<T> iterator() const { return (*open_)({}); }
  [[nodiscard]] detail::pass_iterator<T> begin() const { return detail::pass_iterator<T>(iterator()); }
  [[nodiscard]] std::default_sentinel_t end() const { return {}; }

  // The function may take a data::random& last, which depends on the seed, the epoch and the element's position. With
  // threads, it is called on several at once, and the order stays the same.
  template <class F>
    requires detail::item_function<F, T> || detail::item_function<F, T, random&>
  [[nodiscard]] auto map(F function, const map_options& options = {}) const {
    detail::require_in("map", "the number of threads", options.threads, 0, detail::most_threads);
    constexpr bool draws = !detail::item_function<F, T>;
    const auto transformation = [f = std::make_shared<const F>(std::move(function)),
                                 key = key_for(options.seed)](pass own) {
      return [f, key, own](T&& item, [[maybe_unused]] std::uint64_t index) {
        random source(draws ? detail::hash({key, own.number, index}) : 0);
        if constexpr (draws) {
          return detail::call_on_item(*f, std::move(item), source);
        } else {
          return detail::call_on_item(*f, std::move(item));
        }
      };
    };
    if (options.threads > 0) return on_threads(transformation, options.threads, 4 * options.threads, draws);
    const auto start = [=](cursor<T> items, pass own) {
      return [items = std::move(items), apply = transformation(own), index = std::uint64_t{0}]() mutable {
        std::optional<T> item = items.next();
        using result = std::optional<decltype(apply(std::move(*item), 0))>;
        return item.has_value() ? result(std::in_place, apply(std::move(*item), index++)) : result();
      };
    };
    return then(start, draws);
  }

  // The elements of each dataset that the function gives, in turn.
  template <detail::item_function<T> F> [[nodiscard]] auto flat_map(F function) const {
    using inner = decltype(detail::call_on_item(function, std::declval<T>()));
    if constexpr (!detail::is_dataset<inner>) {
      WEFT_DETAIL_COMPLAIN("flat_map: the function must give a dataset", inner)
      return *this;
    } else {
      return map(std::move(function)).then([](cursor<inner> parts, pass own) {
        return [parts = std::move(parts), own, items = cursor<typename inner::value_type>()]() mutable {
          while (true) {
            if (auto item = items.next(); item.has_value()) return item;
            const std::optional<inner> part = parts.next();
            if (!part) return decltype(items.next())();
            items = detail::pipeline::open(*part, own);
          }
        };
      });
    }
  }

  template <detail::item_function<const T&> F> [[nodiscard]] dataset filter(F keeps) const {
    return then([keeps = std::make_shared<const F>(std::move(keeps))](cursor<T> items, pass) {
      return [items = std::move(items), keeps]() mutable {
        std::optional<T> item = items.next();
        while (item.has_value() && !detail::call_on_item(*keeps, std::as_const(*item))) item = items.next();
        return item;
      };
    });
  }

  // step(state, element) gives the pair (next state, output). Each pass starts from `first`.
  template <std::copyable State, std::invocable<State, T> F> [[nodiscard]] auto scan(State first, F step) const {
    return then([first = std::move(first), step = std::move(step)](cursor<T> items, pass) {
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
  [[nodiscard]] dataset shuffle(std::int64_t buffer_size, std::uint64_t seed = 0) const {
    detail::require_in("shuffle", "the buffer's size", buffer_size, 1);
    const auto start = [buffer_size, key = key_for(seed)](cursor<T> items, pass own) {
      return [items = std::move(items), buffer_size, source = random(detail::mix(key, own.number)),
              buffer = std::vector<std::optional<T>>()]() mutable -> std::optional<T> {
        fill(buffer, items, buffer_size);
        if (buffer.empty()) return std::nullopt;
        buffer[static_cast<std::size_t>(source.integer(0, std::ssize(buffer)))].swap(buffer.back());
        std::optional<T> item = std::move(buffer.back());
        buffer.pop_back();
        return item;
      };
    };
    return then(start, true);
  }

  // Without a count, for ever. Each repetition shuffles and draws anew. One that is empty is the last.
  [[nodiscard]] dataset repeat(std::int64_t count = std::numeric_limits<std::int64_t>::max()) const {
    detail::require_in("repeat", "the count", count, 0);
    const auto start = [open = open_, count](pass own) {
      return [open, own, count, begun = std::int64_t{0}, items = cursor<T>()]() mutable {
        if (std::optional<T> item = items.next(); item.has_value() || begun == count) return item;
        items = (*open)(own.repetition(static_cast<detail::hash_t>(begun++)));
        return items.next();
      };
    };
    return detail::pipeline::make(start, random_stages_);
  }

  // The repetition of `repeat()` that has this number, from 0.
  [[nodiscard]] dataset epoch(std::int64_t number) const {
    detail::require_in("epoch", "the number", number, 0);
    return dataset(
        [open = open_, number](pass own) { return (*open)(own.repetition(static_cast<detail::hash_t>(number))); },
        random_stages_);
  }

  [[nodiscard]] dataset take(std::int64_t count) const {
    detail::require_in("take", "the count", count, 0);
    return then([count](cursor<T> items, pass) {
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
    return on_threads([](pass) { return [](T&& item, std::uint64_t) { return std::move(item); }; }, 1, count, false);
  }

 private:
  friend detail::pipeline;
  template <class> friend class dataset;

  dataset(opener open, detail::hash_t random_stages)
      : open_(std::make_shared<const opener>(std::move(open))), random_stages_(random_stages) {}

  // Two stages with one seed still draw differently.
  [[nodiscard]] detail::hash_t key_for(std::uint64_t seed) const { return detail::hash({seed, random_stages_}); }

  template <class Start> [[nodiscard]] auto then(Start start, bool draws = false) const {
    return detail::pipeline::make(
        [open = open_, start = std::move(start)](pass own) { return start((*open)(own), own); },
        random_stages_ + (draws ? 1 : 0));
  }

  template <class Transformation>
  [[nodiscard]] auto on_threads(Transformation transformation, int threads, std::int64_t ahead, bool draws) const {
    using crew = detail::workers<T, decltype(transformation(pass{})(std::declval<T>(), 0))>;
    const auto start = [=, open = open_](pass own) {
      return [workers = std::make_unique<crew>(*open, own, transformation(own), threads,
                                               static_cast<std::size_t>(ahead))] { return workers->next(); };
    };
    return detail::pipeline::make(start, random_stages_ + (draws ? 1 : 0));
  }

  static void fill(std::vector<std::optional<T>>& buffer, cursor<T>& items, std::int64_t size) {
    while (std::ssize(buffer) < size) {
      std::optional<T> item = items.next();
      if (!item.has_value()) return;
      buffer.push_back(std::move(item));
    }
  }

  [[nodiscard]] dataset skipping(std::int64_t first, std::int64_t between) const {
    return then([=](cursor<T> items, pass) {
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
      WEFT_DETAIL_COMPLAIN("batch: the last batch may be short; use a dim with up_to, or pass data::drop_remainder",
                           shape<Batch>)
    }
    constexpr detail::index_t bound = detail::bound_for<Batch>;
    detail::require_in("batch", "the size", size, is_fixed ? detail::larger<detail::index_t>(bound, 1) : 1, bound);
    return then([=](cursor<T> items, pass) {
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
  detail::hash_t random_stages_;
};

}  // namespace data
}  // namespace weft
