// A stencil: each target pixel combines the source pixels at a few offsets, its terms, in every channel. A term whose
// source lies outside the image is skipped, so nothing is padded.
#pragma once

#include <cstdint>
#include <weft/nn/detail/channel_pack.hpp>

namespace weft::detail {

// The terms of one target along one axis. Offsets and steps are in elements.
struct term_run {
  index_t count;
  index_t term, term_step;
  index_t source, source_step;
  index_t source_end;

  [[nodiscard]] WEFT_DETAIL_STEP bool has_source(index_t offset) const {
    return static_cast<std::uint64_t>(offset) < static_cast<std::uint64_t>(source_end);
  }

  WEFT_DETAIL_STEP void advance() { --count, term += term_step, source += source_step; }
};

// The targets, the terms or the sources along one axis, of which [first, end) take part.
struct stencil_range {
  index_t first, end;
  index_t pitch;  // in elements

  [[nodiscard]] WEFT_DETAIL_STEP index_t count() const { return end - first; }
};

// Term t of target i has the source `i * stride + t * dilation - before`. In a transposed stencil the source and the
// target change places, so a target has only every `period`th term, and none that would multiply an inserted zero.
struct stencil_axis {
  stencil_range targets, terms, sources;
  index_t stride, dilation, before;
  index_t period;  // if transposed: stride / gcd(stride, dilation)

  // The sources descend. So do the terms, unless the stencil is transposed.
  [[nodiscard]] WEFT_DETAIL_STEP term_run terms_of(index_t target, bool transposed) const {
    if (!transposed) {
      const index_t last = terms.end - 1;
      return in_elements(terms.count(), last, -1, target * stride + last * dilation - before, -dilation);
    }
    const index_t span = terms.end * dilation;
    index_t source = (target + before) / stride, offset = (target + before) % stride;  // in the source's window
    for (; offset < span && offset % dilation != 0; offset += stride) --source;
    const index_t first = offset / dilation, count = offset < span ? divide_up(terms.end - first, period) : 0;
    return in_elements(count, first, period, source, -dilation * period / stride);
  }

  [[nodiscard]] WEFT_DETAIL_STEP term_run in_elements(index_t count, index_t term, index_t term_step, index_t source,
                                                      index_t source_step) const {
    return {.count = count,
            .term = term * terms.pitch,
            .term_step = term_step * terms.pitch,
            .source = source * sources.pitch,
            .source_step = source_step * sources.pitch,
            .source_end = sources.end * sources.pitch};
  }
};

struct stencil {
  stencil_axis axes[3];  // planes, rows and columns
  bool transposed;
  index_t channels;  // of a target
  index_t target_origin, term_origin, source_origin;
  // What to prefetch for the next stencil, counted from the start of each array.
  stencil_range next_sources, next_targets;
};

}  // namespace weft::detail
