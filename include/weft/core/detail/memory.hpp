// Allocates aligned memory on the host.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <weft/core/detail/extent.hpp>
#include <weft/core/error.hpp>
#include <weft/detail/support/memory_block.hpp>

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace weft::detail {

// The same for every instruction set, so that memory may be freed in a file built with other flags.
inline constexpr std::align_val_t memory_alignment{64};

inline void release(std::byte* memory) { ::operator delete(memory, memory_alignment); }

[[noreturn]] WEFT_DETAIL_COLD inline void refuse_allocation(index_t bytes) {
  fail("allocate", message() << "there is no memory for " << bytes << " bytes");
}

enum class page_advice : std::uint8_t {
  huge,       // spares the processor's table of pages
  small,      // for memory of which only scattered parts are used
  discarded,  // the contents are no longer needed, but the addresses are
};

// A hint about the whole pages within a range.
inline void advise([[maybe_unused]] std::byte* memory, [[maybe_unused]] index_t bytes,
                   [[maybe_unused]] page_advice advice) {
#ifdef __linux__
  const index_t page = ::sysconf(_SC_PAGESIZE);
  const auto skipped =
      static_cast<index_t>((0 - reinterpret_cast<std::uintptr_t>(memory)) % static_cast<std::uintptr_t>(page));
  if (bytes < skipped + page) return;
  const auto whole = static_cast<std::size_t>((bytes - skipped) / page * page);
  // The system would fill discarded pages again, to make a huge one of them and a neighbour.
  ::madvise(memory + skipped, whole, advice == page_advice::huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  if (advice == page_advice::discarded) ::madvise(memory + skipped, whole, MADV_DONTNEED);
#endif
}

// Uninitialized, so pages that are never used cost nothing.
WEFT_DETAIL_NOINLINE inline memory_block allocate(index_t bytes) {
  constexpr index_t huge_page = index_t{2} << 20U;
  memory_block block(
      static_cast<std::byte*>(::operator new(static_cast<std::size_t>(bytes), memory_alignment, std::nothrow)),
      {&release});
  if (!block) refuse_allocation(bytes);
  if (bytes >= 2 * huge_page) advise(block.get(), bytes, page_advice::huge);
  return block;
}

// calloc leaves it to the system to clear each page when it is first used. The byte before the block says how far it
// was moved to align it.
WEFT_DETAIL_COLD inline memory_block allocate_zeros(index_t bytes) {
  constexpr auto alignment = static_cast<std::size_t>(memory_alignment);
  auto* const start = static_cast<std::byte*>(std::calloc(static_cast<std::size_t>(bytes) + alignment, 1));
  if (start == nullptr) refuse_allocation(bytes);
  const std::size_t moved = alignment - reinterpret_cast<std::uintptr_t>(start) % alignment;
  start[moved - 1] = static_cast<std::byte>(moved);
  advise(start + moved, bytes, page_advice::small);
  return {start + moved, {[](std::byte* memory) { std::free(memory - static_cast<std::size_t>(memory[-1])); }}};
}

}  // namespace weft::detail
