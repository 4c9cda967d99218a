// Event files for TensorBoard. The CMake target is weft::summary.
#pragma once

#pragma push_macro("I")  // see weft.hpp
#undef I

#include <weft/summary/writer.hpp>
#include <weft/weft.hpp>

#pragma pop_macro("I")
