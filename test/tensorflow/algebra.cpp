#include "support/tensorflow.hpp"

using namespace weft;
using namespace leaves;

const tensorflow_file tf("algebra");

TEST_CASE("products") {
  constexpr auto a = x<n, 3, m>;
  constexpr auto b = y<m, n, 3>;
  tf.matches("matmul", matmul(a, y<m, 5>), matmul(a, matrix_transpose(z<n, 2, m>)));
  tf.matches("einsum of two", einsum<"abc,cde->abde">(a, b), einsum<"abc,cae->eab">(a, b), einsum<"abc,cab">(a, b),
             einsum<"abc, def -> fa">(a, b));
  tf.matches("tensordot", tensordot<1>(a, b), tensordot<axes<0, -1>, axes<1, 0>>(a, b),
             tensordot<0>(strided_slice<0, 0>(a), strided_slice<0>(b)));
  constexpr auto square = x<n, 3, 3>;
  tf.matches("einsum of others", einsum<"aii->ai">(square), einsum<"...ij,...j->...i">(square, y<4, 1, 3>),
             einsum<"aij,bcj,ik->kba">(square, y<4, 1, 3>, z<3, 2>), einsum<"ij">(z<3, 2>), einsum<"ba">(z<3, 2>));
  constexpr auto sparse = sparse_tensor<3, 4>(i<n, 2>, x<n>);
  tf.matches("sparse", sparse_tensor_dense_matmul(sparse, y<4, m>),
             sparse_tensor_dense_matmul<adjoint_b>(sparse, transpose(y<4, m>)),
             sparse_tensor_dense_matmul<adjoint_a>(sparse, z<3, m>), sparse_tensor_to_dense(sparse));
}

TEST_CASE("factorizations") {
  constexpr auto a = x<n, m, m>;
  tf.matches("inverse", matrix_inverse(a), matrix_determinant(a), linalg::slogdet(a));
  tf.values_match("lu", linalg::lu(a));
  tf.matches("qr", qr(x<n, m, k>), qr(y<2, 4>));
}
