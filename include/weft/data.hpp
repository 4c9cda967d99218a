// Input pipelines, and the files that they read. The CMake target is weft::data.
#pragma once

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
#include <weft/weft.hpp>
