// Arranges a kernel's instructions into sections, and keeps one copy of each distinct kernel.
#pragma once

#include <cstdint>
#include <weft/detail/plan/tables.hpp>

namespace weft::detail::plan {

// Before arrangement, an instruction's `section` is its level.
namespace level {
inline constexpr int uniform = 0;
inline constexpr int row = 1;
inline constexpr int element = 2;
}  // namespace level

class kernel_ir_pool {
 public:
  constexpr_vector<kernel_ir> kernel_irs;
  constexpr_vector<instruction> instructions;

  constexpr int intern(kernel_ir header, const constexpr_vector<instruction>& draft) {
    const unsigned unshared = header.needs & (need::segments | need::windows);
    hash_t id = mix(static_cast<hash_t>(header.kind) * 16 + unshared, static_cast<hash_t>(header.accesses));
    for (const instruction& i : draft) {
      auto fields = static_cast<hash_t>(i.code) + 32 * static_cast<hash_t>(i.type) + 512 * static_cast<hash_t>(i.move) +
                    2048 * static_cast<hash_t>(i.section + 4 * (i.slot + 1024 * i.parameter));
      for (int k = 0; k < i.arity; ++k) fields = fields * 1021 + static_cast<hash_t>(i.in[k]);
      id = mix(mix(id, fields), i.tag);
    }
    const int number = known_.insert(id);
    if (number < kernel_irs.size()) {
      kernel_ir& known = kernel_irs[number];
      known.needs |= header.needs;
      known.row_loops = max(known.row_loops, header.row_loops);
      known.outer_loops = max(known.outer_loops, header.outer_loops);
      return number;
    }

    header.id = id;
    header.first = instructions.size();
    arrange(draft, header.kind == step_kind::elements && header.accesses > most_streams);
    header.count = instructions.size() - header.first;
    return kernel_irs.push(header);
  }

 private:
  // More streams of memory at once than this compete for the ways of the L1 cache.
  static constexpr int most_streams = 8;

  struct timing {
    int ready = 0;             // the first pass that could use its value
    std::uint64_t passes = 0;  // that use it
    int latest = none;         // its most recent copy in the recipe
    int kept = none;
  };

  static constexpr bool is_sink(opcode code) { return code > opcode::reduce; }
  static constexpr bool is_reloaded(opcode code) { return code < opcode::map; }
  static constexpr std::uint64_t bit(int pass) { return std::uint64_t{1} << static_cast<unsigned>(pass); }

  // A value is computed in the first pass that needs it. Every store waits for the last pass, so that no pass reads
  // what an earlier one has overwritten.
  static constexpr int assign_passes(const constexpr_vector<instruction>& draft, constexpr_vector<timing>& times) {
    int last = 0;
    for (int i = 0; i < draft.size(); ++i) {
      int& ready = times[i].ready;
      for (int k = 0; k < draft[i].arity; ++k) ready = max(ready, times[draft[i].in[k]].ready);
      if (draft[i].code == opcode::reduce) times[i].passes = bit(ready);
      if (draft[i].code == opcode::reduce || draft[i].section == level::element) last = max(last, ready);
      if (draft[i].code == opcode::reduce) ++ready;
    }
    for (int i = draft.size() - 1; i >= 0; --i) {
      if (draft[i].section == level::element && is_sink(draft[i].code)) times[i].passes = bit(last);
      const std::uint64_t first = times[i].passes & (~times[i].passes + 1);
      for (int k = 0; k < draft[i].arity; ++k) {
        if (draft[draft[i].in[k]].section == level::element) times[draft[i].in[k]].passes |= first;
      }
    }
    return last;
  }

  // Gives unrelated chains a pass each. Every element still meets the instructions in their order.
  static constexpr int separate_chains(const constexpr_vector<instruction>& draft, constexpr_vector<timing>& times) {
    constexpr_vector<int> last_use(draft.size());
    for (int i = 0; i < draft.size(); ++i) {
      for (int k = 0; k < draft[i].arity; ++k) last_use[draft[i].in[k]] = i;
    }
    int pass = 0, reach = none, streams = 0;
    for (int i = 0; i < draft.size(); ++i) {
      if (draft[i].section != level::element) continue;
      if (reach < i && streams >= 2 && pass < most_streams) ++pass, streams = 0;
      times[i].passes = bit(pass);
      reach = max(reach, last_use[i]);
      streams += uses_access(draft[i].code) ? 1 : 0;
    }
    return pass;
  }

  constexpr void arrange(const constexpr_vector<instruction>& draft, bool separate) {
    constexpr_vector<timing> times(draft.size(), timing{});
    const int last_pass = separate ? separate_chains(draft, times) : assign_passes(draft, times);
    first_ = instructions.size();
    kept_ = 0;
    for (int section = 0; section <= 2 * last_pass + 3; ++section) {
      for (int i = 0; i < draft.size(); ++i) {
        const instruction& next = draft[i];
        if (section > 0 && section % 2 == 0) {
          if ((times[i].passes & bit(section / 2 - 1)) != 0) append_in_pass(next, section, i, times);
        } else if (next.code != opcode::reduce && next.section == min(section, level::row)) {
          const int when = is_sink(next.code) ? last_pass + 1 : times[i].ready;
          if (section == 0 || when == section / 2) times[i].latest = append(next, section, times);
        }
      }
    }
  }

  constexpr void append_in_pass(const instruction& next, int section, int i, constexpr_vector<timing>& times) {
    timing& time = times[i];
    if (time.kept != none) {
      time.latest =
          append({opcode::recall, next.type, movement::contiguous, 0, time.kept, 0, 0, "", 0, {}}, section, times);
      return;
    }
    time.latest = append(next, section, times);
    if (next.code == opcode::load && section == 4 && (time.passes & 1U) != 0) instructions.back().parameter = 1;
    if (!is_reloaded(next.code) && (time.passes & (time.passes - 1)) != 0) {
      time.kept = kept_++;
      append({opcode::keep, next.type, movement::contiguous, 0, time.kept, 0, 0, "", 1, {i}}, section, times);
    }
  }

  constexpr int append(instruction next, int section, const constexpr_vector<timing>& times) {
    next.section = section;
    next.access = next.slot;
    next.ranks = next.parameter;
    for (int k = 0; k < next.arity; ++k) next.in[k] = times[next.in[k]].latest;
    return instructions.push(next) - first_;
  }

  hash_index known_;
  int first_ = 0;
  int kept_ = 0;
};

}  // namespace weft::detail::plan
