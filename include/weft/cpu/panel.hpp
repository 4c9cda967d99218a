// Copies part of a matrix, however it is laid out, into the order in which the register tiles read it.
#pragma once

#include <weft/cpu/registers.hpp>

namespace weft::detail::host {

// One axis of an operand: a length and a stride for each of its loops, innermost first.
struct strided_axis {
  index_t loops;
  const index_t* modes;

  // Reads it from a step's geometry, and moves on.
  static strided_axis take(const index_t*& geometry) {
    const strided_axis axis{geometry[0], geometry + 1};
    geometry += 1 + 2 * axis.loops;
    return axis;
  }

  [[nodiscard]] bool is_linear() const { return loops <= 1; }
  [[nodiscard]] index_t stride() const { return loops == 0 ? 1 : modes[1]; }
  [[nodiscard]] bool is_contiguous() const { return is_linear() && stride() == 1; }

  [[nodiscard]] index_t offset(index_t i) const {
    index_t sum = 0;
    const index_t* mode = modes;
    for (index_t loop = 1; loop < loops; ++loop, mode += 2) {
      sum += i % mode[0] * mode[1];
      i /= mode[0];
    }
    return loops == 0 ? 0 : sum + i * mode[1];
  }

  // Divides once for each run of the innermost loop.
  void list_offsets(index_t* offsets, interval range) const {
    const index_t run = loops == 0 ? 1 : modes[0];
    for (index_t i = range.first; i < range.end;) {
      const index_t end = smaller(range.end, (i / run + 1) * run);
      for (index_t at = offset(i); i < end; ++i, at += stride()) *offsets++ = at;
    }
  }
};

// `depth` is the axis that the product sums over; `across` is the other.
template <class T> struct matrix_operand {
  const T* data;
  strided_axis depth, across;
};

inline constexpr index_t widest_panel = 64;

// to[k * pitch + i] = from(depth.first + k, across.first + i). The pitch is whole registers, and is padded with zeros.
template <class Batch> class panel_packer {
  using T = typename Batch::value_type;
  static constexpr int lanes = Batch::size;

 public:
  WEFT_DETAIL_NOINLINE static void pack(T* to, index_t pitch, const matrix_operand<T>& from, interval depth,
                                        interval across) {
    if (from.across.is_contiguous()) return copy_rows(to, pitch, from, depth, across);
    index_t offsets[widest_panel];
    from.across.list_offsets(offsets, across);
    const index_t count = across.end - across.first;
    if (from.depth.is_contiguous())
      return transpose(to, pitch, from.data + depth.first, offsets, count, depth.end - depth.first);
    for (index_t k = depth.first; k < depth.end; ++k, to += pitch) {
      const T* row = from.data + from.depth.offset(k);
      for (index_t i = 0; i < pitch; ++i) to[i] = i < count ? row[offsets[i]] : T{};
    }
  }

 private:
  static void copy_rows(T* to, index_t pitch, const matrix_operand<T>& from, interval depth, interval across) {
    const index_t count = across.end - across.first;
    const index_t whole = count / lanes * lanes;
    for (index_t k = depth.first; k < depth.end; ++k, to += pitch) {
      const T* row = from.data + (from.depth.offset(k) + across.first);
      for (index_t i = 0; i < whole; i += lanes) Batch::load_unaligned(row + i).store_unaligned(to + i);
      if (whole < count) load_first<Batch>(row + whole, static_cast<int>(count - whole)).store_unaligned(to + whole);
    }
  }

  static void transpose(T* to, index_t pitch, const T* from, const index_t* offsets, index_t count, index_t depth) {
    for (index_t i = 0; i < count; i += lanes) {
      for (index_t k = 0; k < depth; k += lanes) {
        const auto length = static_cast<int>(smaller<index_t>(depth - k, lanes));
        Batch square[lanes];
        for (int r = 0; r < lanes; ++r)
          square[r] = i + r < count ? load_first<Batch>(from + offsets[i + r] + k, length) : Batch(T{});
        transpose_square(square);
        for (int r = 0; r < length; ++r) square[r].store_unaligned(to + (k + r) * pitch + i);
      }
    }
  }
};

}  // namespace weft::detail::host
