// Attention for a few rows, as in decoding. They would leave most lanes empty, and each key is worth only one visit. So
// the lanes run along the depth, and keys and values are read where they lie.
#pragma once

#include <utility>
#include <weft/nn/detail/attention_forward.hpp>
#include <weft/ops/reduction/reduce.hpp>

namespace weft::detail {

template <class Group, class Stored> class attention_decode {
  using head_type = attention_head<float, Stored>;
  using staging = attention_staging<Group, float>;
  using pack = typename staging::pack;
  static constexpr index_t lanes = staging::lanes, max_rows = 4;
  static constexpr index_t block = forward_keys;  // and the scores are [rows, block]

 public:
  WEFT_DETAIL_IN_KERNELS static bool suits(const head_type& head) {
    return head.rows() <= max_rows && head.depth % lanes == 0 && head.value_depth % lanes == 0 && head.rate == 0;
  }

  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_NOINLINE static void run(const head_type& head, const forward_scratch<float>& in,
                                                              attention_outputs<float> out) {
    const index_t rows = head.rows(), width = head.value_depth;
    staging::copy_rows(
        in.queries, head.depth, [&](index_t i) { return head.row_of(head.q, i); }, rows, head.depth, head.scale());
    staging::fill(in.outputs, rows * width, 0);
    staging::fill(in.maxima, rows, lowest_score<float>);
    staging::fill(in.sums, rows, 0);
    for (index_t first = 0; first < head.keys; first += block) {
      const attention_block keys = attention_block{0, head.keys}.part(first, block);
      if (rows == 1) attend<0>(head, in, keys);
      if (rows == 2) attend<0, 1>(head, in, keys);
      if (rows == 3) attend<0, 1, 2>(head, in, keys);
      if (rows == 4) attend<0, 1, 2, 3>(head, in, keys);
    }
    for_each_in_group<Group>(0, rows, [&](index_t i) {
      const float inverse = in.sums[i] == 0 ? 0 : 1 / in.sums[i];
      const index_t place = head.place_of(i);
      for (index_t d = 0; out.values != nullptr && d < width; d += lanes)
        staging::store(out.values + place * width + d, staging::load(in.outputs + i * width + d) * pack(inverse));
      if (out.statistics != nullptr) out.statistics[2 * place] = in.maxima[i], out.statistics[2 * place + 1] = inverse;
    });
  }

 private:
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static pack load(const Stored* from) {
    return Group::template load_widened<true>(from, lanes);
  }

  // R are the rows.
  template <int... R> WEFT_DETAIL_IN_KERNELS static void attend(const head_type& head, const forward_scratch<float>& in,
                                                                attention_block keys) {
    constexpr int rows = sizeof...(R), packs = rows < 4 || Group::registers > 16 ? 4 : 2;
    for_each_in_group<Group>(0, divide_up(keys.count, index_t{lanes}),
                             [&](index_t p) { score<R...>(head, in, p * lanes, keys.part(p * lanes, lanes)); });
    exponentiate(head, in, keys);
    for_each_in_group<Group>(0, divide_up(head.value_depth, packs * lanes), [&](index_t part) {
      add_values<packs>(head, in, keys, part * packs * lanes, std::make_integer_sequence<int, rows * packs>{});
    });
  }

  // Of up to a pack of keys. Meanwhile their values, and the keys of the next block, come from memory.
  template <int... R> WEFT_DETAIL_IN_KERNELS static void score(const head_type& head, const forward_scratch<float>& in,
                                                               index_t at, attention_block keys) {
    constexpr index_t line = 64, element = sizeof(Stored);
    const index_t depth = head.depth;
    pack squares[sizeof...(R)][lanes];
    for (index_t j = 0; j < lanes; ++j) {
      const index_t number = keys.first + min(j, keys.count - 1);
      const Stored* const key = head.key(number);
      for (index_t b = 0; b < head.value_depth * element; b += line) Group::prefetch(head.value(number), b);
      for (index_t b = 0; b < depth * element; b += line) Group::prefetch(key, block * head.k.strides[3] * element + b);
      pack sums[] = {(static_cast<void>(R), pack(0))...};
      for (index_t d = 0; d < depth; d += lanes) {
        const pack elements = load(key + d);
        ((sums[R] = fma(staging::load(in.queries + R * depth + d), elements, sums[R])), ...);
      }
      ((squares[R][j] = sums[R]), ...);
    }
    (staging::store(in.scores + R * block + at, Group::sum_of_each(squares[R])), ...);
  }

  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_NOINLINE static void exponentiate(const head_type& head,
                                                                       const forward_scratch<float>& in,
                                                                       attention_block keys) {
    head.template hide<Group>(in.scores, {0, head.rows()}, block, keys, 1);
    for_each_in_group<Group>(0, head.rows(), [&](index_t i) {
      float* const scores = in.scores + i * block;
      for (index_t j = keys.count; j % lanes != 0; ++j) scores[j] = hidden_score<float>;
      pack maxima = in.maxima[i], sums = 0;
      for (index_t j = 0; j < keys.count; j += lanes) maxima = max_or_second(staging::load(scores + j), maxima);
      const float maximum = Group::template reduce<max_reducer>(maxima);
      for (index_t j = 0; j < keys.count; j += lanes) {
        const pack weights = exp(staging::load(scores + j) - pack(maximum));
        staging::store(scores + j, weights);
        sums = sums + weights;
      }
      const float decay = Group::template reduce<max_reducer>(exp(pack(in.maxima[i] - maximum)));
      in.maxima[i] = maximum, in.sums[i] = in.sums[i] * decay + Group::template reduce<sum_reducer>(sums);
      float* const outputs = in.outputs + i * head.value_depth;
      for (index_t d = 0; d < head.value_depth; d += lanes)
        staging::store(outputs + d, staging::load(outputs + d) * pack(decay));
    });
  }

  // Sum I is of row I / Packs. Packs beyond the depth repeat the last.
  template <int Packs, int... I> WEFT_DETAIL_IN_KERNELS static void add_values(const head_type& head,
                                                                               const forward_scratch<float>& in,
                                                                               attention_block keys, index_t column,
                                                                               std::integer_sequence<int, I...>) {
    const index_t width = head.value_depth;
    const index_t columns[] = {min(column + I % Packs * lanes, width - lanes)...};
    pack sums[] = {staging::load(in.outputs + I / Packs * width + columns[I])...};
    for (index_t j = 0; j < keys.count; ++j) {
      const Stored* const value = head.value(keys.first + j);
      ((sums[I] = fma(pack(in.scores[I / Packs * block + j]), load(value + columns[I]), sums[I])), ...);
    }
    (staging::store(in.outputs + I / Packs * width + columns[I], sums[I]), ...);
  }
};

}  // namespace weft::detail
