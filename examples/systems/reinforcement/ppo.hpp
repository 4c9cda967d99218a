// Proximal policy optimization (Schulman and others, 2017). A policy gives (a distribution of actions, a value).
#pragma once

#include "../vocabulary.hpp"

namespace systems {

// For bytes of [batch, time, height, width, channels].
template <int Actions, int Width, symbolic Frames> constexpr auto image_policy(auto prefix, Frames frames) {
  const auto channels =
      reshape<dim_of<Frames, 0>, dim_of<Frames, 2>, dim_of<Frames, 3>, -1>(transpose<0, 2, 3, 1, 4>(frames));
  const auto features = nn::relu(layers::conv2d<Width, 3, same>(prefix / scope<"conv">, cast<float>(channels) / 255_k));
  const auto hidden = nn::relu(layers::dense<Width>(prefix / scope<"hidden">, layers::flatten(features)));
  return std::pair(
      distributions::categorical(check_numerics<"logits">(layers::dense<Actions>(prefix / scope<"logits">, hidden))),
      squeeze<1>(layers::dense<1>(prefix / scope<"value">, hidden)));
}

template <int Actions, int Width> constexpr auto gaussian_policy(auto prefix, auto observations) {
  const auto hidden = [=](auto name) {
    return nn::relu(layers::dense<Width>(prefix / name / scope<"hidden">, observations));
  };
  const auto mean = tanh(layers::dense<Actions>(prefix / scope<"mean">, hidden(scope<"mean">)));
  const auto deviation = nn::softplus(get_variable<float, Actions>(prefix / scope<"spread">, zeros_initializer));
  return std::pair(distributions::multivariate_normal_diag(check_numerics<"mean">(mean), deviation),
                   squeeze<1>(layers::dense<1>(prefix / scope<"value">, hidden(scope<"value">))));
}

// Generalized advantages, for [time, batch]. `last` is the value of where the rollout stopped.
constexpr auto advantages(auto rewards, auto ends, auto values, auto last, auto discount, auto lambda) {
  const auto carried = discount * cast<float>(!ends);
  const auto surprise = rewards + carried * concat<0>(strided_slice<from<1>>(values), expand_dims<0>(last)) - values;
  return scan<reversed>([=](auto later, auto now) { return now.first + lambda * now.second * later; },
                        std::pair(surprise, carried), zeros_like(last));
}

constexpr auto ppo_loss(auto policy, auto actions, auto old_log_probs, auto advantage, auto returns) {
  const auto [choice, value] = policy;
  const auto ratio = exp(choice.log_prob(actions) - old_log_probs);
  const auto gain = minimum(ratio * advantage, clip_by_value(ratio, 0.8_k, 1.2_k) * advantage);
  return reduce_mean(0.5_k * square(value - returns) - gain - 0.01_k * choice.entropy());
}

}  // namespace systems
