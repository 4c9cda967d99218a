// Exchanges arrays with other libraries through DLPack. The CMake target is weft::dlpack.
#pragma once

#pragma push_macro("I")  // see weft.hpp
#undef I

#include <weft/io/dlpack.hpp>
#include <weft/weft.hpp>

#pragma pop_macro("I")
