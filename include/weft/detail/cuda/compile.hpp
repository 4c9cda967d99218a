// Chooses the GPU's kernel for a step.
#pragma once

#include <weft/detail/cuda/elements.hpp>
#include <weft/detail/cuda/gemm.hpp>
#include <weft/detail/cuda/routine.hpp>
#include <weft/detail/cuda/rows.hpp>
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

// The host's pass of nvcc does not see a kernel's operations, but those of users must be listed there.
template <hash_t Id, int... N> constexpr void enlist_operations(std::integer_sequence<int, N...>) {
  [[maybe_unused]] const auto enlist = []<class Op>(mp::mp_identity<Op>) {
    if constexpr (requires { Op::enlist(); }) Op::enlist();
  };
  (enlist(mp::mp_identity<typename kernel::nth<Id, N>::op>{}), ...);
}

template <class Driver> constexpr kernel::compiled entries_of() { return {nullptr, &Driver::run, &Driver::need}; }

// The most loops within a row, and around it, of the steps that run this kernel.
template <class Target, int RowLoops, int OuterLoops, hash_t Id>
constexpr kernel::compiled compile(std::integral_constant<hash_t, Id>) {
  using fused = kernel::with_id<Id>;
  if constexpr (fused::kind == plan::step_kind::scatter) {
    using only = kernel::nth<Id, 0>;
    constexpr auto index_type = static_cast<dtype>(only::parameter);
    return entries_of<scatter_driver<typename only::op, typename only::value_type, decltype(zero_of<index_type>())>>();
  } else if constexpr (fused::kind == plan::step_kind::routine) {
    using op = typename kernel::nth<Id, 0>::op;
    return entries_of<routine_driver<op, decltype(&op::template run<block_threads>)>>();
  } else {
    enlist_operations<Id>(kernel::numbers<Id, kernel::any_section, opcode::map, opcode::map>{});
    constexpr int accesses = fused::accesses;
    using range = nest<accesses, RowLoops, OuterLoops>;
    if constexpr (fused::kind == plan::step_kind::gemm) {
      return entries_of<product_driver<Target, Id, kernel::gemm_type<Id>, range>>();
    } else if constexpr (fused::kind == plan::step_kind::elements) {
      return entries_of<element_driver<Id, range>>();
    } else {
      return entries_of<row_driver<Id, range>>();
    }
  }
}

}  // namespace weft::detail::cuda_backend
