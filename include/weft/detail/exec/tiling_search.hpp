// Grows one tile group. A stage joins if each of its tiles needs only the same tile of what the group writes. One that
// the group only needs runs before it, and any other after it.
#pragma once

#include <utility>
#include <weft/detail/exec/arena.hpp>

namespace weft::detail::exec {

// What the stages have done with a buffer.
namespace use {
inline constexpr unsigned read_in_tiles = 1;
inline constexpr unsigned read_otherwise = 2;
inline constexpr unsigned written_in_tiles = 4;
inline constexpr unsigned written_once = 8;       // whole, and every tile writes it again
inline constexpr unsigned written_late = 16;      // whole only after the last tile
inline constexpr unsigned written_by_layer = 32;  // a loop's history, of which each layer's row is written in tiles
inline constexpr unsigned read_after = 64;
inline constexpr unsigned written_after = 128;
inline constexpr unsigned read_before = 256;  // by the stages that stay before the group
inline constexpr unsigned written_before = 512;
inline constexpr unsigned fetched = 1024;  // by a loop from its body, with every tile
inline constexpr unsigned read_inside = read_in_tiles | read_otherwise;
inline constexpr unsigned written_inside = written_in_tiles | written_once | written_late | written_by_layer;
}  // namespace use

// The same, in the symbols of another program. Those that it lacks are left out, so the result divides `s`.
WEFT_DETAIL_COLD inline plan::size translated(plan::size s, const plan::program_tables& from,
                                              const plan::program_tables& to) {
  plan::size result{s.factor, 0};
  for (; s.symbols != 0; s.symbols >>= 8U) {
    for (std::size_t i = 0; i < to.symbols.size(); ++i) {
      if (to.symbols[i]->id == from.symbols[(s.symbols & 255U) - 1]->id) result = result * plan::size{1, i + 1};
    }
  }
  return result;
}

class tiling_search {
 public:
  constexpr_vector<stage> before, inside, after;
  constexpr_vector<unsigned> uses;             // of each buffer
  constexpr_vector<owned<loop_tiling>> loops;  // as in execution_order
  plan::size units = plan::zero_size;
  index_t max_tiles = unlimited_tiles;
  bool sums_across_tiles = false;  // some stage must take the tiles in their order
  bool is_sequential = false;      // its tiles cannot even overlap

  // `tileable` has an entry for each kernel IR, or none if no loop may join. Only loops need `sizes`.
  tiling_search(const plan::program_tables& program, const step_tiler& tiler, bool may_reduce,
                list_view<tileable_loop> tileable = {}, const size_class* sizes = nullptr)
      : uses(length_of(program.buffers)),
        loops(length_of(program.steps)),
        program_(program),
        tiler_(tiler),
        may_reduce_(may_reduce),
        tileable_(tileable),
        sizes_(sizes),
        layers_(length_of(program.buffers)) {}

  WEFT_DETAIL_COLD void grow_from(const stage* first, const stage* end) {
    if (first->tiling.kind == tiling_kind::epilogue || !join_whole(*first, true)) return;
    for (const stage* next = first + 1; next != end; ++next) place(*next);
    pull_in_producers();
  }

  // For a loop's body, whose `uses` say which operands come in tiles. Variables are written only with the last tile.
  WEFT_DETAIL_COLD void grow_from_operands() {
    for (int step = 0; step < length_of(program_.steps); ++step) place({step}, writes_a_variable({step}));
    if (!inside.empty()) pull_in_producers();
  }

