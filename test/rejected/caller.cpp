// clang-format off
// Mistakes in a file that has only <weft/function.hpp>, in the form of programs.cpp.
#include <weft/function.hpp>

#if (defined(XSIMD_VERSION_MAJOR) || defined(BOOST_MP11_VERSION))
#error "a calling file must not parse graphs or kernels"
#endif

inline constexpr auto length = weft::dim<"length", weft::up_to<8>>;

float call(const weft::function<weft::tensor<float, 10>(weft::tensor<float, length, 3>)>& model) {
#if defined(case_caller_argument)  // weft: function: an argument must have | "length" | tensor<float, 9, 3>
  return *model(weft::tensor<float, 9, 3>()).begin();
#elif defined(case_caller_conversion)  // weft: assignment: to compute, fill or convert a tensor, include <weft/weft.hpp>
  const weft::tensor<float, length, 3> converted = weft::tensor<float, 8, 3>();
  return model(converted)(0);
#else
  return *model(weft::tensor<float, 8, 3>()).begin();
#endif
}
