// Makes the steps that a session runs itself.
#pragma once

#include <weft/ops/host_call.hpp>
#include <weft/runtime/loop_step.hpp>
#include <weft/support/owned.hpp>

namespace weft::detail {

owned<call_step> make_loop_step(const loop_code&, session_state&, int threads);
owned<call_step> make_bind_step(const symbol& dim, session_state&);
owned<call_step> make_host_step(call_kind, const char* text, list_view<array_info> declared, session_state&);

}  // namespace weft::detail

#ifndef WEFT_SEPARATE_COMPILATION
#include <weft/runtime/call_steps.ipp>
#endif
