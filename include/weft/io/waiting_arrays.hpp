// Restored values that no program has declared yet. They are copies, so their file may change or go.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <weft/files/loading.hpp>
#include <weft/runtime/variable_store.hpp>

namespace weft::detail {

// Gives a variable's memory a value, wherever it is. `staging` has room for it if the space is a device's.
inline void write_variable(const foreign_array& value, dtype type, std::byte* to, memory_space space,
                           std::byte* staging) {
  if (space.device() == nullptr) return convert(value, type, to);
  convert(value, type, staging);
  space.copy(to, staging, value.count() * size_of(type));
  space.settle();
}

// Which rank of a mesh restores, or `none`.
struct restorer {
  int rank = none;
  io::rounding narrowing = io::rounding::refused;

  // Leaves only the rank's own slice of a whole value. Says why the variable cannot take it, or nothing.
  [[nodiscard]] std::string fit(foreign_array& value, const plan::variable_entry& variable) const {
    const bool is_master = variable.saved_as != dtype::nothing && value.type == foreign_type_of(variable.saved_as);
    const wanted_array wanted{variable.type, variable.shape, is_master ? io::rounded : narrowing};
    if (!is_split(*variable.shape)) return wanted.problem(value);
    if (rank == none) return "is split over a mesh; use mesh::restore";
    if (const size_list whole = whole_sizes_of(*variable.shape); value.sizes != whole)
      return "is " + value.description() + ", and " + to_text(whole) + " is wanted: the shapes differ";
    if (value.strides.empty()) value.strides = value.row_major_strides();
    value.sizes = sizes_of(*variable.shape);
    value.first += slice_start(*variable.shape, rank, value.strides) * value.type.bytes;
    return wanted.problem(value);
  }
};

struct waiting_array {
  foreign_array value;  // row-major, in `memory`
  memory_block memory;
  std::string file;
  restorer by;

  waiting_array(const foreign_array& source, std::string file_name, restorer who)
      : value(source), memory(allocate(static_cast<index_t>(source.bytes()))), file(std::move(file_name)), by(who) {
    value.first = reinterpret_cast<const char*>(memory.get());
    std::copy_n(source.first, source.bytes(), reinterpret_cast<char*>(memory.get()));
  }
};

class waiting_arrays final : public waiting_values {
 public:
  std::map<std::string, waiting_array> by_name;

  // The store must be held exclusively.
  static waiting_arrays& of(variable_store& store) {
    if (!store.waiting) store.waiting = owned<waiting_values>(new waiting_arrays);
    return static_cast<waiting_arrays&>(*store.waiting);
  }

  memory_block claim(const plan::variable_entry& variable, memory_space space) override {
    const auto found = by_name.find(variable.name);
    if (found == by_name.end()) return {};
    waiting_array& own = found->second;
    foreign_array value = own.value;
    const std::string problem = own.by.fit(value, variable);
    if (!problem.empty()) origin{"restore", own.file}.fail(in_quotes(variable.name) + ' ' + problem);

    memory_block memory;
    if (space.device() == nullptr && value.type == foreign_type_of(variable.type) && variable.type != dtype::boolean &&
        !is_split(*variable.shape)) {
      memory = std::move(own.memory);
    } else {
      const index_t bytes = value.count() * size_of(variable.type);
      memory = space.allocate(bytes);
      write_variable(value, variable.type, memory.get(), space, allocate(space.device() != nullptr ? bytes : 0).get());
    }
    by_name.erase(found);
    return memory;
  }
};

}  // namespace weft::detail
