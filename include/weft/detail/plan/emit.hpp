// Last pass: each fused kernel as a step, and its nodes as instructions.
#pragma once

#include <weft/detail/plan/fuse.hpp>
#include <weft/detail/plan/step_builder.hpp>
#include <weft/detail/plan/undo_log.hpp>

namespace weft::detail::plan {

class emitter {
 public:
  constexpr emitter(dataflow& flow, const size_table& sizes, const fusion& fused, const effect_order& order,
                    emitted_tables& out)
      : flow_(flow),
        fused_(fused),
        order_(order),
        out_(out),
        step_(flow, sizes, out),
        undos_(order, out.undos),
        registers_(flow.nodes.size()) {}

  constexpr void run() {
    out_.sizes.reserve(4 * flow_.nodes.size());
    out_.accesses.reserve(flow_.nodes.size());
    out_.steps.reserve(fused_.kernels.size());
    for (const size extent : flow_.extents) out_.sizes.push(extent);
    for (int k = fused_.kernels.size() - 1; k >= 0; --k) emit_step(fused_.kernels[k]);
    for (const guard_on<node_id>& g : flow_.guards) {
      const buffer_id predicate = g.predicate == no_node ? no_buffer : nodes_[g.predicate].buffer;
      out_.guards.push({.parent = g.parent, .predicate = predicate, .taken = g.taken, .otherwise = g.otherwise});
    }
  }

 private:
  // The instruction that holds a node's value.
  struct node_register {
    int epoch;  // in which it is valid
    int instruction;
  };

  struct known_load {
    edge from;
    loop_level user;
    int instruction;
  };

  constexpr void emit_step(const fused_kernel& kernel) {
    ++epoch_;
    shape_ = &kernel.shape;
    draft_.truncate(0);
    loads_.truncate(0);
    accumulators_ = 0;
    step_.begin(kernel.shape);
    const node& first = nodes_[flow_.lists[kernel.members].node];
    if (first.kind == node_kind::scatter) {
      emit_scatter(first);
    } else if (first.kind == node_kind::routine) {
      emit_routine(first);
    } else if (first.kind == node_kind::call) {
      emit_call(first);
    } else {
      emit_loop_body(kernel.members);
    }
    step_.finish(draft_);
  }

  constexpr void emit_scatter(const node& scatter) {
    if (scatter.effect != none) note_effect(scatter);
    draft_.push({.code = opcode::scatter,
                 .type = scatter.type,
                 .name = scatter.op->name,
                 .tag = (scatter.op->options & option::additive) != 0 ? scatter.op->to_apply->tag : 0,
                 .index_type = input_of(scatter, 0).type});
    step_.end_loops();
    step_.add_shape(flow_.scatters[scatter.geometry]);
    for (int k = 0; k < scatter.arity; ++k) step_.add_access(input_of(scatter, k).buffer, direction::read);
    step_.add_access(scatter.buffer, direction::update);
  }

  constexpr void emit_operands(const node& call) {
    const operation& op = *call.op;
    draft_.push({.code = opcode::routine, .type = call.type, .name = op.name, .tag = op.tag, .ranks = op.ranks});
    step_.end_loops();
    if (call.geometry != none) step_.add_routine(flow_.routines[call.geometry], op.batched_operands);
    for (int k = 0; k < call.arity; ++k)
      step_.add_access(input_of(call, k).buffer, direction::read, edges_[call.first_edge + k].view);
  }

  constexpr void emit_routine(const node& routine) {
    emit_operands(routine);
    if ((routine.op->options & option::strided) != 0)
      step_.add_strides(flow_.routine_strides.begin() + flow_.first_routine_stride[routine.geometry], routine.arity);
    for (int number = 0; number < max_routine_results; ++number) {
      for (int list = routine.results; list != none; list = flow_.lists[list].next) {
        const node& result = nodes_[flow_.lists[list].node];
        if (result.op->result == number) step_.add_routine_result(result.buffer, number);
      }
    }
  }

