// Last pass: each fused kernel as a step, with its loops, its memory accesses and its recipe.
#pragma once

#include <weft/detail/plan/fuse.hpp>
#include <weft/detail/plan/kernel_ir.hpp>
#include <weft/detail/plan/order.hpp>

namespace weft::detail::plan {

struct emitted {
  constexpr_vector<step> steps;
  constexpr_vector<access> accesses;
  constexpr_vector<size> sizes;  // begins with the extents that are used as values
  constexpr_vector<check_entry> checks;
  constexpr_vector<undo_entry> undos;
  kernel_ir_pool book;
  index_t temporaries = 0;  // elements
  bool has_gemms = false;
};

class emitter {
 public:
  constexpr emitter(dataflow& flow, const size_table& sizes, const fusion& fused, const effect_order& order,
                    emitted& out)
      : flow_(flow), sizes_(sizes), fused_(fused), order_(order), out_(out), results_(flow.nodes.size()) {}

  constexpr void run() {
    out_.sizes.reserve(4 * flow_.nodes.size());
    out_.accesses.reserve(flow_.nodes.size());
    out_.steps.reserve(fused_.kernels.size());
    for (const size extent : flow_.extents) out_.sizes.push(extent);
    for (kernel_ = fused_.kernels.size() - 1; kernel_ >= 0; --kernel_) emit(fused_.kernels[kernel_]);
    for (const buffer& b : flow_.buffers) {
      if (b.where == storage::arena && out_.temporaries < index_t{1} << 60U) out_.temporaries += sizes_.bound(b.count);
    }
    for (guard& g : flow_.guards) g.predicate = g.predicate == none ? none : nodes_[g.predicate].buffer;
  }

 private:
  static constexpr index_t least_streamed = index_t{1} << 19U;

  struct result {
    int stamp;  // one more than the kernel in which `instruction` is valid
    int instruction;
  };

  struct known_load {
    edge from;
    int level;
    int instruction;
  };

  struct written {
    int origin;
    int step;
    int variable;
  };

  // An access in the kernel's loops.
  struct loop_access {
    int slot;
    int level;
    movement move;
  };

  constexpr void emit(const fused_kernel& kernel) {
    shape_ = kernel.shape;
    step_ = {shape_.kind, shape_.whole_rows, 0, shape_.guard, out_.accesses.size(), 0, 0, out_.sizes.size(), 0, 0, 0,
             0,           out_.checks.size()};
    draft_.truncate(0);
    loads_.truncate(0);
    parameters_.truncate(0);
    accumulators_ = 0;
    int opaque = none;
    if (shape_.kind >= step_kind::routine) return emit_on_arrays(nodes_[flow_.lists[kernel.members].value]);
    if (shape_.kind != step_kind::scatter) emit_loops();
    for (int list = kernel.members; list != none;) {
      const list_pool::cell cell = flow_.lists[list];
      const node_kind kind = nodes_[cell.value].kind;
      if (is_opaque(kind)) opaque = cell.value;
      emit_member(cell.value);
      list = cell.next;
    }
    step_.loop_accesses = out_.accesses.size() - step_.first_access;
    emit_offsets(step_.first_access);
    step_.first_parameter = out_.sizes.size();
    for (const size parameter : parameters_) out_.sizes.push(parameter);
    step_.first_geometry = out_.sizes.size();
    if (shape_.kind == step_kind::columns) {
      out_.sizes.push(shape_.count / (shape_.reduced * shape_.row));
      out_.sizes.push(shape_.reduced);
    }
    if (opaque != none) emit_opaque_operands(nodes_[opaque]);
    finish_step();
  }

