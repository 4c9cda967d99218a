// With second_twin.cpp: two operations that share a name.
#include "support/values.hpp"

namespace {

struct twin {
  static constexpr const char* name = "twin";
  static float apply(float x) { return x + 1; }
};

}  // namespace

float second_twin(float x);

TEST_CASE("two operations with one name are caught when they first run") {
  CHECK_FAILS(weft::eval(weft::elementwise<twin>(weft::tensor<float>(1))), "two operations are named \"twin\"");
  CHECK_FAILS(second_twin(1), "two operations are named \"twin\"");
}