  constexpr void emit_call(const node& call) {
    const operation& op = *call.op;
    emit_operands(call);
    for (int list = call.results; list != none; list = flow_.lists[list].next) {
      const node& result = nodes_[flow_.lists[list].node];
      step_.add_access(result.buffer, direction::write);
      if (result.op->kind == op_kind::result)
        draft_.push({.code = opcode::result, .type = call.type, .tag = result.op->tag});
    }
    if (call.may_fail()) {
      note_effect(call);
      step_.add_check({.operation = op.name, .message = ""});
    }
    for (int list = call.delegated_writes; list != none; list = flow_.write_lists[list].next) {
      const int write = flow_.write_lists[list].value;
      step_.add_access(buffer_of_variable(order_.variable[write]), direction::write);
      undos_.note_write(write, step_id{out_.steps.size()});
    }
  }

  constexpr void emit_loop_body(int members) {
    const node* gemm = nullptr;
    for (int list = members; list != none;) {
      const node_lists::cell cell = flow_.lists[list];
      if (nodes_[cell.node].kind == node_kind::gemm) gemm = &nodes_[cell.node];
      emit_member(cell.node);
      list = cell.next;
    }
    step_.end_loops();
    if (gemm == nullptr) return;
    out_.has_gemms = true;
    const gemm_shape<size>& shape = flow_.gemms[gemm->geometry];
    const edge a = edges_[gemm->first_edge], b = edges_[gemm->first_edge + 1];
    step_.add_shape(shape);
    step_.add_matrices(nodes_[a.node].buffer, a.view, shape.batch, shape.m, shape.k);
    step_.add_matrices(nodes_[b.node].buffer, b.view, shape.batch, shape.k, shape.n);
  }

  constexpr void emit_member(node_id n) {
    const node& member = nodes_[n];
    const node_kind kind = member.kind;
    const placement& placed = placements_[n];
    loop_level level = loop_level::uniform;  // of the node's range. Its value may change less often.
    if (!placed.uniform) level = member.range == shape_->count ? loop_level::element : loop_level::row;
    if (member.effect != none) note_effect(member);

    int value = none;
    if (kind == node_kind::map) {
      value = draft_.push(with_inputs(opcode::map, member, level));
    } else if (kind == node_kind::copy) {
      value = read(edges_[member.first_edge], level);
    } else if (kind == node_kind::store) {
      return write(read(edges_[member.first_edge], level), member.buffer, member.store_view, level);
    } else if (kind == node_kind::gemm) {
      const operand_types operands{.left = input_of(member, 0).type, .right = input_of(member, 1).type};
      value = draft_.push({.code = opcode::gemm,
                           .type = member.type,
                           .level = loop_level::element,
                           .name = member.op->name,
                           .bits = operands.bits()});
    } else if (kind == node_kind::gather) {
      value = emit_gather(member, level);
    } else if (kind == node_kind::check) {
      return emit_check(member, level);
    } else if (flow_.reductions[member.geometry].inner != unit_size || shape_->kind == step_kind::long_rows) {
      return emit_accumulation(n, level);
    } else {
      value = draft_.push(with_inputs(opcode::reduce, member, level));
      level = draft_[value].level = loop_level::row;
    }
    register_of_[n] = {epoch_, value};
    if (placed.stored || member.buffer != no_buffer) write(value, buffer_of(n), contiguous, level);
  }

  // An instruction that reads the node's inputs from `first` on, and runs as often as they change.
  constexpr instruction with_inputs(opcode code, const node& member, loop_level level, int first = 0) {
    instruction result{.code = code, .type = member.type, .name = member.op->name, .tag = member.op->tag};
    for (int e = member.first_edge + first, end = member.first_edge + member.arity; e != end; ++e) {
      const int input = result.inputs[result.arity++] = read(edges_[e], level);
      if (result.level != loop_level::element) result.level = innermost(result.level, draft_[input].level);
    }
    return result;
  }

