// Part of the last pass: writes one step at a time, with its loops, accesses and sizes.
#pragma once

#include <weft/detail/plan/kernel_ir_pool.hpp>
#include <weft/detail/plan/kernel_shape.hpp>

namespace weft::detail::plan {

// The tables that the last pass writes.
struct emitted_tables {
  constexpr_vector<step> steps;
  constexpr_vector<access> accesses;
  constexpr_vector<size> sizes;  // begins with the extents that are used as values
  constexpr_vector<check_entry> checks;
  constexpr_vector<undo_entry> undos;
  constexpr_vector<guard_entry> guards;
  kernel_ir_pool kernels;
  bool has_gemms = false;
};

// An access in a step's loops.
struct loop_access {
  int number;        // in the step
  loop_level level;  // at which its address changes
  movement move;
};

// For each step, call `begin`; add the loop accesses and gathers; call `end_loops`; add the shape and the other
// accesses; and call `finish`. That gives the order of sizes that step_sizes.hpp reads.
class step_builder {
 public:
  constexpr step_builder(const dataflow& flow, const size_table& sizes, emitted_tables& out)
      : flow_(flow), views_(flow.views), sizes_(sizes), out_(out) {}

  constexpr void begin(const kernel_shape& shape) {
    shape_ = shape;
    step_ = {.kind = shape.kind,
             .whole_rows = shape.whole_rows,
             .guard = shape.guard,
             .first_access = out_.accesses.size(),
             .first_size = out_.sizes.size(),
             .first_check = out_.checks.size()};
    gathers_.truncate(0);
    has_strides_ = gathers_rows_ = false;
    if (traits_of(shape.kind).has_loops) add_loops();
  }

  // `user` is the level of the node whose elements the view is indexed by. An access that the loops walk is pointwise
  // if its view is contiguous.
  constexpr loop_access add_loop_access(buffer_id memory, direction kind, view_id view, loop_level user, bool walked) {
    loop_access added{.number = add_access(memory, kind, view, walked && view == contiguous),
                      .level = loop_level::uniform,
                      .move = movement::fixed};
    for (int loop = 0; loop < step_.loops; ++loop) {
      const bool in_row = loop < step_.row_loops;
      size stride = zero_size;
      if (user == loop_level::element) {
        stride = views_.stride_at(view, inner_counts_[loop]);
      } else if (user == loop_level::row && !in_row) {
        stride = views_.stride_at(view, inner_counts_[loop] / shape_.row_length);
      }
      out_.sizes.push(stride);
      if (stride.factor == 0) continue;
      if (added.level == loop_level::uniform) added.level = in_row ? loop_level::element : loop_level::row;
      if (loop == 0) added.move = stride == unit_size ? movement::contiguous : movement::strided;
    }
    if (added.move == movement::strided && walked && flow_.buffers[memory].where != storage::position)
      has_strides_ = true;
    if (added.move == movement::contiguous && !walked) gathers_rows_ = true;
    return added;
  }

  // These return the new entry's number in the step.
  constexpr int add_gather(gather_axis<size> axis) { return gathers_.push(axis); }
  constexpr int add_check(check_entry check) { return out_.checks.push(check) - step_.first_check; }
  constexpr int add_access(buffer_id memory, direction kind, view_id view = contiguous, bool pointwise = false) {
    const int position = out_.accesses.push(
        {.buffer = memory, .direction = kind, .is_pointwise = pointwise, .first_offset = 0, .offsets = 0});
    if (view != contiguous && view != repeated) viewed_.push({position, view});
    return position - step_.first_access;
  }

  constexpr void end_loops() {
    step_.loop_accesses = out_.accesses.size() - step_.first_access;
    step_.first_parameter = out_.sizes.size();
    for (const gather_axis<size>& axis : gathers_) append_sizes(out_.sizes, axis);
    step_.first_geometry = out_.sizes.size();
    if (shape_.kind == step_kind::columns) {
      append_sizes(out_.sizes, column_shape<size>{.groups = shape_.count / (shape_.terms * shape_.row_length),
                                                  .terms = shape_.terms});
    }
  }

  template <class Shape> constexpr void add_shape(const Shape& shape) { append_sizes(out_.sizes, shape); }

  constexpr void add_routine(const routine_shape<size>& shape, int batched_operands) {
    add_shape(shape);
    step_.batched_operands = batched_operands;
  }

  // After the routine's shape.
  constexpr void add_strides(const size* strides, int operands) {
    out_.sizes.append(strides, operands * strided_rank);
    step_.strided_operands = operands;
  }

  constexpr void add_routine_result(buffer_id memory, int number) {
    add_access(memory, direction::write);
    step_.results |= 1U << static_cast<unsigned>(number);
  }

  // A gemm's operand [batch, rows, columns], after its shape.
  constexpr void add_matrices(buffer_id memory, view_id view, size batch, size rows, size columns) {
    add_access(memory, direction::read, view);
    const size lengths[] = {columns, rows, batch};
    const split_modes axes = split(views_.modes(view, batch * rows * columns), lengths, 3);
    for (int a = 0; a < 3; ++a)
      append_axis(out_.sizes, axes.modes.items + axes.ends[a], axes.ends[a + 1] - axes.ends[a]);
  }

