// What lasts from one run to the next.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <weft/core/session_options.hpp>
#include <weft/detail/exec/variable_store.hpp>
#include <weft/detail/support/list_view.hpp>

namespace weft::detail::exec {

// An operand or the result of a host call.
struct host_array {
  dtype type;
  void* data;
  int rank;
  index_t sizes[max_rank];
};

// The last array is the result.
using host_function = std::function<void(list_view<host_array>)>;

// A loop over the layers of a `repeat`.
struct layer_cursor {
  const char* scope;
  const index_t* layer;  // that is running
};

struct session_state {
  session_options options;
  owned<device_memory> device;  // null on the CPU
  std::shared_ptr<variable_store> globals = std::make_shared<variable_store>();
  variable_store locals;
  variable_store* draw_store = globals.get();  // of its draw state. A fork keeps that with its locals.
  directory<host_function> functions;
  std::function<void(std::string_view)> printer;
  scratch_memory arena;                       // programs run one at a time, so they share it
  constexpr_vector<layer_cursor> open_loops;  // around the program that is being prepared, outermost first
  const char* read_only = nullptr;            // why the global variables cannot be written
  bool has_forks = false;
  bool running = false;

  [[nodiscard]] draw_state& draws() const { return draw_store->draws; }
  [[nodiscard]] memory_space space() const { return memory_space(device ? &*device : nullptr); }
};

}  // namespace weft::detail::exec
