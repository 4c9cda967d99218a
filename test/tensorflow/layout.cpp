#include "support/tensorflow.hpp"

using namespace weft;
using namespace leaves;

const tensorflow_file tf("layout");

constexpr auto cube = x<n, m, 4>;

TEST_CASE("reshaping and joining") {
  constexpr auto a = x<n, 3, 4>;
  tf.matches("reshape", reshape<-1, 6>(a), transpose<2, 0, 1>(a), squeeze(expand_dims<1>(a)), layers::flatten(a),
             extents(a), size(a), rank(a));
  tf.matches("join", concat<1>(cube, y<n, m, 4>), stack<1>(cube, y<n, m, 4>), std::get<1>(unstack<2>(cube)),
             std::get<2>(unstack<2>(cube)), std::get<3>(unstack<2>(cube)));
}

TEST_CASE("parts") {
  tf.matches("slice", strided_slice<whole, from<1>, every<2>>(cube), strided_slice<-1, every<-1>>(cube),
             strided_slice<ellipsis, newaxis, between<3, 0, -2>>(cube), strided_slice<whole, between<-9, 9>>(cube),
             slice<0, 1, 1, 2, -1, 2>(cube));
  tf.matches("run-time slice", dynamic_slice<2, 2>(cube, i<>));
  tf.matches("split", split<2, 2>(x<2, 5, 4>), split<1, sizes<1, -1, 0, 1>>(x<2, 5, 4>));
  tf.matches("split", split<2, 2>(x<2, n, m>), split<1, sizes<1, -1, 0, 1>>(x<2, n, m>));
}

TEST_CASE("growing") {
  tf.matches("pad", pad<1, 0, 0, 2, 1, 1>(cube), pad<0, 0, 2, 1, 0, 1>(cube, 1.5_k), pad<reflect, 2, 1, 0, 3>(y<k, 4>),
             pad<symmetric, 3, 0, 1, 2>(y<k, 4>));
  tf.matches("pad to", pad_to<0, 5>(x<n, 2>), pad_to<0, 2>(x<n, 2>), pad_to_multiple<0, 2>(x<n, 2>));
  tf.matches("tile", tile<2, 3>(x<n, 2>), tile<n, 1>(y<1, 4>), broadcast_to<2, 3, 4>(y<1, 4>));
}

TEST_CASE("reversing and diagonals") {
  tf.matches("reverse", reverse<0, 2>(cube), reverse_sequence(cube, i<n>), reverse_sequence<2, 0>(cube, i<n>),
             sequence_mask<4>(i<n>));
  constexpr auto b = y<2, m, k>;
  tf.matches("diagonals", matrix_diag(x<2, n>), diag(x<2, n>), matrix_diag_part(b),
             diag_part(strided_slice<0, whole, until<3>>(b)), matrix_band_part<1, 0>(b), matrix_band_part<-1, 1>(b));
  tf.values_match("making", eye<float, 2, 3>(), range<7, -2, -3>(), range<3, 6>(), fill<2, 2>(strided_slice<0>(i<n>)),
                  one_hot<3>(i<n>), zeros_like(i<n>), ones_like(i<n>));
}
