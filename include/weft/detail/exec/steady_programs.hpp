// The steady straight lines that a session has run lately, for session.run to call them directly.
#pragma once

#include <cstddef>
#include <weft/detail/support/macros.hpp>

namespace weft::detail::exec {

struct compiled_program;

class steady_programs {
 public:
  // Null if the program is not here.
  [[nodiscard]] WEFT_DETAIL_INLINE std::byte* const* buffers_of(const compiled_program& program) const {
    for (const entry& known : entries_) {
      if (known.program == &program) return known.buffers;
    }
    return nullptr;
  }

  // It replaces the oldest.
  void add(const compiled_program& program, std::byte* const* buffers) {
    if (buffers_of(program) == nullptr) entries_[added_++ % capacity] = {&program, buffers};
  }

  void clear() { *this = {}; }

 private:
  static constexpr unsigned capacity = 8;

  struct entry {
    const compiled_program* program = nullptr;
    std::byte* const* buffers = nullptr;
  };

  entry entries_[capacity];
  unsigned added_ = 0;
};

}  // namespace weft::detail::exec
