#pragma once

#include <cstdint>
#include <optional>

namespace weft {

struct session_options {
  // Each of these two that is left out is 0, until a checkpoint gives its own.
  std::optional<std::uint64_t> seed{};
  std::optional<std::uint64_t> stream{};  // changes all draws except those of initializers
  int threads = 0;                        // 0 takes OpenMP's default
  bool profile = false;                   // times each kernel, for session.profile
  // Kernels with larger temporaries than this take a slice of the batch at a time. 0 never slices.
  std::int64_t slice_bytes = std::int64_t{2} << 20U;
};

// What is left out is taken from the session that is forked, but for the stream: each fork then gets a new one.
struct fork_options {
  std::optional<std::uint64_t> seed{};
  std::optional<std::uint64_t> stream{};
  std::optional<int> threads{};
  std::optional<bool> profile{};
};

}  // namespace weft
