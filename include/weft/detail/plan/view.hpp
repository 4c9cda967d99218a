// Index maps as data. A view reads a tensor through nested strided loops, so any chain of reshapes, transposes, slices
// and broadcasts is one view, except where a reshape cuts across a loop that is not contiguous.
#pragma once

#include <weft/detail/plan/size.hpp>

namespace weft::detail::plan {

inline constexpr int max_loops = 16;

// One strided loop, as in CuTe.
struct mode {
  size length;
  size stride;
};

// Innermost first.
struct mode_list {
  int count;
  mode items[max_loops + max_rank];

  constexpr void push(mode next) { items[count++] = next; }

  // Leaves out a loop of length 1, and joins one that continues the last.
  constexpr void push_merging(mode next) {
    if (next.length == unit_size) return;
    if (count > 0 && next.stride == items[count - 1].stride * items[count - 1].length) {
      items[count - 1].length = items[count - 1].length * next.length;
    } else {
      items[count++] = next;
    }
  }
};

// A view's modes, divided among the axes of a shape. Axis a, counted from the innermost, has [ends[a], ends[a + 1]).
struct split_modes {
  bool possible;
  mode_list modes;
  int ends[max_rank + 1];
};

// `lengths` are those of the axes, innermost first. Impossible if an axis would end inside a mode that it does not
// divide.
constexpr split_modes split(const mode_list& whole, const size* lengths, int axes) {
  split_modes result{};
  mode pending{unit_size, zero_size};
  int next = 0;
  for (int a = 0; a < axes; ++a) {
    for (size wanted = lengths[a]; wanted != unit_size;) {
      if (pending.length == unit_size) pending = whole.items[next++];
      const size taken = divides(pending.length, wanted) ? pending.length : wanted;
      const size rest = pending.length / taken;
      if (rest == zero_size) return result;
      result.modes.push({taken, pending.stride});
      pending = {rest, pending.stride * taken};
      wanted = wanted / taken;
    }
    result.ends[a + 1] = result.modes.count;
  }
  result.possible = true;
  return result;
}

// The places where a loop nest divides its range, as the element counts of its inner loops. Views can share a nest only
// if each of their boundaries divides the next.
struct boundary_set {
  int count;
  size items[max_loops];

  // Keeps them in ascending order. Returns false if no nest can have them all.
  constexpr bool add(size boundary) {
    if (boundary == unit_size) return true;
    int at = 0;
    for (; at < count; ++at) {
      if (items[at] == boundary) return true;
      if (divides(boundary, items[at])) break;
      if (!divides(items[at], boundary)) return false;
    }
    if (count == max_loops - 2) return false;
    for (int i = count++; i > at; --i) items[i] = items[i - 1];
    items[at] = boundary;
    return true;
  }
};

// Two views need no entry, because they follow from the reader's own range.
inline constexpr view_id contiguous{0};
inline constexpr view_id repeated{1};  // a scalar, broadcast

// An offset is a sum of sizes, kept as a linked list. The empty sum is `none`.
struct offset_term {
  size value;
  int next;
};

class view_table {
 public:
  constexpr_vector<offset_term> offsets;

  constexpr view_table() {
    views_.push(2, {.first = 0, .count = 0, .offset = none});  // contiguous and repeated
  }

  [[nodiscard]] constexpr int offset(view_id view) const { return views_[view].offset; }
  constexpr int add_offset(int offset, size term) { return term == zero_size ? offset : offsets.push({term, offset}); }

  [[nodiscard]] constexpr mode_list modes(view_id view, size range) const {
    mode_list result{};
    if (view == contiguous || view == repeated) {
      result.push_merging({range, view == contiguous ? unit_size : zero_size});
    } else {
      const entry& stored = views_[view];
      for (int i = 0; i < stored.count; ++i) result.push(modes_[stored.first + i]);
    }
    return result;
  }

  // no_view if it has too many loops.
  constexpr view_id make(const mode_list& list, int offset, size source_count) {
    if (offset == none && source_count == unit_size) return list.count == 0 ? contiguous : repeated;
    if (offset == none && list.count == 1 && list.items[0].stride == unit_size &&
        list.items[0].length == source_count) {
      return contiguous;
    }
    if (list.count > max_rank) return no_view;
    const view_id view{views_.push({.first = modes_.size(), .count = list.count, .offset = offset})};
    for (int i = 0; i < list.count; ++i) modes_.push(list.items[i]);
    return view;
  }

  // The distance between elements `boundary` apart, which must be compatible with the view's own boundaries.
  [[nodiscard]] constexpr size stride_at(view_id view, size boundary) const {
    if (view == contiguous || view == repeated) return view == contiguous ? boundary : zero_size;
    const entry& stored = views_[view];
    for (int i = 0; i < stored.count; ++i) {
      const mode& m = modes_[stored.first + i];
      const size outer = boundary / m.length;
      if (outer == zero_size) return m.stride * boundary;
      boundary = outer;
    }
    return zero_size;
  }

  constexpr bool add_boundaries(view_id view, boundary_set& set) const {
    const entry& stored = views_[view];
    size boundary = unit_size;
    for (int i = 0; i + 1 < stored.count; ++i) {
      boundary = boundary * modes_[stored.first + i].length;
      if (!set.add(boundary)) return false;
    }
    return true;
  }

  [[nodiscard]] constexpr bool has_boundaries(view_id view) const { return views_[view].count > 1; }

  // Whether the view repeats each element of its source along an inner loop.
  [[nodiscard]] constexpr bool repeats_each(view_id view, size source_count) const {
    const entry& stored = views_[view];
    return stored.count == 2 && stored.offset == none && modes_[stored.first].stride == zero_size &&
           modes_[stored.first + 1].stride == unit_size && modes_[stored.first + 1].length == source_count;
  }

 private:
  struct entry {
    int first;
    int count;
    int offset;
  };

  constexpr_vector<entry> views_;
  constexpr_vector<mode> modes_;
};

}  // namespace weft::detail::plan
