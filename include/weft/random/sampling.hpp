/// @file
/// Draws a language model's next token.
#pragma once

#include <cstdint>
#include <weft/ops/indexing/sort.hpp>
#include <weft/ops/reduction/cumsum.hpp>
#include <weft/random/distributions.hpp>

namespace weft {
namespace detail {

template <class Name, index_t TopK> struct sample_token_rule : rule {
  WEFT_DETAIL_NAMED("random::sample_token")
  static constexpr domain accepts = domain::floating;
  static constexpr const char* failure = "the temperature {} is negative, or top_p {} is outside (0, 1]";

  template <class X, class Temperature, class TopP>
  static constexpr auto build(X logits, Temperature temperature, TopP top_p) {
    constexpr int last = shape_of<X>::rank - 1;
    if constexpr (last < 0 || shape_of<Temperature>::rank != 0 || shape_of<TopP>::rank != 0) {
      return diagnose<sample_token_rule, diagnostic::rank, shape_of<X>, shape_of<Temperature>, shape_of<TopP>>();
    } else if constexpr (is_exactly(value_of<shape_of<X>>.axes[last], 0)) {
      return diagnose<sample_token_rule, diagnostic::empty_axis, shape_of<X>>();
    } else {
      constexpr auto classes = axis_of<shape_of<X>, last>();
      const auto valid = temperature >= zero && top_p > zero && top_p <= one;
      return with_effects(draw<candidates<classes>()>(at_least<sample_token_rule, last, 1>(logits), temperature, top_p),
                          check<sample_token_rule>(valid, temperature, top_p));
    }
  }

 private:
  template <auto Classes> static constexpr auto candidates() {
    if constexpr (TopK == 0) {
      return Classes;
    } else {
      return extent_min<Classes, TopK>();
    }
  }

  template <auto Count, class X> static constexpr auto draw(X logits, auto temperature, auto top_p) {
    constexpr int last = shape_of<X>::rank - 1;
    const auto tokens = sorted_prefix<sample_token_rule, Count, true, false>(logits);
    const auto best = gather_in_batches(logits, tokens);
    const auto scaled = (best - slice_axis<last, 0, 1>(best)) / temperature;
    const auto is_first = iota_along<shape_of<decltype(best)>, last>() == zero;
    const auto is_likely = weft::cumsum<last, exclusive>(nn::softmax(scaled)) < top_p && temperature > zero;
    const auto allowed =
        weft::where(is_first, zero, weft::where(is_likely, scaled, identity_constant<max_reducer, dtype_of<X>>()));
    const auto place = categorical_rule<Name, shape<>>::build(allowed);
    return remove_axis<last>(gather_in_batches(tokens, insert_axis<last>(place)));
  }
};

}  // namespace detail

namespace random {

/// Draws a class from `softmax(logits / temperature)`, among the likeliest ones. Top-k is applied before top-p, as in
/// the transformers library.
/// @tparam Name names the draw
/// @tparam TopK at most so many classes are candidates. With 0 all are, and all are sorted.
/// @param logits real, [..., classes]
/// @param temperature a scalar; 1 by default. With 0 the result is the likeliest class.
/// @param top_p a scalar in (0, 1]; 1 by default. The candidates are the fewest whose probabilities reach it together.
/// @return `int32`, [...]
/// @refuses a scalar or no classes, settings that are no scalars
/// @throws weft::error if a setting is out of its range
template <detail::name Name, std::int64_t TopK = 0, symbolic X, symbolic Temperature = detail::one_literal,
          symbolic TopP = detail::one_literal>
  requires(TopK >= 0)
constexpr auto sample_token(X logits, Temperature temperature = {}, TopP top_p = {}) {
  return detail::call<detail::sample_token_rule<decltype(detail::spell<Name>()), TopK>>(logits, temperature, top_p);
}

}  // namespace random
}  // namespace weft
