// Checkpoints, safetensors, .npy and .npz. The CMake target is weft::io.
#pragma once

#pragma push_macro("I")  // see weft.hpp
#undef I

#include <weft/io/npy.hpp>
#include <weft/io/npz.hpp>
#include <weft/io/restore.hpp>
#include <weft/io/safetensors.hpp>
#include <weft/io/save.hpp>
#include <weft/weft.hpp>

#pragma pop_macro("I")
