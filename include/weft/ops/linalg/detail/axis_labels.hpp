// What einsum and tensordot compute, as a label for each axis.
#pragma once

#include <initializer_list>
#include <weft/graph/options.hpp>

namespace weft::detail {

// A letter's label is its character code. The axes of an ellipsis are labelled 0, 1, ... from its end.
inline constexpr int label_count = 256;

constexpr bool is_ellipsis_label(int label) { return label < max_rank; }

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

// Parses one operand's labels, or the result's. An ellipsis has `ellipsis_rank` axes; if that is `none`, it is set to
// as many as `rank` leaves.
constexpr bool parse_labels(const char*& text, int rank, int& ellipsis_rank, label_list& labels) {
  label_list letters;
  int ellipsis_position = none;
  for (; *text != 0 && *text != ',' && *text != '-'; ++text) {
    if (text[0] == '.' && text[1] == '.' && text[2] == '.' && ellipsis_position == none) {
      ellipsis_position = letters.count;
      text += 2;
    } else if (is_letter(*text) && letters.count < max_rank) {
      letters.push(*text);
    } else if (*text != ' ') {
      return false;
    }
  }
  if (ellipsis_rank == none) ellipsis_rank = rank - letters.count;
  if (ellipsis_rank < 0 || (ellipsis_rank > 0 && ellipsis_position == none)) return false;
  for (int i = 0; i <= letters.count; ++i) {
    for (int from_end = ellipsis_rank - 1; i == ellipsis_position && from_end >= 0; --from_end) labels.push(from_end);
    if (i < letters.count) labels.push(letters.items[i]);
  }
  return true;
}

template <int Operands>
constexpr labelling<Operands> parse_equation(const char* text, std::initializer_list<int> ranks) {
  labelling<Operands> result;
  int uses[label_count]{};
  int max_ellipsis_rank = 0;
  for (int input = 0; input < Operands; ++input) {
    int ellipsis_rank = none;
    if ((input > 0 && *text++ != ',') || !parse_labels(text, ranks.begin()[input], ellipsis_rank, result.inputs[input]))
      return {.valid = false};
    max_ellipsis_rank = max(max_ellipsis_rank, ellipsis_rank);
    for (int i = 0; i < result.inputs[input].count; ++i) ++uses[result.inputs[input].items[i]];
  }
  if (*text == 0) {
    for (int from_end = max_ellipsis_rank - 1; from_end >= 0; --from_end) result.output.push(from_end);
    for (int letter = 'A'; letter <= 'z' && result.output.count <= max_rank; ++letter) {
      if (uses[letter] == 1) result.output.push(letter);
    }
  } else {
    if (text[0] != '-' || text[1] != '>') return {.valid = false};
    text += 2;
    if (!parse_labels(text, 0, max_ellipsis_rank, result.output) || *text != 0) return {.valid = false};
  }
  for (int i = 0; i < result.output.count; ++i) {
    if (uses[result.output.items[i]] == 0 || result.output.find(result.output.items[i]) != i) return {.valid = false};
  }
  result.valid = result.output.count <= max_rank;
  return result;
}

// The labels of a tensordot. The left operand's are capitals, which the right operand's paired axes share.
constexpr labelling<2> pair_axes(const number_list& left, const number_list& right, int left_rank, int right_rank) {
  if (left.count != right.count) return {.valid = false};
  labelling<2> result;
  for (int axis = 0; axis < left_rank; ++axis) result.inputs[0].push('A' + axis);
  for (int axis = 0; axis < right_rank; ++axis) result.inputs[1].push('a' + axis);
  for (int i = 0; i < left.count; ++i) {
    const int a = normalize_axis(left.items[i], left_rank);
    const int b = normalize_axis(right.items[i], right_rank);
    if (a == none || b == none || result.inputs[1].has('A' + a) || result.inputs[1].items[b] < 'a')
      return {.valid = false};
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

}  // namespace weft::detail
