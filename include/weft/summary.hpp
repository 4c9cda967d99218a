/// @file
/// Event files for TensorBoard. The CMake target is `weft::summary`.
#pragma once

#pragma push_macro("I")  // see weft.hpp
#undef I

#include <weft/weft.hpp>
// The core comes first, for the order of its headers.
#include <weft/summary/writer.hpp>

#pragma pop_macro("I")
