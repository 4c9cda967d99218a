// Runs a loop's body once for each iteration. See ops/control/detail/loop_op.hpp.
#pragma once

#include <limits>
#include <weft/detail/exec/executor.hpp>
#include <weft/detail/support/list_view.hpp>
#include <weft/ops/control/detail/loop_op.hpp>

namespace weft::detail {

struct loop_operand {
  hash_t id;  // of its stand-in
  dtype type;
  const shape_value* shape;
};

struct loop_result {
  result_kind kind;
  int carried;
  dtype type;  // of one iteration's value
  const shape_value* shape;
};

// The body's fetches are the next carried values, then a row for each result.
struct loop_code {
  const compiled_program* body;
  const compiled_program* test;
  list_view<loop_operand> operands;
  list_view<loop_result> results;
  int carried, essential, scanned;
  const extent* length;
  unsigned flags;
  const char* layers;  // the scope of a `repeat`'s block, or empty
};

class loop_step final : public call_step {
 public:
  loop_step(const loop_code& code, session_state& state, int threads)
      : code_(code),
        space_(state.space()),
        body_(make_body(state, threads)),
        inputs_(length_of(code.operands)),
        outputs_(code.carried + length_of(code.results) + 1),
        spares_(code.carried),
        row_bytes_(code.scanned + length_of(code.results)) {
    if (code.test != nullptr) test_ = code.test->make_executor(*code.test, state, memory_, threads);
    for (int k = 0; k < inputs_.size(); ++k) inputs_[k].id = code.operands[k].id, inputs_[k].in_session = true;
    for (output& own : outputs_) own.in_session = true;
    for (int k = code.carried + code.scanned; k < inputs_.size(); ++k) body_->expect_fixed(code.operands[k].id);
    for (int k = 0; k < code.carried; ++k) {
      bool needed = k < code.essential;
      for (const loop_result& result : code.results)
        needed = needed || (result.kind == result_kind::last && result.carried == k);
      const index_t bytes = bound_of(code.operands[k].shape->count()) * size_of(code.operands[k].type);
      if (needed) spares_[k] = {space_.allocate(bytes), space_.allocate(bytes)};
    }
  }

  void run(const kernel::launch& l, extent_values& extents) override {
    const int operands = inputs_.size();
    const auto bytes_of = [&](const auto& array) { return extents.of(array.shape->count()) * size_of(array.type); };
    for (int k = 0; k < operands; ++k) inputs_[k].data = l.base(k);
    for (int k = 0; k < code_.scanned; ++k) row_bytes_[k] = bytes_of(code_.operands[code_.carried + k]);
    for (int r = 0; r < length_of(code_.results); ++r) row_bytes_[code_.scanned + r] = bytes_of(code_.results[r]);

    const index_t length = has(loop_flag::unbounded) ? std::numeric_limits<index_t>::max() : extents.of(*code_.length);
    const index_t last_operand =
        has(loop_flag::counted | loop_flag::draws) ? space_.read<index_t>(l.base(operands - 1)) : 0;
    const index_t most = has(loop_flag::counted) ? min(max<index_t>(last_operand, 0), length) : length;
    const auto site = static_cast<draw_place>(last_operand);
    pool_ = l.pool;
    body_->begin_loop(most);
    index_t count = 0;
    for (; count < most; ++count) {
      const auto number = static_cast<hash_t>(count);
      if (test_ && !goes_on(extents, place_within(site, 2 * number + 1))) break;
      iterate(l, extents, has(loop_flag::reverse) ? most - 1 - count : count, place_within(site, 2 * number));
    }
    finish(l, count, length);
  }

  [[nodiscard]] bool calls_host() const override { return body_->calls_host() || (test_ && test_->calls_host()); }

  [[nodiscard]] bool needs_host() const override {
    return test_ || has(loop_flag::counted | loop_flag::draws) || body_->needs_host();
  }

  [[nodiscard]] lockstep_code joint() const override {
    lockstep_code both = body_->joint();
    if (test_) both.join(test_->joint());
    return both;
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
  // An iteration writes the first, and reads the second.
  struct spare_values {
    memory_block first, second;
  };

  owned<executor> make_body(session_state& state, int threads) {
    const struct closer {
      constexpr_vector<layer_cursor>& loops;
      int outer;
      ~closer() { loops.truncate(outer); }
    } at_exit{state.open_loops, state.open_loops.size()};
    if (*code_.layers != 0) state.open_loops.push({code_.layers, &row_});
    return code_.body->make_executor(*code_.body, state, memory_, threads);
  }

  [[nodiscard]] bool has(unsigned flag) const { return (code_.flags & flag) != 0; }

  [[nodiscard]] std::byte* result_memory(const kernel::launch& l, int r) const { return l.base(inputs_.size() + r); }

  void run_once(executor& program, extent_values& extents, list_view<output> outputs, draw_place place) {
    const int known = extents.count();
    program.run({inputs_.begin(), inputs_.end()}, extents, outputs, pool_, place);
    extents.keep_first(known);
  }

  bool goes_on(extent_values& extents, draw_place place) {
    bool holds = false;
    const output result{&holds};
    run_once(*test_, extents, {&result, 1}, place);
    space_.settle();
    return holds;
  }

  void iterate(const kernel::launch& l, extent_values& extents, index_t row, draw_place place) {
    row_ = row;
    for (int k = 0; k < code_.carried; ++k) outputs_[k].data = spares_[k].first.get();
    for (int k = 0; k < code_.scanned; ++k)
      inputs_[code_.carried + k].data = l.base(code_.carried + k) + row * row_bytes_[k];
    for (int r = 0; r < length_of(code_.results); ++r) {
      if (code_.results[r].kind != result_kind::history) continue;
      outputs_[code_.carried + r].data = result_memory(l, r) + row * row_bytes_[code_.scanned + r];
    }
    run_once(*body_, extents, {outputs_.begin(), outputs_.end()}, place);
    for (int k = 0; k < code_.carried; ++k) {
      inputs_[k].data = outputs_[k].data;
      spares_[k].first.swap(spares_[k].second);
    }
  }

  void finish(const kernel::launch& l, index_t count, index_t length) const {
    for (int r = 0; r < length_of(code_.results); ++r) {
      const loop_result& result = code_.results[r];
      const index_t bytes = row_bytes_[code_.scanned + r];
      if (bytes == 0) continue;
      if (result.kind == result_kind::count) {
        space_.store(result_memory(l, r), count);
      } else if (result.kind == result_kind::last) {
        space_.copy(result_memory(l, r), inputs_[result.carried].data, bytes);
      } else if (count < length) {
        space_.clear(result_memory(l, r) + count * bytes, (length - count) * bytes);
      }
    }
  }

  const loop_code& code_;
  memory_space space_;
  scratch_memory memory_;  // the program around the loop is using the session's
  index_t row_ = 0;
  owned<executor> body_, test_;
  constexpr_vector<input> inputs_;
  constexpr_vector<output> outputs_;
  constexpr_vector<spare_values> spares_;
  constexpr_vector<index_t> row_bytes_;
  kernel::thread_pool* pool_ = nullptr;
};

}  // namespace weft::detail
