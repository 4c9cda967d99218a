// Memory allocated in a constant evaluation cannot outlive it, so results leave through fixed arrays.
#pragma once

#include <weft/support/table.hpp>

namespace weft::detail {

template <class T, int Capacity> struct frozen {
  T items[Capacity + 1]{};
  int size = 0;  // may exceed Capacity, in which case no item was kept

  constexpr frozen() = default;
  constexpr explicit frozen(const table<T>& source) { fill(source); }

  constexpr void fill(const table<T>& source) {
    size = source.size();
    if (size > Capacity) return;
    for (int i = 0; i < size; ++i) items[i] = source[i];
  }

  template <int Other> constexpr void fill(const frozen<T, Other>& source) {
    for (size = 0; size < source.size; ++size) items[size] = source.items[size];
  }
};

template <int Size, class T, int Capacity> constexpr frozen<T, Size> trimmed(const frozen<T, Capacity>& source) {
  frozen<T, Size> result;
  result.fill(source);
  return result;
}

// nvcc copies a whole constant whenever an instantiation reads a part of it, so templates read long tables in pages.
// Source::value is a `frozen`.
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
