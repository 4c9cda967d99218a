// The input iterator by which `for` walks a dataset.
#pragma once

#include <cstddef>
#include <iterator>
#include <optional>
#include <utility>
#include <weft/data/cursor.hpp>

namespace weft::detail {

template <class T> class pass_iterator {
 public:
  using value_type = T;
  using difference_type = std::ptrdiff_t;

  explicit pass_iterator(data::cursor<T> items) : items_(std::move(items)), item_(items_.next()) {}

  T& operator*() const { return *item_; }
  T* operator->() const { return &*item_; }
  bool operator==(std::default_sentinel_t) const { return !item_.has_value(); }
  void operator++(int) { ++*this; }

  pass_iterator& operator++() {
    item_ = items_.next();
    return *this;
  }

 private:
  data::cursor<T> items_;
  mutable std::optional<T> item_;
};

}  // namespace weft::detail
