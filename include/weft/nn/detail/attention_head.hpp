// What the attention routines share: the operands of one head of keys, and which scores they hide or drop.
//
// The operands are [outer, heads, group, length, depth]. The query heads of a group share one head of keys and values,
// so their queries are taken together as the head's rows: row i is query i / group of member i % group.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <weft/graph/detail/routine.hpp>
#include <weft/ops/state/detail/random_bits.hpp>

namespace weft::detail {

// Some of the rows, or of the keys.
struct attention_block {
  index_t first, count;

  [[nodiscard]] WEFT_HOST_DEVICE index_t end() const { return first + count; }
  [[nodiscard]] WEFT_HOST_DEVICE attention_block part(index_t at, index_t most) const {
    return {first + at, min(most, count - at)};
  }
};

template <class T> inline constexpr T hidden_score = -std::numeric_limits<T>::infinity();
template <class T> inline constexpr T lowest_score = std::numeric_limits<T>::lowest();

struct attention_sizes {
  index_t queries, keys, heads, group, depth, value_depth;

  WEFT_HOST_DEVICE constexpr explicit attention_sizes(const routine_item& item)
      : queries(item.rows),
        keys(item.columns),
        heads(item.extents[0]),
        group(item.extents[1]),
        depth(item.extents[2]),
        value_depth(item.extents[3]) {}

  [[nodiscard]] WEFT_HOST_DEVICE constexpr index_t rows() const { return queries * group; }
};

// Stored is T, or half floats.
template <class T, class Stored> struct attention_head : attention_sizes {
  index_t number;  // among all outer * heads
  bool is_causal;
  strided_array<T> q;
  strided_array<Stored> k, v;
  strided_array<bool> keep{};  // without data if there is no mask
  std::int64_t random_key = 0;
  float rate = 0;  // of dropout

  WEFT_HOST_DEVICE attention_head(const routine_item& item, index_t head, bool causal, const strided_array<T>& all_q,
                                  const strided_array<Stored>& all_k, const strided_array<Stored>& all_v)
      : attention_sizes(item), number(head), is_causal(causal), q(own(all_q)), k(own(all_k)), v(own(all_v)) {}

  // The optional operands, told apart by their types.
  WEFT_HOST_DEVICE void take(const strided_array<bool>& mask) { keep = own(mask); }
  WEFT_HOST_DEVICE void take(const strided_array<std::int64_t>& keys_of_draws) {
    random_key = *own(keys_of_draws).data;
  }
  WEFT_HOST_DEVICE void take(const strided_array<float>& dropout_rate) { rate = *dropout_rate.data; }

  template <class U> [[nodiscard]] WEFT_HOST_DEVICE strided_array<U> own(strided_array<U> all) const {
    all.data += number / heads * all.strides[0] + number % heads * all.strides[1];
    return all;
  }

  template <class U> [[nodiscard]] WEFT_HOST_DEVICE const U* row_of(const strided_array<U>& array, index_t row) const {
    return array.data +
           (group == 1 ? row * array.strides[3] : row % group * array.strides[2] + row / group * array.strides[3]);
  }
  [[nodiscard]] WEFT_HOST_DEVICE const Stored* key(index_t i) const { return k.data + i * k.strides[3]; }
  [[nodiscard]] WEFT_HOST_DEVICE const Stored* value(index_t i) const { return v.data + i * v.strides[3]; }

  // Of a row in a dense array [group, queries].
  [[nodiscard]] WEFT_HOST_DEVICE index_t place_of(index_t row) const {
    return group == 1 ? row : row % group * queries + row / group;
  }

  [[nodiscard]] WEFT_HOST_DEVICE T scale() const { return depth == 0 ? 1 : 1 / std::sqrt(static_cast<T>(depth)); }

  // How many keys causality leaves to the row. The queries are the last of the keys' positions.
  [[nodiscard]] WEFT_HOST_DEVICE index_t visible_keys(index_t row) const {
    return is_causal ? max<index_t>((group == 1 ? row : row / group) + 1 + keys - queries, 0) : keys;
  }

  // Gives the scores that are not seen minus infinity. That of row i and key j is at i * row_stride + j * key_stride.
  template <class Group> WEFT_DETAIL_IN_KERNELS void hide(T* scores, attention_block some_rows, index_t row_stride,
                                                          attention_block some_keys, index_t key_stride) const {
    if (visible_keys(some_rows.first) < some_keys.end()) {
      for_each_in_group<Group>(0, some_rows.count, [&](index_t i) {
        for (index_t j = max<index_t>(visible_keys(some_rows.first + i) - some_keys.first, 0); j < some_keys.count; ++j)
          scores[i * row_stride + j * key_stride] = hidden_score<T>;
      });
    }
    if (keep.data == nullptr) return;
    const index_t step = keep.strides[4];
    if (keep.strides[2] == 0 && keep.strides[3] == 0) {  // as a mask of padding
      return for_each_in_group<Group>(0, some_keys.count, [&](index_t j) {
        if (keep.data[(some_keys.first + j) * step]) return;
        for (index_t i = 0; i < some_rows.count; ++i) scores[i * row_stride + j * key_stride] = hidden_score<T>;
      });
    }
    for_each_in_group<Group>(0, some_rows.count, [&](index_t i) {
      const bool* const kept = row_of(keep, some_rows.first + i) + some_keys.first * step;
      T unused;  // a store without a branch, which could not be predicted
      for (index_t j = 0; j < some_keys.count; ++j) {
        T* const targets[] = {scores + i * row_stride + j * key_stride, &unused};
        *targets[kept[j * step] ? 1 : 0] = hidden_score<T>;
      }
    });
  }

  // Of the draw for the row's first key: its position in [heads, group, queries, keys].
  [[nodiscard]] WEFT_HOST_DEVICE std::int64_t first_draw(index_t row) const {
    return (number % heads * rows() + place_of(row)) * keys;
  }

  // Whether dropout leaves the weights at these positions.
  template <class Positions> [[nodiscard]] WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE auto survives(Positions at) const {
    const auto fraction = fraction_op<float, 0, 24>::apply(random_bits_op::apply(Positions(random_key), at));
    return decltype(fraction)(rate) <= fraction;
  }
};

// Divides a thread group's scratch memory. Without memory, it only counts.
class scratch_divider {
 public:
  WEFT_HOST_DEVICE constexpr explicit scratch_divider(std::byte* memory) : memory_(memory) {}

  template <class T> WEFT_HOST_DEVICE constexpr T* take(index_t count) {
    T* const part = memory_ == nullptr ? nullptr : reinterpret_cast<T*>(memory_ + bytes_);
    bytes_ += round_up<index_t>(count * index_t{sizeof(T)}, 64);
    return part;
  }

  [[nodiscard]] WEFT_HOST_DEVICE constexpr index_t bytes() const { return bytes_; }

 private:
  std::byte* memory_;
  index_t bytes_ = 0;
};

}  // namespace weft::detail
