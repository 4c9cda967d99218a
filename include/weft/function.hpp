/// @file
/// `weft::function`, tensors and views, without graphs: all that a file needs to call a model that another file builds.
#pragma once

#pragma push_macro("I")  // see weft.hpp
#undef I

#include <weft/core/instruction_set.hpp>
#include <weft/runtime/function.hpp>
#include <weft/runtime/tensor.hpp>
#include <weft/runtime/view_of.hpp>
#include <weft/version.hpp>

#pragma pop_macro("I")
