// Built twice, with other flags and another FACTOR. Both builds have an operation, a kernel and a program of one name.
#include <weft/weft.hpp>

// NOLINTNEXTLINE(misc-use-internal-linkage): the name must be one that the other plug-in has too
struct scale {
  static constexpr const char* name = "scale";
  static float apply(float x) { return FACTOR * x; }
};

extern "C" float scaled_sum(float x) {
  constexpr auto length = weft::dim<"length">;
  constexpr auto given = weft::placeholder<"given", float, length>;
  weft::tensor<float, length> values(100);
  values = x;
  return weft::session().run(weft::reduce_sum(weft::elementwise<scale>(given)), given = values);
}
