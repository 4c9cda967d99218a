// One program in one session. It allocates when it is made, and not when it runs.
#pragma once

#include <chrono>
#include <cstring>
#include <span>
#include <string>
#include <vector>
#include <weft/kernel/launch.hpp>
#include <weft/plan/arena.hpp>
#include <weft/runtime/aliasing.hpp>
#include <weft/runtime/failure_text.hpp>
#include <weft/runtime/session_state.hpp>

namespace weft::detail {

struct output {
  void* data = nullptr;
  bool fresh = true;  // nobody else can see it yet
};

struct step_time {
  std::int64_t runs = 0;
  double seconds = 0;
};

class executor {
 public:
  executor(const plan::program_tables& program, std::span<const kernel::compiled> kernels, session_state& state,
           int threads)
      : program_(program),
        kernels_(kernels),
        state_(state),
        threads_(threads),
        aliases_(program),
        arena_(plan::place_in_arena(program)),
        symbols_(program.symbols.size()),
        sizes_(program.sizes.size()),
        origins_(program.accesses.size()),
        buffers_(program.buffers.size()),
        times_(program.steps.size()) {
    for (const plan::variable_entry& variable : program.variables) state.require_compatible(variable);
    for (std::size_t i = 0; i < symbols_.size(); ++i) symbols_[i] = program.symbols[i]->bound;
    evaluate_sizes();
    reserve_scratch();
    for (const plan::variable_entry& variable : program.variables) variables_.push_back(&state.variable(variable));
    for (const plan::draw_entry& draw : program.draws)
      draws_.push_back({hash_text(draw.name), &state.draws[draw.name], 0});
    for (const plan::undo_entry& undo : program.undos) backups_.push_back({allocate(variables_[undo.variable]->bytes)});
    bind_buffers();
  }

  void run(std::span<const input> inputs, const extent_values& extents, std::span<const output> outputs) {
    resize(extents);
    check_constraints(extents);
    if (!initialized_) require_values();
    if (state_.arena.data() != bound_arena_) bind_arena();
    bind_inputs(inputs);
    bind_outputs(outputs);
    for (std::size_t i = 0; i < draws_.size(); ++i) {
      draws_[i].key = state_.key_for(program_.draws[i], draws_[i].name, *draws_[i].counter);
      draws_[i].counter->drew = false;
    }
    for (backup& saved : backups_) saved.taken = false;

    kernel::check_failure failure;
    std::byte* const shared = bound_arena_ + arena_.bytes;
    kernel::launch l{nullptr,
                     sizes_.data(),
                     nullptr,
                     nullptr,
                     buffers_.data(),
                     shared,
                     shared + scratch_.shared,
                     scratch_.per_thread,
                     threads_,
                     &failure};
    for (const plan::step& s : program_.steps) {
      if (s.guard == always || holds(s.guard)) run_step(s, l);
    }

    for (const result& r : results_) {
      void* const destination = outputs[program_.buffers[r.buffer].index].data;
      if (buffers_[r.buffer] != destination)
        std::memcpy(destination, buffers_[r.buffer], static_cast<std::size_t>(range_of(r.buffer).bytes));
    }
    for (const draw& d : draws_) d.counter->runs += std::exchange(d.counter->drew, false) ? 1 : 0;
  }

  [[nodiscard]] std::span<const step_time> times() const { return times_; }

 private:
  struct draw {
    hash_t name;
    draw_counter* counter;
    hash_t key;
  };

  struct result {
    int buffer;
    scratch_memory staging;
  };

  struct backup {
    memory_block memory;
    bool taken = false;
    bool initialized = false;
  };

  [[nodiscard]] std::span<const plan::access> accesses_of(const plan::step& s) const {
    return program_.accesses.subspan(s.first_access, s.accesses);
  }

  [[nodiscard]] memory_range range_of(int buffer) const {
    const plan::buffer& b = program_.buffers[buffer];
    return {buffers_[buffer], evaluate(b.count, symbols_.data()) * size_of(b.type)};
  }

