#pragma once

#include <weft/weft.hpp>

// `./run gpu` compiles the demos with nvcc.
#ifdef __CUDACC__
using backend = weft::cuda;
#else
using backend = weft::cpu;
#endif
