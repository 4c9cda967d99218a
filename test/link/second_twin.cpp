#include <weft/weft.hpp>

namespace {

struct twin {
  static constexpr const char* name = "twin";
  static float apply(float x) { return x - 1; }
};

}  // namespace

float second_twin(float x) { return weft::eval(weft::elementwise<twin>(weft::tensor<float>(x))); }
