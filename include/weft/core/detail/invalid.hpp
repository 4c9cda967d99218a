// What an operation returns after a diagnostic. Operations pass it on in silence, and it does whatever the program
// might have done with the real result, so that no second error follows. No program that holds one ever runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <weft/core/dtype.hpp>
#include <weft/core/shape.hpp>

namespace weft {

template <element T, extent_argument auto... Extents> class tensor;

namespace detail {

// Any base from namespace weft lets unqualified calls and operators find weft's functions.
struct found_by_adl : shape<> {};

enum class unknown : std::uint8_t { extents };
constexpr extent extent_of(unknown) { return {}; }

// It is a tensor so that a user's templates over tensors take it.
using invalid = tensor<float, unknown::extents>;

template <class T> inline constexpr bool is_tensor = false;
template <class T, auto... E> inline constexpr bool is_tensor<tensor<T, E...>> = true;

// What a result may be passed as, besides a number and a tensor, which has a constructor for it.
template <class T>
concept result_like =
    !is_tensor<T> &&
    (half_precision<T> || requires { typename T::shape_type; } || requires { std::tuple_size<T>::value; });

}  // namespace detail

/// @cond
template <> class tensor<float, detail::unknown::extents> : public detail::found_by_adl {
 public:
  using value_type = float;
  using shape_type = shape<>;

  // NOLINTBEGIN(misc-unconventional-assign-operator, google-explicit-constructor)
  template <class Value> constexpr tensor operator=(const Value&) const { return {}; }
  constexpr operator float() const { return 0; }
  template <detail::result_like Result> constexpr operator Result() const {
    if constexpr (std::is_default_constructible_v<Result>) return Result();
    __builtin_unreachable();
  }
  // NOLINTEND(misc-unconventional-assign-operator, google-explicit-constructor)

  constexpr tensor operator+=(const auto&) const { return {}; }
  constexpr tensor operator-=(const auto&) const { return {}; }
  constexpr tensor operator*=(const auto&) const { return {}; }
  constexpr tensor operator/=(const auto&) const { return {}; }

  static constexpr std::size_t size() { return 0; }
  static constexpr std::int64_t extent(int) { return 0; }
  static float* data() { return nullptr; }
  static float* begin() { return nullptr; }
  static float* end() { return nullptr; }
  float& operator()(auto...) const { __builtin_unreachable(); }

  // It may stand for a pair.
  static const tensor first, second;
  template <std::size_t> [[nodiscard]] constexpr tensor get() const { return {}; }
};

inline constexpr detail::invalid detail::invalid::first{}, detail::invalid::second{};
/// @endcond

namespace detail {

template <std::int64_t Axis> inline constexpr int extent_in<invalid, Axis> = 1;

}  // namespace detail
}  // namespace weft

template <> struct std::tuple_size<weft::detail::invalid> : std::integral_constant<std::size_t, 2> {};
template <std::size_t Index> struct std::tuple_element<Index, weft::detail::invalid> {
  using type = weft::detail::invalid;
};
