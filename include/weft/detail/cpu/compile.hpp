// Chooses the CPU's driver and code for a kernel.
#pragma once

#include <array>
#include <utility>
#include <weft/core/session_options.hpp>
#include <weft/detail/cpu/block_body.hpp>
#include <weft/detail/cpu/byte_body.hpp>
#include <weft/detail/cpu/drivers.hpp>
#include <weft/detail/cpu/loop_body.hpp>
#include <weft/detail/cpu/narrow_winograd.hpp>
#include <weft/detail/cpu/routine.hpp>
#include <weft/detail/cpu/scatter.hpp>

namespace weft::detail::cpu_backend {

template <class Target, hash_t Id> constexpr kernel::compiled compile(std::integral_constant<hash_t, Id>) {
  using fused = kernel::with_id<Id>;
  using arch = typename Target::arch;

  if constexpr (fused::kind == plan::step_kind::scatter) {
    using scatter = kernel::nth<Id, 0>;
    constexpr dtype index_type = scatter::index_type;
    using driver = scatter_driver<typename scatter::op, typename scatter::value_type, cpp_type<index_type>, Target>;
    return {.code = nullptr, .run = &driver::run, .need = &driver::need};
  } else if constexpr (fused::kind == plan::step_kind::routine) {
    using op = typename kernel::nth<Id, 0>::op;
    using driver = routine_driver<op, single_thread<Target>, decltype(&op::template run<single_thread<Target>>)>;
    return {.code = nullptr, .run = &driver::run, .need = &driver::need};
  } else if constexpr (fused::kind == plan::step_kind::gemm) {
    using types = kernel::gemm_types<Id>;
    using T = typename types::right;
    using direct =
        std::conditional_t<half_precision<T>, narrow_gemm_driver<typename types::left, T, arch>, gemm_driver<T, arch>>;
    using winograd = std::conditional_t<half_precision<T>, narrow_winograd_driver<typename types::left, T, arch>,
                                        winograd_driver<T, arch>>;
    using driver = std::conditional_t<fused::windowed && floating_element<T>, winograd, direct>;
    kernel::compiled gemm{.code = &loop_body<arch, Id>::code, .run = &run_with<driver>, .need = &need_of<driver>};
    if constexpr (!fused::windowed || !half_precision<T>) gemm.pack = &pack_with<driver>;
    return gemm;
  } else if constexpr (fused::staged || fused::short_rows) {
    using driver = block_driver<arch>;
    return {.code = &block_body<arch, Id>::code, .run = &run_with<driver>, .need = &need_of<driver>};
  } else if constexpr (is_byte_kernel<Id>()) {
    using driver = loop_driver<arch>;
    return {.code = &byte_body<arch, Id>::code, .run = &run_with<driver>, .need = &need_of<driver>};
  } else {
    constexpr bool reduces = plan::traits_of(fused::kind).accumulates;
    using driver = std::conditional_t<reduces, reduction_driver<arch>, loop_driver<arch>>;

    return {.code = &loop_body<arch, Id>::code, .run = &run_with<driver>, .need = &need_of<driver>};
  }
}

}  // namespace weft::detail::cpu_backend