  constexpr void emit_on_arrays(const node& self) {
    const auto add = [&](opcode code, const operation& op, const char* name) {
      draft_.push({code, dtype::uint8, movement::fixed, level::uniform, 0, 0, op.tag, name, 0, {}});
    };
    add(opcode::routine, *self.op, self.op->name);
    if (self.op->kind == op_kind::routine) draft_.back().parameter = self.op->ranks;
    for (int k = 0; k < self.arity; ++k) {
      push_access(nodes_[edges_[self.first_edge + k].node].buffer, direction::read, contiguous, false);
    }
    for (int list = self.results; list != none; list = flow_.lists[list].next) {
      const node& result = nodes_[flow_.lists[list].value];
      push_access(result.buffer, direction::write, contiguous, false);
      if (result.op->kind == op_kind::result) add(opcode::result, *result.op, "");
    }
    if (self.may_fail()) {
      note_effect(self);
      out_.checks.push({self.op->name, ""});
    }
    for (int list = self.overwrites; list != none; list = flow_.lists[list].next) {
      const int write = flow_.lists[list].value;
      push_access(order_.variable[write], direction::write, contiguous, false);
      writes_.push({write, out_.steps.size(), order_.variable[write]});
    }
    emit_offsets(step_.first_access);
    step_.first_geometry = out_.sizes.size();
    if (self.shape != none) emit_geometry(flow_.geometries[self.shape]);
    finish_step();
  }

  constexpr void emit_geometry(geometry g) {
    for (const size length : {g.outer, g.rows, g.length, g.inner}) out_.sizes.push(length);
  }

  // Whether a product's left operand runs through 3 by 3 windows along one axis, and steps one pixel along the other.
  [[nodiscard]] constexpr bool has_windows() const {
    const auto& all = out_.sizes;  // each axis is its number of loops, then their extents and strides
    const auto are_windows = [&](int taps, int places) {
      return all[taps].factor == 2 && all[places].factor >= 2 && all[taps + 1] == size{3, 0} * all[places + 2] &&
             all[taps + 2] == unit_size && all[taps + 3] == size{3, 0} && all[taps + 4] == all[places + 4] &&
             sizes_.bound(all[places + 2]) >= fewest_window_channels;
    };
    const int depth = step_.first_geometry + 4, rows = depth + 1 + 2 * static_cast<int>(all[depth].factor);
    return are_windows(depth, rows) || are_windows(rows, depth);
  }

  constexpr void finish_step() {
    step_.accesses = out_.accesses.size() - step_.first_access;
    unsigned needs = step_.row_loops > 1 ? need::segments : 0;
    if (step_.loops > 0 && out_.sizes[step_.first_size].factor % widest_pack != 0) needs |= need::tails;
    if (shape_.kind < step_kind::gemm && sizes_.bound(shape_.count) >= least_streamed) needs |= need::streaming;
    if (shape_.kind == step_kind::gemm && has_windows()) needs |= need::windows;
    step_.ir = out_.book.intern(
        {shape_.kind, needs, step_.loop_accesses, step_.row_loops, step_.loops - step_.row_loops, 0, 0, 0}, draft_);
    out_.steps.push(step_);
  }

  constexpr void emit_loops() {
    const cut_set cuts = shape_.cuts == none ? cut_set{} : flow_.cut_sets[shape_.cuts];
    size inner = unit_size;
    const auto add_loop = [&](size outer) {
      loop_starts_[step_.loops++] = inner;
      out_.sizes.push(outer / inner);
      if (outer == shape_.row) step_.row_loops = step_.loops;
      inner = outer;
    };
    if (shape_.row == unit_size) add_loop(unit_size);
    for (int i = 0; i < cuts.count; ++i) add_loop(cuts.cuts[i]);
    if (inner != shape_.count || step_.loops == 0) add_loop(shape_.count);
    step_.row_loops = max(step_.row_loops, 1);
  }

  // Until emit_offsets, first_offset holds the view.
  constexpr int push_access(int buffer, direction way, int view, bool in_step) {
    return out_.accesses.push({buffer, way, in_step, view, 0}) - step_.first_access;
  }

  constexpr void emit_offsets(int first) {
    for (int a = first; a < out_.accesses.size(); ++a) {
      access& entry = out_.accesses[a];
      int term = entry.first_offset <= repeated ? none : flow_.views.offset(entry.first_offset);
      entry.first_offset = out_.sizes.size();
      for (; term != none; term = flow_.views.offsets[term].next, ++entry.offsets)
        out_.sizes.push(flow_.views.offsets[term].value);
    }
  }

