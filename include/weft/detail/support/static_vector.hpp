// Vectors of fixed capacity. Memory allocated in a constant evaluation cannot outlive it, so results leave in these.
#pragma once

#include <weft/detail/support/constexpr_vector.hpp>

namespace weft::detail {

template <class T, int Capacity> struct static_vector {
  T items[Capacity + 1]{};
  int size = 0;  // may exceed Capacity, in which case no item was kept

  constexpr static_vector() = default;
  constexpr explicit static_vector(const constexpr_vector<T>& source) { fill(source); }

  constexpr void fill(const constexpr_vector<T>& source) {
    size = source.size();
    if (size > Capacity) return;
    const T* const from = source.begin();
    for (int i = 0, count = size; i != count; ++i) items[i] = from[i];
  }

  template <int SourceCapacity> constexpr void fill(const static_vector<T, SourceCapacity>& source) {
    size = source.size;
    for (int i = 0, count = size; i != count; ++i) items[i] = source.items[i];
  }
};

template <int Size, class T> constexpr static_vector<T, Size> static_copy(const T* items) {
  static_vector<T, Size> result;
  result.size = Size;
  for (int i = 0; i != Size; ++i) result.items[i] = items[i];
  return result;
}

template <class Source, int Capacity>
inline constexpr static_vector<typename Source::item_type, Capacity> collected_with_capacity{
    Source::collect(*Source::graph)};

// The vector Source::collect(*Source::graph) as a constant. It is computed again only if it outgrows Source::guess.
// The graph is an argument because GCC tries to evaluate whatever has none, once more, when it instantiates a function.
template <class Source> struct collected {
  using item_type = typename Source::item_type;
  static constexpr int count = collected_with_capacity<Source, Source::guess>.size;
  static constexpr static_vector<item_type, count> value =
      static_copy<count>(collected_with_capacity<Source, max(Source::guess, count)>.items);
};

// nvcc copies a whole constant whenever an instantiation reads a part of it, so templates read long vectors in pages.
// Source::value is a static_vector.
inline constexpr int page_size = 32;

template <class Source, int Page> constexpr auto make_page() {
  struct {
    int count = 0;
    typename Source::item_type items[page_size]{};
  } page;
  for (int i = Page * page_size; i < Source::value.size && page.count < page_size; ++i) {
    page.items[page.count++] = Source::value.items[i];
  }
  return page;
}

template <class Source, int Page> inline constexpr auto page_of = make_page<Source, Page>();

template <class Source, int I> constexpr typename Source::item_type item_of() {
  return page_of<Source, I / page_size>.items[I % page_size];
}

}  // namespace weft::detail
