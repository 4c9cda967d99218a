/// @file
/// The tangent, the hyperbolic functions, and the inverse functions. They run one lane at a time.
#pragma once

#include <cmath>
#include <weft/ops/elementwise/math.hpp>

namespace weft {
namespace detail {

struct tan_op : transcendental<tan_op> {
  WEFT_DETAIL_NAMED_MAP("tan")
  template <class T> WEFT_DETAIL_IN_KERNELS static T apply_scalar(T x) { return std::tan(x); }
  template <int> static constexpr auto gradient(auto g, auto y, auto) { return chain(g, one + y * y); }
};

struct asin_op : transcendental<asin_op> {
  WEFT_DETAIL_NAMED_MAP("asin")
  template <class T> WEFT_DETAIL_IN_KERNELS static T apply_scalar(T x) { return std::asin(x); }
  template <int> static constexpr auto gradient(auto g, auto, auto x) {
    return chain(g, rsqrt_op::build((one - x) * (one + x)));
  }
};

struct acos_op : transcendental<acos_op> {
  WEFT_DETAIL_NAMED_MAP("acos")
  template <class T> WEFT_DETAIL_IN_KERNELS static T apply_scalar(T x) { return std::acos(x); }
  template <int> static constexpr auto gradient(auto g, auto, auto x) {
    return -chain(g, rsqrt_op::build((one - x) * (one + x)));
  }
};

struct atan_op : transcendental<atan_op> {
  WEFT_DETAIL_NAMED_MAP("atan")
  template <class T> WEFT_DETAIL_IN_KERNELS static T apply_scalar(T x) { return std::atan(x); }
  template <int> static constexpr auto gradient(auto g, auto, auto x) { return chain_divide(g, one + x * x); }
};

struct sinh_op : transcendental<sinh_op> {
  WEFT_DETAIL_NAMED_MAP("sinh")
  template <class T> WEFT_DETAIL_IN_KERNELS static T apply_scalar(T x) { return std::sinh(x); }
  template <int> static constexpr auto gradient(auto g, auto, auto x) { return chain(g, cosh(x)); }
};

struct cosh_op : transcendental<cosh_op> {
  WEFT_DETAIL_NAMED_MAP("cosh")
  template <class T> WEFT_DETAIL_IN_KERNELS static T apply_scalar(T x) { return std::cosh(x); }
  template <int> static constexpr auto gradient(auto g, auto, auto x) { return chain(g, sinh_op::build(x)); }
};

struct asinh_op : transcendental<asinh_op> {
  WEFT_DETAIL_NAMED_MAP("asinh")
  template <class T> WEFT_DETAIL_IN_KERNELS static T apply_scalar(T x) { return std::asinh(x); }
  template <int> static constexpr auto gradient(auto g, auto y, auto) { return chain_divide(g, cosh_op::build(y)); }
};

struct acosh_op : transcendental<acosh_op> {
  WEFT_DETAIL_NAMED_MAP("acosh")
  template <class T> WEFT_DETAIL_IN_KERNELS static T apply_scalar(T x) { return std::acosh(x); }
  template <int> static constexpr auto gradient(auto g, auto y, auto) { return chain_divide(g, sinh_op::build(y)); }
};

struct atanh_op : transcendental<atanh_op> {
  WEFT_DETAIL_NAMED_MAP("atanh")
  template <class T> WEFT_DETAIL_IN_KERNELS static T apply_scalar(T x) { return std::atanh(x); }
  template <int> static constexpr auto gradient(auto g, auto, auto x) { return chain_divide(g, (one - x) * (one + x)); }
};

}  // namespace detail

/// Gives the tangent of an angle in radians.
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(tan, tan_op)

/// Gives the arc sine, in [-pi/2, pi/2], or NaN outside [-1, 1].
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(asin, asin_op)

/// Gives the arc cosine, in [0, pi], or NaN outside [-1, 1].
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(acos, acos_op)

/// Gives the arc tangent, in [-pi/2, pi/2].
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(atan, atan_op)

/// Gives the hyperbolic sine.
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(sinh, sinh_op)

/// Gives the hyperbolic cosine.
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(cosh, cosh_op)

/// Gives the inverse of sinh().
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(asinh, asinh_op)

/// Gives the inverse of cosh(), or NaN below 1.
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(acosh, acosh_op)

/// Gives the inverse of tanh(), or NaN outside [-1, 1].
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(atanh, atanh_op)

}  // namespace weft
