// Allocates aligned memory on the host.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <weft/core/detail/extent.hpp>
#include <weft/core/error.hpp>
#include <weft/detail/support/memory_block.hpp>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace weft::detail {

// The same for every instruction set, so that memory may be freed in a file built with other flags.
inline constexpr std::align_val_t memory_alignment{64};

inline void release(std::byte* memory) { ::operator delete(memory, memory_alignment); }

[[noreturn]] WEFT_DETAIL_COLD inline void refuse_allocation(index_t bytes) {
  fail("allocate", message() << "there is no memory for " << bytes << " bytes");
}

// Uninitialized, so pages that are never used cost nothing.
WEFT_DETAIL_NOINLINE inline memory_block allocate(index_t bytes) {
  memory_block block(
      static_cast<std::byte*>(::operator new(static_cast<std::size_t>(bytes), memory_alignment, std::nothrow)),
      {&release});
  if (!block) refuse_allocation(bytes);
#ifdef __linux__
  constexpr index_t page = 4096;
  constexpr index_t huge_page = index_t{2} << 20U;
  if (bytes >= 2 * huge_page) {
    const index_t skipped = page - static_cast<index_t>(reinterpret_cast<std::uintptr_t>(block.get()) % page);
    ::madvise(block.get() + skipped, static_cast<std::size_t>((bytes - skipped) / page * page),
              MADV_HUGEPAGE);  // a hint
  }
#endif
  return block;
}

}  // namespace weft::detail
