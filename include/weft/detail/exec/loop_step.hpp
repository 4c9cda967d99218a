// Runs a loop's body once for each iteration. See ops/control/detail/loop_op.hpp.
#pragma once

#include <limits>
#include <utility>
#include <weft/detail/exec/steady_iterations.hpp>
#include <weft/detail/exec/stored_reads.hpp>

namespace weft::detail::exec {

class WEFT_DETAIL_LOCAL loop_step final : public call_step {
 public:
  loop_step(const loop_code& code, session_state& state, int threads)
      : loop_(*code.signature),
        space_(state.space()),
        body_(make_body(*code.body, {state, memory_, threads})),
        inputs_(length_of(loop_.operands)),
        outputs_(loop_.carried + length_of(loop_.results) + 1),
        carried_(loop_.carried),
        arrays_(length_of(loop_.operands) + length_of(loop_.results)) {
    if (code.test != nullptr) test_ = code.test->make_executor(*code.test, {state, memory_, threads});
    for (int k = 0; k < inputs_.size(); ++k) inputs_[k].id = loop_.operands[k].parameter, inputs_[k].in_session = true;
    if (code.body->straight_line != nullptr && !test_)
      steady_ = owned(new steady_iterations(code.body->tables, {inputs_.begin(), inputs_.end()}));
    for (output& fetch : outputs_) fetch.in_session = true;
    for (int k = loop_.carried + loop_.scanned; k < inputs_.size(); ++k) body_->expect_fixed(inputs_[k].id);
    for (int k = 0; k < loop_.carried; ++k) {
      bool& needed = carried_[k].is_needed = k < loop_.essential;
      for (const loop_result& result : loop_.results)
        needed = needed || (result.kind == result_kind::last && result.carried == k);
    }
  }

  WEFT_DETAIL_COLD void reserve(const extent_values& extents, const loop_tiling* tiling) override {
    body_->select_tiling(tiling);
    body_->reserve(extents);
    if (test_) test_->reserve(extents);
    for (int k = 0; k < loop_.carried; ++k) {
      const loop_operand& state = loop_.operands[k];
      carried_[k].reserve(capped_product(size_class(extents).capacity_of(state.shape->count()), size_of(state.type)),
                          space_);
    }
  }

  // Each row of a stack of weights is packed on its own.
  WEFT_DETAIL_COLD void prepare(const kernel::launch& l, extent_values& extents, const loop_tiling* tiling) override {
    body_->select_tiling(tiling);
    body_->begin_loop(1);
    if (test_) test_->begin_loop(0);
    for (index_t row = 0, rows = 1; row < rows; ++row) {
      for (int k = 0; k < inputs_.size(); ++k) {
        const loop_operand& operand = loop_.operands[k];
        inputs_[k].data = l.base(k);
        if (l.base(k) == nullptr || !loop_.is_scanned(k)) continue;
        inputs_[k].data = l.base(k) + row * extents.of(operand.shape->count()) * size_of(operand.type);
        rows = extents.of(*loop_.length);
      }
      row_ = row;
      body_->prepare({inputs_.begin(), inputs_.end()}, extents, false);
      if (test_) test_->prepare({inputs_.begin(), inputs_.end()}, extents, false);
    }
  }

  void select_tile(const tile_position& tile) override { tile_ = tile; }

