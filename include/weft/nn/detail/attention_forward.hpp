// Attention for a block of rows, over one block of keys after another, with a running maximum (Dao and others, 2022).
// Each lane has a row, so the softmax combines no lanes, and keys and values need no transposing.
#pragma once

#include <weft/nn/detail/attention_head.hpp>
#include <weft/nn/detail/attention_staging.hpp>

namespace weft::detail {

inline constexpr index_t forward_rows = 128, forward_keys = 128;

template <class T> struct forward_scratch {
  T *queries, *outputs;  // in panels
  T *keys, *values;      // a block, as rows
  T* scores;             // [keys, panel]
  T *maxima, *sums;      // of each row
  std::int64_t* draws;   // see attention_head::first_draw

  WEFT_HOST_DEVICE constexpr forward_scratch(scratch_divider& memory, const attention_sizes& sizes)
      : queries(memory.take<T>(forward_rows * sizes.depth)),
        outputs(memory.take<T>(forward_rows * sizes.value_depth)),
        keys(memory.take<T>(forward_keys * staged_stride(sizes.depth))),
        values(memory.take<T>(forward_keys * staged_stride(sizes.value_depth))),
        scores(memory.take<T>(forward_keys * max_panel_width)),
        maxima(memory.take<T>(forward_rows)),
        sums(memory.take<T>(forward_rows)),
        draws(memory.take<std::int64_t>(forward_rows)) {}
};

// Of one head, and null if not wanted. A row's statistics are its greatest score, and 1 over its sum of exponentials.
template <class T> struct attention_outputs {
  T *values, *statistics;
};

template <class Group, class T, class Stored> class attention_forward {
  using staging = attention_staging<Group, T>;
  using pack = typename staging::pack;
  static constexpr index_t lanes = staging::lanes, panel = staging::panel;

 public:
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_NOINLINE static void run(const attention_head<T, Stored>& head,
                                                              attention_block rows, const forward_scratch<T>& in,
                                                              attention_outputs<T> out) {
    staging::rows_to_panels(
        in.queries, [&](index_t i) { return head.row_of(head.q, rows.first + i); }, rows.count, head.depth,
        head.scale());
    staging::fill(in.outputs, round_up(rows.count, index_t{panel}) * head.value_depth, 0);
    staging::fill(in.maxima, rows.count, lowest_score<T>);
    staging::fill(in.sums, rows.count, 0);
    if (head.rate > 0)
      for_each_in_group<Group>(0, forward_rows, [&](index_t i) { in.draws[i] = head.first_draw(rows.first + i); });

    const attention_block all_keys{0, head.visible_keys(rows.end() - 1)};
    for (index_t first = 0; first < all_keys.count; first += forward_keys) {
      const attention_block keys = all_keys.part(first, forward_keys);
      staging::copy_rows(
          in.keys, staged_stride(head.depth), [&](index_t j) { return head.key(first + j); }, keys.count, head.depth);
      staging::copy_rows(
          in.values, staged_stride(head.value_depth), [&](index_t j) { return head.value(first + j); }, keys.count,
          head.value_depth);
      for (index_t at = 0; at < rows.count; at += panel) {
        const attention_block some = rows.part(at, panel);
        const attention_block seen = keys.part(0, head.visible_keys(some.end() - 1) - first);
        const attention_block next = all_keys.part(first + forward_keys + at, panel);
        if (seen.count > 0) attend(head, in, at, some, seen, next);
      }
    }

    for_each_in_group<Group>(0, rows.count, [&](index_t i) {
      in.sums[i] = in.sums[i] == 0 ? 0 : 1 / in.sums[i];
      if (out.statistics == nullptr) return;
      T* const statistics = out.statistics + 2 * head.place_of(rows.first + i);
      statistics[0] = in.maxima[i], statistics[1] = in.sums[i];
    });
    if (out.values == nullptr) return;
    staging::panels_to_rows([&](index_t i) { return out.values + head.place_of(rows.first + i) * head.value_depth; },
                            in.outputs, rows.count, head.value_depth, in.sums);
  }

 private:
  // One panel of rows, which begins at the item's row `at`. It prefetches a key of `next` for each row.
  WEFT_DETAIL_IN_KERNELS static void attend(const attention_head<T, Stored>& head, const forward_scratch<T>& in,
                                            index_t at, attention_block rows, attention_block keys,
                                            attention_block next) {
    const index_t packs = divide_up(rows.count, index_t{lanes});
    T* const outputs = in.outputs + at * head.value_depth;
    Group::multiply(panel_product<T>{keys.count, packs * lanes, head.depth, in.keys, staged_stride(head.depth), 1,
                                     in.queries + at * head.depth, in.scores, false});
    head.template hide<Group>(in.scores, rows, 1, keys, panel);
    for_each_in_group<Group>(0, packs, [&](index_t p) {
      const index_t row = at + p * lanes;
      T* const scores = in.scores + p * lanes;
      for (index_t j = p * lanes; j < min((p + 1) * lanes, next.count); ++j) {
        prefetch_row(head.key(next.first + j), head.depth);
        prefetch_row(head.value(next.first + j), head.value_depth);
      }
      const pack decay = exponentiate(scores, keys.count, in.maxima + row, in.sums + row);
      for (index_t d = 0, end = keys.first == 0 ? 0 : head.value_depth; d < end; ++d)
        staging::store(outputs + d * panel + p * lanes, staging::load(outputs + d * panel + p * lanes) * decay);
      if (head.rate > 0) drop(head, scores, keys, in.draws + row);
    });
    Group::multiply(panel_product<T>{head.value_depth, packs * lanes, keys.count, in.values, 1,
                                     staged_stride(head.value_depth), in.scores, outputs, true});
  }

  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static void prefetch_row(const Stored* row, index_t length) {
    for (index_t at = 0; at < length * index_t{sizeof(Stored)}; at += 64) Group::prefetch(row, at);
  }

  // Returns the factor for what the earlier keys gave. A NaN leaves the maximum alone, and reaches the sum.
  WEFT_DETAIL_IN_KERNELS static pack exponentiate(T* scores, index_t keys, T* maxima, T* sums) {
    const pack earlier = staging::load(maxima);
    pack even = earlier, odd = earlier;
    for (index_t j = 0; j < keys; j += 2) {
      even = max_or_second(staging::load(scores + j * panel), even);
      odd = max_or_second(staging::load(scores + min(j + 1, keys - 1) * panel), odd);
    }
    const pack maximum = max_or_second(even, odd), decay = exp(earlier - maximum);
    pack sum = 0;
    for (index_t j = 0; j < keys; ++j) {
      const pack weight = exp(staging::load(scores + j * panel) - maximum);
      staging::store(scores + j * panel, weight);
      sum = sum + weight;
    }
    staging::store(maxima, maximum);
    staging::store(sums, fma(staging::load(sums), decay, sum));
    return decay;
  }

  WEFT_DETAIL_IN_KERNELS static void drop(const attention_head<T, Stored>& head, T* weights, attention_block keys,
                                          const std::int64_t* draws) {
    const auto first = Group::template load<true>(draws, lanes);
    for (index_t j = 0; j < keys.count; ++j) {
      const auto stays = head.survives(first + decltype(first)(keys.first + j));
      staging::store(weights + j * panel, select(stays, staging::load(weights + j * panel), pack(0)));
    }
  }
};

}  // namespace weft::detail
