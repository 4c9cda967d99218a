#pragma once

#include <weft/runtime/band_runner.hpp>
#include <weft/runtime/cpu_back_end.hpp>
#include <weft/runtime/host_executor.hpp>
#include <weft/runtime/operand_packer.hpp>

namespace weft::detail {

WEFT_DETAIL_SEPARABLE owned<executor> make_host_executor(const compiled_program& program, session_state& state,
                                                         scratch_memory& memory, int threads) {
  return make_executor<host_executor>(program, state, memory, threads);
}

WEFT_DETAIL_SEPARABLE owned<packed_operands> make_operand_packer(const compiled_program& program) {
  return operand_packer::make(program);
}

WEFT_DETAIL_SEPARABLE owned<slicer> make_band_runner(const compiled_program& program, const plan::timetable& order,
                                                     const plan::arena_layout& arena, int threads) {
  return owned<slicer>(new band_runner(program, order, arena, threads));
}

WEFT_DETAIL_SEPARABLE plan::arena_layout slice_program(const plan::program_tables& program, index_t slice_bytes,
                                                       int threads, plan::timetable& order) {
  return plan::plan_bands(program, slice_bytes, threads, order);
}

WEFT_DETAIL_SEPARABLE plan::arena_layout slice_loop_body(const plan::program_tables& body, index_t slice_bytes,
                                                         int threads, plan::timetable& order) {
  return plan::plan_loop_bands(body, slice_bytes, threads, order);
}

}  // namespace weft::detail
