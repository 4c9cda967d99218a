/// @file
/// Named and run-time extents, as template arguments.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <weft/core/detail/extent.hpp>
#include <weft/detail/support/registry.hpp>
#include <weft/detail/support/text.hpp>

namespace weft {
namespace detail {

// An extent argument that is not an integer is an enumerator, the one kind of template argument that carries a type and
// that nvcc can forward. Each kind of dim below has an enumeration `is` of its own with the one enumerator `dim`, and a
// friend extent_of that turns it into a value. The registry leads from a symbol's id back to the enumeration.

enum class upper_bound : index_t {};

template <std::integral I> constexpr extent extent_of(I value) { return {static_cast<index_t>(value)}; }

template <class T>
concept symbolic_extent = std::is_enum_v<T> && requires(T value) { extent_of(value); };

// In the registry once a dim of a fixed size has the name, so that a name given as text can be checked.
template <hash_t Name> inline constexpr hash_t dim_name_id = mix(Name, 5) << 6U;  // all in shard 0

template <index_t Size, class Name> struct fixed_dim {
  static_assert(sizeof(registry::define<dim_name_id<Name::id>, Name>) > 0);
  enum class is : std::uint8_t { dim };
  WEFT_DETAIL_LOCAL static constexpr symbol info{
      .id = hash({1, Size, Name::id}), .kind = symbol_kind::fixed, .name = Name::chars, .bound = Size};
  static_assert(sizeof(registry::define<info.id, is>) > 0);
  friend constexpr extent extent_of(is) { return {.factor = 1, .degree = 1, .symbols = {&info}}; }
};

template <index_t Bound, class Name> struct bounded_dim {
  enum class is : std::uint8_t { dim };
  WEFT_DETAIL_LOCAL static constexpr symbol info{
      .id = hash({2, Bound, Name::id}), .kind = symbol_kind::run_time, .name = Name::chars, .bound = Bound};
  static_assert(sizeof(registry::define<info.id, is>) > 0);
  friend constexpr extent extent_of(is) { return {.factor = 1, .degree = 1, .symbols = {&info}}; }
};

template <class Name> struct unbounded_dim {
  enum class is : std::uint8_t { dim };
  WEFT_DETAIL_LOCAL static constexpr symbol info{
      .id = hash({2, no_bound, Name::id}), .kind = symbol_kind::run_time, .name = Name::chars, .bound = no_bound};
  static_assert(sizeof(registry::define<info.id, is>) > 0);
  friend constexpr extent extent_of(is) { return {.factor = 1, .degree = 1, .symbols = {&info}}; }
};

template <symbol_kind Kind, auto Left, auto Right> struct derived_dim {
  enum class is : std::uint8_t { dim };
  WEFT_DETAIL_LOCAL static constexpr symbol info{
      .id = hash({3, static_cast<hash_t>(Kind), id_of(extent_of(Left)), id_of(extent_of(Right))}),
      .kind = Kind,
      .name = "",
      .bound = derived_bound(Kind, extent_of(Left), extent_of(Right)),
      .left = extent_of(Left),
      .right = extent_of(Right)};
  static_assert(sizeof(registry::define<info.id, is>) > 0);
  friend constexpr extent extent_of(is) { return {.factor = 1, .degree = 1, .symbols = {&info}}; }
};

template <index_t Factor, auto... Dims> struct product_dim {
  enum class is : std::uint8_t { dim };
  friend constexpr extent extent_of(is) { return (extent{Factor} * ... * extent_of(Dims)); }
};

// The extent Source::at(I) as a template argument, in canonical form: equal extents give the same argument.
template <class Source, int I, auto... Dims> constexpr auto spell_extent() {
  constexpr index_t factor = Source::at(I).factor;
  constexpr int degree = Source::at(I).degree;
  if constexpr (degree == 0 && factor <= std::numeric_limits<int>::max()) {
    return static_cast<int>(factor);
  } else if constexpr (degree == 0) {
    return factor;
  } else if constexpr (sizeof...(Dims) < degree) {
    constexpr hash_t id = Source::at(I).symbols[sizeof...(Dims)]->id;
    constexpr auto next = registry::find<id>::dim;
    return spell_extent<Source, I, Dims..., next>();
  } else if constexpr (degree == 1 && factor == 1) {
    return (Dims, ...);
  } else {
    return product_dim<factor, Dims...>::is::dim;
  }
}

template <auto... E> struct product_source {
  static constexpr extent at(int) { return (extent{} * ... * extent_of(E)); }
};

struct folded_extent {
  bool exists = false;
  extent value;
};

// Constant folding, for arithmetic that needs no new symbol: on integers, on multiples of one product, and with a
// neutral operand.
constexpr folded_extent fold(symbol_kind kind, const extent& left, const extent& right) {
  const extent a = unnamed(left);
  const extent b = unnamed(right);
  if (kind == symbol_kind::quotient) {
    if (const exact_quotient exact = divide_exactly(left, right); exact.exists) return {true, exact.value};
  } else if (b.factor == 0 || a.factor == 0) {
    if (kind == symbol_kind::minimum) return {true, {0}};
    return {true, a.factor == 0 && kind == symbol_kind::sum ? right : left};
  } else if (kind == symbol_kind::minimum && b.degree == 0 && bound_of(a) <= b.factor) {
    return {true, left};
  } else {
    extent monomial = a;
    monomial.factor = 1;
    if (monomial * extent{b.factor} == b) return {true, monomial * extent{apply_derivation(kind, a.factor, b.factor)}};
  }
  if (a.degree == 0 && b.degree == 0) return {true, {apply_derivation(kind, a.factor, b.factor)}};
  if (derived_bound(kind, a, b) == 0) return {true, {0}};
  return {};
}

template <symbol_kind Kind, auto Left, auto Right> struct fold_source {
  static constexpr folded_extent result = fold(Kind, extent_of(Left), extent_of(Right));
  static constexpr extent at(int) { return result.value; }
};

// The sum, difference, minimum or quotient of two extent arguments, as another.
template <symbol_kind Kind, auto Left, auto Right> constexpr auto derive() {
  if constexpr (fold_source<Kind, Left, Right>::result.exists) {
    return spell_extent<fold_source<Kind, Left, Right>, 0>();
  } else {
    constexpr auto left = spell_extent<product_source<Left>, 0>();
    constexpr auto right = spell_extent<product_source<Right>, 0>();
    return derived_dim<Kind, left, right>::is::dim;
  }
}

template <auto Size, class Name> constexpr auto make_dim(Name) {
  constexpr auto size = static_cast<index_t>(Size);
  if constexpr (std::same_as<decltype(Size), upper_bound> && size >= no_bound) {
    return unbounded_dim<Name>::is::dim;
  } else if constexpr (std::same_as<decltype(Size), upper_bound>) {
    static_assert(size > 0, "weft: dim: a bound must be positive");
    return bounded_dim<size, Name>::is::dim;
  } else {
    static_assert(size >= 0, "weft: dim: a size must not be negative");
    return fixed_dim<size, Name>::is::dim;
  }
}

}  // namespace detail

/// The type of an extent in a list of template arguments: an integer, a `dim`, or an extent computed from them.
template <class T>
concept extent_argument = (std::integral<T> && !std::same_as<T, bool>) || detail::symbolic_extent<T>;

/// Gives a run-time `dim` a bound. Every run checks it, and memory follows the actual size all the same.
/// @tparam Bound the largest size that it may have in a run
template <std::int64_t Bound> inline constexpr detail::upper_bound up_to{Bound};

/// A named extent.
/// `dim<"heads", 12>` is a named integer: it equals a plain 12, but never another name. `dim<"length">` and
/// `dim<"batch", up_to<128>>` are known only at run time, from the feeds or a `take`.
/// @tparam Name a string literal
/// @tparam Size an integer, `up_to<Bound>`, or nothing
/// @refuses a negative size, a bound that is not positive
template <detail::name Name, auto Size = up_to<detail::no_bound>>
  requires std::integral<decltype(Size)> || std::same_as<decltype(Size), detail::upper_bound>
inline constexpr auto dim = detail::make_dim<Size>(detail::spell<Name>());

/// The product of extents, as an extent: `product<batch, 4>`.
/// @tparam Extents integers, dims, or extents computed from them
template <extent_argument auto... Extents> inline constexpr auto product =
    detail::spell_extent<detail::product_source<Extents...>, 0>();

/// The smaller of two extents, as an extent: `min_extent<length, 512>`.
/// @tparam A,B integers, dims, or extents computed from them
template <extent_argument auto A, extent_argument auto B> inline constexpr auto min_extent =
    detail::derive<detail::symbol_kind::minimum, A, B>();

}  // namespace weft