  void evaluate_sizes() {
    for (std::size_t i = 0; i < sizes_.size(); ++i) sizes_[i] = evaluate(program_.sizes[i], symbols_.data());
    for (std::size_t a = 0; a < origins_.size(); ++a) {
      const plan::access& own = program_.accesses[a];
      origins_[a] = 0;
      for (int term = 0; term < own.offsets; ++term) origins_[a] += sizes_[own.first_offset + term];
    }
  }

  void resize(const extent_values& extents) {
    bool changed = false;
    for (std::size_t i = 0; i < symbols_.size(); ++i) {
      const index_t value = extents.of(*program_.symbols[i]);
      changed = std::exchange(symbols_[i], value) != value || changed;
    }
    if (changed) evaluate_sizes();
  }

  void reserve_scratch() {
    for (const plan::step& s : program_.steps) {
      const kernel::compiled& code = kernels_[s.recipe];
      const kernel::workspace need = code.need(code.code, {&s, sizes_.data()});
      scratch_.shared = larger(scratch_.shared, round_up(need.shared, plan::buffer_alignment));
      scratch_.per_thread = larger(scratch_.per_thread, round_up(need.per_thread, plan::buffer_alignment));
    }
    state_.arena.reserve(arena_.bytes + scratch_.shared + threads_ * scratch_.per_thread);
  }

  void bind_buffers() {
    for (int b = 0; b < static_cast<int>(buffers_.size()); ++b) {
      const plan::buffer& own = program_.buffers[b];
      if (own.where == plan::storage::variable) buffers_[b] = variables_[own.index]->memory.get();
      if (own.where == plan::storage::extent) buffers_[b] = reinterpret_cast<std::byte*>(&sizes_[own.index]);
      if (own.where == plan::storage::key) buffers_[b] = reinterpret_cast<std::byte*>(&draws_[own.index].key);
      if (own.where == plan::storage::feed) feeds_.push_back(b);
      if (own.where == plan::storage::output) results_.push_back({b, {}});
    }
  }

  void bind_arena() {
    bound_arena_ = state_.arena.data();
    for (int b = 0; b < static_cast<int>(buffers_.size()); ++b) {
      if (program_.buffers[b].where == plan::storage::arena) buffers_[b] = bound_arena_ + arena_.buffers[b].offset;
    }
  }

  // The compiler has made sure that each is there.
  void bind_inputs(std::span<const input> inputs) {
    std::size_t at = 0;
    for (const int b : feeds_) {
      while (inputs[at].id != program_.placeholders[program_.buffers[b].index].id) at = (at + 1) % inputs.size();
      buffers_[b] = const_cast<std::byte*>(static_cast<const std::byte*>(inputs[at].data));
    }
  }

  // A result that could spoil a feed, or be left half written, is staged and copied at the end.
  void bind_outputs(std::span<const output> outputs) {
    for (result& r : results_) {
      const output& given = outputs[program_.buffers[r.buffer].index];
      buffers_[r.buffer] = static_cast<std::byte*>(given.data);
      if (given.fresh) continue;
      const memory_range to = range_of(r.buffer);
      bool direct = !aliases_.precedes_a_check(r.buffer);
      for (const int feed : feeds_) direct = direct && aliases_.may_overwrite(r.buffer, to, feed, range_of(feed));
      if (direct || to.bytes == 0) continue;
      r.staging.reserve(arena_.buffers[r.buffer].bytes);
      buffers_[r.buffer] = r.staging.data();
    }
  }

  void check_constraints(const extent_values& extents) const {
    for (const plan::constraint& c : program_.constraints) {
      const index_t left = extents.of(c.left);
      const index_t right = extents.of(c.right);
      if (c.at_most ? left <= right : left == right) continue;
      const auto shown = [](const extent& e, index_t value) {
        return (e.degree == 0 ? "" : to_text(e) + " = ") + std::to_string(value);
      };
      fail(c.operation, c.message + (": " + shown(c.left, left)) + " against " + shown(c.right, right));
    }
  }

