// What a family's shared library knows of its cases. library.cpp gives them to Python.
#pragma once

#include <cstdint>
#include <vector>
#include <weft/weft.hpp>

namespace operations {

struct array_description {
  const char* type;  // PyTorch's name for it
  std::vector<std::int64_t> shape;
  const char* values = "";  // a key of FILLS in arrays.py
  int bound = 0;            // of indices
  bool differentiated = false;
};

enum class computed : std::uint8_t { value, value_and_gradient, gradient };

struct operation_case {
  const char* name;
  computed what;
  std::vector<array_description> inputs;   // then the variables
  std::vector<array_description> seeds;    // the gradient that reaches each real result
  std::vector<array_description> outputs;  // the results, then the gradients

  // `arrays` are the inputs and the seeds. This one writes the variables among them.
  void (*initialize)(weft::session<>&, void* const* arrays);
  // `outputs` is null in a timed run.
  void (*run)(weft::session<>&, void* const* arrays, void* const* outputs);
};

using case_list = std::vector<operation_case>;

// Each file in families/ defines this.
void add_cases(case_list& cases);

}  // namespace operations
