// Variables by name, and the state of the draws. A session and its forks share the store of the global ones.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <utility>
#include <weft/detail/exec/extent_values.hpp>
#include <weft/detail/exec/memory_space.hpp>
#include <weft/detail/exec/packed_copies.hpp>
#include <weft/detail/exec/variable_layers.hpp>
#include <weft/detail/plan/tables.hpp>
#include <weft/detail/support/directory.hpp>
#include <weft/detail/support/shared_mutex.hpp>

namespace weft::detail::exec {

// Values from a checkpoint, for variables that no program had declared when it was restored.
class pending_values {
 public:
  virtual ~pending_values() = default;

  // Gives the variable's value away. Null if there is none; throws if it does not fit.
  virtual memory_block claim(const plan::variable_entry& variable, memory_space space) = 0;
};

struct draw_counter {
  std::atomic<std::uint64_t> runs = 0;  // a fork may be saving it
  bool drew = false;                    // in the run that is under way
};

// All that decides a session's next draws, and those of its next forks.
struct draw_state {
  std::uint64_t seed = 0, stream = 0;
  std::uint64_t forks = 0;  // that were given no stream
  directory<draw_counter> counters;
};

struct stored_variable {
  plan::variable_entry declared;
  index_t bytes;
  memory_block memory;
  bool initialized;
  mutable packed_copies packed;  // once it is frozen. Whoever reads `memory` then must hold it.

  stored_variable(const plan::variable_entry& entry, memory_space space, const owned<pending_values>& waiting)
      : declared(entry),
        bytes(entry.bytes()),
        memory(waiting ? waiting->claim(entry, space) : memory_block()),
        initialized(memory || bytes == 0 || entry.starts_as_zeros) {
    if (!memory) memory = entry.starts_as_zeros ? space.allocate_zeros(bytes) : space.allocate(bytes);
  }

  // Takes the memory, which has its value.
  stored_variable(const plan::variable_entry& entry, memory_block& value)
      : declared(entry), bytes(entry.bytes()), memory(std::move(value)), initialized(true) {}
};

WEFT_DETAIL_COLD inline void require_same_variable(const plan::variable_entry& known,
                                                   const plan::variable_entry& wanted) {
  if (known.id == wanted.id) return;
  const std::string known_type = name_of(known.type) + to_text(*known.shape);
  const std::string wanted_type = name_of(wanted.type) + to_text(*wanted.shape);
  fail("variable", std::string("\"") + wanted.name + "\" is already in this session " +
                       (known_type == wanted_type ? "with another initializer or other flags"
                                                  : "as " + known_type + ", not " + wanted_type));
}

[[noreturn]] WEFT_DETAIL_COLD inline void refuse_overlap(const char* known, const char* wanted) {
  fail("variable", std::string("\"") + wanted + "\" and \"" + known +
                       "\" name the same layer; give each its own session, and pass the values in a checkpoint");
}

class variable_store {
 public:
  std::atomic<bool> frozen = false;

  // What a checkpoint reads and writes, while it holds `exclusive`.
  directory<stored_variable> variables;
  owned<pending_values> waiting;
  draw_state draws;  // of the session that can write these variables

  [[nodiscard]] std::unique_lock<mutex> exclusive() { return std::unique_lock(directory_); }

  WEFT_DETAIL_COLD void require_compatible(const plan::variable_entry& wanted) {
    const std::lock_guard lock(directory_);
    const stored_variable* found = variables.find(hash_text(wanted.name));
    if (found != nullptr) require_same_variable(found->declared, wanted);
  }

  stored_variable& variable(const plan::variable_entry& declared, memory_space space) {
    std::unique_lock lock(directory_);
    require_own_names(declared);
    stored_variable& found = add(declared, space, waiting);
    lock.unlock();
    require_compatible(declared);  // another fork may have come first
    return found;
  }

  // These three need `exclusive`. The variable that has the name, or has a layer with that name.
  [[nodiscard]] const stored_variable* holder_of(const char* name) const {
    const stored_variable* const* const stack = stacks_.find(hash_text(name));
    return stack != nullptr ? *stack : variables.find(hash_text(name));
  }

  // Two values under one name would part in silence, and a checkpoint could hold only one.
  WEFT_DETAIL_COLD void require_own_names(const plan::variable_entry& wanted) const {
    if (variables.find(hash_text(wanted.name)) != nullptr) return;
    const variable_layers layers(wanted);
    for (index_t i = 0; i < layers.count(); ++i) {
      if (const stored_variable* const other = holder_of(layers.name(i).c_str()))
        refuse_overlap(other->declared.name, wanted.name);
    }
  }

  // Unless it is there already.
  template <class... Arguments> stored_variable& add(const plan::variable_entry& declared, Arguments&... arguments) {
    if (stored_variable* const known = variables.find(hash_text(declared.name))) return *known;
    stored_variable& added = variables.obtain(hash_text(declared.name), declared, arguments...);
    const variable_layers layers(declared);
    for (index_t i = 0; layers.is_stack() && i < layers.count(); ++i)
      stacks_.obtain(hash_text(layers.name(i).c_str())) = &added;
    return added;
  }

  // Held for a run once there are forks, until the store is frozen: many runs read at a time, or one writes.
  class access_lock {
   public:
    // A plug-in's first use of `held` on a thread allocates, so it comes last.
    access_lock(variable_store* store, bool writes)
        : store_(store == nullptr || store->frozen || store == held ? nullptr : store), writes_(writes) {
      if (store_ == nullptr) return;
      const std::lock_guard queue(store_->queue_);  // or readers that keep coming would starve the writer
      writes_ ? store_->values_.lock() : store_->values_.lock_shared();
      outer_ = std::exchange(held, store_);
    }

    access_lock(const access_lock&) = delete;
    access_lock& operator=(const access_lock&) = delete;

    ~access_lock() {
      if (store_ == nullptr) return;
      writes_ ? store_->values_.unlock() : store_->values_.unlock_shared();
      held = outer_;
    }

   private:
    static inline thread_local const variable_store* held = nullptr;  // a host call may run a fork
    variable_store* store_;
    bool writes_;
    const variable_store* outer_ = nullptr;
  };

 private:
  directory<const stored_variable*> stacks_;  // by the name of each layer
  mutex directory_, queue_;
  shared_mutex values_;
};

}  // namespace weft::detail::exec
