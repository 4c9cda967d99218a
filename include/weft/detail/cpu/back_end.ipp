#pragma once

#include <weft/detail/cpu/back_end.hpp>
#include <weft/detail/cpu/host_executor.hpp>
#include <weft/detail/cpu/operand_packer.hpp>
#include <weft/detail/cpu/straight_line_executor.hpp>
#include <weft/detail/cpu/tile_group_runner.hpp>
#include <weft/detail/exec/loop_tiling.hpp>
#include <weft/detail/exec/tiling.hpp>

namespace weft::detail::cpu_backend {

WEFT_DETAIL_SEPARABLE owned<exec::executor> make_host_executor(const exec::compiled_program& program,
                                                               const exec::executor_context& context) {
  return owned<exec::executor>(new host_executor(program, context));
}

WEFT_DETAIL_SEPARABLE owned<exec::executor> make_straight_line_executor(const exec::compiled_program& program,
                                                                        const exec::executor_context& context) {
  return owned<exec::executor>(new straight_line_executor(program, context));
}

WEFT_DETAIL_SEPARABLE owned<exec::packed_operands> make_operand_packer(const exec::compiled_program& program) {
  return owned<exec::packed_operands>(new operand_packer(program));
}

WEFT_DETAIL_SEPARABLE owned<exec::tile_runner> make_tile_group_runner(const exec::compiled_program& program,
                                                                      const exec::execution_order& order,
                                                                      const exec::arena_layout& arena, int threads) {
  return owned<exec::tile_runner>(new tile_group_runner(program, order, arena, threads));
}

WEFT_DETAIL_SEPARABLE exec::arena_layout tile_program(const plan::program_tables& program,
                                                      const exec::tiling_request& request,
                                                      exec::execution_order& order) {
  return exec::plan_tiling(program, request, order);
}

WEFT_DETAIL_SEPARABLE exec::arena_layout tile_loop_body(const plan::program_tables& body,
                                                        const exec::tiling_request& request,
                                                        exec::execution_order& order) {
  return exec::plan_body_tiling(body, request, order);
}

WEFT_DETAIL_SEPARABLE owned<exec::loop_tiling> tile_loop(const exec::loop_signature& loop,
                                                         const exec::size_class& sizes,
                                                         const constexpr_vector<bool>& comes_in_tiles) {
  return exec::loop_tiler(loop, sizes, comes_in_tiles).run();
}

}  // namespace weft::detail::cpu_backend
