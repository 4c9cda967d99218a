/// @file
/// The back ends that a session can run on, and the options that set one up.
#pragma once

#include <cstdint>
#include <optional>

// Any compiler sees the CUDA names, so that using them without nvcc gets a clear error.
struct CUstream_st;  // what a cudaStream_t points to

namespace weft {

/// The back end that runs on the host's processors.
struct cpu {};

/// The back end that runs on an NVIDIA GPU. Its sessions need nvcc.
struct cuda {};

/// Sets up a session on any back end.
struct session_options {
  /// Chooses all random draws. If left out it is 0, until a checkpoint gives one.
  std::optional<std::uint64_t> seed{};
  /// Changes all draws except those of initializers. If left out it is 0, until a checkpoint gives one.
  std::optional<std::uint64_t> stream{};
  /// The number of threads. 0 takes OpenMP's default.
  int threads = 0;
  /// Times each kernel, for `session::profile`.
  bool profile = false;
  /// Kernels with larger temporaries than this run on one tile of the batch at a time. 0 never tiles.
  std::int64_t slice_bytes = std::int64_t{2} << 20U;
};

/// Sets up a fork of a session. Each member means what it does in `session_options`.
struct fork_options {
  std::optional<std::uint64_t> seed{};    ///< If left out, the parent's.
  std::optional<std::uint64_t> stream{};  ///< If left out, a new one for each fork.
  std::optional<int> threads{};           ///< If left out, the parent's.
  std::optional<bool> profile{};          ///< If left out, the parent's.
};

/// What cuBLASLt and cuDNN may round the float32 operands of a large matrix product to. Sums stay float32.
enum class product_precision : std::uint8_t {
  float32,         ///< No rounding.
  tensor_float32,  ///< TF32, which keeps 10 bits of the mantissa.
  bfloat16,        ///< Keeps 7 bits of the mantissa.
};

/// Sets up a session on the `cuda` back end.
struct cuda_options {
  /// The number of the GPU. -1 takes the calling thread's current one.
  int device = -1;
  /// The `cudaStream_t` to run on. Null makes one for the session; `cudaStreamLegacy` is the default stream.
  CUstream_st* stream = nullptr;
  /// The precision of large float32 matrix products and convolutions.
  product_precision products = product_precision::float32;
  /// Replays a repeated run as one CUDA graph.
  bool graphs = true;
};

}  // namespace weft
