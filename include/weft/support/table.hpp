// Containers for constant evaluation. Compilers interpret every call, and std::vector makes about ten for each one
// here.
#pragma once

#include <weft/support/hash.hpp>
#include <weft/support/macros.hpp>

namespace weft::detail {

inline constexpr int none = -1;

template <class T> class table {
 public:
  constexpr table() = default;
  constexpr explicit table(int size) : items_(new T[size + 1]()), size_(size), capacity_(size) {}
  constexpr table(int size, T value) : items_(new T[size + 1]), size_(size), capacity_(size) {
    for (T *item = items_, *last = item + size; item != last; ++item) *item = value;
  }
  table(const table&) = delete;
  table& operator=(const table&) = delete;
  table& operator=(table&&) = delete;
  constexpr table(table&& other) noexcept : items_(other.items_), size_(other.size_), capacity_(other.capacity_) {
    other.items_ = nullptr;
    other.size_ = other.capacity_ = 0;
  }
  constexpr ~table() { delete[] items_; }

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
    if (size_ == capacity_) reserve(2 * capacity_ + 8);
    items_[size_] = item;
    return size_++;
  }
  constexpr T pop() { return items_[--size_]; }
  constexpr void truncate(int size) { size_ = size; }

  constexpr void reserve(int capacity) {
    if (capacity <= capacity_) return;
    T* grown = new T[capacity];
    for (int i = 0; i < size_; ++i) grown[i] = items_[i];
    delete[] items_;
    items_ = grown;
    capacity_ = capacity;
  }

 private:
  T* items_ = nullptr;
  int size_ = 0;
  int capacity_ = 0;
};

// Numbers distinct hashes in order of arrival.
class hash_index {
 public:
  constexpr explicit hash_index(int expected = 8) { rebuild(2 * expected + 1); }
  hash_index(const hash_index&) = delete;
  hash_index& operator=(const hash_index&) = delete;
  hash_index& operator=(hash_index&&) = delete;
  constexpr hash_index(hash_index&& other) noexcept
      : keys_(static_cast<table<hash_t>&&>(other.keys_)), slots_(other.slots_), slot_count_(other.slot_count_) {
    other.slots_ = nullptr;
  }
  constexpr ~hash_index() { delete[] slots_; }

  [[nodiscard]] constexpr int size() const { return keys_.size(); }
  [[nodiscard]] constexpr int find(hash_t key) const { return slots_[slot_of(key)] - 1; }

  // The key's number, which is size() before the call if the key is new.
  constexpr int insert(hash_t key) {
    int& slot = slots_[slot_of(key)];
    if (slot != 0) return slot - 1;
    const int number = keys_.push(key);
    slot = number + 1;
    if (2 * number >= slot_count_) rebuild(4 * slot_count_ + 1);
    return number;
  }

 private:
  [[nodiscard]] constexpr int slot_of(hash_t key) const {
    int slot = static_cast<int>(key % static_cast<hash_t>(slot_count_));
    for (int taken = slots_[slot]; taken != 0 && keys_[taken - 1] != key; taken = slots_[slot]) {
      slot = (slot + 1) % slot_count_;
    }
    return slot;
  }

  constexpr void rebuild(int slot_count) {
    delete[] slots_;
    slots_ = new int[slot_count]();
    slot_count_ = slot_count;
    keys_.reserve(slot_count / 2 + 2);
    for (int i = 0; i < keys_.size(); ++i) slots_[slot_of(keys_[i])] = i + 1;
  }

  table<hash_t> keys_;
  int* slots_ = nullptr;
  int slot_count_ = 0;
};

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
  table<cell> cells_;
};

constexpr int length_of(const auto& range) { return static_cast<int>(range.size()); }

template <class T> WEFT_HOST_DEVICE constexpr T larger(T a, T b) { return a < b ? b : a; }
template <class T> WEFT_HOST_DEVICE constexpr T smaller(T a, T b) { return b < a ? b : a; }
template <class T> WEFT_HOST_DEVICE constexpr T divide_up(T a, T b) { return (a + b - 1) / b; }
template <class T> WEFT_HOST_DEVICE constexpr T round_up(T a, T multiple) { return divide_up(a, multiple) * multiple; }

}  // namespace weft::detail
