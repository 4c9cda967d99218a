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

struct waiting_array {
  foreign_array value;  // row-major, in `memory`
  memory_block memory;
  std::string file;
  io::rounding narrowing;

  waiting_array(const foreign_array& source, std::string file_name, io::rounding rounding)
      : value(source),
        memory(allocate(static_cast<index_t>(source.bytes()))),
        file(std::move(file_name)),
        narrowing(rounding) {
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
    const std::string problem = wanted_array{variable.type, variable.shape, own.narrowing}.problem(own.value);
    if (!problem.empty()) origin{"restore", own.file}.fail(in_quotes(variable.name) + ' ' + problem);

    memory_block memory;
    if (space.device() == nullptr && own.value.type == foreign_type_of(variable.type) &&
        variable.type != dtype::boolean) {
      memory = std::move(own.memory);
    } else {
      const index_t bytes = own.value.count() * size_of(variable.type);
      memory = space.allocate(bytes);
      write_variable(own.value, variable.type, memory.get(), space,
                     allocate(space.device() != nullptr ? bytes : 0).get());
    }
    by_name.erase(found);
    return memory;
  }
};

}  // namespace weft::detail
