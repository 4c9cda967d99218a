// Finds whether the body of a `repeat` can take one tile of the batch at a time. If the loop of its gradient can too, a
// training step takes each tile forward and back through all layers, and keeps only that tile's activations.
#pragma once

#include <weft/detail/exec/tiling_search.hpp>
#include <weft/detail/support/layer_range.hpp>

namespace weft::detail::exec {

class loop_tiler {
 public:
  loop_tiler(const loop_signature& loop, const size_class& sizes, const constexpr_vector<bool>& comes_in_tiles)
      : loop_(loop),
        body_(loop.body()),
        capacities_(sizes.capacities(body_)),
        tiler_(body_, capacities_.begin()),
        feeds_(length_of(loop.operands), none),
        outputs_(loop.carried + length_of(loop.results), none) {
    for (const bool tiled : comes_in_tiles) operand_uses_.push(tiled ? use::written_in_tiles : 0U);
    for (int b = 0; b < length_of(body_.buffers); ++b) {
      const plan::buffer& memory = body_.buffers[b];
      if (memory.where == plan::storage::output && memory.index < outputs_.size()) outputs_[memory.index] = b;
      for (int k = 0; memory.where == plan::storage::feed && k < feeds_.size(); ++k) {
        if (loop.operands[k].parameter == body_.placeholders[memory.index].id) feeds_[k] = b;
      }
    }
  }

  // A carried value must come in the way that it is made, which only the search shows, so that is repeated until the
  // two agree. The body must be straight-line code.
  WEFT_DETAIL_COLD owned<loop_tiling> run() {
    for (;;) {
      tiling_search search(body_, tiler_, true);
      mark_operands(search);
      search.grow_from_operands();
      if (!follow_carried(search)) return search.inside.empty() ? owned<loop_tiling>() : checked(search);
    }
  }

 private:
  static constexpr unsigned not_whole = use::written_in_tiles | use::written_late | use::written_after;

  void mark_operands(tiling_search& search) const {
    for (int k = 0; k < feeds_.size(); ++k) {
      if (feeds_[k] != none) search.uses[feeds_[k]] = operand_uses_[k];
    }
    for (const int output : outputs_) {
      if (output != none) search.uses[output] = use::fetched;
    }
    // A variable that all layers share would pass what the last tile wrote to the next layer.
    for (const plan::access& a : body_.accesses) {
      const plan::buffer& memory = body_.buffers[a.buffer];
      if (memory.where == plan::storage::variable && a.direction != plan::direction::read &&
          !range_of_layer(body_.variables[memory.index].name, loop_.layer_scope))
        search.uses[a.buffer] = use::written_after;
    }
  }

  // Returns whether that changed anything.
  bool follow_carried(const tiling_search& search) {
    bool changed = false;
    for (int k = 0; k < loop_.carried; ++k) {
      if (outputs_[k] == none || operand_uses_[k] != 0) continue;
      const unsigned next = search.uses[outputs_[k]];
      if ((next & use::written_in_tiles) != 0) {
        operand_uses_[k] = use::written_in_tiles;
      } else if ((next & (use::written_late | use::written_after)) != 0) {
        operand_uses_[k] = use::written_after;
      }
      changed = changed || operand_uses_[k] != 0;
    }
    return changed;
  }

  // Null if a stage needs the whole of what is there only in tiles.
  WEFT_DETAIL_COLD owned<loop_tiling> checked(const tiling_search& search) const {
    owned<loop_tiling> tiling(new loop_tiling);
    tiling->peak_bytes = search.find_tile_buffers(count_accesses(body_), tiling->tile_buffers);
    constexpr_vector<bool> holds_a_tile(length_of(body_.buffers));
    for (const int b : tiling->tile_buffers) holds_a_tile[b] = true;

    for (int k = 0; k < feeds_.size(); ++k) {
      const bool tiled = operand_uses_[k] == use::written_in_tiles;
      if (tiled && feeds_[k] != none && !holds_a_tile[feeds_[k]]) return {};
      tiling->arrays.push(tiled ? availability::one_tile : availability::whole);
      if (k >= loop_.carried || outputs_[k] == none) continue;
      // Its memory serves all layers, so nothing can wait there for the next tile.
      const bool waits = (search.uses[outputs_[k]] & (use::written_in_tiles | use::written_late)) != 0;
      if (tiled ? !holds_a_tile[outputs_[k]] : waits) return {};
    }
    for (int r = 0; r < length_of(loop_.results); ++r) {
      const loop_result& result = loop_.results[r];
      const int source = outputs_[result.kind == result_kind::last ? result.carried : loop_.carried + r];
      const bool is_late = source != none && (search.uses[source] & not_whole) != 0;
      tiling->arrays.push(source != none && holds_a_tile[source] ? availability::one_tile
                          : is_late                              ? availability::with_last_tile
                                                                 : availability::whole);
    }

    index_t waiting_bytes = search.bytes_of_accumulators(capacities_.begin());
    for (int b = 0; b < holds_a_tile.size(); ++b) {
      if ((search.uses[b] & use::written_inside) == 0) continue;
      if ((search.uses[b] & use::written_before) != 0) return {};  // each tile would wipe out the one before
      if (!holds_a_tile[b] && body_.buffers[b].where == plan::storage::arena) waiting_bytes += tiler_.bytes_of(b);
    }
    tiling->before.append(search.before.begin(), search.before.size());
    tiling->inside.append(search.inside.begin(), search.inside.size());
    tiling->after.append(search.after.begin(), search.after.size());
    tiling->layers = bound_of(*loop_.length);
    tiling->accumulator_bytes = tiling->layers * waiting_bytes;
    tiling->max_tiles = search.max_tiles;
    tiling->units = search.units;
    return tiling;
  }

  const loop_signature& loop_;
  plan::program_tables body_;
  constexpr_vector<index_t> capacities_;
  step_tiler tiler_;
  constexpr_vector<int> feeds_, outputs_;  // the body's buffer for each operand and each fetch, or `none`
  constexpr_vector<unsigned> operand_uses_;
};

}  // namespace weft::detail::exec
