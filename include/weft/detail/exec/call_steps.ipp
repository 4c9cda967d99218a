#pragma once

#include <weft/detail/exec/call_steps.hpp>
#include <weft/detail/exec/host_steps.hpp>
#include <weft/detail/exec/loop_step.hpp>

namespace weft::detail::exec {

WEFT_DETAIL_SEPARABLE owned<call_step> make_loop_step(const loop_code& code, session_state& state, int threads) {
  return owned<call_step>(new loop_step(code, state, threads));
}

WEFT_DETAIL_SEPARABLE owned<call_step> make_bind_step(const symbol& dim, session_state& state) {
  return owned<call_step>(new bind_step(dim, state.space()));
}

WEFT_DETAIL_SEPARABLE owned<call_step> make_host_step(call_kind kind, const char* text, list_view<array_info> declared,
                                                      session_state& state) {
  return owned<call_step>(new host_step(kind, text, declared, state));
}

}  // namespace weft::detail::exec
