// The CPU's code for each kernel of a program.
#pragma once

#include <array>
#include <utility>
#include <weft/core/session_options.hpp>
#include <weft/detail/cpu/drivers.hpp>
#include <weft/detail/cpu/loop_body.hpp>
#include <weft/detail/cpu/routine.hpp>
#include <weft/detail/cpu/scatter.hpp>

namespace weft::detail::cpu_backend {

template <class Target, hash_t Id> constexpr kernel::compiled compile(std::integral_constant<hash_t, Id>) {
  using fused = kernel::with_id<Id>;
  using arch = typename Target::arch;

  if constexpr (fused::kind == plan::step_kind::scatter) {
    using only = kernel::nth<Id, 0>;
    constexpr auto index_type = static_cast<dtype>(only::parameter);
    using driver =
        scatter_driver<typename only::op, typename only::value_type, decltype(zero_of<index_type>()), Target>;
    return {nullptr, &driver::run, &driver::need};
  } else if constexpr (fused::kind == plan::step_kind::routine) {
    using op = typename kernel::nth<Id, 0>::op;
    using driver = routine_driver<op, Target, decltype(&op::template run<single_thread<Target>>)>;
    return {nullptr, &driver::run, &driver::need};
  } else if constexpr (fused::kind == plan::step_kind::gemm) {
    using T = kernel::gemm_type<Id>;
    using plain = matmul_driver<T, arch>;
    using driver = std::conditional_t<fused::windowed && std::is_floating_point_v<T>, winograd_driver<T, arch>, plain>;
    return {&loop_body<arch, Id>::code, &run_with<driver>, &need_of<driver>, &pack_with<plain>};
  } else {
    constexpr bool reduces = fused::kind == plan::step_kind::long_rows || fused::kind == plan::step_kind::columns;
    using driver = std::conditional_t<reduces, reduction_launch<arch>, loop_launch<arch>>;

    return {&loop_body<arch, Id>::code, &run_with<driver>, &need_of<driver>};
  }
}

}  // namespace weft::detail::cpu_backend
