/// @file
/// Checkpoints, safetensors, .npy and .npz. The CMake target is `weft::io`.
#pragma once

#pragma push_macro("I")  // see weft.hpp
#undef I

#include <weft/weft.hpp>
// The core comes first, for the order of its headers.
#include <weft/io/checkpoint.hpp>
#include <weft/io/embed.hpp>
#include <weft/io/npy.hpp>
#include <weft/io/npz.hpp>
#include <weft/io/restore.hpp>
#include <weft/io/safetensors.hpp>
#include <weft/io/save.hpp>
#include <weft/io/tensorflow_names.hpp>

#pragma pop_macro("I")
