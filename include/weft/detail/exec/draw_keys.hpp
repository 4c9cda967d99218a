// The keys of one program's random draws.
#pragma once

#include <weft/detail/exec/session_state.hpp>
#include <weft/detail/plan/program.hpp>

namespace weft::detail::exec {

// The steps and iterations around a loop's body, as a hash whose lowest bit says that they are an initializer's. It is
// 0 outside every loop.
using draw_place = hash_t;

constexpr draw_place place_within(draw_place outer, hash_t part, bool initializer = false) {
  return (mix(outer, part) & ~hash_t{3}) | 2U | (outer & 1U) | (initializer ? 1U : 0U);
}

// `name` is the hash of the entry's, and `runs` counts the earlier runs that drew under it.
constexpr hash_t draw_key(const plan::draw_entry& entry, hash_t name, std::uint64_t seed, std::uint64_t stream,
                          std::uint64_t runs, draw_place place) {
  const draw_place inner = place_within(place, entry.path, entry.initializer);
  if (entry.is_site) return inner;
  return hash({name, seed, (inner & 1U) != 0 ? 0 : stream, runs, place == 0 ? entry.path : inner});
}

class draw_keys {
 public:
  WEFT_DETAIL_COLD draw_keys(const plan::program_tables& program, session_state& state)
      : program_(program), state_(state.draws()) {
    const auto lock = state.draw_store->exclusive();
    for (const plan::draw_entry& entry : program.draws) {
      draws_.push({hash_text(entry.name), entry.is_site ? nullptr : &state_.counters.obtain(hash_text(entry.name)), 0});
    }
  }

  [[nodiscard]] std::byte* memory(int draw) { return reinterpret_cast<std::byte*>(&draws_[draw].key); }

  void list_counters(constexpr_vector<draw_counter*>& counters) const {
    for (const draw& d : draws_) {
      if (d.counter != nullptr) counters.push(d.counter);
    }
  }

  void begin_run(draw_place place) {
    for (int i = 0; i < draws_.size(); ++i) {
      draw& d = draws_[i];
      d.key = draw_key(program_.draws[i], d.name, state_.seed, state_.stream,
                       d.counter != nullptr ? d.counter->runs.load() : 0, place);
    }
  }

  void after_step(const plan::step& s) {
    for (int a = 0; !draws_.empty() && a < s.accesses; ++a) {
      const plan::buffer& b = program_.buffers[program_.accesses[s.first_access + a].buffer];
      if (b.where == plan::storage::key && draws_[b.index].counter != nullptr) draws_[b.index].counter->drew = true;
    }
  }

 private:
  struct draw {
    hash_t name;
    draw_counter* counter;
    hash_t key;
  };

  plan::program_tables program_;
  draw_state& state_;
  constexpr_vector<draw> draws_;
};

}  // namespace weft::detail::exec
