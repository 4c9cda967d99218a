// The variables of one program: whether they have values, and copies for the writes that a failed check must undo.
#pragma once

#include <string>
#include <weft/detail/exec/execution_order.hpp>
#include <weft/detail/exec/session_state.hpp>
#include <weft/detail/plan/program.hpp>

namespace weft::detail::exec {

class program_variables {
 public:
  WEFT_DETAIL_COLD program_variables(const plan::program_tables& program, session_state& state)
      : program_(program),
        space_(state.space()),
        backups_(length_of(program.undos)),
        offsets_(length_of(program.variables)),
        assigned_(length_of(program.variables)) {
    for (const plan::variable_entry& variable : program.variables) {
      state.globals->require_compatible(variable);
      state.locals.require_compatible(variable);
    }
    for (const plan::variable_entry& variable : program.variables) {
      variable_store& store = variable.local ? state.locals : *state.globals;
      const bool is_layer = find_range(variable.name, current_layer).first != none;
      variables_.push(is_layer ? &stack_of(variable, store, state.open_loops) : &store.variable(variable, space_));
    }
    for (int i = 0; i < backups_.size(); ++i) backups_[i].memory = space_.allocate(bytes_of(program.undos[i].variable));
    for (const plan::step& s : program.steps) {
      for_each_use(s, [&](int v, plan::direction use) {
        if (use != plan::direction::read && !program.variables[v].local) written_global_ = program.variables[v].name;
      });
    }
  }

  [[nodiscard]] stored_variable& stored(int variable) const { return *variables_[variable]; }

  // For a layer of a stack it changes with each run.
  [[nodiscard]] std::byte* address(int variable) const {
    return variables_[variable]->memory.get() + offsets_[variable];
  }
  [[nodiscard]] bool has_layers() const { return !strides_.empty(); }

  // The name of one that the program may write, or null.
  [[nodiscard]] const char* written_global() const { return written_global_; }

  // As of the start of the latest run.
  [[nodiscard]] bool all_have_values() const { return initialized_; }

  [[nodiscard]] bool is_written_by(const plan::step& s) const {
    bool writes = false;
    for_each_use(s, [&](int, plan::direction use) { writes = writes || use != plan::direction::read; });
    return writes;
  }

  void begin_run() {
    if (!initialized_) require_values();
    for (backup& saved : backups_) saved.taken = false;
  }

  // Those that the loops around the program are at.
  void select_layers() {
    for (const layer_stride& axis : strides_) offsets_[axis.variable] = 0;
    for (const layer_stride& axis : strides_) offsets_[axis.variable] += *axis.layer * axis.bytes;
  }

  void require_values_for(const plan::step& s, tiling_kind kind) const {
    const access_range range(s, kind);
    for (int a = range.first; a < range.end && !initialized_; ++a) {
      const plan::access& access = program_.accesses[s.first_access + a];
      const plan::buffer& memory = program_.buffers[access.buffer];
      if (memory.where == plan::storage::variable && access.direction != plan::direction::write)
        require_value(memory.index);
    }
  }

  void before_step(const plan::step& s, int number) {
    require_values_for(s, tiling_kind::untiled);
    for (int i = 0; i < backups_.size(); ++i) {
      if (program_.undos[i].step != number) continue;
      const int v = program_.undos[i].variable;
      if (variables_[v]->initialized) space_.copy(backups_[i].memory.get(), address(v), bytes_of(v));
      backups_[i].taken = true;
      backups_[i].initialized = variables_[v]->initialized;
    }
  }

  // A loop's own program marks what it has written.
  void after_step(const plan::step& s) {
    if (initialized_ || s.kind == plan::step_kind::call) return;
    for_each_use(s, [&](int v, plan::direction use) {
      if (use == plan::direction::write) variables_[v]->initialized = true;
    });
  }

  WEFT_DETAIL_COLD void undo_for(int check) {
    for (int i = 0; i < backups_.size(); ++i) {
      if (program_.undos[i].check != check || !backups_[i].taken) continue;
      const int v = program_.undos[i].variable;
      if (backups_[i].initialized) space_.copy(address(v), backups_[i].memory.get(), bytes_of(v));
      variables_[v]->initialized = backups_[i].initialized;
    }
  }

 private:
  struct backup {
    memory_block memory;
    bool taken = false;
    bool initialized = false;
  };

  struct layer_stride {
    int variable;
    const index_t* layer;
    index_t bytes;
  };

  [[nodiscard]] index_t bytes_of(int variable) const { return program_.variables[variable].bytes(); }

  // The program around the outermost loop has declared it.
  WEFT_DETAIL_COLD stored_variable& stack_of(const plan::variable_entry& variable, variable_store& store,
                                             const constexpr_vector<layer_cursor>& loops) {
    std::string name = variable.name;
    index_t bytes = variable.bytes();
    for (int i = loops.size() - 1; i >= 0; --i) {
      const layer_range range = range_of_layer(name.c_str(), loops[i].scope);
      if (!range) continue;
      name[range.first] = all_layers.opening, name[range.last] = all_layers.closing;
      strides_.push({variables_.size(), loops[i].layer, bytes});
      bytes *= range.layers;
    }
    const auto lock = store.exclusive();
    stored_variable* const stack = store.variables.find(hash_text(name.c_str()));
    if (stack == nullptr)
      fail("repeat", std::string("the variable \"") + variable.name + "\" is used outside its block");
    return *stack;
  }

  template <class Visit> void for_each_use(const plan::step& s, Visit visit) const {
    for (const plan::access& a : program_.accesses.part(s.first_access, s.accesses)) {
      if (program_.buffers[a.buffer].where == plan::storage::variable)
        visit(program_.buffers[a.buffer].index, a.direction);
    }
  }

  // Until every variable has a value: fails before anything is written if a step that is sure to run lacks one.
  WEFT_DETAIL_COLD void require_values() {
    initialized_ = true;
    for (const stored_variable* variable : variables_) initialized_ = initialized_ && variable->initialized;
    if (initialized_) return;
    for (bool& assigned : assigned_) assigned = false;
    for (const plan::step& s : program_.steps) {
      for_each_use(s, [&](int v, plan::direction use) {
        if (use != plan::direction::write && s.guard == always && !assigned_[v]) require_value(v);
      });
      for_each_use(s,
                   [&](int v, plan::direction use) { assigned_[v] = assigned_[v] || use == plan::direction::write; });
    }
  }

  WEFT_DETAIL_COLD void require_value(int variable) const {
    const stored_variable& v = *variables_[variable];
    if (v.initialized) return;
    fail("run", std::string("the variable \"") + v.declared.name + "\" has no value yet; run " +
                    (v.declared.local ? "local" : "global") + "_variables_initializer first");
  }

  plan::program_tables program_;
  memory_space space_;
  constexpr_vector<stored_variable*> variables_;
  constexpr_vector<backup> backups_;
  constexpr_vector<index_t> offsets_;
  constexpr_vector<bool> assigned_;  // only for require_values, which must not allocate
  constexpr_vector<layer_stride> strides_;
  const char* written_global_ = nullptr;
  bool initialized_ = false;
};

}  // namespace weft::detail::exec
