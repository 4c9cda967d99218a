#include "support/tensorflow.hpp"

using namespace weft;
using namespace leaves;

const tensorflow_file tf("convolution");

constexpr auto image = x<n, 5, 6, 2>;
constexpr auto any_image = x<n, m, k, 2>;
constexpr auto kernel = y<3, 2, 2, 3>;

TEST_CASE("convolutions") {
  tf.matches("conv2d", nn::conv2d(image, kernel), nn::conv2d<strides<2, 3>, same>(image, kernel));
  tf.matches("conv2d", nn::conv2d(any_image, kernel), nn::conv2d<strides<2, 3>, same>(any_image, kernel));
  tf.matches("dilated", nn::conv2d<same, dilations<2, 3>>(image, kernel));
  tf.matches("channels first", nn::conv2d<channels_first, strides<2>>(x<n, 2, 6, 5>, kernel));
  tf.matches("conv1d", nn::conv1d<strides<2>, same>(x<n, m, 2>, y<3, 2, 2>),
             nn::conv1d<causal, dilations<2>>(x<n, m, 2>, y<3, 2, 2>));
  tf.matches("conv3d", nn::conv3d<strides<1, 2, 1>, same>(x<1, 2, 3, 3, 2>, y<2, 2, 2, 2, 1>));
  tf.matches("depthwise", nn::depthwise_conv2d<strides<2>, same>(any_image, kernel));
  tf.matches("separable", nn::separable_conv2d<dilations<2, 1>>(image, y<2, 2, 2, 2>, z<1, 1, 4, 3>));
  tf.matches("transposed", nn::conv2d_transpose<3, 6, strides<2>, same>(x<n, 2, 3, 3>, kernel),
             nn::conv2d_transpose<strides<2>>(x<n, 2, 3, 3>, kernel));
}

TEST_CASE("pooling") {
  tf.matches("max_pool", nn::max_pool<2>(image), nn::max_pool<3, 2, strides<2, 1>, same>(image));
  tf.matches("max_pool", nn::max_pool<2>(any_image), nn::max_pool<3, 2, strides<2, 1>, same>(any_image));
  tf.matches("avg_pool", nn::avg_pool<2, same>(any_image), nn::avg_pool<3, strides<1>>(any_image));
  tf.matches("pooled ties", nn::max_pool<3, strides<2>, same>(x<1, n, 1>));
}

TEST_CASE("layers") {
  constexpr auto a = layers::conv2d<3, 2>(scope<"a">, x<n, 3, m, 2>);
  constexpr auto b = layers::separable_conv2d<2, 3, same>(scope<"b">, a);
  tf.matches("layers", layers::conv2d_transpose<1, 3, strides<2>>(scope<"c">, b, glorot_uniform_initializer, no_bias));
}
