/// @file
/// Probability distributions over symbolic parameters, and draws of classes from logits.
#pragma once

#include <numbers>
#include <weft/nn/losses.hpp>
#include <weft/ops/indexing/gather_nd.hpp>
#include <weft/ops/reduction/cumsum.hpp>
#include <weft/ops/reduction/statistics.hpp>
#include <weft/ops/state/random.hpp>

namespace weft {
namespace detail {

// An item is a row of `item.rows` running sums of weights. For each of `item.columns` fractions, it finds the first sum
// above that fraction of the total. If sums are NaN from some class on, it finds that class.
struct inverse_cdf_routine : routine<inverse_cdf_routine> {
  static constexpr const char* name = "inverse_cdf";
  static constexpr hash_t attribute = 0;

  // The classes and the fractions are [columns, items].
  template <class ThreadGroup> WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, std::int64_t* classes,
                                                                      const double* sums, const double* fractions) {
    const double* const row = sums + item.number * item.rows;
    const double total = row[item.rows - 1] > 0 ? row[item.rows - 1] : 0;
    for_each_in_group<ThreadGroup>(0, item.columns, [&](index_t draw) {
      const double target = fractions[draw * item.items + item.number] * total;
      index_t first = 0;
      for (index_t count = item.rows; count > 1; count -= count / 2)
        first += row[first + count / 2 - 1] <= target ? count / 2 : 0;
      classes[draw * item.items + item.number] = first;
    });
  }
};

// The result is [Samples..., batch...].
template <class Name, class Samples> struct categorical_rule : rule {
  WEFT_DETAIL_NAMED("random::categorical")
  static constexpr domain accepts = domain::floating;

  template <class X> static constexpr auto build(X logits) {
    constexpr int rank = shape_of<X>::rank;
    if constexpr (rank == 0) {
      return diagnose<categorical_rule, diagnostic::rank, shape_of<X>>();
    } else if constexpr (is_exactly(value_of<shape_of<X>>.axes[rank - 1], 0)) {
      return diagnose<categorical_rule, diagnostic::empty_axis, shape_of<X>>();
    } else if constexpr (is_exactly(extent_of(count_of<Samples>()), 1)) {
      return largest_with_noise(logits);
    } else {
      return search_running_sums(at_least<categorical_rule, rank - 1, 1>(logits));
    }
  }

  // The Gumbel-max trick, which is one kernel, but needs a random number for each class and draw.
  template <class X> static constexpr auto largest_with_noise(X logits) {
    // Strictly inside (0, 1), and fine enough near 1 for the rarest classes.
    const auto fraction =
        fraction_op<double, 0, 52>::build(random_bits<Name, spliced<shape_of<X>, 0, 0, Samples>>(start_token)) +
        constant<0x1p-53>;
    return weft::argmax<-1>(weft::cast<double>(logits) - weft::log(-weft::log(fraction)));
  }

  // As above, NaN is skipped, and the first infinite logit is certain.
  template <class X> static constexpr auto search_running_sums(X logits) {
    constexpr int last = shape_of<X>::rank - 1;
    constexpr auto rows = count_of<shape_of<X>, 0, last>();
    constexpr auto classes = axis_of<shape_of<X>, last>();
    constexpr auto draws = count_of<Samples>();
    using result = spliced<subshape<shape_of<X>, 0, last>, 0, 0, Samples>;
    const auto known = argmax_rule<-1>::without_nan(logits);
    const auto weights =
        weft::exp(weft::cast<double>(known) - weft::cast<double>(weft::reduce_max<keepdims, -1>(known)));
    const auto fractions = fraction_op<double, 0, 52>::build(random_bits<Name, result>(start_token));
    return run_routine<inverse_cdf_routine, std::int64_t, result, rows, classes, draws>(weft::cumsum<-1>(weights),
                                                                                        fractions);
  }
};

template <class Name, auto Count> struct multinomial_rule : categorical_rule<Name, shape<Count>> {
  template <class X> static constexpr auto build(X logits) {
    if constexpr (shape_of<X>::rank != 2) {
      return diagnose<multinomial_rule, diagnostic::rank, shape_of<X>>();
    } else {
      return weft::transpose(categorical_rule<Name, shape<Count>>::build(logits));
    }
  }
};

inline constexpr real_literal<to_bits(0.91893853320467274)> log_root_two_pi{};

// A rule, so that 16-bit reals are rounded only once: the tail magnifies an error in its argument.
struct normal_cdf_rule : rule {
  WEFT_DETAIL_NAMED("cdf")
  static constexpr domain accepts = domain::floating;
  static constexpr auto build(auto x, auto mean, auto deviation) {
    return weft::erfc((mean - x) / (deviation * constant<std::numbers::sqrt2>)) * constant<0.5>;
  }
};

// Mean and Deviation have one shape. With Vector, its last axis is one event. distributions::normal describes the
// members.
template <class Mean, class Deviation, bool Vector> struct normal {
  [[nodiscard]] static constexpr Mean mean() { return {}; }
  [[nodiscard]] static constexpr Deviation stddev() { return {}; }

  template <name Name, extent_argument auto... Extents> [[nodiscard]] static constexpr auto sample() {
    using full_shape = spliced<shape_of<Mean>, 0, 0, decltype(declared_shape<Extents...>())>;
    return call<draw_rule<normal_distribution, decltype(spell<Name>()), full_shape>>(Mean{}, Mean{}, Deviation{});
  }

  template <symbolic X> [[nodiscard]] static constexpr auto log_prob(X x) {
    return per_event(weft::square((x - Mean{}) / Deviation{}) * constant<-0.5> - weft::log(Deviation{}) -
                     log_root_two_pi);
  }

  template <symbolic X> [[nodiscard]] static constexpr auto prob(X x) { return weft::exp(log_prob(x)); }

  template <symbolic X> [[nodiscard]] static constexpr auto cdf(X x)
    requires(!Vector)
  {
    return call<normal_cdf_rule>(x, Mean{}, Deviation{});
  }

  [[nodiscard]] static constexpr auto entropy() {
    return per_event(weft::log(Deviation{}) + (log_root_two_pi + constant<0.5>));
  }

  template <class M, class D> [[nodiscard]] static constexpr auto kl_divergence(normal<M, D, Vector>) {
    const auto ratio = Deviation{} / D{};
    return per_event((weft::square((Mean{} - M{}) / D{}) + weft::square(ratio) - one) * constant<0.5> -
                     weft::log(ratio));
  }

 private:
  static constexpr auto per_event(auto x) {
    if constexpr (Vector) {
      return weft::reduce_sum<-1>(x);
    } else {
      return x;
    }
  }
};

// The mean if Which is 0, and else the deviation, broadcast to their common shape.
template <bool Vector, int Which> struct normal_parameter_rule : rule {
  WEFT_DETAIL_NAMED("distributions::normal")
  static constexpr domain accepts = domain::floating;

  template <class M, class D> static constexpr auto build(M mean, D deviation) {
    if constexpr (!broadcastable<M, D>) {
      return diagnose<normal_parameter_rule, diagnostic::broadcast, shape_of<M>, shape_of<D>>();
    } else if constexpr (Vector && shape_of<M>::rank + shape_of<D>::rank == 0) {
      return diagnose<normal_parameter_rule, diagnostic::rank, shape_of<M>, shape_of<D>>();
    } else {
      using common = spelled_shape<broadcast_of<shape_of<M>, shape_of<D>>>;
      return broadcast_unchecked<common>(
          conform<normal_parameter_rule, common, true>(std::get<Which>(std::make_pair(mean, deviation))));
    }
  }
};

template <bool Vector> constexpr auto make_normal(auto mean, auto deviation) {
  using common =
      decltype(call_pair<normal_parameter_rule<Vector, 0>, normal_parameter_rule<Vector, 1>>(mean, deviation));
  return normal<typename common::first_type, typename common::second_type, Vector>{};
}

// distributions::categorical describes the members.
template <class Logits> struct categorical {
  template <name Name, extent_argument auto... Extents> [[nodiscard]] static constexpr auto sample() {
    return call<categorical_rule<decltype(spell<Name>()), decltype(declared_shape<Extents...>())>>(Logits{});
  }

  [[nodiscard]] static constexpr auto mode() { return weft::argmax<-1>(Logits{}); }
  [[nodiscard]] static constexpr auto probs() { return nn::softmax(Logits{}); }

  template <symbolic X> [[nodiscard]] static constexpr auto log_prob(X classes) {
    constexpr int sample_rank = max(shape_of<X>::rank + 1 - shape_of<Logits>::rank, 0);
    using full_shape = spliced<shape_of<Logits>, 0, 0, subshape<shape_of<X>, 0, sample_rank>>;
    return -nn::sparse_softmax_cross_entropy_with_logits(classes, call<broadcast_rule<full_shape>>(Logits{}));
  }

  template <symbolic X> [[nodiscard]] static constexpr auto prob(X classes) { return weft::exp(log_prob(classes)); }

  [[nodiscard]] static constexpr auto entropy() { return -expected(nn::log_softmax(Logits{})); }

  template <class Other> [[nodiscard]] static constexpr auto kl_divergence(categorical<Other>) {
    return expected(nn::log_softmax(Logits{}) - nn::log_softmax(Other{}));
  }

 private:
  // A class that cannot occur adds nothing.
  static constexpr auto expected(auto x) {
    return weft::reduce_sum<-1>(probs() * weft::where(probs() > zero, x, zero));
  }
};

}  // namespace detail

