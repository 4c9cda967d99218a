// Collectives between GPUs through NCCL, in order with the session's kernels. MPI only passes NCCL's unique id around.
#pragma once

#include <nccl.h>

#include <memory>
#include <string>
#include <weft/detail/cuda/back_end.hpp>
#include <weft/mesh/detail/mpi_transport.hpp>

namespace weft::detail::mesh_impl {

inline void require_nccl(ncclResult_t status, const char* call) {
  if (status != ncclSuccess) fail("mesh", std::string(call) + " failed: " + ncclGetErrorString(status));
}

#define WEFT_DETAIL_NCCL(call) require_nccl(call, #call)

// One group's communicator on one GPU, and a stream on which its all-reduces run beside the kernels.
class nccl_group {
 public:
  cuda_backend::unique_handle<ncclComm_t> comm{[](ncclComm_t handle) { ncclCommDestroy(handle); }};
  cuda_backend::unique_handle<cudaStream_t> side_stream{
      [](cudaStream_t handle) { cuda_backend::ignore_status(cudaStreamDestroy(handle)); }};

  explicit nccl_group(MPI_Comm mpi_comm) {
    int rank = 0, size = 0;
    MPI_Comm_rank(mpi_comm, &rank);
    MPI_Comm_size(mpi_comm, &size);
    ncclUniqueId id{};
    if (rank == 0) WEFT_DETAIL_NCCL(ncclGetUniqueId(&id));
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, mpi_comm);
    WEFT_DETAIL_NCCL(ncclCommInitRank(comm.receive(), size, id, rank));
    WEFT_DETAIL_CHECKED(cudaStreamCreateWithFlags(side_stream.receive(), cudaStreamNonBlocking));
    WEFT_DETAIL_CHECKED(cudaEventCreateWithFlags(event_.receive(), cudaEventDisableTiming));
  }

  // What `later` is given from now on waits for what `earlier` has been given so far.
  void order(cudaStream_t earlier, cudaStream_t later) {
    WEFT_DETAIL_CHECKED(cudaEventRecord(event_.get(), earlier));
    WEFT_DETAIL_CHECKED(cudaStreamWaitEvent(later, event_.get(), 0));
  }

 private:
  cuda_backend::unique_handle<cudaEvent_t> event_{
      [](cudaEvent_t handle) { cuda_backend::ignore_status(cudaEventDestroy(handle)); }};
};

class nccl_transport {
 public:
  explicit nccl_transport(const exec::session_state& state)
      : device_(static_cast<cuda_backend::cuda_memory&>(*state.device).device) {}

  void run(job& this_job, const collective_args& args) {
    nccl_group& group = group_for(this_job, args.group);
    ncclComm_t comm = group.comm.get();
    cudaStream_t stream = device_.lend_stream();
    const auto bytes = static_cast<std::size_t>(args.bytes());
    if (args.kind == collective_kind::all_gather) {
      WEFT_DETAIL_NCCL(ncclAllGather(args.send_buffer, args.receive_buffer, bytes, ncclUint8, comm, stream));
    } else if (args.kind == collective_kind::broadcast) {
      WEFT_DETAIL_NCCL(ncclBroadcast(args.send_buffer, args.receive_buffer, bytes, ncclUint8, args.root, comm, stream));
    } else if (traits_of(args.kind).is_point_to_point) {
      send_receive(args, this_job.comms.rank(), comm);
    } else if (args.kind == collective_kind::start_all_reduce_sum) {
      group.order(stream, group.side_stream.get());
      run_all_reduce(args, comm, group.side_stream.get());
      this_job.wait_for_nccl = [&group] {
        cuda_backend::ignore_status(cudaStreamSynchronize(group.side_stream.get()));
      };
    } else {
      run_all_reduce(args, comm, stream);
    }
  }

  void wait(job& this_job) {
    nccl_group& group = group_for(this_job, world_group::value);
    group.order(group.side_stream.get(), device_.lend_stream());
  }

 private:
  nccl_group& group_for(job& this_job, const rank_group& group) const {
    const bool is_all = group.is_world() || group.size() == this_job.comms.size();
    std::shared_ptr<void>& cached =
        this_job.nccl_groups[mix(is_all ? world_group::id : group.id(), static_cast<hash_t>(device_.options().device))];
    if (!cached) {
      const watchdog::waiting guard(this_job.timer);
      cached = std::make_shared<nccl_group>(this_job.comms.of(group));
    }
    return *static_cast<nccl_group*>(cached.get());
  }

  // Half floats are reduced as float32, and bools never.
  static ncclDataType_t type_for(dtype type) {
    const dtype_traits& traits = traits_of(type);
    if (traits.is_floating) return type == dtype::float64 ? ncclFloat64 : ncclFloat32;
    if (traits.is_signed) return type == dtype::int64 ? ncclInt64 : ncclInt32;
    return ncclUint8;
  }

  static void run_all_reduce(const collective_args& args, ncclComm_t comm, cudaStream_t stream) {
    const ncclRedOp_t op = args.kind == collective_kind::all_reduce_max
                               ? ncclMax
                               : (args.kind == collective_kind::all_reduce_min ? ncclMin : ncclSum);
    WEFT_DETAIL_NCCL(ncclAllReduce(args.send_buffer, args.receive_buffer, static_cast<std::size_t>(args.count),
                                   type_for(args.type), op, comm, stream));
  }

  void send_receive(const collective_args& args, int rank, ncclComm_t comm) {
    const int receiver = args.peer(rank, 1), sender = args.peer(rank, -1);
    const auto bytes = static_cast<std::size_t>(args.bytes());
    if (sender == none) device_.fill(args.receive_buffer, 0, args.bytes());
    WEFT_DETAIL_NCCL(ncclGroupStart());
    if (receiver != none)
      WEFT_DETAIL_NCCL(ncclSend(args.send_buffer, bytes, ncclUint8, receiver, comm, device_.stream()));
    if (sender != none)
      WEFT_DETAIL_NCCL(ncclRecv(args.receive_buffer, bytes, ncclUint8, sender, comm, device_.stream()));
    WEFT_DETAIL_NCCL(ncclGroupEnd());
  }

  cuda_backend::device& device_;
};

#undef WEFT_DETAIL_NCCL

template <class Blas, class Dnn> struct transport_for<cuda_backend::target<Blas, Dnn>> {
  using type = nccl_transport;
};

}  // namespace weft::detail::mesh_impl
