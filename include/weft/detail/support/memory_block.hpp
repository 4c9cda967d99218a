// Memory that knows how to free itself, be it the host's or a device's.
#pragma once

#include <cstddef>
#include <memory>

namespace weft::detail {

struct release_memory {
  void (*release)(std::byte*) = nullptr;

  void operator()(std::byte* memory) const { release(memory); }
};

using memory_block = std::unique_ptr<std::byte, release_memory>;

}  // namespace weft::detail
