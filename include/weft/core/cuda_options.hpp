// The names that choose and set up the CUDA back end. Any compiler sees them, so that a mistake gets a clear error.
#pragma once

#include <cstdint>

struct CUstream_st;  // what a cudaStream_t points to

namespace weft {

// The back end that runs on an NVIDIA GPU. Its sessions need nvcc.
struct cuda {};

// What cuBLASLt and cuDNN may round the float32 operands of a large product to. Sums stay float32.
enum class product_precision : std::uint8_t { float32, tensor_float32, bfloat16 };

struct cuda_options {
  int device = -1;                // -1 takes the calling thread's current one
  CUstream_st* stream = nullptr;  // null makes one for the session; cudaStreamLegacy is the default stream
  product_precision products = product_precision::float32;
  bool graphs = true;  // replays a repeated run as one CUDA graph
};

}  // namespace weft
