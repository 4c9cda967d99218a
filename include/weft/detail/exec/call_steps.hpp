// Makes the steps that a session runs itself.
#pragma once

#include <weft/detail/exec/compiled_program.hpp>
#include <weft/detail/support/owned.hpp>
#include <weft/ops/control/host_call.hpp>

namespace weft::detail::exec {

owned<call_step> make_loop_step(const loop_code&, session_state&, int threads);
owned<call_step> make_bind_step(const symbol& dim, session_state&);
owned<call_step> make_host_step(call_kind, const char* text, list_view<array_info> declared, session_state&);

}  // namespace weft::detail::exec

#ifndef WEFT_SEPARATE_COMPILATION
#include <weft/detail/exec/call_steps.ipp>
#endif
