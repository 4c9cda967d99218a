// Collectives between GPUs through NCCL, in order with the session's kernels. MPI only introduces the ranks.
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

// One group's communicator on one GPU, and a stream on which its sums run beside the kernels.
class nccl_group {
 public:
  cuda_backend::held<ncclComm_t> ranks{[](ncclComm_t own) { ncclCommDestroy(own); }};
  cuda_backend::held<cudaStream_t> side{[](cudaStream_t own) { cuda_backend::tolerate(cudaStreamDestroy(own)); }};

  explicit nccl_group(MPI_Comm members) {
    int rank = 0, size = 0;
    MPI_Comm_rank(members, &rank);
    MPI_Comm_size(members, &size);
    ncclUniqueId id{};
    if (rank == 0) WEFT_DETAIL_NCCL(ncclGetUniqueId(&id));
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, members);
    WEFT_DETAIL_NCCL(ncclCommInitRank(ranks.receive(), size, id, rank));
    WEFT_DETAIL_CHECKED(cudaStreamCreateWithFlags(side.receive(), cudaStreamNonBlocking));
    WEFT_DETAIL_CHECKED(cudaEventCreateWithFlags(event_.receive(), cudaEventDisableTiming));
  }

  // What `later` is given from now on waits for what `earlier` has been given so far.
  void order(cudaStream_t earlier, cudaStream_t later) {
    WEFT_DETAIL_CHECKED(cudaEventRecord(event_.get(), earlier));
    WEFT_DETAIL_CHECKED(cudaStreamWaitEvent(later, event_.get(), 0));
  }

 private:
  cuda_backend::held<cudaEvent_t> event_{[](cudaEvent_t own) { cuda_backend::tolerate(cudaEventDestroy(own)); }};
};

class nccl_transport {
 public:
  explicit nccl_transport(const session_state& state) : device_(static_cast<cuda_memory&>(*state.device).own) {}

  void send(job& own, const transfer& what) {
    nccl_group& group = group_for(own, what.group);
    ncclComm_t ranks = group.ranks.get();
    cudaStream_t stream = device_.lend_stream();
    const auto bytes = static_cast<std::size_t>(what.bytes());
    if (what.kind == collective_kind::gather) {
      WEFT_DETAIL_NCCL(ncclAllGather(what.from, what.to, bytes, ncclUint8, ranks, stream));
    } else if (what.kind == collective_kind::broadcast) {
      WEFT_DETAIL_NCCL(ncclBroadcast(what.from, what.to, bytes, ncclUint8, what.number, ranks, stream));
    } else if (what.kind >= collective_kind::shift) {
      exchange(what, own.ranks.rank(), ranks);
    } else if (what.kind == collective_kind::start_sum) {
      group.order(stream, group.side.get());
      reduce(what, ranks, group.side.get());
      own.finish_on_device = [&group] { cuda_backend::tolerate(cudaStreamSynchronize(group.side.get())); };
    } else {
      reduce(what, ranks, stream);
    }
  }

  void wait(job& own) {
    nccl_group& group = group_for(own, everyone::value);
    group.order(group.side.get(), device_.lend_stream());
  }

 private:
  nccl_group& group_for(job& own, const rank_group& group) const {
    const bool is_all = group.is_everyone() || group.size() == own.ranks.size();
    std::shared_ptr<void>& known =
        own.on_device[mix(is_all ? everyone::id : group.id(), static_cast<hash_t>(device_.options().device))];
    if (!known) {
      const watchdog::waiting guard(own.dog);
      known = std::make_shared<nccl_group>(own.ranks.of(group));
    }
    return *static_cast<nccl_group*>(known.get());
  }

  static void reduce(const transfer& what, ncclComm_t ranks, cudaStream_t stream) {
    const ncclDataType_t types[] = {ncclFloat32, ncclFloat64, ncclInt32, ncclInt64, ncclUint8};
    const ncclRedOp_t how =
        what.kind == collective_kind::max ? ncclMax : (what.kind == collective_kind::min ? ncclMin : ncclSum);
    WEFT_DETAIL_NCCL(ncclAllReduce(what.from, what.to, static_cast<std::size_t>(what.count),
                                   types[static_cast<int>(what.type)], how, ranks, stream));
  }

  void exchange(const transfer& what, int rank, ncclComm_t ranks) {
    const int receiver = what.neighbour(rank, 1), sender = what.neighbour(rank, -1);
    const auto bytes = static_cast<std::size_t>(what.bytes());
    if (sender == none) device_.fill(what.to, 0, what.bytes());
    WEFT_DETAIL_NCCL(ncclGroupStart());
    if (receiver != none) WEFT_DETAIL_NCCL(ncclSend(what.from, bytes, ncclUint8, receiver, ranks, device_.stream()));
    if (sender != none) WEFT_DETAIL_NCCL(ncclRecv(what.to, bytes, ncclUint8, sender, ranks, device_.stream()));
    WEFT_DETAIL_NCCL(ncclGroupEnd());
  }

  cuda_backend::device& device_;
};

#undef WEFT_DETAIL_NCCL

template <class Blas, class Dnn> struct transport_for<cuda_backend::target<Blas, Dnn>> {
  using type = nccl_transport;
};

}  // namespace weft::detail::mesh_impl
