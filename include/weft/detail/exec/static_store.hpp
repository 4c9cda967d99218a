// The variables and draw counts of a static session: which its programs have, and where each lies.
#pragma once

#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <utility>
#include <weft/core/embedded_weights.hpp>
#include <weft/detail/exec/draw_keys.hpp>
#include <weft/detail/plan/program.hpp>

namespace weft::detail::exec {

struct static_variable {
  hash_t name = 0, id = 0;
  index_t bytes = 0;
  index_t offset = none;           // in the session, unless it is read where it was compiled in
  const char* embedded = nullptr;  // its first value
  bool is_embedded = false;        // with a sanitizer, GCC cannot compare an address with null at compile time
  bool starts_as_zeros = false;
  bool is_written = false;  // by one of the session's programs
};

constexpr bool writes_variable(const plan::program_tables& program, int variable) {
  for (const plan::access& a : program.accesses) {
    const plan::buffer& memory = program.buffers[a.buffer];
    if (memory.where == plan::storage::variable && memory.index == variable && a.direction != plan::direction::read)
      return true;
  }
  return false;
}

enum class store_error : std::uint8_t { ok, redeclared, other_array, no_array };

// The capacities are at least the numbers of variables and of draws.
template <int Variables, int Draws> struct static_store_layout {
  static_variable variables[Variables + 1]{};
  hash_t draws[Draws + 1]{};  // by name
  int variable_count = 0, draw_count = 0;
  index_t bytes = 0;
  store_error error = store_error::ok;
  const char* culprit = "";

  constexpr static_store_layout(std::initializer_list<plan::program_tables> programs, list_view<embedded_array> arrays,
                                index_t alignment) {
    for (const plan::program_tables& program : programs) {
      for (int v = 0; v < length_of(program.variables); ++v)
        add(program.variables[v], writes_variable(program, v), arrays);
      for (const plan::draw_entry& draw : program.draws) {
        if (counter_of(draw) == none) draws[draw_count++] = hash_text(draw.name);
      }
    }
    for (const plan::program_tables& program : programs) {
      for (const plan::variable_entry& declared : program.variables) {
        const static_variable& v = variables[slot_of(declared)];
        if (!arrays.empty() && !declared.local && !v.is_embedded && !v.is_written && !v.starts_as_zeros)
          report(store_error::no_array, declared);
      }
    }
    for (int slot = 0; slot < variable_count; ++slot) {
      static_variable& v = variables[slot];
      if (v.is_embedded && !v.is_written) continue;
      v.offset = bytes;
      bytes += round_up(v.bytes, alignment);
    }
  }

  // These give `none` for what no program has.
  [[nodiscard]] constexpr int slot_of(const plan::variable_entry& declared) const {
    const hash_t name = hash_text(declared.name);
    for (int slot = 0; slot < variable_count; ++slot) {
      if (variables[slot].name == name) return slot;
    }
    return none;
  }

  [[nodiscard]] constexpr int counter_of(const plan::draw_entry& draw) const {
    const hash_t name = hash_text(draw.name);
    for (int number = 0; number < draw_count; ++number) {
      if (draws[number] == name) return number;
    }
    return none;
  }

  // The name of a variable or a draw that a further program needs, and has no room for here; or "".
  [[nodiscard]] constexpr const char* lacks(const plan::program_tables& program) const {
    for (int v = 0; v < length_of(program.variables); ++v) {
      const plan::variable_entry& declared = program.variables[v];
      const int slot = slot_of(declared);
      if (slot == none || variables[slot].id != declared.id ||
          (variables[slot].offset == none && writes_variable(program, v)))
        return declared.name;
    }
    for (const plan::draw_entry& draw : program.draws) {
      if (counter_of(draw) == none) return draw.name;
    }
    return "";
  }

 private:
  constexpr void report(store_error found, const plan::variable_entry& declared) {
    if (error == store_error::ok) error = found, culprit = declared.name;
  }

  static constexpr bool fits(const embedded_array& array, const plan::variable_entry& declared) {
    bool same = hash_text(array.type) == hash_text(name_of(declared.type)) && array.rank == declared.shape->rank;
    for (int axis = 0; same && axis < array.rank; ++axis)
      same = array.sizes[axis] == bound_of(declared.shape->axes[axis]);
    return same;
  }

  constexpr void add(const plan::variable_entry& declared, bool is_written, list_view<embedded_array> arrays) {
    if (const int slot = slot_of(declared); slot != none) {
      if (variables[slot].id != declared.id) report(store_error::redeclared, declared);
      variables[slot].is_written = variables[slot].is_written || is_written;
      return;
    }
    static_variable& v =
        variables[variable_count++] = {.name = hash_text(declared.name),
                                       .id = declared.id,
                                       .bytes = declared.bytes(),
                                       .starts_as_zeros = declared.starts_as_zeros || declared.bytes() == 0,
                                       .is_written = is_written};
    for (const embedded_array& array : arrays) {
      if (declared.local || hash_text(array.name) != v.name) continue;
      if (!fits(array, declared)) report(store_error::other_array, declared);
      v.embedded = array.bytes, v.is_embedded = true;
    }
  }
};

// What lasts from one run to the next. Layout::value is a static_store_layout. It starts as zeros and holds no pointer,
// so it costs a program's image nothing, and can be copied.
template <class Layout> class static_store {
 public:
  static constexpr const auto& layout = Layout::value;

  std::uint64_t seed = 0, stream = 0;
  std::uint64_t draw_counts[layout.draw_count + 1]{};
  bool has_run = false;

  template <int Slot> [[nodiscard]] WEFT_DETAIL_INLINE std::byte* address() {
    constexpr static_variable v = layout.variables[Slot];
    if constexpr (v.offset == none) {
      return reinterpret_cast<std::byte*>(const_cast<char*>(v.embedded));
    } else {
      return memory_ + v.offset;
    }
  }

  // Before each run that has the variable. One that is compiled in and may be written is copied the first time.
  template <int Slot> WEFT_DETAIL_INLINE void load() {
    constexpr static_variable v = layout.variables[Slot];
    if constexpr (v.is_embedded && v.offset != none) {
      if (!std::exchange(assigned_[Slot], true))
        std::memcpy(memory_ + v.offset, v.embedded, static_cast<std::size_t>(v.bytes));
    }
  }

  template <int Slot> [[nodiscard]] WEFT_DETAIL_INLINE bool has_value() const {
    constexpr bool always_has = layout.variables[Slot].is_embedded || layout.variables[Slot].starts_as_zeros;
    return always_has || assigned_[Slot];
  }

  template <int Slot> WEFT_DETAIL_INLINE void set_has_value(bool has) { assigned_[Slot] = has; }

 private:
  bool assigned_[layout.variable_count + 1]{};
  alignas(Layout::alignment) std::byte memory_[max<index_t>(layout.bytes, 1)]{};
};

}  // namespace weft::detail::exec
