// Verifies that each temporary is filled before it is read and not written afterwards, and that each output is filled,
// whichever branches a run takes.
#pragma once

#include <map>
#include <string>
#include <vector>
#include <weft/detail/plan/verify/bounds.hpp>

namespace weft::detail::plan {

// A buffer counts as filled when the writes that have run touch as many elements as it has.
class definition_verifier {
 public:
  definition_verifier(const program_tables& program, const sample_sizes& sample)
      : program_(program), sample_(sample), histories_(program.buffers.size()) {}

  // Steps come in order. `elements` says how many each access touches.
  void add_step(int number, const std::vector<index_t>& elements) {
    const step& s = program_.steps[number];
    const plan_location at("step", number);
    const list_view<access> accesses = step_accesses(program_, s);
    read_predicates(at, s.guard);
    for (int a = 0; a < s.accesses; ++a) {
      if (accesses[a].direction == direction::write || elements[a] == 0) continue;
      const buffer_id b = accesses[a].buffer;
      at.within("access", a)
          .require(is_filled(b, s.guard), "it may read buffer " + std::to_string(b) + " before that is filled");
      if (accesses[a].direction == direction::read) histories_[b].is_read = true;
    }
    for (int a = 0; a < s.accesses; ++a) {
      if (accesses[a].direction == direction::read) continue;
      verify_write(at.within("access", a), s, accesses[a].buffer);
      if (accesses[a].direction == direction::write)
        histories_[accesses[a].buffer].writes.push_back({s.guard, elements[a]});
    }
  }

  void finish() const {
    for (int b = 0; b < length_of(program_.buffers); ++b) {
      if (program_.buffers[b].where != storage::output) continue;
      plan_location("buffer", b).require(is_filled(buffer_id{b}, always), "it is an output, but may not be filled");
    }
  }

 private:
  struct guarded_write {
    guard_id guard;
    index_t elements;
  };

  struct history {
    std::vector<guarded_write> writes;
    bool is_read = false;
  };

  // The values that are assumed for some predicates.
  using assumptions = std::map<int, bool>;

  // A guard's value, unless it depends on a predicate without an assumption.
  struct outcome {
    bool holds = false;
    int undecided = none;
  };

  [[nodiscard]] bool is_computed_here(buffer_id b) const {
    return program_.buffers[b].where == storage::arena || program_.buffers[b].where == storage::output;
  }

  void verify_write(const plan_location& at, const step& s, buffer_id b) const {
    if (is_computed_here(b))
      return at.require(!histories_[b].is_read, "it writes buffer " + std::to_string(b) + " after a read");
    at.require(program_.buffers[b].where == storage::variable, "it writes memory that is read-only");
    if (s.kind == step_kind::call) return;  // a loop's body orders its own reads
    for (const access& other : step_accesses(program_, s)) {
      at.require(other.buffer != b || other.direction != direction::read || other.is_pointwise,
                 "it overwrites a variable that the step reads in another order");
    }
  }

  // The session reads a predicate only if the guard's parent holds.
  void read_predicates(const plan_location& at, guard_id g) {
    if (g == always || g == never) return;
    const guard_entry& entry = program_.guards[g];
    read_predicates(at, entry.parent);
    read_predicates(at, entry.otherwise);
    at.require(entry.predicate != no_buffer && is_filled(entry.predicate, entry.parent),
               "its guard may read a predicate that is not written");
    histories_[entry.predicate].is_read = true;
  }

  [[nodiscard]] outcome decide(guard_id g, const assumptions& assumed) const {
    if (g == always || g == never) return {.holds = g == always};
    const guard_entry& entry = program_.guards[g];
    const outcome parent = decide(entry.parent, assumed);
    if (parent.undecided != none) return parent;
    if (parent.holds) {
      const auto known = assumed.find(entry.predicate);
      if (known == assumed.end()) return {.undecided = entry.predicate};
      if (known->second == entry.taken) return {.holds = true};
    }
    return decide(entry.otherwise, assumed);
  }

  // Whenever `when` holds. It tries both values of each predicate that matters.
  [[nodiscard]] bool is_filled(buffer_id b, guard_id when, assumptions assumed = {}) const {
    if (!is_computed_here(b)) return true;
    const outcome reached = decide(when, assumed);
    if (!reached.holds && reached.undecided == none) return true;
    int undecided = reached.undecided;
    index_t written = 0;
    for (const guarded_write& write : histories_[b].writes) {
      const outcome ran = decide(write.guard, assumed);
      if (ran.holds) written += write.elements;
      if (undecided == none) undecided = ran.undecided;
    }
    if (written >= sample_.count(b)) return true;
    if (undecided == none) return false;
    for (const bool value : {false, true}) {
      assumed[undecided] = value;
      if (!is_filled(b, when, assumed)) return false;
    }
    return true;
  }

  const program_tables& program_;
  const sample_sizes& sample_;
  std::vector<history> histories_;  // of each buffer
};

}  // namespace weft::detail::plan