  constexpr int emit_gather(const node& member, loop_level level) {
    instruction gather = with_inputs(opcode::gather, member, level, 1);
    const edge table = edges_[member.first_edge];
    const loop_access from =
        step_.add_loop_access(nodes_[table.node].buffer, direction::read, table.view, level, false);
    if (gather.level != loop_level::element && from.move != movement::strided) gather.code = opcode::gather_row;
    gather.level = innermost(gather.level, from.level);
    gather.move = from.move;
    gather.tag = 0;
    gather.access = from.number;
    gather.gather = step_.add_gather(flow_.gathers[member.geometry]);
    return draft_.push(gather);
  }

  constexpr void emit_check(const node& member, loop_level level) {
    instruction check = with_inputs(opcode::check, member, level);
    check.level = level;
    check.tag = 0;
    check.check = step_.add_check({.operation = member.op->name, .message = member.op->label});
    draft_.push(check);
  }

  // A reduction that is finished after the loops.
  constexpr void emit_accumulation(node_id n, loop_level level) {
    const opcode code = shape_->kind == step_kind::columns ? opcode::accumulate : opcode::partial;
    instruction reduction = with_inputs(code, nodes_[n], level);
    reduction.level = loop_level::element;
    reduction.access =
        step_.add_loop_access(buffer_of(n), direction::write, contiguous, loop_level::uniform, false).number;
    reduction.accumulator = accumulators_++;
    draft_.push(reduction);
  }

  // The instruction that gives the input's value to a node of the level `user`.
  constexpr int read(edge input, loop_level user) {
    node_register& known = register_of_[input.node];
    if (known.epoch == epoch_) return known.instruction;
    const node& producer = nodes_[input.node];
    if (producer.kind == node_kind::constant) {
      known.epoch = epoch_;
      return known.instruction =
                 draft_.push({.code = opcode::constant, .type = producer.type, .bits = producer.op->bits});
    }
    for (const known_load& load : loads_) {
      if (load.from.node == input.node && load.from.view == input.view && load.user == user) return load.instruction;
    }
    const loop_access from = step_.add_loop_access(producer.buffer, direction::read, input.view, user, true);
    const opcode code = flow_.buffers[producer.buffer].where == storage::position ? opcode::position : opcode::load;
    const int loaded = draft_.push(
        {.code = code, .type = producer.type, .level = from.level, .move = from.move, .access = from.number});
    loads_.push({.from = input, .user = user, .instruction = loaded});
    return loaded;
  }

  constexpr void write(int value, buffer_id memory, view_id view, loop_level level) {
    const loop_access to = step_.add_loop_access(memory, direction::write, view, level, true);
    draft_.push({.code = opcode::store,
                 .type = draft_[value].type,
                 .level = level,
                 .move = to.move,
                 .arity = 1,
                 .inputs = {value},
                 .access = to.number});
  }

  // A value gets a temporary only here, once it is known to leave its kernel.
  constexpr buffer_id buffer_of(node_id n) {
    node& member = nodes_[n];
    if (member.buffer == no_buffer) member.buffer = flow_.add_temporary(member.type, member.count);
    return member.buffer;
  }

  [[nodiscard]] constexpr const node& input_of(const node& reader, int k) const {
    return nodes_[edges_[reader.first_edge + k].node];
  }

  // Before a check is added to the step.
  constexpr void note_effect(const node& member) {
    if (member.may_fail()) {
      undos_.note_check(member.effect, out_.checks.size());
    } else {
      undos_.note_write(member.effect, step_id{out_.steps.size()});
    }
  }

  dataflow& flow_;
  node* const nodes_ = flow_.nodes.begin();
  const edge* const edges_ = flow_.edges.begin();
  const fusion& fused_;
  const placement* const placements_ = fused_.placements.begin();
  const effect_order& order_;
  emitted_tables& out_;
  step_builder step_;
  undo_log undos_;
  constexpr_vector<node_register> registers_;
  node_register* const register_of_ = registers_.begin();

  // Of the current step.
  int epoch_ = 0;  // its number, from 1
  const kernel_shape* shape_ = nullptr;
  constexpr_vector<instruction> draft_;
  constexpr_vector<known_load> loads_;
  int accumulators_ = 0;
};

}  // namespace weft::detail::plan