  // Lists the buffers of which nothing uses more than the current tile, given how many accesses each has. Returns the
  // most bytes of them that are alive at once, untiled.
  WEFT_DETAIL_COLD index_t find_tile_buffers(const constexpr_vector<int>& accesses,
                                             constexpr_vector<int>& found) const {
    constexpr_vector<int> tiled_accesses(accesses.size()), first(accesses.size());
    constexpr_vector<index_t> change(inside.size() + 1);
    for (int at = 0; at < inside.size(); ++at) {
      const plan::step& s = program_.steps[inside[at].step];
      const access_range range(s, inside[at].tiling.kind);
      for (int a = range.first; a < range.end; ++a) {
        const int b = buffer_of(s, a);
        if ((uses[b] & use::written_inside) == 0 || !is_tiled(inside[at], a)) continue;
        if (tiled_accesses[b]++ == 0) first[b] = at;
        if (tiled_accesses[b] < accesses[b]) continue;
        found.push(b);
        change[first[b]] += tiler_.bytes_of(b);
        change[at + 1] -= tiler_.bytes_of(b);
      }
    }
    index_t alive = 0, peak = 0;
    for (const index_t bytes : change) peak = max(peak, alive += bytes);
    // A body that recomputes its activations needs more for those than for all its histories.
    for (const stage& member : inside) {
      if (member.tiling.kind == tiling_kind::loop) peak = max(peak, loops[member.step]->peak_bytes);
    }
    return peak;
  }

  // Of the sums that tiling makes wait in memory.
  [[nodiscard]] index_t bytes_of_accumulators(const index_t* capacities) const {
    index_t bytes = 0;
    for (const stage& member : inside) {
      if (member.tiling.kind == tiling_kind::split_k)
        bytes += accumulator_bytes(program_, program_.steps[member.step], capacities);
      if (member.tiling.kind == tiling_kind::loop) bytes += loops[member.step]->accumulator_bytes;
    }
    return bytes;
  }

 private:
  [[nodiscard]] int buffer_of(const plan::step& s, int access) const {
    return program_.accesses[s.first_access + access].buffer;
  }

  [[nodiscard]] bool is_tiled(const stage& member, int access) const {
    if (member.tiling.kind == tiling_kind::loop) {
      const constexpr_vector<availability>& arrays = loops[member.step]->arrays;
      return access < arrays.size() && arrays[access] == availability::one_tile;
    }
    const plan::step& s = program_.steps[member.step];
    const plan::buffer& memory = program_.buffers[buffer_of(s, access)];
    return tiler_.travel(s, member.tiling, access) == memory.count && memory.where != plan::storage::position;
  }

  [[nodiscard]] bool writes_a_variable(const stage& part) const {
    for (const plan::access& a : accesses_of(program_, part)) {
      if (a.direction != plan::direction::read && program_.buffers[a.buffer].where == plan::storage::variable)
        return true;
    }
    return false;
  }

  [[nodiscard]] bool conflicts(const stage& part, unsigned read, unsigned written) const {
    for (const plan::access& a : accesses_of(program_, part)) {
      if ((uses[a.buffer] & (a.direction == plan::direction::read ? written : read | written)) != 0) return true;
    }
    return false;
  }

  void note(const stage& part, unsigned read, unsigned written) {
    for (const plan::access& a : accesses_of(program_, part))
      uses[a.buffer] |= a.direction == plan::direction::read ? read : written;
  }

  WEFT_DETAIL_COLD void place(stage next, bool must_wait = false) {
    const bool waits = must_wait || conflicts(next, use::read_after, use::written_after);
    if (!waits && !conflicts(next, use::read_inside, use::written_inside)) return static_cast<void>(before.push(next));
    if (next.tiling.kind != tiling_kind::epilogue) {
      if (!waits && join_whole(next, false)) return;
      const stage gemm{.step = next.step, .tiling = tiler_.along_k(program_.steps[next.step])};
      if (!conflicts(gemm, use::read_after, use::written_after) && join(gemm, false))
        next.tiling.kind = tiling_kind::epilogue;
    }
    note(next, use::read_after, use::written_after);
    after.push(next);
  }

