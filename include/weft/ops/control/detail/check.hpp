// Run-time checks, which assertions and other operations carry.
#pragma once

#include <weft/graph/detail/effect_token.hpp>
#include <weft/graph/detail/rewrite.hpp>
#include <weft/ops/elementwise/arithmetic.hpp>
#include <weft/ops/shape/fill.hpp>

namespace weft::detail {

template <class Name, class Failure> struct check_op {
  static constexpr operation describe() {
    return {.kind = op_kind::check,
            .name = Name::chars,
            .tag = hash({hash_text("check"), hash_text(Name::chars), hash_text(Failure::chars)}),
            .traits = trait::checks,
            .label = Failure::chars};
  }
};

// An effect that fails the run unless `holds` is true everywhere. Rule::failure is the message, with a {} for each of
// `left` and `right`. These broadcast to the shape of `holds`.
template <class Rule> constexpr auto check(auto holds, auto left, auto right) {
  return make_effect<check_op<char_pack_of<&Rule::name>, char_pack_of<&Rule::failure>>>(start_token, holds, left,
                                                                                        right);
}

struct checked_in_gradient_op : passes_gradient {
  static constexpr operation describe() {
    return {
        .kind = op_kind::alias, .name = "checked_in_gradient", .options = option::carries_check, .differentiable = 1};
  }
};

// x, with a check that runs wherever x is needed. A gradient otherwise has only the checks of what it differentiates.
template <class Rule, class X> constexpr auto checked_in_gradient(X x, auto holds) {
  return make<checked_in_gradient_op, dtype_of<X>, shape_of<X>>(x, check<Rule>(holds, holds, holds));
}

// Checks that each index is in [0, Limit).
template <class Rule, auto Limit, class Indices> constexpr auto check_indices(Indices indices) {
  using wide = std::common_type_t<dtype_of<Indices>, index_type<Limit>>;
  const auto index = cast_op<wide>::build(indices);
  const auto limit = extent_as<wide, Limit>();
  return check<Rule>(index >= zero && index < limit, index, limit);
}

}  // namespace weft::detail
