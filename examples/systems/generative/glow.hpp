// Glow (Kingma and Dhariwal, 2018): an invertible map from images to Gaussian noise. The initializer must be fed a
// batch.
#pragma once

#include "../vocabulary.hpp"

namespace systems {

// What an invertible layer gives. `undo` maps any such value back, with the same variables.
template <class Value, class LogDeterminant, class Undo> struct flow {
  Value value;
  LogDeterminant log_determinant;  // for each image, or one for all
  Undo undo;

  [[nodiscard]] constexpr auto then(auto layer) const {
    const auto next = layer(value);
    const auto both = [first = undo, second = next.undo](auto y) { return first(second(y)); };
    return systems::flow<decltype(next.value), decltype(log_determinant + next.log_determinant), decltype(both)>{
        next.value, log_determinant + next.log_determinant, both};
  }
};

template <class Value, class LogDeterminant, class Undo> flow(Value, LogDeterminant, Undo)
    -> flow<Value, LogDeterminant, Undo>;

template <symbolic X> inline constexpr auto pixels_in = constant<dim_of<X, 1> * dim_of<X, 2>>;

// Turns each square of four pixels into channels. The original channel varies slowest.
template <symbolic X> constexpr auto squeezed(X x) {
  constexpr int rows = dim_of<X, 1> / 2, columns = dim_of<X, 2> / 2, channels = dim_of<X, 3>;
  const auto y = transpose<0, 1, 3, 5, 2, 4>(reshape<-1, rows, 2, columns, 2, channels>(x));
  return flow{reshape<-1, rows, columns, 4 * channels>(y), zeros<float>(), [](auto z) {
                return reshape<-1, 2 * rows, 2 * columns, channels>(
                    transpose<0, 1, 4, 2, 5, 3>(reshape<-1, rows, columns, channels, 2, 2>(z)));
              }};
}

// Starts where the first batch has the mean 0 and the variance 1 in each channel.
template <symbolic X> constexpr auto actnorm(auto prefix, X x) {
  const auto [mean, variance] = nn::moments<0, 1, 2>(x);
  const auto bias = get_variable_like(prefix / scope<"bias">, mean, -mean);
  const auto log_scale = get_variable_like(prefix / scope<"log_scale">, mean, -log(sqrt(variance) + 1e-6_k));
  return flow{(x + bias) * exp(log_scale), reduce_sum(log_scale) * pixels_in<X>,
              [=](auto y) { return y * exp(-log_scale) - bias; }};
}

// The matrix starts as a random rotation. It is kept as its LU factors, whose diagonal gives the determinant.
template <symbolic X> constexpr auto invertible_1x1(auto prefix, X x) {
  constexpr int channels = dim_of<X, 3>;
  constexpr auto unit = eye<float, channels, channels>();
  const auto [first, order] = linalg::lu(qr(random::normal_like(prefix, unit)).first);
  const auto diagonal = matrix_diag_part(first);
  const auto rows = get_variable_like(prefix / scope<"rows">, unit, transpose(one_hot<channels>(order)), untrainable);
  const auto signs = get_variable_like(prefix / scope<"signs">, diagonal, sign(diagonal), untrainable);
  const auto log_scale = get_variable_like(prefix / scope<"log_scale">, diagonal, log(abs(diagonal)));
  const auto factors = get_variable_like(prefix / scope<"factors">, unit, first) * (1_k - unit);

  const auto lower = matrix_band_part<-1, 0>(factors) + unit;
  const auto upper = matrix_band_part<0, -1>(factors) + matrix_diag(signs * exp(log_scale));
  const auto matrix = matmul(rows, matmul(lower, upper));
  return flow{matmul(x, matrix), reduce_sum(log_scale) * pixels_in<X>,
              [=](auto y) { return matmul(y, linalg::inv(matrix)); }};
}

// It ends in zeros, so a fresh coupling does next to nothing.
template <int Hidden, int Outputs> constexpr auto coupling_network(auto prefix, auto x) {
  const auto near = nn::relu(layers::conv2d<Hidden, 3, same>(prefix / nth<0>, x));
  return layers::conv2d<Outputs, 3, same>(prefix / nth<2>, nn::relu(layers::dense<Hidden>(prefix / nth<1>, near)),
                                          zeros_initializer);
}

// Half the channels decide how the others change.
template <int Hidden, symbolic X> constexpr auto additive_coupling(auto prefix, X x) {
  const auto moved = [=](auto y, auto direction) {
    const auto [kept, changed] = split<3, 2>(y);
    return concat<3>(kept, changed + direction * coupling_network<Hidden, dim_of<X, 3> / 2>(prefix, kept));
  };
  return flow{moved(x, 1_k), zeros<float>(), [=](auto y) { return moved(y, -1_k); }};
}

template <int Hidden, symbolic X> constexpr auto affine_coupling(auto prefix, X x) {
  const auto parts = [=](auto y) {
    const auto [kept, changed] = split<3, 2>(y);
    const auto [shift, logit] = split<3, 2>(coupling_network<Hidden, dim_of<X, 3>>(prefix, kept));
    return std::tuple(kept, changed, shift, sigmoid(logit + 2_k));
  };
  const auto undo = [=](auto y) {
    const auto [kept, changed, shift, scale] = parts(y);
    return concat<3>(kept, changed / scale - shift);
  };
  const auto [kept, changed, shift, scale] = parts(x);
  return flow{concat<3>(kept, (changed + shift) * scale), reduce_sum<1, 2, 3>(log(scale)), undo};
}

// The steps alternate between the two couplings.
template <int Steps, int Hidden> constexpr auto glow(auto images) {
  return unroll<Steps>(squeezed(images), [](auto so_far, auto i) {
    using step = decltype(i);
    constexpr auto prefix = scope<"step"> / nth<step::value>;
    return so_far.then([=](auto x) { return actnorm(prefix / scope<"actnorm">, x); })
        .then([=](auto x) { return invertible_1x1(prefix / scope<"mixing">, x); })
        .then([=](auto x) {
          if constexpr (step::value % 2 == 0) {
            return additive_coupling<Hidden>(prefix / scope<"coupling">, x);
          } else {
            return affine_coupling<Hidden>(prefix / scope<"coupling">, x);
          }
        });
  });
}

template <symbolic Z> constexpr auto glow_prior(Z) {
  const auto learned = [](auto prefix) {
    return get_variable<float, dim_of<Z, 1>, dim_of<Z, 2>, dim_of<Z, 3>>(prefix, zeros_initializer);
  };
  return distributions::normal(learned(scope<"prior/mean">), exp(learned(scope<"prior/log_scale">)));
}

// Of each image.
constexpr auto log_density(auto flowed) {
  return reduce_sum<1, 2, 3>(glow_prior(flowed.value).log_prob(flowed.value)) + flowed.log_determinant;
}

}  // namespace systems
