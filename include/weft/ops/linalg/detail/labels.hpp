// What einsum and tensordot compute, as a label for each axis, and the plan of products that follows from it.
#pragma once

#include <weft/graph/options.hpp>
#include <weft/ops/reduction/reduce.hpp>

namespace weft::detail {

// Letters are their own codes. The axes of an ellipsis count from 0 at its end.
inline constexpr int label_count = 256;

struct label_list {
  int count = 0;
  int items[2 * max_rank]{};

  constexpr void push(int label) { items[count++] = label; }

  [[nodiscard]] constexpr int find(int label) const {
    for (int i = 0; i < count; ++i) {
      if (items[i] == label) return i;
    }
    return none;
  }

  [[nodiscard]] constexpr bool has(int label) const { return find(label) != none; }
};

template <int Operands> struct labelling {
  bool valid = true;
  label_list inputs[Operands]{};
  label_list output{};
};

constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

// Reads one operand's labels, or the result's. An ellipsis has `dots` axes; if that is `none`, as many as `rank`
// leaves.
constexpr bool read_labels(const char*& text, int rank, int& dots, label_list& labels) {
  label_list letters;
  int ellipsis = none;
  for (; *text != 0 && *text != ',' && *text != '-'; ++text) {
    if (text[0] == '.' && text[1] == '.' && text[2] == '.' && ellipsis == none) {
      ellipsis = letters.count;
      text += 2;
    } else if (is_letter(*text) && letters.count < max_rank) {
      letters.push(*text);
    } else if (*text != ' ') {
      return false;
    }
  }
  if (dots == none) dots = rank - letters.count;
  if (dots < 0 || (dots > 0 && ellipsis == none)) return false;
  for (int i = 0; i <= letters.count; ++i) {
    for (int back = dots - 1; i == ellipsis && back >= 0; --back) labels.push(back);
    if (i < letters.count) labels.push(letters.items[i]);
  }
  return true;
}

template <int Operands>
constexpr labelling<Operands> read_equation(const char* text, std::initializer_list<int> ranks) {
  labelling<Operands> result;
  int uses[label_count]{};
  int most_dots = 0;
  for (int k = 0; k < Operands; ++k) {
    int dots = none;
    if ((k > 0 && *text++ != ',') || !read_labels(text, ranks.begin()[k], dots, result.inputs[k])) return {false};
    most_dots = max(most_dots, dots);
    for (int i = 0; i < result.inputs[k].count; ++i) ++uses[result.inputs[k].items[i]];
  }
  if (*text == 0) {
    for (int back = most_dots - 1; back >= 0; --back) result.output.push(back);
    for (int letter = 'A'; letter <= 'z' && result.output.count <= max_rank; ++letter) {
      if (uses[letter] == 1) result.output.push(letter);
    }
  } else {
    if (text[0] != '-' || text[1] != '>') return {false};
    text += 2;
    if (!read_labels(text, 0, most_dots, result.output) || *text != 0) return {false};
  }
  for (int i = 0; i < result.output.count; ++i) {
    if (uses[result.output.items[i]] == 0 || result.output.find(result.output.items[i]) != i) return {false};
  }
  result.valid = result.output.count <= max_rank;
  return result;
}

constexpr labelling<2> pair_axes(const number_list& left, const number_list& right, int left_rank, int right_rank) {
  if (left.count != right.count) return {false};
  labelling<2> result;
  for (int axis = 0; axis < left_rank; ++axis) result.inputs[0].push('A' + axis);
  for (int axis = 0; axis < right_rank; ++axis) result.inputs[1].push('a' + axis);
  for (int i = 0; i < left.count; ++i) {
    const int a = normalize_axis(left.items[i], left_rank);
    const int b = normalize_axis(right.items[i], right_rank);
    if (a == none || b == none || result.inputs[1].has('A' + a) || result.inputs[1].items[b] < 'a') return {false};
    result.inputs[1].items[b] = 'A' + a;
  }
  for (int axis = 0; axis < left_rank; ++axis) {
    if (!result.inputs[1].has('A' + axis)) result.output.push('A' + axis);
  }
  for (int axis = 0; axis < right_rank; ++axis) {
    if (result.inputs[1].items[axis] >= 'a') result.output.push('a' + axis);
  }
  result.valid = result.output.count <= max_rank;
  return result;
}

// How one operand joins the product of those before it.
struct product_step {
  shape_value full{};     // the operand, with the extents of its labels
  int repeats = 0;        // a bit for each axis whose label stands earlier in the operand too
  int summed = 0;         // a bit for each axis that nothing else needs
  permutation left = 0;   // to batch, own, contracted
  permutation right = 0;  // to batch, contracted, own
  int batch = 0, contracted = 0;
};

template <int Operands> struct product_plan {
  bool extents_agree = true;
  bool ranks_fit = true;
  product_step steps[Operands]{};
  permutation last = 0;

  constexpr product_plan(const labelling<Operands>& labels, std::initializer_list<const shape_value*> shapes) {
    if (!labels.valid) return;
    match_extents(labels, shapes.begin());
    label_list so_far;
    for (int k = 0; k < Operands && ranks_fit; ++k) add_operand(labels, k, so_far);
    for (int i = 0; i < labels.output.count && ranks_fit; ++i)
      last |= place_axis(i, so_far.find(labels.output.items[i]));
  }

 private:
  // Only the axes of an ellipsis broadcast.
  constexpr void match_extents(const labelling<Operands>& labels, const shape_value* const* shapes) {
    const extent* known[label_count]{};
    for (int k = 0; k < Operands; ++k) {
      for (int axis = 0; axis < shapes[k]->rank; ++axis) {
        const int label = labels.inputs[k].items[axis];
        const extent& own = shapes[k]->axes[axis];
        if (known[label] == nullptr || (label < max_rank && is_exactly(*known[label], 1))) known[label] = &own;
        if (label < max_rank && is_exactly(own, 1)) continue;
        extents_agree = extents_agree && compare_axes(*known[label], own) != equality::impossible;
        if (more_exact(*known[label], own) != *known[label]) known[label] = &own;
      }
    }
    for (int k = 0; k < Operands; ++k) {
      for (int axis = 0; axis < shapes[k]->rank; ++axis) steps[k].full.push(*known[labels.inputs[k].items[axis]]);
    }
  }

  constexpr void add_operand(const labelling<Operands>& labels, int k, label_list& so_far) {
    const auto needed_later = [&](int label) {
      bool needed = labels.output.has(label);
      for (int later = k + 1; later < Operands; ++later) needed = needed || labels.inputs[later].has(label);
      return needed;
    };
    product_step& step = steps[k];
    label_list own;
    for (int axis = 0; axis < labels.inputs[k].count; ++axis) {
      const int label = labels.inputs[k].items[axis];
      if (labels.inputs[k].find(label) != axis) step.repeats += 1 << axis;
      if (in_mask(step.repeats, axis) || !(so_far.has(label) || needed_later(label))) {
        step.summed += 1 << axis;
      } else {
        own.push(label);
      }
    }
    label_list batch, contracted, left_only, right_only;
    for (int i = 0; i < so_far.count; ++i) {
      const int label = so_far.items[i];
      (!own.has(label) ? left_only : (needed_later(label) ? batch : contracted)).push(label);
    }
    for (int i = 0; i < own.count; ++i) {
      if (!so_far.has(own.items[i])) right_only.push(own.items[i]);
    }
    step.batch = batch.count;
    step.contracted = contracted.count;
    step.left = order_of(so_far, joined({&batch, &left_only, &contracted}));
    step.right = order_of(own, joined({&batch, &contracted, &right_only}));
    so_far = joined({&batch, &left_only, &right_only});
    ranks_fit = so_far.count <= max_rank;
  }

  static constexpr label_list joined(std::initializer_list<const label_list*> parts) {
    label_list all;
    for (const label_list* part : parts) {
      for (int i = 0; i < part->count; ++i) all.push(part->items[i]);
    }
    return all;
  }

  static constexpr permutation order_of(const label_list& from, const label_list& to) {
    permutation order = 0;
    for (int i = 0; i < to.count; ++i) order |= place_axis(i, from.find(to.items[i]));
    return order;
  }
};

}  // namespace weft::detail
