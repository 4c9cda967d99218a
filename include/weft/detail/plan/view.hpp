// Index maps as data. A view reads a tensor through nested strided loops, so any chain of reshapes, transposes, slices
// and broadcasts is one view, except where a reshape cuts across a loop that is not contiguous.
#pragma once

#include <weft/detail/plan/size.hpp>

namespace weft::detail::plan {

inline constexpr int max_loops = 16;

struct mode {
  size length;
  size stride;
};

// Innermost first.
struct mode_list {
  int count;
  mode items[max_loops + max_rank];

  constexpr void push(mode next) { items[count++] = next; }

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

constexpr split_modes split(const mode_list& whole, const size* lengths, int axes) {
  split_modes result{};
  mode pending{unit_size, zero_size};
  int next = 0;
  for (int a = 0; a < axes; ++a) {
    for (size wanted = lengths[a]; wanted != unit_size;) {
      if (pending.length == unit_size) pending = whole.items[next++];
      const size taken = divides(pending.length, wanted) ? pending.length : wanted;
      const size left = pending.length / taken;
      if (left == zero_size) return result;
      result.modes.push({taken, pending.stride});
      pending = {left, pending.stride * taken};
      wanted = wanted / taken;
    }
    result.ends[a + 1] = result.modes.count;
  }
  result.possible = true;
  return result;
}

// The places where a loop nest divides its range, as the element counts of its inner loops. Views can share a nest only
// if each of their cuts divides the next.
struct cut_set {
  int count;
  size cuts[max_loops];

  constexpr bool add(size cut) {
    if (cut == unit_size) return true;
    int at = 0;
    for (; at < count; ++at) {
      if (cuts[at] == cut) return true;
      if (divides(cut, cuts[at])) break;
      if (!divides(cuts[at], cut)) return false;
    }
    if (count == max_loops - 2) return false;
    for (int i = count++; i > at; --i) cuts[i] = cuts[i - 1];
    cuts[at] = cut;
    return true;
  }
};

// Two views need no entry, because they follow from the reader's own range.
inline constexpr int contiguous = 0;
inline constexpr int repeated = 1;  // a scalar, broadcast

struct offset_term {
  size value;
  int next;
};

class view_table {
 public:
  constexpr_vector<offset_term> offsets;

  constexpr view_table() {
    views_.push({0, 0, none});
    views_.push({0, 0, none});
  }

  [[nodiscard]] constexpr int offset(int view) const { return views_[view].offset; }
  constexpr int add_offset(int offset, size term) { return term == zero_size ? offset : offsets.push({term, offset}); }

  [[nodiscard]] constexpr mode_list modes(int view, size range) const {
    mode_list result{};
    if (view <= repeated) {
      result.push_merging({range, view == contiguous ? unit_size : zero_size});
    } else {
      const entry& v = views_[view];
      for (int i = 0; i < v.count; ++i) result.push(modes_[v.first + i]);
    }
    return result;
  }

  // `none` if it has too many loops.
  constexpr int make(const mode_list& list, int offset, size source_count) {
    if (offset == none && source_count == unit_size) return list.count == 0 ? contiguous : repeated;
    if (offset == none && list.count == 1 && list.items[0].stride == unit_size &&
        list.items[0].length == source_count) {
      return contiguous;
    }
    if (list.count > max_rank) return none;
    const int view = views_.push({modes_.size(), list.count, offset});
    for (int i = 0; i < list.count; ++i) modes_.push(list.items[i]);
    return view;
  }

  // The distance between elements `cut` apart, where `cut` is compatible with the view's own cuts.
  [[nodiscard]] constexpr size stride_at(int view, size cut) const {
    if (view <= repeated) return view == contiguous ? cut : zero_size;
    const entry& v = views_[view];
    for (int i = 0; i < v.count; ++i) {
      const mode& m = modes_[v.first + i];
      const size beyond = cut / m.length;
      if (beyond == zero_size) return m.stride * cut;
      cut = beyond;
    }
    return zero_size;
  }

  constexpr bool add_cuts(int view, cut_set& set) const {
    const entry& v = views_[view];
    size cut = unit_size;
    for (int i = 0; i + 1 < v.count; ++i) {
      cut = cut * modes_[v.first + i].length;
      if (!set.add(cut)) return false;
    }
    return true;
  }

  [[nodiscard]] constexpr bool has_cuts(int view) const { return views_[view].count > 1; }

  // Whether the view repeats each element of its source along an inner loop.
  [[nodiscard]] constexpr bool repeats_each(int view, size source_count) const {
    const entry& v = views_[view];
    return v.count == 2 && v.offset == none && modes_[v.first].stride == zero_size &&
           modes_[v.first + 1].stride == unit_size && modes_[v.first + 1].length == source_count;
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
