// Calls a steady straight line from session.run.
#pragma once

#include <weft/detail/cpu/static_ports.hpp>
#include <weft/detail/cpu/straight_line.hpp>

namespace weft::detail::cpu_backend {

template <class Arch, class Program> struct straight_line_call {
  // `feeds` are those of the placeholders with the ids Fed. Returns false, having run nothing, if a result needs
  // staging.
  template <hash_t... Fed>
  WEFT_DETAIL_INLINE static bool run(std::byte* const* buffers, const void* const* feeds, const exec::output* outputs) {
    static_ports<Program> ports;
    ports.template bind<Fed...>(feeds, outputs);
    if (ports.any_needs_staging(outputs)) return false;
    straight_line<Arch, Program>::run(buffers, ports.addresses, nullptr);
    return true;
  }
};

}  // namespace weft::detail::cpu_backend
