/// @file
/// Dropout, whose mask is named by its scope and its input.
#pragma once

#include <weft/graph/detail/plain_id.hpp>
#include <weft/graph/scope.hpp>
#include <weft/nn/mode.hpp>
#include <weft/ops/control/detail/check.hpp>
#include <weft/ops/state/random.hpp>

namespace weft {
namespace detail {

// The rate itself, which is checked. The first operand only supplies the element type.
struct dropout_rate_rule : rule {
  WEFT_DETAIL_NAMED("dropout")
  static constexpr domain accepts = domain::floating;
  static constexpr const char* failure = "the rate {} is outside [0, 1)";

  template <class Rate> static constexpr bool may_be_valid_rate() {
    if constexpr (info_of<Rate>.kind == op_kind::constant) {
      constexpr auto rate = from_bits<dtype_of<Rate>>(info_of<Rate>.op->bits);
      return rate >= 0 && rate < 1;
    } else {
      return shape_of<Rate>::rank == 0;
    }
  }

  template <class Rate> static constexpr auto build(auto, Rate rate) {
    if constexpr (!may_be_valid_rate<Rate>()) {
      WEFT_DETAIL_DIAGNOSE("dropout: the rate must be a scalar in [0, 1)", shape_of<Rate>);
    } else if constexpr (info_of<Rate>.kind == op_kind::constant) {
      return rate;
    } else {
      return with_effects(rate, check<dropout_rate_rule>(rate >= zero && rate < one, rate, rate));
    }
  }
};

template <class Name, index_t... SharedAxes> struct dropout_rule : dropout_rate_rule {
  template <class X, class Rate> static constexpr auto build(X x, Rate rate) {
    constexpr int shared_mask = axis_mask({SharedAxes...}, shape_of<X>::rank);
    if constexpr (shared_mask == none) {
      return diagnose<dropout_rule, diagnostic::axis, shape_of<X>>();
    } else if constexpr (!may_be_valid_rate<Rate>()) {
      return dropout_rate_rule::build(x, rate);
    } else if constexpr (std::is_same_v<Rate, decltype(typed<dtype_of<X>>(zero))>) {
      return x;
    } else {
      const auto draw = unit_fraction<float>(random_bits<Name, collapsed<shape_of<X>, shared_mask, true>>(start_token));
      const auto y = weft::where(draw >= weft::cast<float>(rate), x * weft::reciprocal(one - rate), zero);
      if constexpr (info_of<Rate>.kind == op_kind::constant) {
        return y;
      } else {
        return with_effects(y, check<dropout_rule>(rate >= zero && rate < one, rate, rate));
      }
    }
  }
};

template <class Name, hash_t Subject> struct name_with_subject : Name {
  static constexpr hash_t subject = Subject;
};

// The name of a draw that belongs to a scope and an input.
template <class Scope, class X> constexpr auto name_for_input(Scope, X) {
  constexpr hash_t id = X::id, number = plain_id(info_of<X>);
  constexpr auto high = static_cast<unsigned>(number >> 32U), low = static_cast<unsigned>(number);
  using name = decltype(join_path(join_path(typename Scope::text_type{}, spell_number<high>()), spell_number<low>()));
  return name_with_subject<name, id>{};
}

}  // namespace detail

namespace nn {

/// In training, zeroes each element with the probability `rate`, and scales the others by `1 / (1 - rate)`. In
/// inference it gives `x`.
/// @tparam SharedAxes axes along which elements are dropped together
/// @param prefix a scope. With `x` it names the draw, so equal calls share one mask in a run.
/// @param x real, of any shape
/// @param rate a scalar in [0, 1)
/// @param mode weft::training, weft::inference or a bool scalar. It must be given.
/// @return the shape of `x`
/// @refuses a missing mode, a literal rate outside [0, 1), an axis that `x` lacks
/// @throws weft::error if a computed rate is outside [0, 1)
template <std::int64_t... SharedAxes, scope_argument Scope, symbolic X, operand Rate, class Mode = detail::no_mode>
constexpr auto dropout(Scope prefix, X x, Rate rate, Mode mode = {}) {
  if constexpr (detail::any_invalid<X, Rate, Mode>) {
    return detail::invalid{};
  } else if constexpr (!detail::is_mode<Mode>()) {
    WEFT_DETAIL_DIAGNOSE("dropout: needs a mode: training, inference or a bool scalar", Mode);
  } else {
    using name = decltype(detail::name_for_input(prefix, detail::as_node(x)));
    using dropped = decltype(detail::call<detail::dropout_rule<name, SharedAxes...>>(x, rate));
    return detail::by_mode(mode, [] { return dropped{}; }, [] { return X{}; });
  }
}

}  // namespace nn

namespace layers {
using nn::dropout;
}

}  // namespace weft
