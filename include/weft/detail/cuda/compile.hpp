// Chooses the GPU's kernel for a step.
#pragma once

#include <weft/detail/cuda/elementwise.hpp>
#include <weft/detail/cuda/gemm.hpp>
#include <weft/detail/cuda/reduction.hpp>
#include <weft/detail/cuda/routine.hpp>
#include <weft/detail/cuda/scatter.hpp>

#ifdef WEFT_WITH_CUBLAS
#include <weft/detail/cuda/blas.hpp>
#endif
#ifdef WEFT_WITH_CUDNN
#include <weft/detail/cuda/dnn.hpp>
#endif

namespace weft::detail::cuda_backend {

// The libraries are part of the type, so files built with and without them never emit one symbol with two bodies.
template <class Blas, class Dnn> struct target {
  using blas = Blas;
  using dnn = Dnn;
};

#if defined(WEFT_WITH_CUBLAS) && defined(WEFT_WITH_CUDNN)
using native = target<blas, dnn>;
#elif defined(WEFT_WITH_CUBLAS)
using native = target<blas, no_library>;
#elif defined(WEFT_WITH_CUDNN)
using native = target<no_library, dnn>;
#else
using native = target<no_library, no_library>;
#endif

// nvcc's pass for the host does not see a kernel's operations, but users' operations must be registered there.
template <hash_t Id, int... N> constexpr void enlist_operations(std::integer_sequence<int, N...>) {
  [[maybe_unused]] const auto register_name = []<class Op>(mp::mp_identity<Op>) {
    if constexpr (requires { Op::register_name(); }) Op::register_name();
  };
  (register_name(mp::mp_identity<typename kernel::nth<Id, N>::op>{}), ...);
}

template <class Driver> constexpr kernel::compiled entry_points_of() {
  return {.code = nullptr, .run = &Driver::run, .need = &Driver::need};
}

// RowLoops and OuterLoops are the most loops within a row, and around it, of the steps that run this kernel.
template <class Target, int RowLoops, int OuterLoops, hash_t Id>
constexpr kernel::compiled compile(std::integral_constant<hash_t, Id>) {
  using fused = kernel::with_id<Id>;
  if constexpr (fused::kind == plan::step_kind::scatter) {
    using scatter = kernel::nth<Id, 0>;
    constexpr dtype index_type = scatter::index_type;
    return entry_points_of<scatter_driver<typename scatter::op, typename scatter::value_type, cpp_type<index_type>>>();
  } else if constexpr (fused::kind == plan::step_kind::routine) {
    using op = typename kernel::nth<Id, 0>::op;
    return entry_points_of<routine_driver<op, decltype(&op::template run<thread_block>)>>();
  } else {
    enlist_operations<Id>(kernel::instructions_with<Id, kernel::any_section, opcode::map>{});
    constexpr int accesses = fused::accesses;
    using loops_type = loop_nest<accesses, RowLoops, OuterLoops>;
    if constexpr (fused::kind == plan::step_kind::gemm) {
      return entry_points_of<gemm_driver<Target, Id, loops_type>>();
    } else if constexpr (fused::kind == plan::step_kind::elements) {
      return entry_points_of<elementwise_driver<Id, loops_type>>();
    } else {
      return entry_points_of<reduction_driver<Id, loops_type>>();
    }
  }
}

}  // namespace weft::detail::cuda_backend
