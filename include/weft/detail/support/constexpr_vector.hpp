// Containers for constant evaluation. Compilers interpret every call, and std::vector makes about ten for each one
// here. Indexing a pointer is cheaper still, so a pass keeps begin() of tables that it reads often and never extends.
#pragma once

#include <type_traits>
#include <weft/detail/support/hash.hpp>
#include <weft/detail/support/macros.hpp>

namespace weft::detail {

inline constexpr int none = -1;

template <class T> class constexpr_vector {
 public:
  constexpr constexpr_vector() = default;
  constexpr explicit constexpr_vector(int size) : items_(new T[size + 1]()), size_(size), capacity_(size) {}
  constexpr constexpr_vector(int size, T value) : items_(new T[size + 1]), size_(size), capacity_(size) {
    T* const items = items_;
    for (int i = 0; i != size; ++i) items[i] = value;
  }
  constexpr_vector(const constexpr_vector&) = delete;
  constexpr_vector& operator=(const constexpr_vector&) = delete;
  constexpr_vector& operator=(constexpr_vector&&) = delete;
  constexpr constexpr_vector(constexpr_vector&& other) noexcept
      : items_(other.items_), size_(other.size_), capacity_(other.capacity_) {
    other.items_ = nullptr;
    other.size_ = other.capacity_ = 0;
  }
  constexpr ~constexpr_vector() { delete[] items_; }

  [[nodiscard]] constexpr int size() const { return size_; }
  [[nodiscard]] constexpr bool empty() const { return size_ == 0; }
  constexpr T& operator[](int i) { return items_[i]; }
  constexpr const T& operator[](int i) const { return items_[i]; }
  constexpr T& back() { return items_[size_ - 1]; }
  constexpr T* begin() { return items_; }
  constexpr T* end() { return size_ == 0 ? items_ : items_ + size_; }
  [[nodiscard]] constexpr const T* begin() const { return items_; }
  [[nodiscard]] constexpr const T* end() const { return size_ == 0 ? items_ : items_ + size_; }

  // Returns the new item's index. References to items do not survive it.
  constexpr int push(T item) {
    const int index = size_;
    if (index == capacity_) grow(1);
    items_[index] = item;
    size_ = index + 1;
    return index;
  }

  // These return the first new item's index.
  constexpr int push(int count, T item) {
    const int first = size_;
    if (first + count > capacity_) grow(count);
    size_ = first + count;
    for (int i = 0; i != count; ++i) items_[first + i] = item;
    return first;
  }
  constexpr int append(const T* items, int count) {
    const int first = size_;
    if (first + count > capacity_) grow(count);
    size_ = first + count;
    for (int i = 0; i != count; ++i) items_[first + i] = items[i];
    return first;
  }

  constexpr T pop() { return items_[--size_]; }
  constexpr void truncate(int size) { size_ = size; }

  constexpr void reserve(int capacity) {
    if (capacity <= capacity_) return;
    T* grown = new T[capacity];
    const T* const old = items_;
    for (int i = 0, size = size_; i != size; ++i) grown[i] = old[i];
    delete[] old;
    items_ = grown;
    capacity_ = capacity;
  }

 private:
  template <hash_t> friend class bucket_index;

  // A compiler pays for each item that it copies or constructs, and next to nothing for room that stays empty.
  constexpr void grow(int count) {
    if (std::is_constant_evaluated() && std::is_trivially_default_constructible_v<T>) count += 6 * capacity_ + 56;
    reserve(2 * capacity_ + 7 + count);
  }

  T* items_ = nullptr;
  int size_ = 0;
  int capacity_ = 0;
};

// Numbers distinct hashes in order of arrival. Compilers clear a member array at once but an allocated one item by
// item, so the buckets never grow.
template <hash_t Buckets> class bucket_index {
 public:
  [[nodiscard]] constexpr int size() const { return entries_.size_; }

  [[nodiscard]] constexpr int find(hash_t key) const {
    int number = latest_[key % Buckets] - 1;
    while (number != none && entries_.items_[number].key != key) number = entries_.items_[number].earlier;
    return number;
  }

  // The key's number, which is size() before the call if the key is new.
  constexpr int insert(hash_t key) {
    const int number = find(key);
    return number != none ? number : insert_new(key);
  }

  constexpr int insert_new(hash_t key) {
    const hash_t bucket = key % Buckets;
    const int number = entries_.push({key, latest_[bucket] - 1});
    latest_[bucket] = number + 1;
    return number;
  }

 private:
  struct entry {
    hash_t key;
    int earlier;  // in its bucket
  };

  constexpr_vector<entry> entries_;
  int latest_[Buckets]{};  // one more than the number of each bucket's last key
};

// For the nodes of a graph.
using hash_index = bucket_index<2039>;

// Many short lists of integers in one table. A list is the index of its head, or `none`.
class list_pool {
 public:
  struct cell {
    int value;
    int next;
  };

  constexpr void prepend(int& list, int value) { list = cells_.push({value, list}); }
  constexpr cell operator[](int list) const { return cells_[list]; }

 private:
  constexpr_vector<cell> cells_;
};

constexpr int length_of(const auto& range) { return static_cast<int>(range.size()); }

template <class T> WEFT_HOST_DEVICE constexpr T max(T a, T b) { return a < b ? b : a; }
template <class T> WEFT_HOST_DEVICE constexpr T min(T a, T b) { return b < a ? b : a; }
template <class T> WEFT_HOST_DEVICE constexpr T divide_up(T a, T b) { return (a + b - 1) / b; }
template <class T> WEFT_HOST_DEVICE constexpr T round_up(T a, T multiple) { return divide_up(a, multiple) * multiple; }

}  // namespace weft::detail
