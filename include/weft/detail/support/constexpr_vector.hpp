// Containers for constant evaluation. Compilers interpret every call, and std::vector makes about ten where these make
// one. Indexing a pointer is cheaper still, so a pass keeps begin() of vectors that it reads often and never extends.
#pragma once

#include <type_traits>
#include <weft/detail/support/arithmetic.hpp>
#include <weft/detail/support/hash.hpp>

namespace weft::detail {

// A growing array, like std::vector, for use within one constant evaluation.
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
  constexpr constexpr_vector& operator=(constexpr_vector&& other) noexcept {
    T* const old = items_;
    items_ = other.items_, size_ = other.size_, capacity_ = other.capacity_;
    other.items_ = old;  // for it to free
    other.size_ = other.capacity_ = 0;
    return *this;
  }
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

// A chained hash table that numbers its keys in order of insertion. Compilers clear a member array at once but an
// allocated one item by item, so the number of buckets is fixed.
template <hash_t Buckets> class bucket_index {
 public:
  [[nodiscard]] constexpr int size() const { return entries_.size_; }

  [[nodiscard]] constexpr int find(hash_t key) const {
    int number = heads_[key % Buckets] - 1;
    while (number != none && entries_.items_[number].key != key) number = entries_.items_[number].previous;
    return number;
  }

  // The key's number, which is size() before the call if the key is new.
  constexpr int insert(hash_t key) {
    const int number = find(key);
    return number != none ? number : insert_new(key);
  }

  // For a key that is known to be absent.
  constexpr int insert_new(hash_t key) {
    const hash_t bucket = key % Buckets;
    const int number = entries_.push({key, heads_[bucket] - 1});
    heads_[bucket] = number + 1;
    return number;
  }

 private:
  struct entry {
    hash_t key;
    int previous;  // the previous entry of its bucket, or `none`
  };

  constexpr_vector<entry> entries_;
  int heads_[Buckets]{};  // one more than the number of each bucket's last key; 0 if it has none
};

// For the nodes of a graph.
using hash_index = bucket_index<2039>;

// Many short linked lists of integers in one vector. A list is the index of its head, or `none`.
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

}  // namespace weft::detail
