/// @file
/// The cache of keys or values with which a decoder attends to what earlier runs have read.
#pragma once

#include <type_traits>
#include <weft/layers/layer.hpp>
#include <weft/ops/shape/take.hpp>
#include <weft/ops/state/assign.hpp>

namespace weft {
namespace detail {

struct starts_as_zeros_op {
  static constexpr operation describe() {
    return {.kind = op_kind::alias, .name = "starts_as_zeros", .options = option::starts_as_zeros};
  }
};

struct cache_name : rule {
  WEFT_DETAIL_NAMED("cache")
  static constexpr const char* failure = "position {} is outside [0, {})";
};

// Each head has a run of rows of its own, which attention reads from end to end.
template <auto Seen, class Stored, class Name, class X> constexpr auto cached_rows(X rows, auto past) {
  constexpr int time = shape_of<X>::rank - 2;
  constexpr index_t positions = bound_of(extent_of(Seen));
  constexpr auto capacity = product<positions>;
  constexpr auto heads = count_of<shape_of<X>, 0, time>();
  constexpr auto length = axis_of<shape_of<X>, time>();
  constexpr auto depth = axis_of<shape_of<X>, time + 1>();
  constexpr auto all_rows = product<heads, capacity>;
  using stored_shape = shape<all_rows, depth>;
  constexpr hash_t zeros =
      decltype(make<starts_as_zeros_op, Stored, stored_shape>(zeros_of<Stored, stored_shape>()))::id;
  const auto variable = read_at<declaration<Name, Stored, stored_shape, zeros, false, true>>(start_token);

  const auto places = past + weft::range<length, std::int64_t>();
  const auto starts = insert_axis<1>(weft::range<heads, std::int64_t>() * extent_as<std::int64_t, capacity>());
  const auto indices = with_effects(starts + places, check_indices<cache_name, capacity>(places));
  const auto written = scatter_update_rule::write(
      variable, indices, reshape_to<shape<heads, length, depth>>(cast_op<Stored>::build(rows)));
  return cast_op<dtype_of<X>>::build(take_rule<time, Seen>::build(
      reshape_to<with_axis<shape_of<X>, time, capacity>>(written), past + extent_as<std::int64_t, length>()));
}

}  // namespace detail

namespace layers {

/// Stores the keys or values of new positions, and gives those of all positions so far.
///
/// The store is a local variable, so a frozen session can write it, and each fork has its own. It starts as zeros and
/// needs no initializer. On the CPU, only the positions that have been written take memory.
/// @tparam Seen a `dim` with `up_to`, whose bound is the most positions. A run gives it the value `past + length`.
/// @tparam Stored the element type of the store; by default that of `rows`. `float16` halves the memory, and attention
///   reads it in place.
/// @param path the variable's whole name
/// @param rows real, [..., length, depth]. Only `length` may be a run-time extent.
/// @param past an integer scalar: how many positions come before these. Pass 0 to start another text.
/// @return [..., Seen, depth], of the type of `rows`
/// @refuses a rank below 2, other run-time extents, a `past` that is no integer scalar
/// @throws weft::error if `past` is negative or `past + length` exceeds the bound; nothing is written then
template <extent_argument auto Seen, class Stored = void, scope_argument Scope, symbolic X, symbolic Past>
  requires std::is_void_v<Stored> || detail::floating_element<Stored>
constexpr auto cache([[maybe_unused]] Scope path, X rows, Past past) {
  using namespace detail;
  constexpr extent seen = extent_of(Seen);
  if constexpr (any_invalid<Past> || !suits_layer<cache_name, X, 2>()) {
    return invalid{};
  } else if constexpr (!is_static(value_of<subshape<shape_of<X>, 0, shape_of<X>::rank - 2>>)) {
    return diagnose<cache_name, diagnostic::needs_static, shape_of<X>>();
  } else if constexpr (seen.degree != 1 || seen.factor != 1 || seen.symbols[0]->kind != symbol_kind::run_time ||
                       bound_of(seen) == no_bound) {
    WEFT_DETAIL_DIAGNOSE("cache: the extent must be a dim with up_to", shape<Seen>);
  } else if constexpr (shape_of<Past>::rank != 0 || !(is_literal<Past> || std::is_integral_v<dtype_of<Past>>)) {
    WEFT_DETAIL_DIAGNOSE("cache: the number of past positions must be an integer scalar", Past);
  } else {
    using stored = std::conditional_t<std::is_void_v<Stored>, dtype_of<X>, Stored>;
    return decltype(cached_rows<Seen, stored, typename Scope::text_type>(rows, weft::cast<std::int64_t>(past))){};
  }
}

}  // namespace layers
}  // namespace weft