  constexpr loop_access add_access(int buffer, direction way, int view, int reader_level, bool in_step) {
    loop_access made{push_access(buffer, way, view, in_step && view == contiguous), level::uniform, movement::fixed};
    for (int loop = 0; loop < step_.loops; ++loop) {
      const bool in_row = loop < step_.row_loops;
      size stride = zero_size;
      if (reader_level == level::element) {
        stride = flow_.views.stride_at(view, loop_starts_[loop]);
      } else if (reader_level == level::row && !in_row) {
        stride = flow_.views.stride_at(view, loop_starts_[loop] / shape_.row);
      }
      out_.sizes.push(stride);
      if (stride.factor == 0) continue;
      made.level = max(made.level, in_row ? level::element : level::row);
      if (loop == 0) made.move = stride == unit_size ? movement::contiguous : movement::strided;
    }
    return made;
  }

  constexpr int buffer_of(int n) {
    node& self = nodes_[n];
    if (self.buffer == none) self.buffer = flow_.buffers.push({storage::arena, self.type, 0, self.count});
    return self.buffer;
  }

  constexpr int read(edge input, int reader_level) {
    result& known = results_[input.node];
    const int stamp = kernel_ + 1;
    if (known.stamp == stamp) return known.instruction;
    const node& source = nodes_[input.node];
    if (source.kind == node_kind::constant) {
      known = {stamp,
               draft_.push(
                   {opcode::constant, source.type, movement::fixed, level::uniform, 0, 0, source.op->bits, "", 0, {}})};
      return known.instruction;
    }
    for (const known_load& load : loads_) {
      if (load.from.node == input.node && load.from.view == input.view && load.level == reader_level)
        return load.instruction;
    }
    const loop_access from = add_access(source.buffer, direction::read, input.view, reader_level, true);
    const opcode code = flow_.buffers[source.buffer].where == storage::position ? opcode::position : opcode::load;
    const int made = draft_.push({code, source.type, from.move, from.level, from.slot, 0, 0, "", 0, {}});
    loads_.push({input, reader_level, made});
    return made;
  }

  constexpr void write(int value, int buffer, int view, int at_level) {
    const loop_access to = add_access(buffer, direction::write, view, at_level, true);
    draft_.push({opcode::store, draft_[value].type, to.move, at_level, to.slot, 0, 0, "", 1, {value}});
  }

  constexpr void emit_member(int n) {
    const node& self = nodes_[n];
    const node_kind kind = self.kind;
    const placement& place = fused_.places[n];
    const int own_level = place.uniform ? level::uniform : (self.range == shape_.count ? level::element : level::row);
    if (self.origin != none) note_effect(self);
    instruction made{opcode::map, self.type, movement::fixed, level::uniform, 0, 0, self.op->tag, self.op->name, 0, {}};
    const int first = self.first_edge, last = is_opaque(kind) ? first : first + self.arity;
    for (int at = kind == node_kind::gather ? first + 1 : first; at < last; ++at) {
      const int input = made.in[made.arity++] = read(edges_[at], own_level);
      if (made.section != level::element) made.section = max(made.section, draft_[input].section);
    }
    if (kind == node_kind::store) return write(made.in[0], self.buffer, self.target, own_level);
    if (kind > node_kind::map) specialize(made, n, own_level);
    const int value = kind == node_kind::copy ? made.in[0] : draft_.push(made);
    if (made.code > opcode::reduce) return;
    results_[n] = {kernel_ + 1, value};
    if (place.stored || self.buffer != none)
      write(value, buffer_of(n), contiguous, made.code == opcode::reduce ? level::row : own_level);
  }

