#pragma once

#include <type_traits>
#include <weft/weft.hpp>

// `./run gpu` compiles the demos with nvcc.
#ifdef __CUDACC__
using backend = weft::cuda;
#else
using backend = weft::cpu;
#endif

// Each rank of a machine takes a GPU of its own.
template <class Backend = backend>
weft::session<Backend> session_on_rank([[maybe_unused]] const auto& world, const weft::session_options& options) {
  if constexpr (std::is_same_v<Backend, weft::cuda>) {
    return weft::session<Backend>(options, {.device = world.local_rank()});
  } else {
    return weft::session<Backend>(options);
  }
}
