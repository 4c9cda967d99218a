// The element type of all models.
#pragma once

#include <weft/weft.hpp>

namespace models {

#ifdef WORKLOAD_IN_BFLOAT16
using real = weft::bfloat16;
#else
using real = float;
#endif

}  // namespace models
