// One group's NCCL communicator on one GPU, and its collectives.
#pragma once

#include <nccl.h>

#include <string>
#include <weft/detail/cuda/unique_handle.hpp>
#include <weft/mesh/detail/collective_args.hpp>

namespace weft::detail::mesh_impl {

// NCCL's codes say little, so with its last warning.
inline std::string nccl_error_text(ncclResult_t status) {
  const std::string warning = ncclGetLastError(nullptr);
  return ncclGetErrorString(status) + (warning.empty() ? "" : ": " + warning);
}

inline void require_nccl(ncclResult_t status, const char* call) {
  if (status != ncclSuccess) fail("mesh", std::string(call) + " failed: " + nccl_error_text(status));
}

class nccl_communicator {
 public:
  // On the current GPU. `broadcast` takes the id from the group's first rank to the others.
  nccl_communicator(int rank_in_group, int size, const auto& broadcast) {
    ncclUniqueId id{};
    if (rank_in_group == 0) require_nccl(ncclGetUniqueId(&id), "ncclGetUniqueId");
    broadcast(id);
    require_nccl(ncclCommInitRank(comm_.receive(), size, id, rank_in_group), "ncclCommInitRank");
  }

  // `rank` is in the whole job.
  void enqueue(const collective_args& args, int rank, cudaStream_t stream) const {
    const auto bytes = static_cast<std::size_t>(args.bytes());
    if (args.kind == collective_kind::all_gather) {
      require_nccl(ncclAllGather(args.send_buffer, args.receive_buffer, bytes, ncclUint8, comm_.get(), stream),
                   "ncclAllGather");
    } else if (args.kind == collective_kind::broadcast) {
      require_nccl(
          ncclBroadcast(args.send_buffer, args.receive_buffer, bytes, ncclUint8, args.root, comm_.get(), stream),
          "ncclBroadcast");
    } else if (traits_of(args.kind).is_point_to_point) {
      send_receive(args, rank, stream);
    } else {
      require_nccl(ncclAllReduce(args.send_buffer, args.receive_buffer, static_cast<std::size_t>(args.count),
                                 type_for(args.type), reduction_for(args.kind), comm_.get(), stream),
                   "ncclAllReduce");
    }
  }

  // Of work that was enqueued without one, such as a lost connection. That work may never end.
  [[nodiscard]] ncclResult_t asynchronous_error() const {
    ncclResult_t found = ncclSuccess;
    if (comm_.get() == nullptr) return found;
    const ncclResult_t status = ncclCommGetAsyncError(comm_.get(), &found);
    if (status != ncclSuccess) return status;
    return found == ncclInProgress ? ncclSuccess : found;
  }

  void abort() { comm_.reset(); }

  // This waits for the group's other ranks on the machine to do the same.
  void close() {
    comm_.reset([](ncclComm_t handle) { ncclCommDestroy(handle); });
  }

 private:
  // Half floats are reduced as float32, and bools never.
  static ncclDataType_t type_for(dtype type) {
    const dtype_traits& traits = traits_of(type);
    if (traits.is_floating) return type == dtype::float64 ? ncclFloat64 : ncclFloat32;
    if (type == dtype::int8) return ncclInt8;
    if (traits.is_signed) return type == dtype::int64 ? ncclInt64 : ncclInt32;
    return ncclUint8;
  }

  static ncclRedOp_t reduction_for(collective_kind kind) {
    if (kind == collective_kind::all_reduce_max) return ncclMax;
    return kind == collective_kind::all_reduce_min ? ncclMin : ncclSum;
  }

  void send_receive(const collective_args& args, int rank, cudaStream_t stream) const {
    const int receiver = args.peer(rank, 1), sender = args.peer(rank, -1);
    const auto bytes = static_cast<std::size_t>(args.bytes());
    if (sender == none) WEFT_DETAIL_CHECKED(cudaMemsetAsync(args.receive_buffer, 0, bytes, stream));
    require_nccl(ncclGroupStart(), "ncclGroupStart");
    const ncclResult_t sent =
        receiver == none ? ncclSuccess : ncclSend(args.send_buffer, bytes, ncclUint8, receiver, comm_.get(), stream);
    const ncclResult_t received =
        sender == none ? ncclSuccess : ncclRecv(args.receive_buffer, bytes, ncclUint8, sender, comm_.get(), stream);
    const ncclResult_t ended = ncclGroupEnd();  // or the thread's later calls would join this group
    require_nccl(sent, "ncclSend");
    require_nccl(received, "ncclRecv");
    require_nccl(ended, "ncclGroupEnd");
  }

  cuda_backend::unique_handle<ncclComm_t> comm_{[](ncclComm_t handle) { ncclCommAbort(handle); }};
};

}  // namespace weft::detail::mesh_impl