namespace random {

/// Draws classes, with replacement.
/// @tparam Name names the draw
/// @tparam Count the number of draws for each row
/// @param logits [batch, classes], unnormalized log-probabilities
/// @return int64 [batch, Count]
/// @refuses logits that are not real or not of rank 2, no classes
template <detail::name Name, extent_argument auto Count, tensor_operand X> constexpr auto categorical(X&& logits) {
  return detail::call<detail::multinomial_rule<decltype(detail::spell<Name>()), product<Count>>>(
      WEFT_DETAIL_FORWARD(logits));
}

/// TensorFlow 1's name for `categorical`.
/// @tparam Name names the draw
/// @tparam Count the number of draws for each row
/// @param logits [batch, classes], unnormalized log-probabilities
/// @return int64 [batch, Count]
/// @refuses logits that are not real or not of rank 2, no classes
template <detail::name Name, extent_argument auto Count, tensor_operand X> constexpr auto multinomial(X&& logits) {
  return detail::call<detail::multinomial_rule<decltype(detail::spell<Name>()), product<Count>>>(
      WEFT_DETAIL_FORWARD(logits));
}

}  // namespace random

namespace distributions {

/// An independent normal distribution for each element.
///
/// The result's members are:
/// - `sample<"name", Extents...>()` is a draw, [Extents..., batch...]. Gradients reach the mean and the deviation.
/// - `mean()`, `stddev()` and `entropy()` are [batch...].
/// - `log_prob(x)`, `prob(x)` and `cdf(x)` take an `x` that broadcasts with [batch...].
/// - `kl_divergence(other)` is KL(this || other), for another such distribution.
///
/// @param mean,deviation real tensors that broadcast together, to [batch...]
/// @return the distribution
/// @refuses a type that is not real, shapes that do not broadcast
template <symbolic Mean, symbolic Deviation> constexpr auto normal(Mean mean, Deviation deviation) {
  return detail::make_normal<false>(mean, deviation);
}

/// A normal distribution over vectors, with a diagonal covariance.
///
/// It has the members of `normal` but `cdf`. `log_prob`, `entropy` and `kl_divergence` sum over the last axis, and
/// `prob` is the density of the whole vector.
/// @param mean,deviation real tensors that broadcast together, to [batch..., n]
/// @return the distribution
/// @refuses a type that is not real, shapes that do not broadcast, two scalars
template <symbolic Mean, symbolic Deviation> constexpr auto multivariate_normal_diag(Mean mean, Deviation deviation) {
  return detail::make_normal<true>(mean, deviation);
}

/// A distribution over classes.
///
/// The result's members are:
/// - `sample<"name", Extents...>()` is a draw, int64 [Extents..., batch...].
/// - `mode()` is the likeliest class, and `entropy()` the entropy, both [batch...]. `probs()` is the softmax of the
///   logits.
/// - `log_prob(classes)` and `prob(classes)` take integers, [samples..., batch...]. A run throws for one that is no
///   class.
/// - `kl_divergence(other)` is KL(this || other), for another such distribution.
///
/// @param logits [batch..., classes], unnormalized log-probabilities
/// @return the distribution
template <symbolic Logits> constexpr auto categorical([[maybe_unused]] Logits logits) {
  return detail::categorical<Logits>{};
}

}  // namespace distributions
}  // namespace weft
