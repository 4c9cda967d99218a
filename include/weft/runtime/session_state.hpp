// What lasts from one run to the next.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <weft/plan/tables.hpp>
#include <weft/runtime/extent_values.hpp>
#include <weft/runtime/memory.hpp>

namespace weft {

struct session_options {
  std::uint64_t seed = 0;
  std::uint64_t stream = 0;  // changes all draws except those of initializers
  int threads = 0;           // 0 takes OpenMP's default
  bool profile = false;      // times each kernel, for session.profile
};

namespace detail {

struct stored_variable {
  plan::variable_entry declared;
  index_t bytes;
  memory_block memory;
  bool initialized = false;
};

struct draw_counter {
  std::uint64_t runs = 0;
  bool drew = false;  // in the run that is under way
};

struct session_state {
  session_options options;
  std::map<std::string, stored_variable, std::less<>> variables;
  std::map<std::string, draw_counter, std::less<>> draws;
  scratch_memory arena;  // programs run one at a time, so they share it

  void require_compatible(const plan::variable_entry& wanted) const {
    const auto found = variables.find(wanted.name);
    if (found == variables.end() || found->second.declared.id == wanted.id) return;
    const plan::variable_entry& known = found->second.declared;
    const std::string ours = name_of(known.type) + to_text(*known.shape);
    const std::string theirs = name_of(wanted.type) + to_text(*wanted.shape);
    fail("variable",
         std::string("\"") + wanted.name + "\" is already in this session " +
             (ours == theirs ? "with another initializer or other flags" : "as " + ours + ", not " + theirs));
  }

  stored_variable& variable(const plan::variable_entry& declared) {
    const auto found = variables.find(declared.name);
    if (found != variables.end()) return found->second;
    const index_t bytes = bound_of(declared.shape->count()) * size_of(declared.type);
    return variables.emplace(declared.name, stored_variable{declared, bytes, allocate(bytes), bytes == 0})
        .first->second;
  }

  [[nodiscard]] hash_t key_for(const plan::draw_entry& draw, hash_t name, const draw_counter& counter) const {
    return hash({name, options.seed, draw.initializer ? 0 : options.stream, counter.runs, draw.path});
  }
};

}  // namespace detail
}  // namespace weft