  constexpr void specialize(instruction& made, int n, int own_level) {
    const node& self = nodes_[n];
    if (self.kind == node_kind::reduce) return specialize_reduction(made, n);
    made.tag = 0;
    if (self.kind == node_kind::gather) {
      const edge table = edges_[self.first_edge];
      const loop_access from = add_access(nodes_[table.node].buffer, direction::read, table.view, own_level, false);
      const bool one_index = made.section < level::element && from.move != movement::strided;
      made = {one_index ? opcode::gather_row : opcode::gather,
              made.type,
              from.move,
              max(made.section, from.level),
              from.slot,
              parameters_.size(),
              0,
              made.name,
              1,
              {made.in[0]}};
      parameters_.push(flow_.geometries[self.shape].length);
      parameters_.push(flow_.geometries[self.shape].inner);
    } else if (self.kind == node_kind::check) {
      made.code = opcode::check;
      made.section = own_level;
      made.slot = out_.checks.push({self.op->name, self.op->label}) - step_.first_check;
    } else if (self.kind == node_kind::contract) {
      made.code = opcode::gemm;
      out_.has_gemms = true;
      made.section = level::element;
    } else {
      made.code = opcode::scatter;
      made.parameter = static_cast<int>(nodes_[edges_[self.first_edge].node].type);
      if ((self.op->options & option::additive) != 0) made.tag = self.op->combine->tag;
    }
  }

  constexpr void specialize_reduction(instruction& made, int n) {
    const bool across = flow_.geometries[nodes_[n].shape].inner != unit_size;
    if (!across && shape_.kind != step_kind::long_rows) {
      made.code = opcode::reduce;
      made.section = level::row;
      return;
    }
    made.code = across ? opcode::accumulate : opcode::partial;
    made.section = level::element;
    made.slot = add_access(buffer_of(n), direction::write, contiguous, level::uniform, false).slot;
    made.parameter = accumulators_++;
  }

  // The geometry, then for each operand of a product and each of its three axes: a count, and as many modes.
  constexpr void emit_opaque_operands(const node& self) {
    const geometry g = flow_.geometries[self.shape];
    const int first = out_.accesses.size();
    emit_geometry(g);
    for (int k = 0; k < 2; ++k) {
      const edge input = edges_[self.first_edge + k];
      push_access(nodes_[input.node].buffer, direction::read, input.view, false);
      if (self.kind != node_kind::contract) continue;
      const size lengths[] = {g.length, g.rows, g.outer, g.inner, g.length, g.outer};
      const size* own = k == 0 ? lengths : lengths + 3;
      const split_modes axes = split(flow_.views.modes(input.view, own[0] * own[1] * own[2]), own, 3);
      for (int a = 0; a < 3; ++a) {
        out_.sizes.push({axes.ends[a + 1] - axes.ends[a], 0});
        for (int i = axes.ends[a]; i < axes.ends[a + 1]; ++i) {
          out_.sizes.push(axes.modes.items[i].length);
          out_.sizes.push(axes.modes.items[i].stride);
        }
      }
    }
    if (self.kind == node_kind::scatter) push_access(self.buffer, direction::update, contiguous, false);
    emit_offsets(first);
  }

  // Two sequences can each put a write before a check. One write must then run before the other's check, and be undone
  // if that fails.
  constexpr void note_effect(const node& self) {
    if (!self.may_fail()) {
      writes_.push({self.origin, out_.steps.size(), self.buffer});
      return;
    }
    for (int i = writes_.size() - 1; i >= 0; --i) {
      if (!order_.precedes(writes_[i].origin, self.origin))
        out_.undos.push({out_.checks.size(), writes_[i].step, writes_[i].variable});
    }
  }

  dataflow& flow_;
  node* const nodes_ = flow_.nodes.begin();
  const edge* const edges_ = flow_.edges.begin();
  const size_table& sizes_;
  const fusion& fused_;
  const effect_order& order_;
  emitted& out_;
  constexpr_vector<result> results_;
  constexpr_vector<written> writes_;

  int kernel_ = none;
  kernel_shape shape_{};
  step step_{};
  size loop_starts_[max_loops]{};
  constexpr_vector<instruction> draft_;
  constexpr_vector<known_load> loads_;
  constexpr_vector<size> parameters_;
  int accumulators_ = 0;
};

}  // namespace weft::detail::plan