  // What an access would do in the group, or 0 if it cannot be there.
  [[nodiscard]] unsigned use_of(const stage& candidate, int number) const {
    if (candidate.tiling.kind == tiling_kind::loop) return use_by_loop(candidate, number);
    const plan::step& s = program_.steps[candidate.step];
    const plan::access& a = program_.accesses[s.first_access + number];
    const plan::buffer& memory = program_.buffers[a.buffer];
    const bool tiled = is_tiled(candidate, number);
    const unsigned known = uses[a.buffer];
    if ((known & (use::written_late | use::written_by_layer)) != 0) return 0;
    if (a.direction == plan::direction::read) {
      if ((known & use::written_in_tiles) != 0 && !tiled) return 0;
      return tiled ? use::read_in_tiles : use::read_otherwise;
    }
    if (memory.where == plan::storage::variable) return 0;
    if (tiled) return (known & (use::read_otherwise | use::written_once)) == 0 ? use::written_in_tiles : 0U;
    if ((known & (use::read_inside | use::written_inside)) != 0) return 0;
    if (tiler_.travel(s, candidate.tiling, number) != plan::zero_size || tiler_.accumulates(s, number))
      return use::written_late;
    return memory.count == plan::unit_size ? use::written_once : 0U;
  }

  // A loop's accesses are its operands, its results, then the variables that it writes. It writes those with the last
  // tile, so the stages ahead of it may read them.
  [[nodiscard]] unsigned use_by_loop(const stage& candidate, int number) const {
    const plan::step& s = program_.steps[candidate.step];
    const loop_signature& loop = *tileable_[s.ir].signature;
    const int b = buffer_of(s, number), result = number - length_of(loop.operands);
    const unsigned known = uses[b];
    const bool tiled = is_tiled(candidate, number);
    if (result >= length_of(loop.results)) return (known & use::written_inside) == 0 ? use::written_late : 0U;
    if (result >= 0) {
      if ((known & (use::read_inside | use::written_inside)) != 0 ||
          program_.buffers[b].where == plan::storage::variable)
        return 0;
      if (!tiled)
        return loops[candidate.step]->arrays[number] == availability::whole ? use::written_once : use::written_late;
      return loop.results[result].kind == result_kind::history ? use::written_by_layer : use::written_in_tiles;
    }
    if (!tiled) return (known & use::written_inside & ~use::written_once) == 0 ? use::read_otherwise : 0U;
    if (!loop.is_scanned(number))
      return (known & (use::written_late | use::written_by_layer)) == 0 ? use::read_in_tiles : 0U;
    return layers_[b] == loops[candidate.step]->layers ? use::read_in_tiles : 0U;
  }

  WEFT_DETAIL_COLD bool join_whole(stage candidate, bool is_first) {
    const plan::step& s = program_.steps[candidate.step];
    if (!tileable_.empty() && tileable_[s.ir].tile != nullptr) return join_loop(candidate.step, is_first);
    candidate.tiling = tiler_.along_outermost(s);
    return join(candidate, is_first);
  }

  WEFT_DETAIL_COLD bool join_loop(int number, bool is_first) {
    const plan::step& s = program_.steps[number];
    const loop_signature& loop = *tileable_[s.ir].signature;
    constexpr_vector<bool> comes_in_tiles;
    int largest = 0;
    for (int k = 0; k < length_of(loop.operands); ++k) {
      comes_in_tiles.push((uses[buffer_of(s, k)] & (use::written_in_tiles | use::written_by_layer)) != 0);
      if (k < loop.carried && tiler_.bytes_of(buffer_of(s, k)) > tiler_.bytes_of(buffer_of(s, largest))) largest = k;
    }
    if (is_first && loop.carried > 0) comes_in_tiles[largest] = true;
    owned<loop_tiling>& body = loops[number] = tileable_[s.ir].tile(loop, *sizes_, comes_in_tiles);
    if (!body) return false;
    const step_tiling tiling{.kind = tiling_kind::loop,
                             .units = translated(body->units, loop.body(), program_),
                             .max_tiles = body->max_tiles};
    if (!join({.step = number, .tiling = tiling}, is_first)) return false;
    for (int a = length_of(loop.operands); a < s.accesses; ++a) {
      if ((uses[buffer_of(s, a)] & use::written_by_layer) != 0) layers_[buffer_of(s, a)] = body->layers;
    }
    return true;
  }

