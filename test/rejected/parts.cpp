// clang-format off
// Programs of the opt-in parts that must not compile, in the form of cases.cpp.
#include <string>
#include <weft/data.hpp>
#include <weft/io.hpp>

inline constexpr auto height = weft::dim<"height", weft::up_to<8>>;
inline constexpr auto width = weft::dim<"width", weft::up_to<8>>;

// The members by which view_of knows an Eigen tensor.
struct grid {
  static constexpr int NumIndices = 2, Layout = 1;
  float* data();
  int size();
  int dimension(int axis);
};

void attempt([[maybe_unused]] weft::session<>& session, [[maybe_unused]] grid& given) {
#if defined(case_static_batch)  // weft: batch: the last batch may be short | data::drop_remainder
  (void)weft::data::range(10).batch<4>();
#elif defined(case_batch_without_size)  // weft: batch: pass the size
  (void)weft::data::range(10).batch<weft::dim<"batch">>();
#elif defined(case_flat_map_result)  // weft: flat_map: the function must give a dataset
  (void)weft::data::range(10).flat_map([](auto i) { return i; });
#elif defined(case_feature_of_two_unknowns)  // weft: example: a flat list can give only one run-time extent
  (void)weft::data::example().get<float, height, width>("x");
#elif defined(case_image_channels)  // weft: decode_image: there must be 1 to 4 channels
  weft::data::decode_image<height, width, 5>(std::string());
#elif defined(case_image_without_bound)  // weft: decode_image: the height and the width need bounds
  weft::data::decode_image<weft::dim<"tall">, width>(std::string());
#elif defined(case_short_transform)  // weft: stft: | the transform as long as a frame
  weft::data::stft<8, 4, 4>(weft::tensor<float, 32>());
#elif defined(case_restore_a_graph)  // weft: restore: the list must hold variables
  weft::io::restore(session, weft::placeholder<"x", float>, "model.safetensors");
#elif defined(case_view_of_rank)  // weft: view_of: there must be an extent for each of the array's axes
  weft::view_of<6>(given);
#endif
}
