// Arranges a kernel's instructions into sections: what runs once, for each row, and in each pass over a row.
#pragma once

#include <cstdint>
#include <weft/detail/plan/kernel_ir.hpp>

namespace weft::detail::plan {

// Turns a draft, whose instructions have only a level and are in dependency order, into sections. An instruction that
// several passes need is repeated in each, or kept in scratch memory.
class section_arranger {
 public:
  constexpr section_arranger(const constexpr_vector<instruction>& draft, constexpr_vector<instruction>& arranged)
      : draft_(draft.begin()), count_(draft.size()), arranged_(arranged), first_(arranged.size()), uses_(count_, {}) {}

  constexpr void run(const kernel_ir& header) {
    const bool too_many_streams = header.kind == step_kind::elements && header.accesses > max_streams;
    const int last_pass = too_many_streams ? separate_chains() : assign_passes();
    for (int i = 0; i < count_; ++i) {
      if (draft_[i].level == loop_level::uniform) use_[i].latest = append(draft_[i], uniform_section);
    }
    for (int pass = 0; pass <= last_pass + 1; ++pass) {
      append_row_section(pass, last_pass);
      for (int i = 0; i < count_ && pass <= last_pass; ++i) {
        if ((use_[i].passes >> static_cast<unsigned>(pass) & 1U) != 0) append_in_pass(i, pass);
      }
    }
  }

 private:
  // More streams of memory at once than this compete for the ways of the L1 cache.
  static constexpr int max_streams = 8;

  // Of one instruction of the draft.
  struct use {
    int ready = 0;             // the first pass that could use its value
    std::uint64_t passes = 0;  // a bit for each that does
    int latest = none;         // its most recent copy among the arranged instructions
    int scratch_row = none;    // where it is kept
  };

  static constexpr std::uint64_t bit(int pass) { return std::uint64_t{1} << static_cast<unsigned>(pass); }

  // A value is computed in the first pass that needs it. Every store waits for the last pass, so that no pass reads
  // what an earlier one has overwritten. Returns the last pass.
  constexpr int assign_passes() {
    int last = 0;
    for (int i = 0; i < count_; ++i) {
      const instruction& next = draft_[i];
      int& ready = use_[i].ready;
      for (int k = 0; k < next.arity; ++k) ready = max(ready, use_[next.inputs[k]].ready);
      if (next.code == opcode::reduce || next.level == loop_level::element) last = max(last, ready);
      if (next.code == opcode::reduce) use_[i].passes = bit(ready++);
    }
    for (int i = count_ - 1; i >= 0; --i) {
      const instruction& next = draft_[i];
      if (next.level == loop_level::element && traits_of(next.code).is_sink) use_[i].passes = bit(last);
      const std::uint64_t first_pass = use_[i].passes & (~use_[i].passes + 1);
      for (int k = 0; k < next.arity; ++k) {
        if (draft_[next.inputs[k]].level == loop_level::element) use_[next.inputs[k]].passes |= first_pass;
      }
    }
    return last;
  }

  // Gives unrelated chains a pass each. Every element still meets the instructions in their order. Returns the last
  // pass.
  constexpr int separate_chains() {
    constexpr_vector<int> last_reader(count_);
    for (int i = 0; i < count_; ++i) {
      for (int k = 0; k < draft_[i].arity; ++k) last_reader[draft_[i].inputs[k]] = i;
    }
    int pass = 0, chain_end = none, streams = 0;
    for (int i = 0; i < count_; ++i) {
      if (draft_[i].level != loop_level::element) continue;
      if (chain_end < i && streams >= 2 && pass < max_streams) ++pass, streams = 0;
      use_[i].passes = bit(pass);
      chain_end = max(chain_end, last_reader[i]);
      streams += uses_access(draft_[i].code) ? 1 : 0;
    }
    return pass;
  }

  // The section before a pass. A row's stores and checks follow the last one.
  constexpr void append_row_section(int pass, int last_pass) {
    for (int i = 0; i < count_; ++i) {
      const instruction& next = draft_[i];
      if (next.level != loop_level::row || next.code == opcode::reduce) continue;
      const int before_pass = traits_of(next.code).is_sink ? last_pass + 1 : use_[i].ready;
      if (before_pass == pass) use_[i].latest = append(next, 2 * pass + 1);
    }
  }

  constexpr void append_in_pass(int i, int pass) {
    const instruction& next = draft_[i];
    const int section = 2 * pass + 2;
    use& used = use_[i];
    if (used.scratch_row != none) {
      used.latest = append(scratch_transfer(opcode::recall, i), section);
      return;
    }
    used.latest = append(next, section);
    // The second pass finds this row in the cache, so memory is free to deliver the next.
    if (next.code == opcode::load && pass == 1 && (used.passes & 1U) != 0) arranged_.back().prefetches = true;
    if ((used.passes & (used.passes - 1)) != 0 && !traits_of(next.code).is_reloaded) {
      used.scratch_row = scratch_rows_++;
      append(scratch_transfer(opcode::keep, i), section);
    }
  }

  // The keep or the recall of an instruction's value.
  [[nodiscard]] constexpr instruction scratch_transfer(opcode code, int i) const {
    return {.code = code,
            .type = draft_[i].type,
            .level = loop_level::element,
            .move = movement::contiguous,
            .arity = traits_of(code).arity,
            .inputs = {i},
            .scratch_row = use_[i].scratch_row};
  }

  constexpr int append(instruction next, int section) {
    next.section = section;
    for (int k = 0; k < next.arity; ++k) next.inputs[k] = use_[next.inputs[k]].latest;
    return arranged_.push(next) - first_;
  }

  const instruction* const draft_;
  const int count_;
  constexpr_vector<instruction>& arranged_;
  const int first_;
  constexpr_vector<use> uses_;
  use* const use_ = uses_.begin();
  int scratch_rows_ = 0;
};

}  // namespace weft::detail::plan
