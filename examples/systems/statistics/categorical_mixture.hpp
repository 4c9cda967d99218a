// A mixture of independent categorical features, fitted by expectation and maximization. Data is [rows, Features].
#pragma once

#include "../vocabulary.hpp"

namespace systems {

template <int Components, int Features, int Categories> struct categorical_mixture {
  static constexpr auto shares =
      variable<"mixture/shares", double, Components>(constant_initializer(constant<1.0 / Components>));
  static constexpr auto chances = variable<"mixture/chances", double, Features, Categories, Components>(
      nn::softmax<1>(random::normal<"mixture", double, Features, Categories, Components>()));

  // [rows, Components]
  static constexpr auto log_joint(auto data) {
    const auto cells = data + range<Features>() * constant<Categories>;
    return reduce_sum<1>(gather(log(reshape<-1, Components>(chances)), cells)) + log(shares);
  }

  static constexpr auto log_likelihood(auto data) { return reduce_sum(reduce_logsumexp<1>(log_joint(data))); }

  static constexpr auto step(auto data) {
    return let(nn::softmax(log_joint(data)), [=](auto responsibility) {
      const auto by_category = [=](auto feature) {
        const auto parts = dynamic_partition<Categories>(responsibility, feature);
        return stack<0>(generate<Categories>([=](auto i) { return reduce_sum<0>(std::get<i>(parts).first); }));
      };
      const auto writes = group(assign(chances, map_fn(by_category, transpose(data)) / reduce_sum<0>(responsibility)),
                                assign(shares, reduce_mean<0>(responsibility)));
      return cond(size(data) > 0_k, writes, no_op());  // no rows have no mean
    });
  }
};

}  // namespace systems
