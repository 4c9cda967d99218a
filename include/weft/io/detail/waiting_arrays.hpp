// Restored values that no program has declared yet. They are copies, so their file may change or go.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>
#include <weft/detail/exec/variable_store.hpp>
#include <weft/io/detail/quantizing.hpp>

namespace weft::detail {

// The size of the host buffer in which a value is converted on its way to a device.
inline index_t staging_bytes(const foreign_array& value, dtype type, exec::memory_space space) {
  return space.device() != nullptr && needs_conversion(value, type) ? value.count() * size_of(type) : 0;
}

// Gives a variable's memory a value, wherever it is.
inline void write_variable(const foreign_array& value, dtype type, std::byte* to, exec::memory_space space,
                           std::byte* staging) {
  if (space.device() == nullptr) return convert(value, type, to);
  const bool is_staged = needs_conversion(value, type);
  if (is_staged) convert(value, type, staging);
  space.copy(to, is_staged ? static_cast<const void*>(staging) : value.data, value.count() * size_of(type));
  space.synchronize();
}

// Gives one layer of a variable its value. A variable without memory takes over the array's, if no conversion is
// needed.
inline void fill_layer(memory_block& memory, const exec::variable_layers& layers, index_t layer,
                       const foreign_array& value, memory_block& source, exec::memory_space space) {
  const plan::variable_entry& variable = layers.entry();
  if (!memory && layers.count() == 1 && space.device() == nullptr && !needs_conversion(value, variable.type) &&
      !is_split(*variable.shape)) {
    memory = std::move(source);
    return;
  }
  if (!memory) memory = space.allocate(layers.offset(layers.count()));
  write_variable(value, variable.type, memory.get() + layers.offset(layer), space,
                 allocate(staging_bytes(value, variable.type, space)).get());
}

struct restore_options {
  int rank = none;  // in a mesh; `none` outside one
  io::rounding narrowing = io::rounding::refused;

  // Narrows a whole value to the rank's slice, or quantizes it into `memory`. Gives why the variable cannot take it, or
  // an empty string.
  [[nodiscard]] std::string fit(foreign_array& value, const plan::variable_entry& variable,
                                memory_block& memory) const {
    if (variable.quantizes != nullptr && value.type.is_real()) return quantize_for(variable, value, memory);
    const bool is_master = variable.saved_as != dtype::nothing && value.type == foreign_type_of(variable.saved_as);
    const expected_array expected{
        .type = variable.type, .shape = variable.shape, .rounding = is_master ? io::rounded : narrowing};
    if (!is_split(*variable.shape)) return expected.problem(value);
    if (rank == none) return "is split over a mesh; use mesh::restore";
    if (const size_list whole = whole_sizes_of(*variable.shape); value.sizes != whole)
      return "is " + value.description() + ", and " + to_text(whole) + " is wanted: the shapes differ";
    if (value.strides.empty()) value.strides = value.row_major_strides();
    value.sizes = sizes_of(*variable.shape);
    if (value.data != nullptr) value.data += slice_start(*variable.shape, rank, value.strides) * value.type.bytes;
    return expected.problem(value);
  }
};

struct waiting_array {
  array_in_memory array;  // row-major; without elements if its type is not supported
  std::string file;
  restore_options options;
};

class WEFT_DETAIL_LOCAL waiting_arrays final : public exec::pending_values {
 public:
  std::map<std::string, waiting_array> by_name;

  // The store must be held exclusively.
  static waiting_arrays& of(exec::variable_store& store) {
    if (!store.waiting) store.waiting = owned<exec::pending_values>(new waiting_arrays);
    return static_cast<waiting_arrays&>(*store.waiting);
  }

  memory_block claim(const plan::variable_entry& variable, exec::memory_space space) override {
    const exec::variable_layers layers(variable);
    const waiting_array* first_present = nullptr;
    for (index_t i = 0; first_present == nullptr && i < layers.count(); ++i) {
      if (const auto entry = by_name.find(layers.name(i)); entry != by_name.end()) first_present = &entry->second;
    }
    if (first_present == nullptr) return {};
    std::vector<array_in_memory> values;  // with memory only if they have been quantized
    for (index_t i = 0; i < layers.count(); ++i) {
      const std::string name = layers.name(i);
      const auto entry = by_name.find(name);
      if (entry == by_name.end())
        origin{"restore", first_present->file}.fail(in_quotes(name) +
                                                    " is missing, and the other layers of its `repeat` are not");
      const waiting_array& waiting = entry->second;
      values.push_back({waiting.array.value, {}});
      const std::string problem = waiting.options.fit(values.back().value, layers.entry(), values.back().memory);
      if (!problem.empty()) origin{"restore", waiting.file}.fail(in_quotes(name) + ' ' + problem);
    }
    memory_block memory;
    for (index_t i = 0; i < layers.count(); ++i) {
      memory_block& source = values[i].memory ? values[i].memory : by_name.at(layers.name(i)).array.memory;
      fill_layer(memory, layers, i, values[i].value, source, space);
    }
    for (index_t i = 0; i < layers.count(); ++i) by_name.erase(layers.name(i));
    return memory;
  }
};

}  // namespace weft::detail
