/// @file
/// The version of weft. The CMake package, pkg-config and Conan take theirs from here.
#pragma once

#define WEFT_VERSION_MAJOR 0  ///< Of major.minor.patch.
#define WEFT_VERSION_MINOR 2  ///< Of major.minor.patch.
#define WEFT_VERSION_PATCH 0  ///< Of major.minor.patch.

/// The three as one number for `#if`: 10203 for 1.2.3.
#define WEFT_VERSION (WEFT_VERSION_MAJOR * 10000 + WEFT_VERSION_MINOR * 100 + WEFT_VERSION_PATCH)
