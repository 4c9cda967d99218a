// Grows one band from a first stage. A later stage joins if each of its slices needs only the same slice of what the
// band writes. One that the band only needs runs before it, and any other after it.
#pragma once

#include <utility>
#include <weft/detail/exec/execution_order.hpp>

namespace weft::detail::plan {

class tiling_search {
 public:
  constexpr_vector<stage> before, inside, after;
  size units = zero_size;
  index_t most_slices = index_t{1} << 30U;
  bool in_order = false;  // its slices cannot run at the same time

  tiling_search(const program_tables& program, const step_tiler& cutter, bool may_sum)
      : program_(program), cutter_(cutter), may_sum_(may_sum), uses_(length_of(program.buffers)) {}

  WEFT_DETAIL_COLD void grow(const stage* first, const stage* end) {
    if (first->tiling.kind == tiling_kind::epilogue ||
        !join(*first, cutter_.outermost(program_.steps[first->step]), true))
      return;
    for (const stage* next = first + 1; next != end; ++next) place(*next);

    pull_in_feeders();
  }

 private:
  // What has been done with a buffer.
  enum use : unsigned {
    read_in_step = 1,
    read_otherwise = 2,
    written_in_step = 4,
    written_once = 8,   // a scalar, which every slice writes again
    written_late = 16,  // whole only after the last slice
    read_after = 32,
    written_after = 64,
    read_before = 128,  // by the stages that stay before the band, while they are gone through backwards
    written_before = 256,
    read_inside = read_in_step | read_otherwise,
    written_inside = written_in_step | written_once | written_late,
  };

  [[nodiscard]] bool conflicts(const stage& own, unsigned read, unsigned written) const {
    const step& s = program_.steps[own.step];
    const access_range range(s, own.tiling.kind);
    for (const access& a : program_.accesses.part(s.first_access + range.first, range.end - range.first)) {
      if ((uses_[a.buffer] & (a.way == direction::read ? written : read | written)) != 0) return true;
    }
    return false;
  }

  void note(const stage& own, unsigned read, unsigned written) {
    const step& s = program_.steps[own.step];
    const access_range range(s, own.tiling.kind);
    for (const access& a : program_.accesses.part(s.first_access + range.first, range.end - range.first)) {
      uses_[a.buffer] |= a.way == direction::read ? read : written;
    }
  }

  WEFT_DETAIL_COLD void place(stage own) {
    const step& s = program_.steps[own.step];
    const bool waits = conflicts(own, read_after, written_after);
    if (!waits && !conflicts(own, read_inside, written_inside)) return static_cast<void>(before.push(own));
    if (own.tiling.kind != tiling_kind::epilogue) {
      if (!waits && join(own, cutter_.outermost(s), false)) return;
      const stage sum{own.step, none, cutter_.along_depth(s)};
      if (!conflicts(sum, read_after, written_after) && join(sum, sum.tiling, false))
        own.tiling.kind = tiling_kind::epilogue;
    }
    note(own, read_after, written_after);
    after.push(own);
  }

  // What an access would do in the band, or 0 if it cannot be there.
  [[nodiscard]] unsigned use_of(const step& s, const step_tiling& cut, int number) const {
    const access& a = program_.accesses[s.first_access + number];
    const buffer& memory = program_.buffers[a.buffer];
    const size travel = cutter_.travel(s, cut, number);
    const bool in_step = travel == memory.count && memory.where != storage::position;
    const unsigned known = uses_[a.buffer];
    if (a.way == direction::read) {
      if ((known & written_late) != 0 || ((known & written_in_step) != 0 && !in_step)) return 0;
      return in_step ? read_in_step : read_otherwise;
    }
    if (memory.where == storage::variable) return 0;
    if (in_step) return (known & (read_otherwise | written_once | written_late)) == 0 ? written_in_step : 0U;
    if ((known & (read_inside | written_inside)) != 0) return 0;
    if (travel != zero_size || cutter_.accumulates(s, number)) return written_late;
    return memory.count == unit_size ? written_once : 0U;
  }

  WEFT_DETAIL_COLD bool join(stage own, const step_tiling& cut, bool is_first) {
    if (cut.kind == tiling_kind::whole || cut.units == zero_size || cut.most_slices < cutter_.fewest_slices() ||
        (cut.kind != tiling_kind::apart && !may_sum_))
      return false;
    const size common = is_first ? cut.units : common_divisor(units, cut.units);
    if (cutter_.bound(common) < 2) return false;
    const step& s = program_.steps[own.step];
    const access_range range(s, cut.kind);
    bool shares_slices = is_first;
    constexpr_vector<unsigned> wanted;
    for (int a = range.first; a < range.end; ++a) {
      const unsigned use = wanted[wanted.push(use_of(s, cut, a))];
      if (use == 0) return false;
      const unsigned known = uses_[program_.accesses[s.first_access + a].buffer];
      shares_slices =
          shares_slices || (known & written_in_step) != 0 || (use == written_in_step && (known & read_in_step) != 0);
    }
    if (!shares_slices) return false;
    for (int a = range.first; a < range.end; ++a) {
      uses_[program_.accesses[s.first_access + a].buffer] |= wanted[a - range.first];
      in_order = in_order || wanted[a - range.first] == written_once;
    }
    units = common;
    most_slices = min(most_slices, cut.most_slices);
    in_order = in_order || cut.kind != tiling_kind::apart;
    own.tiling = cut;
    inside.push(own);
    return true;
  }

  // A stage that only prepares something for the band, such as a padded copy, joins it too. One that the band can do
  // without waits for a later band.
  WEFT_DETAIL_COLD void pull_in_feeders() {
    int kept = before.size();
    for (int i = before.size() - 1; i >= 0; --i) {
      const stage own = before[i];
      const step_tiling cut =
          own.tiling.kind == tiling_kind::epilogue ? step_tiling{} : cutter_.outermost(program_.steps[own.step]);
      const bool suits = cut.kind == tiling_kind::apart && cut.units != zero_size && divides(units, cut.units) &&
                         cut.most_slices >= min(most_slices, cutter_.bound(units));
      const bool is_free = !conflicts(own, read_before, written_before);
      if (is_free && !conflicts(own, read_inside, written_inside)) {
        after.push(own);
        sort_last(after);
      } else if (is_free && suits && feeds_in_step(own, cut) && join(own, cut, false)) {
        sort_last(inside);
      } else {
        note(own, read_before, written_before);
        before[--kept] = own;
      }
    }
    for (int i = kept; i < before.size(); ++i) before[i - kept] = before[i];
    before.truncate(before.size() - kept);
  }

  static void sort_last(constexpr_vector<stage>& stages) {
    for (int at = stages.size() - 1; at > 0 && stages[at - 1].step > stages[at].step; --at)
      std::swap(stages[at], stages[at - 1]);
  }

  [[nodiscard]] bool feeds_in_step(const stage& own, const step_tiling& cut) const {
    const step& s = program_.steps[own.step];
    for (int a = 0; a < s.accesses; ++a) {
      if (program_.accesses[s.first_access + a].way != direction::read && use_of(s, cut, a) != written_in_step)
        return false;
    }
    return true;
  }

  const program_tables& program_;
  const step_tiler& cutter_;
  bool may_sum_;
  constexpr_vector<unsigned> uses_;
};

}  // namespace weft::detail::plan