  constexpr void finish(const constexpr_vector<instruction>& draft) {
    add_offsets();
    step_.accesses = out_.accesses.size() - step_.first_access;
    step_.ir = out_.kernels.intern({.kind = shape_.kind,
                                    .needs = needs(draft),
                                    .accesses = step_.loop_accesses,
                                    .row_loops = step_.row_loops,
                                    .outer_loops = step_.loops - step_.row_loops},
                                   draft);
    out_.steps.push(step_);
  }

 private:
  // Elements, over all accesses. Fewer stay in the caches.
  static constexpr index_t min_streamed = index_t{1} << 20U;

  struct viewed_access {
    int position;
    view_id view;
  };

  constexpr void add_loops() {
    size inner = unit_size;
    const auto add_loop = [&](size boundary) {
      inner_counts_[step_.loops++] = inner;
      out_.sizes.push(boundary / inner);
      if (boundary == shape_.row_length) step_.row_loops = step_.loops;
      inner = boundary;
    };
    if (shape_.row_length == unit_size) add_loop(unit_size);
    if (shape_.boundaries != none) {
      const boundary_set& boundaries = flow_.boundary_sets[shape_.boundaries];
      for (int i = 0; i < boundaries.count; ++i) add_loop(boundaries.items[i]);
    }
    if (inner != shape_.count || step_.loops == 0) add_loop(shape_.count);
    if (step_.row_loops == 0) step_.row_loops = 1;
  }

  constexpr void add_offsets() {
    for (const viewed_access& viewed : viewed_) {
      access& entry = out_.accesses[viewed.position];
      entry.first_offset = out_.sizes.size();
      for (int term = views_.offset(viewed.view); term != none; term = views_.offsets[term].next, ++entry.offsets)
        out_.sizes.push(views_.offsets[term].value);
    }
    viewed_.truncate(0);
  }

  [[nodiscard]] constexpr unsigned needs(const constexpr_vector<instruction>& draft) const {
    if (step_.loops == 0) return 0;
    const step_sizes<size> sizes(step_, out_.sizes.begin());
    unsigned all = step_.row_loops > 1 ? need::segments : 0;
    if (sizes.length(0).factor % widest_pack != 0) all |= need::tails;
    if (sizes_.bound(sizes.length(0)) >= common_pack) all |= need::whole_packs;
    if (shape_.kind != step_kind::gemm) {
      const index_t count = sizes_.bound(shape_.count);
      if (count >= min_staged_elements) all |= layout_needs(sizes, draft);
      return count >= min_streamed / max(step_.loop_accesses, 2) ? all | need::streaming : all;
    }
    const gemm_axes<size> axes = sizes.operand_axes();
    return are_windows(axes.a_k, axes.a_m) || are_windows(axes.a_m, axes.a_k) ? all | need::windows : all;
  }

  // Of short rows. Combining the lanes of one costs about as much as transposing a pack of elements.
  [[nodiscard]] constexpr bool repays_transposing(index_t length, const constexpr_vector<instruction>& draft) const {
    if (length <= common_pack / 2 || has_strides_ || !gathers_.empty()) return true;
    index_t saved = 0;
    for (const instruction& i : draft) {
      if (i.code == opcode::reduce) saved += widest_pack;
      if (i.level == loop_level::element && (i.code == opcode::load || i.code == opcode::store)) saved -= length;
    }
    return saved > 0;
  }

  // A check names its position in row-major order, which blocks do not keep.
  [[nodiscard]] constexpr unsigned layout_needs(const step_sizes<size>& sizes,
                                                const constexpr_vector<instruction>& draft) const {
    const index_t length = sizes_.bound(sizes.length(0));
    const bool on_rows = shape_.kind == step_kind::rows;
    if ((!on_rows && shape_.kind != step_kind::elements) || step_.row_loops > 1 ||
        step_.loop_accesses > max_staged_accesses || out_.checks.size() > step_.first_check)
      return 0;
    if (length >= widest_pack) return has_strides_ && !on_rows ? need::staging : 0;
    if (gathers_rows_ || !repays_transposing(length, draft)) return 0;
    for (int loop = 1; loop < step_.loops; ++loop) {
      if (sizes_.bound(sizes.length(loop)) >= widest_pack) return need::short_rows;
    }
    return 0;
  }

  // Whether `taps` runs through a 3 by 3 window of an image with its channels last, and `places` moves it by one pixel.
  [[nodiscard]] constexpr bool are_windows(const operand_axis<size>& taps, const operand_axis<size>& places) const {
    if (taps.modes != 2 || places.modes < 2) return false;
    const size three{.factor = 3, .symbols = 0}, channels = places.stride(0);
    return taps.length(0) == three * channels && taps.stride(0) == unit_size && taps.length(1) == three &&
           taps.stride(1) == places.stride(1) && sizes_.bound(channels) >= min_window_channels;
  }

  const dataflow& flow_;
  const view_table& views_;
  const size_table& sizes_;
  emitted_tables& out_;

  kernel_shape shape_{};
  step step_{};
  size inner_counts_[max_loops]{};  // of each loop: the elements in one of its iterations
  bool has_strides_ = false;        // some load or store has one in the innermost loop
  bool gathers_rows_ = false;       // some gather's table is contiguous there
  constexpr_vector<gather_axis<size>> gathers_;
  constexpr_vector<viewed_access> viewed_;  // those that may have an offset
};

}  // namespace weft::detail::plan
