#include "support/tensorflow.hpp"

using namespace weft;
using namespace leaves;

const tensorflow_file tf("elementwise");

TEST_CASE("functions") {
  constexpr auto a = x<n, 4>;
  constexpr auto b = y<4>;
  tf.matches("arithmetic", a + b, a - b, a * b, a / b, -a, add_n(a, a * a, a), squared_difference(a, b));
  tf.matches("where", where(p<n, 4>, a, b));
  constexpr auto u = x<n>;
  constexpr auto v = y<n>;
  tf.matches("kinks", weft::abs(u), sign(u), maximum(u, v), minimum(u, v), clip_by_value(u, -1_k, 1_k));
  tf.matches("functions", square(u), exp(u), expm1(u), tanh(u), sigmoid(u), log_sigmoid(u), erf(u), sin(u), cos(u));
  tf.matches("roots", sqrt(u), rsqrt(u), reciprocal(u), log(u), log1p(u), pow(u, v));
  tf.matches("rounding", floor(u), ceil(u), round(u), cast<std::int32_t>(u), cast<bool>(u));
  tf.values_match("logic", less(u, v), u <= v, greater(u, v), u >= v, u == v, u != v, logical_xor(u < v, u > 0_k),
                  (u < v && u > 0_k) || !(u < 2_k), is_nan(u), is_inf(u), is_finite(u));
  tf.matches("activations", nn::relu(u), nn::relu6(u), nn::leaky_relu(u), nn::elu(u), nn::selu(u), nn::softplus(u),
             nn::silu(u), nn::gelu(u), nn::gelu_tanh(u), nn::bipolar_elu(u));
  tf.matches("float16", cast<float>(cast<float16>(x<m>)));
  tf.matches("bfloat16", cast<float>(cast<bfloat16>(x<m>)));
}

TEST_CASE("division and bits") {
  tf.matches("real division", floordiv(x<n>, y<n>), x<n> % y<n>);
  constexpr auto a = i<n>;
  constexpr auto b = j<n>;
  tf.values_match("integer division", floordiv(a, b), floormod(a, b), a / b);
  tf.values_match("integer power", pow(a, b));
  using namespace bitwise;
  tf.values_match("bits", bitwise_and(a, b), bitwise_or(a, b), bitwise_xor(a, b), invert(a), left_shift(a, b),
                  right_shift(a, b));
}

TEST_CASE("reductions") {
  constexpr auto a = x<n, 3, 4>;
  tf.matches("softmax", nn::softmax(a), nn::softmax<1>(a), nn::log_softmax<0>(a));
  tf.matches("reductions", reduce_sum<0>(a), reduce_mean<0, 2>(a), reduce_max<1>(a), reduce_min(a), reduce_prod<-1>(a),
             reduce_logsumexp<keepdims, 1>(a), norm<2>(a), argmax<1>(a), argmin<2>(a), reduce_any<0>(a > 1_k),
             reduce_all<1>(a > -1_k));
  tf.matches("statistics", nn::moments<0, 1>(a), reduce_variance<2>(a), count_nonzero<1>(nn::relu(a)),
             nn::l2_normalize<1>(a), clip_by_norm<2>(a, 2_k));
  constexpr auto logits = x<n, 4>;
  constexpr auto labels = y<n, 4>;
  tf.matches("losses", nn::sparse_softmax_cross_entropy_with_logits(i<n>, logits),
             nn::softmax_cross_entropy_with_logits(nn::softmax(labels), logits),
             nn::sigmoid_cross_entropy_with_logits(labels, logits), losses::mean_squared_error(labels, logits),
             nn::l2_loss(logits));
}
