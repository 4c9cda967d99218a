// What stencils combine. A formula holds its result and operands, and works on one channel_pack `c`: `start` gives a
// target's state, `factor` what all targets share of a term, `add` takes in a source, and `finish` stores the target.
#pragma once

#include <cstdint>
#include <utility>
#include <weft/nn/detail/channel_pack.hpp>
#include <weft/ops/reduction/reduce.hpp>

namespace weft::detail {

// What a term's offset points into.
enum class term_layout : std::uint8_t {
  numbers,  // nothing: it is the tap's number
  pixels,   // an array with the target's channels
  patches,  // each source, which has a pixel for each tap
};

// A formula's state is Packs packs of T: for all inputs of a group together, or else for each.
template <class T, term_layout Terms, int Packs = 1, int In = 1, int Out = 1, bool SumsInputs = true>
struct formula_traits {
  static constexpr term_layout terms = Terms;
  static constexpr int parts = sizeof(T) == 8 ? 2 : 1;  // the registers of a pack
  static constexpr int state_packs = Packs;
  static constexpr int group_inputs = In, group_outputs = Out;
  static constexpr bool sums_inputs = SumsInputs;
  static constexpr hash_t attribute = hash({static_cast<hash_t>(dtype_code<T>), In, Out});
};

// A convolution in groups of In and Out channels. The filter is [taps, In, channels].
template <class T, int In, int Out> struct filtered_sum {
  static constexpr const char* name = "grouped_convolution";
  using traits = formula_traits<T, term_layout::pixels, 1, In, Out>;
  T* result;
  const T *sources, *filter;

  WEFT_DETAIL_STEP static auto start(const auto& c) { return c.splat(T{}); }
  WEFT_DETAIL_STEP auto factor(const auto& c, index_t term) const { return weights_of(c, term, c.each_input()); }
  WEFT_DETAIL_STEP void add(const auto& c, auto& sum, const auto& weights, index_t source) const {
    add_each(c, sum, weights, source, c.each_input());
  }
  WEFT_DETAIL_STEP void finish(const auto& c, const auto& sum, index_t target) const { c.store(result + target, sum); }

 private:
  template <int... I>
  WEFT_DETAIL_STEP auto weights_of(const auto& c, index_t term, std::integer_sequence<int, I...>) const {
    return in_registers<decltype(start(c)), sizeof...(I)>{{c.load(filter + term + c.template filter_row<I>())...}};
  }
  template <int... I> WEFT_DETAIL_STEP void add_each(const auto& c, auto& sum, const auto& weights, index_t source,
                                                     std::integer_sequence<int, I...>) const {
    ((sum = fma(c.template load_input<I>(sources + source), weights.items[I], sum)), ...);
  }
};

// Its gradient for the filter. The targets are the taps, and the terms are the pixels of the result's gradient g.
template <class T, int In, int Out> struct filter_gradient_sum {
  static constexpr const char* name = "grouped_filter_gradient";
  using traits = formula_traits<T, term_layout::pixels, 1, In, Out, false>;
  T* result;
  const T *sources, *g;

  WEFT_DETAIL_STEP static auto start(const auto& c) { return zeros(c, c.each_input()); }
  WEFT_DETAIL_STEP auto factor(const auto& c, index_t term) const { return c.load(g + term); }
  WEFT_DETAIL_STEP void add(const auto& c, auto& sums, const auto& weight, index_t source) const {
    add_each(c, sums, weight, source, c.each_input());
  }
  WEFT_DETAIL_STEP void finish(const auto& c, const auto& sums, index_t target) const {
    store_each(c, sums, target, c.each_input());
  }

 private:
  template <int... I> WEFT_DETAIL_STEP static auto zeros(const auto& c, std::integer_sequence<int, I...>) {
    return in_registers<decltype(c.splat(T{})), sizeof...(I)>{{(static_cast<void>(I), c.splat(T{}))...}};
  }
  template <int... I> WEFT_DETAIL_STEP void add_each(const auto& c, auto& sums, const auto& weight, index_t source,
                                                     std::integer_sequence<int, I...>) const {
    ((sums.items[I] = fma(c.template load_input<I>(sources + source), weight, sums.items[I])), ...);
  }
  template <int... I> WEFT_DETAIL_STEP void store_each(const auto& c, const auto& sums, index_t target,
                                                       std::integer_sequence<int, I...>) const {
    (c.store(result + target + c.template filter_row<I>(), sums.items[I]), ...);
  }
};

// Reduces the sources. Where those are patches, each term takes its own pixel of one.
template <class T, class Reducer, term_layout Terms = term_layout::numbers> struct reduced_sources {
  static constexpr const char* name = Terms == term_layout::patches          ? "overlap_add"
                                      : std::is_same_v<Reducer, max_reducer> ? "window_max"
                                                                             : "window_sum";
  using traits = formula_traits<T, Terms>;
  static constexpr T identity = Reducer::template identity<T>();
  T* result;
  const T* sources;

  WEFT_DETAIL_STEP static auto start(const auto& c) { return c.splat(T{identity}); }
  WEFT_DETAIL_STEP static index_t factor(const auto&, index_t term) { return Terms == term_layout::patches ? term : 0; }
  WEFT_DETAIL_STEP void add(const auto& c, auto& total, index_t in_patch, index_t source) const {
    total = Reducer::combine(c.load(sources + in_patch + source), total);
  }
  WEFT_DETAIL_STEP void finish(const auto& c, const auto& total, index_t target) const {
    c.store(result + target, total);
  }
};

// The number of the first tap that has a window's largest element, or `none` if there is a NaN.
template <class T> struct winning_tap {
  static constexpr const char* name = "window_argmax";
  using traits = formula_traits<T, term_layout::numbers, 2>;
  static constexpr T lowest = max_reducer::identity<T>();
  std::int32_t* result;
  const T* sources;

  template <class Values, class Taps> struct leader {
    Values value;
    Taps tap;
  };

  WEFT_DETAIL_STEP static auto start(const auto& c) {
    return leader<decltype(c.splat(T{})), decltype(factor(c, 0))>{c.splat(T{lowest}), factor(c, 0)};
  }
  WEFT_DETAIL_STEP static auto factor(const auto& c, index_t term) { return c.splat(static_cast<std::int32_t>(term)); }
  // The taps come from last to first, so the first of equal ones stays.
  WEFT_DETAIL_STEP void add(const auto& c, auto& best, const auto& tap, index_t source) const {
    const auto value = c.load(sources + source);
    best.tap = select(best.value <= value, tap, best.tap);
    best.value = greatest(value, best.value);
  }
  WEFT_DETAIL_STEP void finish(const auto& c, const auto& best, index_t target) const {
    c.store(result + target, select(best.value == best.value, best.tap, factor(c, none)));
  }
};

// Transposed: sums the gradients of the windows that an element has won.
template <class T> struct winners_sum {
  static constexpr const char* name = "max_pool_gradient";
  using traits = formula_traits<T, term_layout::numbers>;
  T* result;
  const T* sources;
  const std::int32_t* winners;

  WEFT_DETAIL_STEP static auto start(const auto& c) { return c.splat(T{}); }
  WEFT_DETAIL_STEP static auto factor(const auto& c, index_t term) { return c.splat(static_cast<std::int32_t>(term)); }
  WEFT_DETAIL_STEP void add(const auto& c, auto& sum, const auto& tap, index_t source) const {
    sum = select(c.load(winners + source) == tap, sum + c.load(sources + source), sum);
  }
  WEFT_DETAIL_STEP void finish(const auto& c, const auto& sum, index_t target) const { c.store(result + target, sum); }
};

}  // namespace weft::detail
