// The session's step for a collective.
#pragma once

#include <string>
#include <weft/mesh/detail/lockstep.hpp>
#include <weft/mesh/detail/mpi_transport.hpp>

#if defined(WEFT_WITH_NCCL) && defined(WEFT_DETAIL_HAS_CUDA)
#include <weft/mesh/detail/nccl_transport.hpp>
#endif

namespace weft::detail {
namespace mesh_impl {

template <class Transport> class collective_step final : public exec::call_step {
 public:
  collective_step(const collective_info& info, const exec::session_state& state)
      : info_(info), space_(state.space()), transport_(state) {
    const job& this_job = job::current("run");
    if (!info.group.is_world()) this_job.require_size("run", info.group.mesh_size());
    if (info.kind == collective_kind::broadcast && info.root >= this_job.comms.size()) {
      fail("mesh::broadcast",
           "there is no rank " + std::to_string(info.root) + "; the job has " + std::to_string(this_job.comms.size()));
    }
  }

  void run(const kernel::launch& launch, exec::extent_values&) override {
    job& this_job = job::current("run");
    if (info_.kind == collective_kind::group_rank)
      return space_.store(launch.base(0), info_.group.rank_in_group(this_job.comms.rank()));
    if (info_.kind == collective_kind::wait) return transport_.wait(this_job);
    const std::byte* const operand = launch.base(0);
    std::byte* const result = launch.base(1);
    transport_.run(this_job, {info_, operand, result, static_cast<int>(launch.routine().items)});
  }

  [[nodiscard]] exec::lockstep_code lockstep_needs() const override {
    return {&program_lockstep::make, info_.group.has_layout()};
  }

 private:
  collective_info info_;
  exec::memory_space space_;
  Transport transport_;
};

}  // namespace mesh_impl

namespace exec {

template <class Target, class Op> struct collective_call_hook<Target, Op, call_kind::collective> {
  static owned<call_step> make_step(session_state& state, int) {
    return owned<call_step>(
        new mesh_impl::collective_step<typename mesh_impl::transport_for<Target>::type>(Op::info, state));
  }

  static constexpr call_code code{.make = &make_step, .binds = false};
};

}  // namespace exec
}  // namespace weft::detail
