// Gives a GPU's collectives to NCCL. MPI only passes NCCL's unique id around.
#pragma once

#include <memory>
#include <weft/detail/cuda/back_end.hpp>
#include <weft/mesh/detail/mpi_transport.hpp>
#include <weft/mesh/detail/nccl_collectives.hpp>

namespace weft::detail::mesh_impl {

class nccl_transport {
 public:
  explicit nccl_transport(const exec::session_state& state)
      : device_(static_cast<cuda_backend::cuda_memory&>(*state.device).device) {}

  void run(job& this_job, const collective_args& args) {
    collectives_of(this_job).run(device_, args, [&](ncclUniqueId& id) {
      MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, this_job.comms.of(args.group));
    });
  }

  void wait(job& this_job) { collectives_of(this_job).join_started(device_); }

 private:
  static nccl_collectives& collectives_of(job& this_job) {
    if (!this_job.nccl)
      this_job.nccl = std::make_unique<nccl_collectives>(this_job.comms.rank(), this_job.comms.size(), this_job.timer);
    return static_cast<nccl_collectives&>(*this_job.nccl);
  }

  cuda_backend::device& device_;
};

template <class Blas, class Dnn> struct transport_for<cuda_backend::target<Blas, Dnn>> {
  using type = nccl_transport;
};

}  // namespace weft::detail::mesh_impl