  WEFT_DETAIL_COLD bool join(const stage& candidate, bool is_first) {
    const step_tiling& tiling = candidate.tiling;
    if (tiling.kind == tiling_kind::untiled || tiling.units == plan::zero_size ||
        tiling.max_tiles < tiler_.min_tiles() || (tiling.kind != tiling_kind::independent && !may_reduce_))
      return false;
    const plan::size common = inside.empty() ? tiling.units : common_divisor(units, tiling.units);
    if (tiler_.capacity(common) < 2) return false;
    const plan::step& s = program_.steps[candidate.step];
    const access_range range(s, tiling.kind);
    bool shares_tiles = is_first;
    constexpr_vector<unsigned> wanted;
    for (int a = range.first; a < range.end; ++a) {
      const unsigned new_use = wanted[wanted.push(use_of(candidate, a))], known = uses[buffer_of(s, a)];
      if (new_use == 0) return false;
      shares_tiles = shares_tiles || (known & (use::written_in_tiles | use::written_by_layer)) != 0 ||
                     (new_use == use::written_in_tiles && (known & use::read_in_tiles) != 0);
    }
    if (!shares_tiles) return false;
    for (int a = range.first; a < range.end; ++a) {
      uses[buffer_of(s, a)] |= wanted[a - range.first];
      is_sequential = is_sequential || wanted[a - range.first] == use::written_once;
    }
    units = common;
    max_tiles = min(max_tiles, tiling.max_tiles);
    sums_across_tiles = sums_across_tiles || tiling.kind != tiling_kind::independent;
    is_sequential = is_sequential || tiling.kind == tiling_kind::loop;
    inside.push(candidate);
    return true;
  }

  // A stage that only prepares something for the group, such as a padded copy, joins it too. One that the group can do
  // without waits for a later group.
  WEFT_DETAIL_COLD void pull_in_producers() {
    int kept = before.size();
    for (int i = before.size() - 1; i >= 0; --i) {
      const stage producer = before[i];
      stage tiled{producer.step};
      if (producer.tiling.kind != tiling_kind::epilogue)
        tiled.tiling = tiler_.along_outermost(program_.steps[producer.step]);
      const bool suits = tiled.tiling.kind == tiling_kind::independent && tiled.tiling.units != plan::zero_size &&
                         divides(units, tiled.tiling.units) &&
                         tiled.tiling.max_tiles >= min(max_tiles, tiler_.capacity(units));
      const bool is_free = !conflicts(producer, use::read_before, use::written_before);
      if (is_free && !conflicts(producer, use::read_inside | use::fetched, use::written_inside)) {
        after.push(producer);
        sort_last(after);
      } else if (is_free && suits && writes_only_tiles(tiled) && join(tiled, false)) {
        sort_last(inside);
      } else {
        note(producer, use::read_before, use::written_before);
        before[--kept] = producer;
      }
    }
    for (int i = kept; i < before.size(); ++i) before[i - kept] = before[i];
    before.truncate(before.size() - kept);
  }

  static void sort_last(constexpr_vector<stage>& stages) {
    for (int at = stages.size() - 1; at > 0 && stages[at - 1].step > stages[at].step; --at)
      std::swap(stages[at], stages[at - 1]);
  }

  [[nodiscard]] bool writes_only_tiles(const stage& candidate) const {
    const plan::step& s = program_.steps[candidate.step];
    for (int a = 0; a < s.accesses; ++a) {
      if (program_.accesses[s.first_access + a].direction != plan::direction::read &&
          use_of(candidate, a) != use::written_in_tiles)
        return false;
    }
    return true;
  }

  const plan::program_tables& program_;
  const step_tiler& tiler_;
  bool may_reduce_;
  list_view<tileable_loop> tileable_;
  const size_class* sizes_;
  constexpr_vector<index_t> layers_;  // of each buffer that is written by layer
};

// How often each buffer is named, by a step or a guard.
WEFT_DETAIL_COLD inline constexpr_vector<int> count_accesses(const plan::program_tables& program) {
  constexpr_vector<int> counts(length_of(program.buffers));
  for (const plan::access& a : program.accesses) ++counts[a.buffer];
  for (const auto& g : program.guards) {
    if (g.predicate != none) ++counts[g.predicate];
  }
  return counts;
}

}  // namespace weft::detail::exec
