/// @file
/// Cumulative products, and their derivatives of every order.
#pragma once

#include <concepts>
#include <weft/ops/control/identity.hpp>
#include <weft/ops/reduction/cumsum.hpp>
#include <weft/ops/reduction/detail/scaled_real.hpp>
#include <weft/ops/shape/concat.hpp>

namespace weft {
namespace detail {

// No derivative divides by an element. The derivative along the directions v1 ... vk is the coefficient of e1 ... ek in
// the product of the factors x + e1 v1 + ... + ek vk, where each e squares to 0. Its gradient is such a coefficient
// too.
//
// A multidual number is a polynomial in Order such e's. A term's index has a bit for each e in it.
template <int Order> struct multidual {
  static constexpr int last = (1 << Order) - 1;
  scaled_real terms[last + 1];

  // Multiplies by x[0] + e1 x[step] + e2 x[2 * step] + ...
  template <class T> WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE void multiply(const T* x, index_t step) {
    for (int term = last; term >= 0; --term) {
      terms[term] = terms[term].chained(scaled_real(x[0]));
      for (int e = 0; e != Order; ++e) {
        if ((term >> e & 1) != 0)
          terms[term] = terms[term] + terms[term - (1 << e)].chained(scaled_real(x[(e + 1) * step]));
      }
    }
  }

  [[nodiscard]] WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE scaled_real
  last_term_of_product(const multidual& other) const {
    scaled_real sum = terms[0].chained(other.terms[last]);
    for (int term = 1; term <= last; ++term) sum = sum + terms[term].chained(other.terms[last - term]);
    return sum;
  }
};

// The cumulative products' derivative along Order directions; or, with Vjp, its vector-Jacobian product: the gradient
// of its sum under some weights. The operand stacks x, the directions, and then the weights.
template <class T, int Order, bool Vjp, bool Exclusive, bool Reverse> struct product_derivative_routine
    : routine<product_derivative_routine<T, Order, Vjp, Exclusive, Reverse>> {
  static constexpr const char* name = "cumprod_derivative";
  static constexpr hash_t attribute = hash({static_cast<hash_t>(dtype_code<T>), Order, Vjp, Exclusive, Reverse});
  using dual = multidual<Order>;

  static constexpr index_t scratch_bytes(const routine_item& item) {
    return Vjp ? index_t{sizeof(dual)} * item.rows * min(item.columns, max_routine_threads) : 0;
  }

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, T* results, const T* stacked) {
    const index_t rows = item.rows, count = item.items * rows * item.columns;
    for_each_in_group<ThreadGroup>(0, item.columns, [&](index_t column) {
      const auto offset_of = [first = (item.number * rows + (Reverse ? rows - 1 : 0)) * item.columns + column,
                              step = Reverse ? -item.columns : item.columns](index_t r) { return first + r * step; };
      dual prefix;
      prefix.terms[0] = scaled_real(1.0);
      if constexpr (Vjp) {
        // For each factor, the weighted sum of what comes after it in the products that hold it.
        dual* const suffixes = item.scratch_as<dual>() + ThreadGroup::thread_index() * rows;
        dual sum;
        for (index_t r = rows - 1; r >= 0; --r) {
          const scaled_real weight(stacked[(Order + 1) * count + offset_of(r)]);
          if (!Exclusive) sum.terms[0] = sum.terms[0] + weight;
          suffixes[r] = sum;
          sum.multiply(stacked + offset_of(r), count);
          if (Exclusive) sum.terms[0] = sum.terms[0] + weight;
        }
        for (index_t r = 0; r < rows; ++r) {
          results[offset_of(r)] = static_cast<T>(prefix.last_term_of_product(suffixes[r]).value());
          prefix.multiply(stacked + offset_of(r), count);
        }
      } else {
        for (index_t r = 0; r < rows; ++r) {
          const scaled_real exclusive_result = prefix.terms[dual::last];
          prefix.multiply(stacked + offset_of(r), count);
          results[offset_of(r)] = static_cast<T>((Exclusive ? exclusive_result : prefix.terms[dual::last]).value());
        }
      }
    });
  }
};

template <int Axis, bool Exclusive, bool Reverse> struct product_derivatives {
  static constexpr const char* name = "cumprod_derivative";

  // Takes the routine's operands, unstacked.
  template <bool Vjp, class X, class... Rest> static constexpr auto of(mp::mp_list<X, Rest...>) {
    using T = dtype_of<X>;
    constexpr int order = int{sizeof...(Rest)} - (Vjp ? 1 : 0);
    constexpr auto outer = count_of<shape_of<X>, 0, Axis>();
    constexpr auto length = axis_of<shape_of<X>, Axis>();
    constexpr auto inner = count_of<shape_of<X>, Axis + 1>();
    constexpr hash_t attribute = hash({Axis, Exclusive, Reverse}) << 1U | hash_t{Vjp};
    using derivative_routine = product_derivative_routine<T, order, Vjp, Exclusive, Reverse>;
    const auto stacked =
        parallel_stack_rule::build(merge_axes<0, shape_of<X>::rank>(X{}), merge_axes<0, shape_of<X>::rank>(Rest{})...);
    return with_gradient_override<product_derivatives, attribute>(
        run_routine<derivative_routine, T, shape_of<X>, outer, length, inner>(stacked), X{}, Rest{}...);
  }

  // The weighted sum is linear in the weights and in each direction, and a gradient for x is one more direction.
  template <hash_t Attribute, int Input, class G, class... X> static constexpr auto gradient(G, auto, X...) {
    constexpr bool is_vjp = (Attribute & 1U) != 0;
    using operands = mp::mp_list<X...>;
    using with_g = mp::mp_insert_c<operands, is_vjp ? sizeof...(X) - 1 : sizeof...(X), G>;
    if constexpr (Input == 0) {
      return decltype(of<true>(with_g{})){};
    } else if constexpr (is_vjp && Input + 1 == sizeof...(X)) {
      return decltype(of<false>(mp::mp_pop_back<with_g>{})){};
    } else {
      return decltype(of<true>(mp::mp_erase_c<with_g, Input, Input + 1>{})){};
    }
  }
};

// A running product of floats in each lane. It is fraction * 2^(200 steps), and unless `steps` is 0, the fraction is
// beyond a float's range on the same side as the product. So both round to the same float.
template <class Doubles> struct float_products {
  using vector = typename Doubles::vector;
  vector fraction = Doubles::splat(1), steps{};

  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE void accumulate(vector factor) {
    const vector product = fraction * factor, magnitude = Doubles::abs(product);
    const vector least = steps > 0 ? Doubles::splat(0x1p190) : Doubles::splat(0x1p-400);
    const vector greatest = steps < 0 ? Doubles::splat(0x1p-190) : Doubles::splat(0x1p400);
    fraction = product;
    if (!Doubles::any((magnitude < least) | (magnitude > greatest))) return;  // so the next product need not wait
    fraction = magnitude < least ? product * 0x1p200 : (magnitude > greatest ? product * 0x1p-200 : product);
    steps = magnitude < least ? steps - 1 : (magnitude > greatest ? steps + 1 : steps);
  }
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS vector value() const { return fraction; }
};

template <class T> struct product_accumulator {
  static constexpr const char* name = "cumprod";
  template <class Doubles>
    requires std::same_as<T, float>
  using in_lanes = float_products<Doubles>;
  scaled_real product{1.0};

  WEFT_DETAIL_IN_KERNELS void accumulate(T factor) { product = product * scaled_real(factor); }
  WEFT_DETAIL_IN_KERNELS void accumulate(product_accumulator other) { product = product * other.product; }
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS double value() const { return product.value(); }

  template <int Axis, bool Exclusive, bool Reverse, class G, class X> static constexpr auto gradient(G, X) {
    return product_derivatives<Axis, Exclusive, Reverse>::template of<true>(mp::mp_list<X, G>{});
  }
};

struct cumprod_name : rule {
  WEFT_DETAIL_NAMED("cumprod")
  template <class T> using accumulator =
      std::conditional_t<std::integral<T>, integer_accumulator<cumprod_name, true>, product_accumulator<T>>;
};

}  // namespace detail

/// Multiplies the elements up to each one along an axis. In floating point only a result can overflow or underflow, and
/// no step towards it. Derivatives of every order hold at zeros too.
/// @tparam Axis the axis
/// @tparam Flags `exclusive` to leave each element out of its own result, `reversed` to run from the end, both or
///   neither
/// @param x numbers. Integers wrap.
/// @return the shape and element type of `x`
/// @refuses an axis out of range, `bool`
template <std::int64_t Axis = 0, detail::one_of<detail::exclusive_flag, detail::reverse_flag> auto... Flags,
          tensor_operand X>
constexpr auto cumprod(X&& x) {
  return detail::call<detail::cumulative_rule<detail::cumprod_name, Axis, Flags...>>(WEFT_DETAIL_FORWARD(x));
}

}  // namespace weft
