// The copies of a frozen variable that gemms read. While nothing else reads the variable, a copy replaces it: its pages
// go back to the system, and are filled again from the copy for whoever comes to need them. No address ever changes,
// so forks may go on running. Every call needs the store's lock.
#pragma once

#include <cstring>
#include <weft/core/detail/memory.hpp>
#include <weft/detail/kernel/panel_layout.hpp>
#include <weft/detail/support/directory.hpp>

namespace weft::detail::exec {

class packed_copies {
 public:
  // A dense matrix [k, n] of the variable, in either order, and its copy.
  struct replacement {
    std::byte* stored;
    const std::byte* packed;
    kernel::panel_layout layout;
    index_t k_stride, n_stride, element_bytes;
    bool is_discarded = false;

    [[nodiscard]] index_t bytes() const { return layout.k * layout.n * element_bytes; }
  };

  directory<memory_block> blocks;        // each with room for all layers of a stack, so that it gets huge pages
  directory<const std::byte*> matrices;  // those that have been packed

  // The range has its values from now until `let_go`.
  WEFT_DETAIL_COLD void hold(const std::byte* first, index_t bytes) {
    ++holders_;
    for (replacement& matrix : replacements_) {
      if (matrix.is_discarded && matrix.stored < first + bytes && first < matrix.stored + matrix.bytes())
        unpack(matrix);
    }
  }

  WEFT_DETAIL_COLD void let_go() {
    if (--holders_ > 0) return;
    for (replacement& matrix : replacements_) {
      if (!matrix.is_discarded) advise(matrix.stored, matrix.bytes(), page_advice::discarded);
      matrix.is_discarded = true;
    }
  }

  // Only while the matrix is held.
  void replace(const replacement& matrix) { replacements_.push(matrix); }

  // Holds a range for as long as it lives.
  class holder {
   public:
    holder(packed_copies& copies, const std::byte* first, index_t bytes) : copies_(copies) {
      copies.hold(first, bytes);
    }
    holder(const holder&) = delete;
    holder& operator=(const holder&) = delete;
    ~holder() { copies_.let_go(); }

   private:
    packed_copies& copies_;
  };

 private:
  static void unpack(replacement& matrix) {
    const kernel::panel_layout& layout = matrix.layout;
    const index_t size = matrix.element_bytes;
    for (index_t first = 0; first < layout.n; first += layout.panel) {
      for (index_t k = 0; k < layout.k; ++k) {
        const std::byte* from = matrix.packed + layout.row_of_panel(k, first) * size;
        for (index_t n = first; n < min(first + layout.panel, layout.n); ++n, from += size)
          std::memcpy(matrix.stored + (k * matrix.k_stride + n * matrix.n_stride) * size, from,
                      static_cast<std::size_t>(size));
      }
    }
    matrix.is_discarded = false;
  }

  constexpr_vector<replacement> replacements_;
  index_t holders_ = 0;
};

}  // namespace weft::detail::exec