  void run(const kernel::launch& l, extent_values& extents) override {
    tiling_ = std::exchange(tile_.tiling, nullptr);
    body_->select_tiling(tiling_);
    locate_arrays(l, extents);
    for (int k = 0; k < loop_.carried; ++k) carried_[k].reserve(arrays_[k].bytes, space_);  // after a failure to grow
    const int operands = inputs_.size();
    for (int k = 0; k < operands; ++k) inputs_[k].data = arrays_[k].data;

    const index_t length = has(loop_flag::unbounded) ? std::numeric_limits<index_t>::max() : extents.of(*loop_.length);
    const index_t last_operand =
        has(loop_flag::counted | loop_flag::draws) ? space_.read<index_t>(l.base(operands - 1)) : 0;
    const index_t limit = has(loop_flag::counted) ? min(max<index_t>(last_operand, 0), length) : length;
    const auto site = static_cast<draw_place>(last_operand);
    pool_ = l.pool;
    body_->begin_loop(limit);
    if (test_) test_->begin_loop(0);
    index_t count = 0;
    for (; count < limit; ++count) {
      if (steady_ && count > 0 && body_->steady().run != nullptr) {
        iterate_steadily(limit - count);
        count = limit;
        break;
      }
      const auto number = static_cast<hash_t>(count);
      if (test_ && !goes_on(extents, place_within(site, 2 * number + 1))) break;
      iterate(extents, has(loop_flag::reverse) ? limit - 1 - count : count, place_within(site, 2 * number));
    }
    finish(count, length);
  }

  [[nodiscard]] bool calls_host() const override { return body_->calls_host() || (test_ && test_->calls_host()); }

  [[nodiscard]] bool needs_host() const override {
    return test_ || has(loop_flag::counted | loop_flag::draws) || body_->needs_host();
  }

  [[nodiscard]] lockstep_code lockstep_needs() const override {
    lockstep_code both = body_->lockstep_needs();
    if (test_) both.join(test_->lockstep_needs());
    return both;
  }

  [[nodiscard]] bool reads_as_stored(int k) const override {
    return k < loop_.carried || k >= inputs_.size() || reads_feed_as_stored(*body_, inputs_[k].id) ||
           (test_ && reads_feed_as_stored(*test_, inputs_[k].id));
  }

  [[nodiscard]] const executor* body() const override { return &*body_; }

  void check_constraints(const extent_values& extents) const override {
    body_->check_constraints(extents);
    if (test_) test_->check_constraints(extents);
  }

  void list_counters(constexpr_vector<draw_counter*>& counters) const override {
    body_->list_counters(counters);
    if (test_) test_->list_counters(counters);
  }

 private:
  // An iteration writes `next`, and reads `previous`.
  struct double_buffer {
    scratch_memory next, previous;
    bool is_needed = false;

    void reserve(index_t bytes, memory_space space) {
      if (is_needed) next.reserve(bytes, space), previous.reserve(bytes, space);
    }
  };

  // An operand or a result in this run.
  struct array_place {
    std::byte* data;
    index_t bytes;       // of what one iteration sees
    index_t row_stride;  // if it has a row for each iteration
  };

  owned<executor> make_body(const compiled_program& program, const executor_context& context) {
    const struct scope_guard {
      constexpr_vector<layer_cursor>& loops;
      int outer;
      ~scope_guard() { loops.truncate(outer); }
    } at_exit{context.state.open_loops, context.state.open_loops.size()};
    if (*loop_.layer_scope != 0) context.state.open_loops.push({loop_.layer_scope, &row_});
    return program.make_executor(program, context);
  }

  [[nodiscard]] bool has(unsigned flag) const { return (loop_.flags & flag) != 0; }

  void locate_arrays(const kernel::launch& l, const extent_values& extents) {
    const auto bytes_of = [&](const auto& array) { return extents.of(array.shape->count()) * size_of(array.type); };
    const int operands = inputs_.size();
    for (int a = 0; a < arrays_.size(); ++a) {
      const index_t bytes = a < operands ? bytes_of(loop_.operands[a]) : bytes_of(loop_.results[a - operands]);
      array_place& array = arrays_[a] = {.data = l.base(a), .bytes = bytes, .row_stride = bytes};
      if (tiling_ == nullptr || tiling_->arrays[a] != availability::one_tile || tile_.all_units == 0) continue;
      const index_t unit_bytes = bytes / tile_.all_units;
      array.bytes = unit_bytes * tile_.units;
      if (tile_.group_of[l.accesses[a].buffer] != none) {
        array.row_stride = array.bytes;
      } else {
        array.data += unit_bytes * tile_.first_unit;
      }
    }
  }

