/// @file
/// Adam and its variants.
#pragma once

#include <cmath>
#include <cstdint>
#include <weft/ops/elementwise/detail/decay.hpp>
#include <weft/ops/elementwise/math.hpp>
#include <weft/train/optimizer.hpp>

namespace weft {
namespace detail {

// Adam's formulas are single operations, since a model repeats them for each variable and each node costs compile time.
template <class Op> struct update_formula : transcendental<Op> {
  static constexpr bool differentiable = false;
};

// The bias-corrected learning rate. It is computed in double, because 1 - beta^step cancels.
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

template <sparse_update OnSparse> struct adam_method {
  static constexpr sparse_update on_sparse = OnSparse;

  // What to subtract from the variable, with the effects that update the slots.
  template <class Target, class G>
  static constexpr auto delta(Target target, G gradient, auto rate, auto beta1, auto beta2, auto epsilon) {
    using T = dtype_of<G>;
    using S = shape_of<G>;
    const auto m = Target::template slot<"m">();
    const auto v = Target::template slot<"v">();
    const auto step =
        assign_add_rule::write(Target::template slot<"step", std::int64_t, shape<>>(), typed<std::int64_t>(one));
    const auto new_m =
        target.set(m, make<moving_average_op<false>, T, S>(target.get(m), gradient, target.setting(one - beta1)));
    const auto new_v =
        target.set(v, make<moving_average_op<true>, T, S>(target.get(v), gradient, target.setting(one - beta2)));
    const auto corrected_rate = make<adam_rate_op<T>, T, shape<>>(step, weft::cast<double>(rate),
                                                                  weft::cast<double>(beta1), weft::cast<double>(beta2));
    return make<adam_step_op, T, S>(new_m, new_v, corrected_rate, target.setting(epsilon));
  }

  static constexpr auto update(auto target, auto gradient, auto... settings) {
    return target.subtract(delta(target, gradient, settings...));
  }
};

struct adamw_method {
  static constexpr sparse_update on_sparse = sparse_update::dense;

  static constexpr auto update(auto target, auto gradient, auto decay, auto rate, auto... settings) {
    const auto decayed = target.value() * (target.setting(decay) * target.setting(rate));
    return target.subtract(adam_method<on_sparse>::delta(target, gradient, rate, settings...) + decayed);
  }
};

}  // namespace detail

namespace train {

/// TensorFlow's Adam. It updates every row of an embedding, used or not.
/// @param rate the learning rate; 0.001 by default
/// @param beta1,beta2 the decays of the first and second moments; 0.9 and 0.999 by default
/// @param epsilon is added to the root of the second moment, before bias correction; 1e-8 by default
/// @return an @ref optimizers "optimizer" with the slots `m`, `v` and `step`
template <operand Rate = detail::real_literal<detail::to_bits(0.001)>,
          operand Beta1 = detail::real_literal<detail::to_bits(0.9)>,
          operand Beta2 = detail::real_literal<detail::to_bits(0.999)>,
          operand Epsilon = detail::real_literal<detail::to_bits(1e-8)>>
constexpr auto adam(Rate rate = {}, Beta1 beta1 = {}, Beta2 beta2 = {}, Epsilon epsilon = {}) {
  return detail::make_optimizer<detail::adam_method<detail::sparse_update::dense>, "adam">(rate, beta1, beta2, epsilon);
}

/// Adam that updates only the rows of an embedding that a step used, and their moments.
/// @param rate,beta1,beta2,epsilon as for `adam`
/// @return an @ref optimizers "optimizer" with the slots of `adam`, under the same names
template <operand Rate = detail::real_literal<detail::to_bits(0.001)>,
          operand Beta1 = detail::real_literal<detail::to_bits(0.9)>,
          operand Beta2 = detail::real_literal<detail::to_bits(0.999)>,
          operand Epsilon = detail::real_literal<detail::to_bits(1e-8)>>
constexpr auto lazy_adam(Rate rate = {}, Beta1 beta1 = {}, Beta2 beta2 = {}, Epsilon epsilon = {}) {
  return detail::make_optimizer<detail::adam_method<detail::sparse_update::rows>, "adam">(rate, beta1, beta2, epsilon);
}

/// Adam with decoupled weight decay: a step also subtracts `rate * decay * variable`.
/// @param rate the learning rate; 0.001 by default
/// @param decay the weight decay; 0.004 by default
/// @param beta1,beta2 the decays of the first and second moments; 0.9 and 0.999 by default
/// @param epsilon as for `adam`, but 1e-7 by default
/// @return an @ref optimizers "optimizer" with the slots `m`, `v` and `step`
template <operand Rate = detail::real_literal<detail::to_bits(0.001)>,
          operand Decay = detail::real_literal<detail::to_bits(0.004)>,
          operand Beta1 = detail::real_literal<detail::to_bits(0.9)>,
          operand Beta2 = detail::real_literal<detail::to_bits(0.999)>,
          operand Epsilon = detail::real_literal<detail::to_bits(1e-7)>>
constexpr auto adamw(Rate rate = {}, Decay decay = {}, Beta1 beta1 = {}, Beta2 beta2 = {}, Epsilon epsilon = {}) {
  return detail::make_optimizer<detail::adamw_method, "adamw">(decay, rate, beta1, beta2, epsilon);
}

/// Adam that accumulates gradients: `adam(settings...).multistep<Steps>()`.
/// @tparam Steps it steps on every `Steps`-th call, with the mean of their gradients
/// @param settings as for `adam`
/// @return an @ref optimizers "optimizer"
template <int Steps, operand... Settings> constexpr auto multistep_adam(Settings... settings) {
  return train::adam(settings...).template multistep<Steps>();
}

}  // namespace train
}  // namespace weft
