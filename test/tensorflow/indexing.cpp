#include "support/tensorflow.hpp"

using namespace weft;
using namespace leaves;

const tensorflow_file tf("indexing");

constexpr auto cube = x<n, m, 2>;

TEST_CASE("by coordinates") {
  tf.matches("gather", gather(cube, i<k, 2>), gather<1>(cube, i<k, 2>), nn::embedding_lookup(cube, i<k, 2>));
  tf.matches("gather_nd", gather_nd(cube, i<k, 2>), batch_gather(cube, j<n, 5>));
  tf.matches("scatter_nd", scatter_nd<3, 4, 2>(i<k, 2>, y<k, 2>), tensor_scatter_add(cube, i<k, 2>, y<k, 2>),
             tensor_scatter_update(cube, strided_slice<until<2>>(i<k, 2>), strided_slice<until<2>>(y<k, 2>)));
  const auto writes = [](auto rows, auto at) {
    constexpr auto v = variable<"v", float, 3, 4, 2>();
    return sequence(scatter_nd_add(v, at, rows),
                    scatter_nd_update(v, strided_slice<from<1>>(at), strided_slice<until<2>>(rows) * 2_k),
                    assign_slice<1, from<1>>(v, rows),
                    scatter_add(v, strided_slice<whole, 0>(at), stack<1>(rows, rows, rows, rows)));
  };
  tf.trains("writes", writes, y<n, 3, 2>, i<n, 3, 2>);
}

TEST_CASE("by groups") {
  constexpr auto rows = x<n, 2>;
  tf.matches("segments", unsorted_segment_sum<4>(rows, i<n>), unsorted_segment_mean<4>(rows, weft::abs(i<n>)),
             segment_sum<4>(rows, j<n>), segment_mean<4>(rows, j<n>));
  constexpr auto parts = dynamic_partition<3>(rows, i<n>);
  tf.matches("dynamic_partition", take<0, m>(std::get<0>(parts)), take<0, k>(std::get<1>(parts)),
             take<0, dim<"third", up_to<9>>>(std::get<2>(parts)));
  tf.matches("masks", take<0, k>(where(p<n, m>)), take<0, k>(boolean_mask(cube, p<n, m>)));
}

TEST_CASE("in order") {
  tf.matches("top_k", top_k<3>(x<n, m>));
  tf.matches("sort", sort<1>(cube), argsort<0, reversed>(cube));
  tf.matches("cumsum", cumsum(cube), cumsum<1, exclusive>(cube), cumsum<-1, reversed>(cube),
             cumsum<1, reversed, exclusive>(cube));
  tf.values_match("edit_distance", edit_distance(i<n, m>, j<n, k>), edit_distance<false>(i<n, m>, j<n, k>));
}