  void run_once(executor& program, extent_values& extents, list_view<output> outputs, draw_place place) {
    const int known = extents.count();
    program.run({inputs_.begin(), inputs_.end()}, extents, outputs, pool_, place);
    extents.keep_first(known);
  }

  bool goes_on(extent_values& extents, draw_place place) {
    bool holds = false;
    const output result{&holds};
    run_once(*test_, extents, {&result, 1}, place);
    space_.synchronize();
    return holds;
  }

  void iterate(extent_values& extents, index_t row, draw_place place) {
    row_ = row;
    for (int k = 0; k < loop_.carried; ++k) outputs_[k].data = carried_[k].next.data();
    for (int k = loop_.carried; loop_.is_scanned(k); ++k)
      inputs_[k].data = arrays_[k].data + row * arrays_[k].row_stride;
    for (int r = 0; r < length_of(loop_.results); ++r) {
      const array_place& history = arrays_[inputs_.size() + r];
      if (loop_.results[r].kind == result_kind::history)
        outputs_[loop_.carried + r].data = history.data + row * history.row_stride;
    }
    if (tiling_ != nullptr) body_->select_tile(tile_.index, row);
    run_once(*body_, extents, {outputs_.begin(), outputs_.end()}, place);
    for (int k = 0; k < loop_.carried; ++k) {
      inputs_[k].data = outputs_[k].data;
      std::swap(carried_[k].next, carried_[k].previous);
    }
  }

  // The rest of the iterations, after one that has left the carried values in their buffers.
  void iterate_steadily(index_t iterations) {
    using walk = steady_iterations::walk;
    const index_t direction = has(loop_flag::reverse) ? -1 : 1;
    const auto rows_of = [&](const array_place& array) {
      const std::byte* const next = array.data + (row_ + direction) * array.row_stride;
      return walk{.even = next, .odd = next, .stride = direction * array.row_stride};
    };
    const int operands = inputs_.size();
    steady_->run(body_->steady(), iterations, [&](int source) -> walk {
      const int k = source < operands ? source : source - operands;
      if (k < loop_.carried) {
        const std::byte *const previous = carried_[k].previous.data(), *const next = carried_[k].next.data();
        return source < operands ? walk{previous, next, 0} : walk{next, previous, 0};
      }
      if (source >= operands) return rows_of(arrays_[source - loop_.carried]);
      return loop_.is_scanned(k) ? rows_of(arrays_[k]) : walk{arrays_[k].data, arrays_[k].data, 0};
    });
    for (int k = 0; iterations % 2 == 1 && k < loop_.carried; ++k) {
      std::swap(carried_[k].next, carried_[k].previous);
      inputs_[k].data = carried_[k].previous.data();
    }
  }

  void finish(index_t count, index_t length) const {
    for (int r = 0; r < length_of(loop_.results); ++r) {
      const loop_result& result = loop_.results[r];
      const array_place& array = arrays_[inputs_.size() + r];
      const bool is_ready =
          tiling_ == nullptr || tile_.is_last || tiling_->arrays[inputs_.size() + r] != availability::with_last_tile;
      if (array.bytes == 0 || !is_ready) continue;
      if (result.kind == result_kind::count) {
        space_.store(array.data, count);
      } else if (result.kind == result_kind::last) {
        space_.copy(array.data, inputs_[result.carried].data, array.bytes);
      } else if (count < length) {
        space_.clear(array.data + count * array.bytes, (length - count) * array.bytes);
      }
    }
  }

  const loop_signature& loop_;
  const loop_tiling* tiling_ = nullptr;  // in this run, if the loop is in a tile group
  memory_space space_;
  scratch_memory memory_;  // the program around the loop is using the session's
  index_t row_ = 0;
  tile_position tile_{};
  owned<executor> body_, test_;
  owned<steady_iterations> steady_;  // null unless the body is a straight line
  constexpr_vector<input> inputs_;
  constexpr_vector<output> outputs_;
  constexpr_vector<double_buffer> carried_;
  constexpr_vector<array_place> arrays_;  // the operands, then the results
  kernel::thread_pool* pool_ = nullptr;
};

}  // namespace weft::detail::exec
