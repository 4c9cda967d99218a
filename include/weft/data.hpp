/// @file
/// Input pipelines, and the files that they read. The CMake target is `weft::data`.
#pragma once

#pragma push_macro("I")  // see weft.hpp
#undef I

#include <weft/weft.hpp>
// The core comes first, for the order of its headers.
#include <weft/data/cifar.hpp>
#include <weft/data/colour.hpp>
#include <weft/data/crop.hpp>
#include <weft/data/example.hpp>
#include <weft/data/idx.hpp>
#include <weft/data/image.hpp>
#include <weft/data/resize.hpp>
#include <weft/data/sources.hpp>
#include <weft/data/spectrum.hpp>
#include <weft/data/tfrecord.hpp>
#include <weft/data/wav.hpp>

#pragma pop_macro("I")
