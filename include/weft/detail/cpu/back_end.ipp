#pragma once

#include <weft/detail/cpu/back_end.hpp>
#include <weft/detail/cpu/host_executor.hpp>
#include <weft/detail/cpu/operand_packer.hpp>
#include <weft/detail/cpu/tile_group_runner.hpp>

namespace weft::detail {

WEFT_DETAIL_SEPARABLE owned<executor> make_host_executor(const compiled_program& program, session_state& state,
                                                         scratch_memory& memory, int threads) {
  return make_executor<host_executor>(program, state, memory, threads);
}

WEFT_DETAIL_SEPARABLE owned<packed_operands> make_operand_packer(const compiled_program& program) {
  return operand_packer::make(program);
}

WEFT_DETAIL_SEPARABLE owned<tile_runner> make_tile_group_runner(const compiled_program& program,
                                                                const plan::execution_order& order,
                                                                const plan::arena_layout& arena, int threads) {
  return owned<tile_runner>(new tile_group_runner(program, order, arena, threads));
}

WEFT_DETAIL_SEPARABLE plan::arena_layout slice_program(const plan::program_tables& program, index_t slice_bytes,
                                                       int threads, plan::execution_order& order) {
  return plan::plan_tiling(program, slice_bytes, threads, order);
}

WEFT_DETAIL_SEPARABLE plan::arena_layout slice_loop_body(const plan::program_tables& body, index_t slice_bytes,
                                                         int threads, plan::execution_order& order) {
  return plan::plan_loop_tiling(body, slice_bytes, threads, order);
}

}  // namespace weft::detail
