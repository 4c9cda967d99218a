#include "support/tensorflow.hpp"

using namespace weft;
using namespace leaves;

const tensorflow_file tf("network");

constexpr auto image = x<n, 2, m, 4>;

TEST_CASE("linear layers") {
  tf.matches("dense",
             layers::dense<2>(scope<"b">, layers::dense<3>(scope<"a">, image), glorot_uniform_initializer, no_bias));
  tf.matches("embedding", layers::embedding<5, 2>(scope<"e">, i<n, m>));
  tf.matches("bias_add", nn::bias_add(image, y<4>), nn::bias_add<channels_first>(image, z<2>));
  tf.matches("weight_norm", layers::weight_norm<2, 2, 4, 3>(
                                scope<"n">, image, [](auto in, auto kernel) { return nn::conv2d<same>(in, kernel); }));
}

TEST_CASE("normalization") {
  const auto [result, mean, variance] = nn::fused_batch_norm(image, y<4>, z<4>);
  tf.matches("fused_batch_norm", result, stop_gradient(mean), stop_gradient(variance),
             nn::fused_batch_norm(image, y<4>, z<4>, stop_gradient(z<4>), stop_gradient(y<4>)),
             std::get<0>(nn::fused_batch_norm<channels_first>(transpose<0, 3, 1, 2>(image), y<4>, z<4>)));
  tf.matches("batch_normalization", layers::batch_normalization(scope<"a">, image, training),
             layers::batch_normalization<1>(scope<"b">, image, inference));
  const auto step = [](auto batch) {
    const auto a = layers::batch_normalization(scope<"a">, batch, training, 0.9_k);
    const auto b = layers::batch_normalization(scope<"b">, reshape<-1, 4>(tanh(a)), training, 0.8_k);
    return train::sgd(0.1_k).minimize(reduce_mean(exp(b)));
  };
  tf.trains("moving statistics", step, x<k, n, 2, m, 4>);
  tf.matches("layer_norm", layers::layer_norm(scope<"n">, image));
  tf.matches("layer_norm over two axes", layers::layer_norm<1, 3>(scope<"n">, image, 0.001_k));
  tf.matches("group_norm", layers::group_norm<2>(scope<"n">, image));
}

TEST_CASE("attention") {
  tf.matches("multi_head_attention", layers::multi_head_attention<2>(scope<"m">, x<n, m, 4>, y<n, k, 3>, p<n, 1, k>));
  tf.matches("masked attention", nn::dot_product_attention(x<2, n, 2>, y<2, n, 2>, z<2, n, 3>, nn::causal_mask<n>()),
             nn::local_attention<3>(x<2, n, 2>, y<2, n, 2>, z<2, n, 3>));
  tf.matches("timing signal", nn::add_timing_signal(x<1, n, 7>));
  tf.matches("masked softmax", nn::masked_softmax(x<n, 3>, p<n, 3>));
}
