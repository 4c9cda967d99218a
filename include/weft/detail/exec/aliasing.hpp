// When a result may be written straight to the caller's memory.
#pragma once

#include <cstdint>
#include <weft/detail/exec/execution_order.hpp>
#include <weft/detail/plan/program.hpp>
#include <weft/detail/support/macros.hpp>

namespace weft::detail::exec {

struct memory_range {
  const void* first;
  index_t bytes;

  [[nodiscard]] bool overlaps(const memory_range& other) const {
    const auto start = reinterpret_cast<std::uintptr_t>(first);
    const auto other_start = reinterpret_cast<std::uintptr_t>(other.first);
    return start < other_start + static_cast<std::uintptr_t>(other.bytes) &&
           other_start < start + static_cast<std::uintptr_t>(bytes);
  }
};

class alias_analysis {
 public:
  WEFT_DETAIL_COLD explicit alias_analysis(const plan::program_tables& program, const execution_order& order)
      : program_(program), uses_(length_of(program.buffers)) {
    for (int at = 0; at < order.stages.size(); ++at) {
      const plan::step& s = program.steps[order.stages[at].step];
      const int tile_group = order.stages[at].tile_group;
      const int number =
          tile_group == none ? at : order.tile_groups[tile_group].first;  // the steps of a tile group take turns

      for (const plan::access& a : program.accesses.part(s.first_access, s.accesses)) {
        use& known = uses_[a.buffer];
        if (known.first == none) known.first = number;
        const bool continues = known.last == number || a.direction != plan::direction::read;
        known.is_pointwise =
            a.is_pointwise && tile_group == none && (!continues || known.last == none || known.is_pointwise);
        known.last = number;
      }
      if (s.first_check < static_cast<int>(program.checks.size())) last_check_ = number;
    }
  }

  // A check that fails after the first write would leave the caller's memory half written.
  [[nodiscard]] bool precedes_a_check(int output) const { return uses_[output].first <= last_check_; }

  [[nodiscard]] bool may_overwrite(int output, memory_range to, int feed, memory_range from) const {
    if (!to.overlaps(from) || uses_[feed].last < uses_[output].first) return true;
    const bool same_elements = to.first == from.first && to.bytes == from.bytes &&
                               size_of(program_.buffers[output].type) == size_of(program_.buffers[feed].type);
    return same_elements && uses_[feed].last == uses_[output].first && uses_[feed].is_pointwise &&
           uses_[output].is_pointwise;
  }

 private:
  struct use {
    int first = none;
    int last = none;
    bool is_pointwise = false;  // all writes, or all reads in the last step
  };

  plan::program_tables program_;
  constexpr_vector<use> uses_;
  int last_check_ = none;
};

}  // namespace weft::detail::exec
