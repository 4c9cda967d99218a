// A step's sizes by name. Only this file knows where each lies in the program's table of sizes, which holds `size`s at
// compile time and their values in a run.
#pragma once

#include <weft/detail/plan/tables.hpp>
#include <weft/detail/plan/view.hpp>

namespace weft::detail::plan {

// [batch, m, k] by [batch, k, n].
template <class Size> struct gemm_shape {
  Size batch, m, n, k;
};

// Rows [outer, updates, inner] go into a table [outer, length, inner].
template <class Size> struct scatter_shape {
  Size outer, updates, length, inner;
};

// Independent items. The other sizes mean what the routine chooses.
template <class Size> struct routine_shape {
  Size items, rows, columns, other;
  Size extents[max_routine_extents]{};
};

// Of a `columns` step: each group of `terms` rows is reduced to one row.
template <class Size> struct column_shape {
  Size groups, terms;
};

// The axis of a table that a gather indexes.
template <class Size> struct gather_axis {
  Size length, stride;
};

// One axis of a gemm's operand, as nested strided loops (modes), innermost first. It has none if its length is 1.
template <class Size> struct operand_axis {
  const Size* table = nullptr;
  int first = 0;
  int modes = 0;

  [[nodiscard]] constexpr int length_position(int mode) const { return first + 2 * mode; }
  [[nodiscard]] constexpr int stride_position(int mode) const { return first + 2 * mode + 1; }
  [[nodiscard]] constexpr Size length(int mode) const { return table[first + 2 * mode]; }
  [[nodiscard]] constexpr Size stride(int mode) const { return table[first + 2 * mode + 1]; }
};

template <class Size> struct gemm_axes {
  operand_axis<Size> a_k, a_m, a_batch, b_n, b_k, b_batch;
};

// The planner writes them with these, each in the order of its members.
constexpr void append_sizes(constexpr_vector<size>& table, const gemm_shape<size>& shape) {
  for (const size length : {shape.batch, shape.m, shape.n, shape.k}) table.push(length);
}
constexpr void append_sizes(constexpr_vector<size>& table, const scatter_shape<size>& shape) {
  for (const size length : {shape.outer, shape.updates, shape.length, shape.inner}) table.push(length);
}
constexpr void append_sizes(constexpr_vector<size>& table, const routine_shape<size>& shape) {
  for (const size length : {shape.items, shape.rows, shape.columns, shape.other}) table.push(length);
  for (const size length : shape.extents) table.push(length);
}
constexpr void append_sizes(constexpr_vector<size>& table, const column_shape<size>& shape) {
  table.push(shape.groups);
  table.push(shape.terms);
}
constexpr void append_sizes(constexpr_vector<size>& table, const gather_axis<size>& axis) {
  table.push(axis.length);
  table.push(axis.stride);
}

// A gemm's shape is followed by the axes of its operands, in the order of gemm_axes.
constexpr void append_axis(constexpr_vector<size>& table, const mode* modes, int count) {
  table.push({.factor = count, .symbols = 0});
  for (int i = 0; i < count; ++i) {
    table.push(modes[i].length);
    table.push(modes[i].stride);
  }
}

// Whether a table of `count` sizes holds all that step_sizes reads for a step with so many gathers.
constexpr bool holds_sizes_of(const step& s, int gathers, const size* table, int count) {
  const index_t strides_end = s.first_size + (index_t{s.loop_accesses} + 1) * s.loops;
  if (s.first_size < 0 || s.first_parameter < strides_end || s.first_geometry < s.first_parameter + 2 * gathers)
    return false;
  const bool has_four = s.kind == step_kind::gemm || s.kind == step_kind::scatter || s.kind == step_kind::routine;
  index_t end = index_t{s.first_geometry} + (has_four ? 4 : (s.kind == step_kind::columns ? 2 : 0));
  if (s.kind == step_kind::routine) end += max_routine_extents + s.strided_operands * strided_rank;
  for (int axis = 0; s.kind == step_kind::gemm && axis < 6; ++axis) {
    if (end >= count || table[end].symbols != 0 || table[end].factor < 0 || table[end].factor > count) return false;
    end += 1 + 2 * table[end].factor;
  }
  return end <= count;
}

// Positions in the table, for those who change the sizes.
constexpr int length_position(const step& s, int loop) { return s.first_size + loop; }
constexpr int stride_position(const step& s, int access, int loop) {
  return s.first_size + (access + 1) * s.loops + loop;
}
constexpr gemm_shape<int> gemm_positions(const step& s) {
  return {.batch = s.first_geometry, .m = s.first_geometry + 1, .n = s.first_geometry + 2, .k = s.first_geometry + 3};
}
constexpr routine_shape<int> routine_positions(const step& s) {
  const int at = s.first_geometry;
  return {.items = at, .rows = at + 1, .columns = at + 2, .other = at + 3};
}
constexpr column_shape<int> column_positions(const step& s) {
  return {.groups = s.first_geometry, .terms = s.first_geometry + 1};
}

template <class Size> class step_sizes {
 public:
  constexpr step_sizes(const step& s, const Size* table) : step_(&s), table_(table) {}

  // Loops count from the innermost.
  [[nodiscard]] constexpr Size length(int loop) const { return table_[length_position(*step_, loop)]; }
  [[nodiscard]] constexpr Size stride(int access, int loop) const {
    return table_[stride_position(*step_, access, loop)];
  }

  // Each of these is for its own kind of step.
  [[nodiscard]] constexpr gemm_shape<Size> gemm() const { return leading<gemm_shape<Size>>(); }
  [[nodiscard]] constexpr scatter_shape<Size> scatter() const { return leading<scatter_shape<Size>>(); }
  [[nodiscard]] constexpr routine_shape<Size> routine() const {
    auto shape = leading<routine_shape<Size>>();
    for (int i = 0; i < max_routine_extents; ++i) shape.extents[i] = table_[step_->first_geometry + 4 + i];
    return shape;
  }
  // Of a strided operand of a routine, from the outermost axis on.
  [[nodiscard]] constexpr const Size* operand_strides(int operand) const {
    return table_ + (step_->first_geometry + 4 + max_routine_extents + operand * strided_rank);
  }
  [[nodiscard]] constexpr column_shape<Size> columns() const {
    return {.groups = table_[step_->first_geometry], .terms = table_[step_->first_geometry + 1]};
  }

  [[nodiscard]] constexpr gemm_axes<Size> operand_axes() const {
    int next = step_->first_geometry + 4;
    return {.a_k = take_axis(next),
            .a_m = take_axis(next),
            .a_batch = take_axis(next),
            .b_n = take_axis(next),
            .b_k = take_axis(next),
            .b_batch = take_axis(next)};
  }

  // `number` is the instruction's `gather`.
  [[nodiscard]] constexpr gather_axis<Size> gather(int number) const {
    const Size* const at = table_ + step_->first_parameter + 2 * number;
    return {.length = at[0], .stride = at[1]};
  }

 private:
  // A shape's four sizes lie in the order of its members.
  template <class Shape> [[nodiscard]] constexpr Shape leading() const {
    const Size* const at = table_ + step_->first_geometry;
    return {at[0], at[1], at[2], at[3]};
  }

  static constexpr int as_count(size s) { return static_cast<int>(s.factor); }
  static constexpr int as_count(index_t value) { return static_cast<int>(value); }

  // An axis is its number of modes, then the length and the stride of each.
  constexpr operand_axis<Size> take_axis(int& next) const {
    const operand_axis<Size> axis{.table = table_, .first = next + 1, .modes = as_count(table_[next])};
    next = axis.length_position(axis.modes);
    return axis;
  }

  const step* step_;
  const Size* table_;
};

}  // namespace weft::detail::plan
