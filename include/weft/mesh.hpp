/// @file
/// Programs over several processes: layouts, data parallelism and their checkpoints. The CMake target is `weft::mesh`.
#pragma once

#pragma push_macro("I")  // see weft.hpp
#undef I

#include <weft/weft.hpp>
// The core comes first, for the order of its headers.
#include <weft/mesh/checkpoint.hpp>
#include <weft/mesh/data_parallel.hpp>
#include <weft/mesh/gradient_lists.hpp>
#include <weft/mesh/layers.hpp>
#include <weft/mesh/random.hpp>
#include <weft/mesh/shift.hpp>
#include <weft/mesh/world.hpp>

#pragma pop_macro("I")
