// Other libraries' memory. read_back.py exchanges DLPack arrays with NumPy.
#include <Eigen/Core>
#include <span>
#include <unsupported/Eigen/CXX11/Tensor>
#include <weft/dlpack.hpp>

#include "support/files.hpp"

using weft::tensor;

TEST_CASE("views of spans and containers") {
  std::vector<float> storage{1, 2, 3, 4, 5, 6};
  const auto view = weft::view_of<rows, 3>(std::span(storage));
  CHECK((view.data() == storage.data() && view.extent(0) == 2));
  weft::view_of<2>(std::span(storage).last(2))(1) = 7;
  CHECK(weft::view_of<3, 2>(std::as_const(storage))(2, 1) == 7);
  CHECK_FAILS((weft::view_of<rows, 4>(storage)), "6 elements do not fill [rows, 4]");
  CHECK_FAILS(weft::view_of<5>(storage), "6 elements do not fill [5]");
  CHECK_FAILS((weft::view_of<weft::dim<"few", weft::up_to<5>>>(storage)), "its bound is 5");
}

TEST_CASE("views of Eigen's memory have Eigen's indices") {
  Eigen::MatrixXf by_columns{{1, 2, 3}, {4, 5, 6}};
  Eigen::Matrix<float, 2, 3, Eigen::RowMajor> by_rows = by_columns;
  CHECK(weft::view_of<2, 3>(by_rows).data() == by_rows.data());
  const auto later = weft::view_of<rows, columns>(by_columns);
  weft::view_of<3, 2>(by_columns.transpose())(2, 0) = 9;
  CHECK(flat(later) == values{1, 2, 9, 4, 5, 6});
  CHECK(flat(weft::view_of<2>(by_columns.col(1))) == values{2, 5});
  CHECK_FAILS(weft::view_of<3>(by_columns.row(1)), "gaps");
  CHECK_FAILS((weft::view_of<2, 2>(by_rows.leftCols(2))), "gaps");
  CHECK_FAILS((weft::view_of<3, 2>(by_rows)), "cannot have the size 2");

  Eigen::Tensor<float, 3> cube(2, 3, 4);
  cube.setZero()(1, 0, 2) = 8;
  CHECK(weft::eval(weft::view_of<2, rows, 4>(cube))(1, 0, 2) == 8);
  CHECK(weft::view_of<2, 3>(Eigen::TensorMap<Eigen::Tensor<float, 2, Eigen::RowMajor>>(by_rows.data(), 2, 3))(1, 0) ==
        4);
}

TEST_CASE("a tensor goes out through DLPack without a copy") {
  auto storage = counting(tensor<std::int64_t, rows, 3>(2));
  const void* const memory = storage.data();
  DLManagedTensor* const borrowed = weft::to_dlpack(storage);
  DLManagedTensor* const moved = weft::to_dlpack(std::move(storage));
  for (const DLTensor& array : {borrowed->dl_tensor, moved->dl_tensor}) {
    CHECK((array.data == memory && array.device.device_type == kDLCPU && array.byte_offset == 0));
    CHECK((array.dtype.code == kDLInt && array.dtype.bits == 64 && array.dtype.lanes == 1));
    CHECK((array.ndim == 2 && array.shape[0] == 2 && array.shape[1] == 3 && array.strides[0] == 3 &&
           array.strides[1] == 1));
  }
  borrowed->deleter(borrowed);
  CHECK(weft::from_dlpack<std::int64_t, rows, 3>(moved)(1, 2) == 5);
}

TEST_CASE("an array that comes in is released once, by its last user") {
  float memory[] = {0, 1, 2, 3, 4, 5, 6};
  std::int64_t shape[] = {2, 3}, backwards[] = {-1, -2};
  int released = 0;
  DLManagedTensor foreign{{memory, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, nullptr, sizeof(float)},
                          &released,
                          [](DLManagedTensor* managed) { ++*static_cast<int*>(managed->manager_ctx); }};
  {
    const auto doubled = weft::from_dlpack<float, rows, 3>(&foreign) * 2;
    weft::view_of_dlpack<float, 2, 3>(foreign.dl_tensor)(0, 0) = 10;
    CHECK(flat(doubled) == values{20, 4, 6, 8, 10, 12});
    CHECK(released == 0);
  }
  CHECK(released == 1);
  CHECK_FAILS((weft::from_dlpack<float, rows, 2>(&foreign)), "it is float32[2, 3]");
  CHECK(released == 2);

  foreign.dl_tensor.strides = backwards;
  foreign.dl_tensor.byte_offset = 6 * sizeof(float);
  CHECK(flat(weft::from_dlpack<float, rows, 3>(&foreign)) == values{6, 4, 2, 5, 3, 10});
  CHECK_FAILS((weft::view_of_dlpack<const float, 2, 3>(foreign.dl_tensor)), "strided");
  foreign.dl_tensor.device.device_type = kDLCUDA;
  CHECK_FAILS((weft::from_dlpack<float, rows, 3>(&foreign)), "not in the host's memory");
  CHECK(released == 4);
}
