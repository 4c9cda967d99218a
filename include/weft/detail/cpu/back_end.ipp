#pragma once

#include <weft/detail/cpu/back_end.hpp>
#include <weft/detail/cpu/host_executor.hpp>
#include <weft/detail/cpu/operand_packer.hpp>
#include <weft/detail/cpu/tile_group_runner.hpp>
#include <weft/detail/exec/loop_tiling.hpp>
#include <weft/detail/exec/tiling.hpp>

namespace weft::detail {

WEFT_DETAIL_SEPARABLE owned<executor> make_host_executor(const compiled_program& program,
                                                         const executor_context& context) {
  return owned<executor>(new host_executor(program, context));
}

WEFT_DETAIL_SEPARABLE owned<packed_operands> make_operand_packer(const compiled_program& program,
                                                                 const plan::execution_order& order) {
  return owned<packed_operands>(new operand_packer(program, order));
}

WEFT_DETAIL_SEPARABLE owned<tile_runner> make_tile_group_runner(const compiled_program& program,
                                                                const plan::execution_order& order,
                                                                const plan::arena_layout& arena, int threads) {
  return owned<tile_runner>(new tile_group_runner(program, order, arena, threads));
}

WEFT_DETAIL_SEPARABLE plan::arena_layout tile_program(const plan::program_tables& program,
                                                      const plan::tiling_request& request,
                                                      plan::execution_order& order) {
  return plan::plan_tiling(program, request, order);
}

WEFT_DETAIL_SEPARABLE plan::arena_layout tile_loop_body(const plan::program_tables& body,
                                                        const plan::tiling_request& request,
                                                        plan::execution_order& order) {
  return plan::plan_body_tiling(body, request, order);
}

WEFT_DETAIL_SEPARABLE owned<plan::loop_tiling> tile_loop(const plan::loop_signature& loop,
                                                         const constexpr_vector<bool>& comes_in_tiles) {
  return plan::loop_tiler(loop, comes_in_tiles).run();
}

}  // namespace weft::detail
