// Event files for TensorBoard. The CMake target is weft::summary.
#pragma once

#include <weft/summary/writer.hpp>
#include <weft/weft.hpp>
