// Runs the iterations of a loop whose body is a steady straight line, with no executor between them.
#pragma once

#include <weft/detail/exec/executor.hpp>

namespace weft::detail::exec {

class steady_iterations {
 public:
  // Where an operand or a fetch is in the first of the iterations, and how it moves.
  struct walk {
    const void* even;  // a carried value has two places, and uses them in turn
    const void* odd;
    index_t stride;  // in bytes
  };

  WEFT_DETAIL_COLD steady_iterations(const plan::program_tables& body, list_view<input> operands)
      : sources_(port_count(body), none), walks_(sources_.size()), ports_(sources_.size()) {
    for (const plan::buffer& memory : body.buffers) {
      const int port = port_of(body, memory);
      if (port == none) continue;
      int& source = sources_[port] = length_of(operands) + memory.index;
      for (int k = 0; memory.where == plan::storage::feed && k < length_of(operands); ++k) {
        if (operands[k].id == body.placeholders[memory.index].id) source = k;
      }
    }
  }

  // walk_of takes the number of an operand, or of a fetch after those.
  void run(steady_code body, index_t iterations, auto walk_of) {
    const int count = ports_.size();
    walk* const walks = walks_.begin();
    std::byte** const ports = ports_.begin();
    for (int p = 0; p < count; ++p) walks[p] = sources_[p] == none ? walk{} : walk_of(sources_[p]);
    for (index_t i = 0; i < iterations; ++i) {
      for (int p = 0; p < count; ++p)
        ports[p] =
            static_cast<std::byte*>(const_cast<void*>(i % 2 == 0 ? walks[p].even : walks[p].odd)) + i * walks[p].stride;
      body.run(body.buffers, ports, nullptr);
    }
  }

 private:
  constexpr_vector<int> sources_;  // for each port
  constexpr_vector<walk> walks_;
  constexpr_vector<std::byte*> ports_;
};

}  // namespace weft::detail::exec
