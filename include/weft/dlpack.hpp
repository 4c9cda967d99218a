/// @file
/// Exchanges arrays with other libraries through DLPack. The CMake target is `weft::dlpack`.
#pragma once

#pragma push_macro("I")  // see weft.hpp
#undef I

#include <weft/weft.hpp>
// The core comes first, for the order of its headers.
#include <weft/io/dlpack.hpp>

#pragma pop_macro("I")
