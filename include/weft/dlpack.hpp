// Exchanges arrays with other libraries through DLPack. The CMake target is weft::dlpack.
#pragma once

#include <weft/io/dlpack.hpp>
#include <weft/weft.hpp>
