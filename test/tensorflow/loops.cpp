#include "support/tensorflow.hpp"

using namespace weft;
using namespace leaves;

const tensorflow_file tf("loops");

constexpr auto rows = x<n, m, 3>;
constexpr auto first = y<m, 3>;

constexpr auto cell(auto w) {
  return [=](auto h, auto row) { return tanh(matmul(h, w) + row); };
}

TEST_CASE("over rows") {
  tf.matches("scan", scan(cell(z<3, 3> * 0.5_k), rows, first));
  const auto two = [](auto s, auto e) {
    return std::tuple(std::get<0>(s) * std::get<0>(e) + std::get<1>(s), std::get<1>(s) + std::get<1>(e));
  };
  tf.matches("reversed scan", scan<reversed>(two, std::tuple(rows, sin(rows)), std::tuple(first, first * first)));
  tf.matches("foldl", foldl(cell(z<3, 3>), rows, first));
  tf.matches("map_fn", map_fn([](auto row) { return nn::softmax(matmul(row, z<3, 3>)); }, rows));
}

TEST_CASE("nested") {
  const auto outer = [](auto s, auto e) {
    return s * 0.5_k + foldl([=](auto t, auto f) { return sin(t * f + s); }, e, strided_slice<0>(first));
  };
  tf.matches("nested", scan(outer, rows, strided_slice<1>(first)));
  tf.matches("cond", scan([](auto s, auto e) { return cond(e > 0_k, s * log(e), s + y<2> * e); }, x<n>, y<2>));
  constexpr auto last = foldl([](auto s, auto row) { return tanh(s * row + y<2>); }, x<n, 2>, y<2>);
  tf.matches("second order", gradients(last, x<n, 2>, y<2>));
}

TEST_CASE("while_loop") {
  const auto small = [](auto, auto v) { return reduce_sum(v) < 30_k; };
  const auto grow = [](auto count, auto v) { return std::tuple(count + 1_k, v * y<n> + 0.1_k); };
  tf.matches("while_loop", while_loop<20>(small, grow, zeros<std::int32_t>(), x<n>),
             while_loop<2>(small, grow, zeros<std::int32_t>(), x<n>));
}
