// Adam's formulas are single operations, because a model repeats them for every variable and each node costs compile
// time.
#pragma once

#include <cmath>
#include <cstdint>
#include <weft/ops/elementwise/math.hpp>
#include <weft/ops/reduction/detail/average.hpp>
#include <weft/train/optimizer.hpp>

namespace weft {
namespace detail {

template <class Op> struct update_formula : transcendental<Op> {
  static constexpr bool differentiable = false;
};

// In double, because 1 - beta^step cancels.
template <class T> struct adam_rate_op : update_formula<adam_rate_op<T>> {
  WEFT_DETAIL_NAMED_MAP("adam_rate")
  static constexpr hash_t attribute = static_cast<hash_t>(dtype_code<T>);
  WEFT_DETAIL_IN_KERNELS static T apply_scalar(std::int64_t step, double rate, double beta1, double beta2) {
    const auto steps = static_cast<double>(step);
    return static_cast<T>(rate * std::sqrt(1 - std::pow(beta2, steps)) / (1 - std::pow(beta1, steps)));
  }
};

struct adam_step_op : update_formula<adam_step_op> {
  WEFT_DETAIL_NAMED_MAP("adam_step")
  WEFT_DETAIL_APPLY(auto m, auto v, auto rate, auto epsilon) { return unless_zero(m, m * rate / (sqrt(v) + epsilon)); }
};

template <sparsity Takes> struct adam_method {
  static constexpr sparsity takes = Takes;

  template <class Target, class G>
  static constexpr auto change(Target target, G gradient, auto rate, auto beta1, auto beta2, auto epsilon) {
    using T = dtype_of<G>;
    using S = shape_of<G>;
    const auto m = Target::template slot<"m">();
    const auto v = Target::template slot<"v">();
    const auto step =
        assign_add_rule::write(Target::template slot<"step", std::int64_t, shape<>>(), typed<std::int64_t>(one));
    const auto new_m =
        target.set(m, make<average_op<false>, T, S>(target.get(m), gradient, target.setting(one - beta1)));
    const auto new_v =
        target.set(v, make<average_op<true>, T, S>(target.get(v), gradient, target.setting(one - beta2)));
    const auto size = make<adam_rate_op<T>, T, shape<>>(step, weft::cast<double>(rate), weft::cast<double>(beta1),
                                                        weft::cast<double>(beta2));
    return make<adam_step_op, T, S>(new_m, new_v, size, target.setting(epsilon));
  }

  static constexpr auto update(auto target, auto gradient, auto... settings) {
    return target.subtract(change(target, gradient, settings...));
  }
};

struct adamw_method {
  static constexpr sparsity takes = sparsity::dense;

  static constexpr auto update(auto target, auto gradient, auto decay, auto rate, auto... settings) {
    const auto decayed = target.value() * (target.setting(decay) * target.setting(rate));
    return target.subtract(adam_method<takes>::change(target, gradient, rate, settings...) + decayed);
  }
};

}  // namespace detail

namespace train {

// TensorFlow's Adam, in which epsilon joins the uncorrected second moment. Its slots are m, v and step. It moves every
// row of an embedding, used or not.
template <operand Rate = detail::real_literal<detail::to_bits(0.001)>,
          operand Beta1 = detail::real_literal<detail::to_bits(0.9)>,
          operand Beta2 = detail::real_literal<detail::to_bits(0.999)>,
          operand Epsilon = detail::real_literal<detail::to_bits(1e-8)>>
constexpr auto adam(Rate rate = {}, Beta1 beta1 = {}, Beta2 beta2 = {}, Epsilon epsilon = {}) {
  return detail::make_optimizer<detail::adam_method<detail::sparsity::dense>, "adam">(rate, beta1, beta2, epsilon);
}

// Adam that leaves alone the rows of an embedding, and their moments, that a step did not use.
template <operand Rate = detail::real_literal<detail::to_bits(0.001)>,
          operand Beta1 = detail::real_literal<detail::to_bits(0.9)>,
          operand Beta2 = detail::real_literal<detail::to_bits(0.999)>,
          operand Epsilon = detail::real_literal<detail::to_bits(1e-8)>>
constexpr auto lazy_adam(Rate rate = {}, Beta1 beta1 = {}, Beta2 beta2 = {}, Epsilon epsilon = {}) {
  return detail::make_optimizer<detail::adam_method<detail::sparsity::rows>, "adam">(rate, beta1, beta2, epsilon);
}

// Adam that also subtracts rate * decay * variable.
template <operand Rate = detail::real_literal<detail::to_bits(0.001)>,
          operand Decay = detail::real_literal<detail::to_bits(0.004)>,
          operand Beta1 = detail::real_literal<detail::to_bits(0.9)>,
          operand Beta2 = detail::real_literal<detail::to_bits(0.999)>,
          operand Epsilon = detail::real_literal<detail::to_bits(1e-7)>>
constexpr auto adamw(Rate rate = {}, Decay decay = {}, Beta1 beta1 = {}, Beta2 beta2 = {}, Epsilon epsilon = {}) {
  return detail::make_optimizer<detail::adamw_method, "adamw">(decay, rate, beta1, beta2, epsilon);
}

template <int Steps, operand... Settings> constexpr auto multistep_adam(Settings... settings) {
  return train::adam(settings...).template multistep<Steps>();
}

}  // namespace train
}  // namespace weft
