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

template <class Driver, class Code> struct chosen_kernel {
  using driver = Driver;
  const Code* code;
};

template <class Driver, class Code = void> constexpr chosen_kernel<Driver, Code> driven_by(const Code* code = nullptr) {
  return {code};
}

template <class Target, hash_t Id> constexpr auto choose_kernel() {
  using fused = kernel::with_id<Id>;
  using arch = typename Target::arch;

  if constexpr (fused::kind == plan::step_kind::scatter) {
    using scatter = kernel::nth<Id, 0>;
    constexpr dtype index_type = scatter::index_type;
    return driven_by<
        scatter_driver<typename scatter::op, typename scatter::value_type, cpp_type<index_type>, Target>>();
  } else if constexpr (fused::kind == plan::step_kind::routine) {
    using op = typename kernel::nth<Id, 0>::op;
    return driven_by<routine_driver<op, single_thread<Target>, decltype(&op::template run<single_thread<Target>>)>>();
  } else if constexpr (fused::kind == plan::step_kind::gemm) {
    using types = kernel::gemm_types<Id>;
    using T = typename types::right;
    using direct =
        std::conditional_t<half_precision<T>, narrow_gemm_driver<typename types::left, T, arch>, gemm_driver<T, arch>>;
    using winograd = std::conditional_t<half_precision<T>, narrow_winograd_driver<typename types::left, T, arch>,
                                        winograd_driver<T, arch>>;
    return driven_by<std::conditional_t<fused::windowed && floating_element<T>, winograd, direct>>(
        &loop_body<arch, Id>::code);
  } else if constexpr (fused::staged || fused::short_rows) {
    return driven_by<block_driver<arch>>(&block_body<arch, Id>::code);
  } else if constexpr (is_byte_kernel<Id>()) {
    return driven_by<loop_driver<arch>>(&byte_body<arch, Id>::code);
  } else {
    constexpr bool reduces = plan::traits_of(fused::kind).accumulates;
    return driven_by<std::conditional_t<reduces, reduction_driver<arch>, loop_driver<arch>>>(
        &loop_body<arch, Id>::code);
  }
}

template <class Target, hash_t Id> constexpr kernel::compiled compile(std::integral_constant<hash_t, Id>) {
  using fused = kernel::with_id<Id>;
  using driver = typename decltype(choose_kernel<Target, Id>())::driver;
  kernel::compiled chosen{.code = choose_kernel<Target, Id>().code, .run = &run_with<driver>, .need = &need_of<driver>};
  if constexpr (fused::kind == plan::step_kind::gemm) {
    if constexpr (!fused::windowed || !half_precision<typename kernel::gemm_types<Id>::right>)
      chosen.pack = &pack_with<driver>;
  }
  return chosen;
}

}  // namespace weft::detail::cpu_backend
