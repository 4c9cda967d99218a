#include "support/tensorflow.hpp"

using namespace weft;
using namespace leaves;

const tensorflow_file tf("recurrent");

constexpr auto sequences = x<n, m, 2>;

TEST_CASE("cells") {
  tf.matches("lstm", nn::dynamic_rnn(layers::lstm_cell<3>(scope<"rnn/lstm_cell">), sequences, i<n>));
  constexpr auto stacked = scope<"rnn/multi_rnn_cell">;
  tf.matches("stacked", nn::dynamic_rnn(
                            layers::multi_rnn_cell(layers::gru_cell<3>(stacked / scope<"cell_0/gru_cell">),
                                                   layers::basic_rnn_cell<2>(stacked / scope<"cell_1/basic_rnn_cell">)),
                            sequences));
  tf.matches("bidirectional",
             nn::bidirectional_dynamic_rnn(layers::basic_rnn_cell<2>(scope<"bidirectional_rnn/fw/basic_rnn_cell">),
                                           layers::gru_cell<2>(scope<"bidirectional_rnn/bw/gru_cell">), sequences, i<n>,
                                           y<n, 2>, y<n, 2>));
}

TEST_CASE("attention") {
  constexpr auto cell = layers::basic_rnn_cell<3>(scope<"cell">);
  constexpr auto prefix = scope<"a">;
  tf.matches("luong", nn::dynamic_rnn(
                          layers::attention_wrapper(prefix, cell, layers::luong_attention<3>(prefix, y<n, k, 2>, i<n>)),
                          sequences)
                          .first);
  tf.matches("bahdanau", nn::dynamic_rnn(layers::attention_wrapper<4>(
                                             prefix, cell, layers::bahdanau_attention<3>(prefix, y<n, k, 2>, i<n>)),
                                         sequences)
                             .first);
}