  // Until every variable has a value: fails before anything is written if a step that is sure to run lacks one.
  void require_values() {
    initialized_ = true;
    for (const stored_variable* variable : variables_) initialized_ = initialized_ && variable->initialized;
    if (initialized_) return;
    std::vector<bool> assigned(variables_.size());
    for (const plan::step& s : program_.steps) {
      for_each_variable(s, [&](int v, plan::direction way) {
        if (way != plan::direction::write && s.guard == always && !assigned[v]) require_value(v);
      });
      for_each_variable(
          s, [&](int v, plan::direction way) { assigned[v] = assigned[v] || way == plan::direction::write; });
    }
  }

  template <class Visit> void for_each_variable(const plan::step& s, Visit visit) const {
    for (const plan::access& a : accesses_of(s)) {
      if (program_.buffers[a.buffer].where == plan::storage::variable) visit(program_.buffers[a.buffer].index, a.way);
    }
  }

  void require_value(int variable) const {
    const stored_variable& v = *variables_[variable];
    if (v.initialized) return;
    fail("run", std::string("the variable \"") + v.declared.name + "\" has no value yet; run " +
                    (v.declared.local ? "local" : "global") + "_variables_initializer first");
  }

  [[nodiscard]] bool holds(int g) const {
    if (g == always || g == none) return g == always;
    const guard& own = program_.guards[g];
    return (holds(own.parent) && (*buffers_[own.predicate] != std::byte{0}) == own.taken) || holds(own.otherwise);
  }

  void run_step(const plan::step& s, kernel::launch& l) {
    const auto number = static_cast<int>(&s - program_.steps.data());
    if (!initialized_)
      for_each_variable(s,
                        [&](int v, plan::direction way) { way == plan::direction::write ? void() : require_value(v); });
    if (!backups_.empty()) back_up(number);
    l.step = &s;
    l.accesses = program_.accesses.data() + s.first_access;
    l.origins = origins_.data() + s.first_access;
    const kernel::compiled& code = kernels_[s.recipe];
    const auto started =
        state_.options.profile ? std::chrono::steady_clock::now() : std::chrono::steady_clock::time_point{};
    code.run(code.code, l);
    if (state_.options.profile) {
      times_[number].seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
      ++times_[number].runs;
    }
    if (l.failure->first().check != none) give_up(s.first_check + l.failure->first().check, l.failure->first());
    if (!initialized_) for_each_variable(s, [&](int v, plan::direction) { variables_[v]->initialized = true; });
    for (std::size_t a = 0; !draws_.empty() && a < static_cast<std::size_t>(s.accesses); ++a) {
      const plan::buffer& b = program_.buffers[l.accesses[a].buffer];
      if (b.where == plan::storage::key) draws_[b.index].counter->drew = true;
    }
  }

  void back_up(int step) {
    for (std::size_t i = 0; i < backups_.size(); ++i) {
      if (program_.undos[i].step != step) continue;
      const stored_variable& v = *variables_[program_.undos[i].variable];
      std::memcpy(backups_[i].memory.get(), v.memory.get(), static_cast<std::size_t>(v.bytes));
      backups_[i].taken = true;
      backups_[i].initialized = v.initialized;
    }
  }

  [[noreturn]] void give_up(int check, const kernel::check_failure::finding& found) {
    for (std::size_t i = 0; i < backups_.size(); ++i) {
      if (program_.undos[i].check != check || !backups_[i].taken) continue;
      stored_variable& v = *variables_[program_.undos[i].variable];
      std::memcpy(v.memory.get(), backups_[i].memory.get(), static_cast<std::size_t>(v.bytes));
      v.initialized = backups_[i].initialized;
    }
    fail(program_.checks[check].operation, failure_text(program_.checks[check], found));
  }

  plan::program_tables program_;
  std::span<const kernel::compiled> kernels_;
  session_state& state_;
  int threads_;
  alias_analysis aliases_;
  plan::arena_layout arena_;
  kernel::workspace scratch_;
  std::byte* bound_arena_ = nullptr;
  std::vector<index_t> symbols_, sizes_, origins_;
  std::vector<std::byte*> buffers_;
  std::vector<int> feeds_;
  std::vector<result> results_;
  std::vector<stored_variable*> variables_;
  std::vector<draw> draws_;
  std::vector<backup> backups_;
  std::vector<step_time> times_;
  bool initialized_ = false;
};

}  // namespace weft::detail
