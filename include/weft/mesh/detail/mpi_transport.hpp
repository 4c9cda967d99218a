// Collectives through MPI. A GPU's arrays go by way of the host.
#pragma once

#include <weft/detail/exec/session_state.hpp>
#include <weft/mesh/detail/collective_args.hpp>
#include <weft/mesh/detail/job.hpp>

namespace weft::detail::mesh_impl {

class mpi_transport {
 public:
  explicit mpi_transport(const exec::session_state& state) : space_(state.space()) {}

  void run(job& this_job, collective_args args) {
    if (space_.device() == nullptr) return run_on_host(this_job, args);
    if (args.kind == collective_kind::start_all_reduce_sum) args.kind = collective_kind::all_reduce_sum;
    std::byte* const device_result = args.receive_buffer;
    staged_operand_.reserve(args.bytes());
    staged_result_.reserve(args.result_bytes());
    space_.copy(staged_operand_.data(), args.send_buffer, args.bytes());
    space_.synchronize();
    args.send_buffer = staged_operand_.data();
    args.receive_buffer = staged_result_.data();
    run_on_host(this_job, args);
    space_.copy(device_result, args.receive_buffer, args.result_bytes());
  }

  static void wait(job& this_job) { this_job.wait_for_requests(); }

 private:
  // Half floats and bools are only moved, and never reduced.
  static MPI_Datatype type_for(dtype type) {
    const dtype_traits& traits = traits_of(type);
    if (traits.is_half) return MPI_UINT16_T;
    if (traits.is_floating) return type == dtype::float64 ? MPI_DOUBLE : MPI_FLOAT;
    if (type == dtype::int8) return MPI_INT8_T;
    if (traits.is_signed) return type == dtype::int64 ? MPI_INT64_T : MPI_INT32_T;
    return MPI_UINT8_T;
  }

  static void run_on_host(job& this_job, const collective_args& args) {
    const watchdog::waiting guard(this_job.timer);
    MPI_Comm comm = this_job.comms.of(args.group);
    MPI_Datatype type = type_for(args.type);
    const auto reduce = [&](MPI_Op op) {
      MPI_Allreduce(args.send_buffer, args.receive_buffer, args.count, type, op, comm);
    };
    switch (args.kind) {
      case collective_kind::all_reduce_sum:
        return reduce(MPI_SUM);
      case collective_kind::all_reduce_max:
        return reduce(MPI_MAX);
      case collective_kind::all_reduce_min:
        return reduce(MPI_MIN);
      case collective_kind::start_all_reduce_sum:
        MPI_Iallreduce(args.send_buffer, args.receive_buffer, args.count, type, MPI_SUM, comm,
                       &this_job.pending_requests.emplace_back());
        return;
      case collective_kind::all_gather:
        MPI_Allgather(args.send_buffer, args.count, type, args.receive_buffer, args.count, type, comm);
        return;
      case collective_kind::broadcast:
        if (this_job.comms.rank() == args.root)
          exec::memory_space().copy(args.receive_buffer, args.send_buffer, args.bytes());
        MPI_Bcast(args.receive_buffer, args.count, type, args.root, comm);
        return;
      default:
        send_receive(args, this_job.comms.rank(), type, comm);
    }
  }

  static void send_receive(const collective_args& args, int rank, MPI_Datatype type, MPI_Comm comm) {
    const int receiver = args.peer(rank, 1), sender = args.peer(rank, -1);
    if (sender == none) exec::memory_space().clear(args.receive_buffer, args.bytes());
    MPI_Sendrecv(args.send_buffer, args.count, type, receiver == none ? MPI_PROC_NULL : receiver, 0,
                 args.receive_buffer, args.count, type, sender == none ? MPI_PROC_NULL : sender, 0, comm,
                 MPI_STATUS_IGNORE);
  }

  exec::memory_space space_;
  exec::scratch_memory staged_operand_, staged_result_;
};

template <class Target> struct transport_for {
  using type = mpi_transport;
};

}  // namespace weft::detail::mesh_impl
