// One step of a small program, as code in which its sizes and strides are constants. It runs the instructions of the
// shared kernel, on one thread and with no driver.
#pragma once

#include <utility>
#include <weft/detail/cpu/loop_body.hpp>
#include <weft/detail/cpu/static_gemm.hpp>
#include <weft/detail/cpu/static_plan.hpp>

namespace weft::detail::cpu_backend {

template <class Arch, class Program, int Number> class WEFT_DETAIL_LOCAL static_step {
  using planned = static_plan<Arch, Program>;

 public:
  static constexpr plan::step step = planned::tables.steps[Number];
  static constexpr plan::step_sizes<index_t> sizes{step, planned::value.sizes};

  // `bases` has the memory of each of the step's accesses.
  WEFT_DETAIL_INLINE static void run(std::byte* const* bases, kernel::check_failure* failure) {
    const kernel::launch launch{.step = &step, .sizes = planned::value.sizes, .origins = origins, .failure = failure};
    kernel_tile tile{.uniforms = nullptr, .first_row = 0, .end_row = rows, .first_column = 0, .end_column = row_length};
    if constexpr (step.kind == plan::step_kind::gemm) {
      using T = kernel::gemm_type<id>;
      using gemm = static_gemm<T, Arch, static_step>;
      constexpr int a = step.loop_accesses, b = a + 1;
      alignas(64) T c[gemm::c_elements];
      gemm::multiply(reinterpret_cast<const T*>(bases[a]) + origins[a],
                     reinterpret_cast<const T*>(bases[b]) + origins[b], c);
      tile.gemm_result = reinterpret_cast<const std::byte*>(c);
      tile.gemm_ld = gemm::ldc;
      loop_body<Arch, id>::template run_static<static_step>(launch, tile, bases);
    } else {
      alignas(64) std::byte kept[kept_bytes + 1];
      tile.scratch = kept;
      run_loops(launch, tile, bases, kernel::instructions_with<id, kernel::any_section, opcode::accumulate>{});
    }
  }

  // For a function with many steps. A call costs little beside much work, and the compiler is quicker on several
  // functions than on one.
  WEFT_DETAIL_INLINE static void run_or_call(std::byte* const* bases, kernel::check_failure* failure) {
    constexpr index_t max_inlined_work = 256;
    if constexpr (plan::work_of(step, planned::tables.sizes.data()) > max_inlined_work) {
      call(bases, failure);
    } else {
      run(bases, failure);
    }
  }

  // Where an access is at the start of a row.
  template <int Access, int Loop = step.row_loops>
  WEFT_DETAIL_INLINE static index_t offset([[maybe_unused]] index_t row) {
    if constexpr (Loop == step.loops) {
      return origins[Access];
    } else {
      constexpr index_t length = sizes.length(Loop), stride = sizes.stride(Access, Loop);
      return (Loop + 1 == step.loops ? row : row % length) * stride + offset<Access, Loop + 1>(row / length);
    }
  }

  // For an executor that runs one step at a time.
  static constexpr kernel::compiled compiled() {
    return {.code = nullptr, .run = &launch_alone, .need = [](const void*, const kernel::launch&) {
              return kernel::workspace{};
            }};
  }

 private:
  static constexpr hash_t id = decltype(kernel::lift<Program, step.ir>())::value;
  static constexpr const index_t* origins = planned::value.origins + step.first_access;
  static constexpr index_t row_length = plan::span_of(step, planned::tables.sizes.data(), 0, step.row_loops);
  static constexpr index_t rows = plan::span_of(step, planned::tables.sizes.data(), step.row_loops, step.loops);
  static constexpr index_t kept_bytes = kept_rows_of(planned::tables, step) * kept_row_bytes(row_length);

  template <int N> using accumulator =
      accumulator_functions<typename kernel::nth<id, N>::op, typename kernel::nth<id, N>::value_type, Arch>;

  // N are the reductions across rows. Each is one block, and accumulates in its result.
  template <int... N> WEFT_DETAIL_INLINE static void run_loops(const kernel::launch& launch, kernel_tile& tile,
                                                               std::byte* const* bases,
                                                               std::integer_sequence<int, N...>) {
    constexpr plan::column_shape<index_t> shape = sizeof...(N) == 0 ? plan::column_shape<index_t>{} : sizes.columns();
    std::byte* const results[] = {
        bases[kernel::nth<id, N>::access] +
            origins[kernel::nth<id, N>::access] * index_t{sizeof(typename kernel::nth<id, N>::value_type)}...,
        nullptr};
    tile.accumulators = results;
    tile.group_rows = shape.terms;
    (accumulator<N>::clear(results[kernel::nth<id, N>::accumulator], shape.groups * row_length), ...);
    loop_body<Arch, id>::template run_static<static_step>(launch, tile, bases);
    (accumulator<N>::finish(results[kernel::nth<id, N>::accumulator], shape.groups * row_length, shape.terms), ...);
  }

  template <int... A>
  WEFT_DETAIL_INLINE static void launch_with(const kernel::launch& launch, std::integer_sequence<int, A...>) {
    std::byte* const bases[] = {launch.base(A)..., nullptr};
    run(bases, launch.failure);
  }

  __attribute__((noinline, flatten)) static void call(std::byte* const* bases, kernel::check_failure* failure) {
    run(bases, failure);
  }

  __attribute__((flatten)) static void launch_alone(const void*, const kernel::launch& launch) {
    launch_with(launch, std::make_integer_sequence<int, step.accesses>{});
  }
};

}  // namespace weft::detail::cpu_backend
