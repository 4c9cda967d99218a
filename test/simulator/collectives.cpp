// NCCL between processes of one machine. A message is a temporary file, and an operation is work in a stream that waits
// for its messages, for ever unless its communicator is aborted.
#include <nccl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "internals.hpp"

namespace simulator {
namespace {

// One rank's end of a communicator. Work in a stream keeps it alive.
class channel {
 public:
  const int rank, size, device = current_device();
  std::atomic<bool> is_aborted = false, has_error = false;

  channel(const ncclUniqueId& id, int own_rank, int ranks)
      : rank(own_rank), size(ranks), name_(id.internal), sent_(ranks), received_(ranks) {}

  // `call` says what the receiver must be doing.
  void send(int peer, const std::string& call, const void* from, std::size_t bytes) {
    const std::string path = path_of(rank, peer, sent_[peer]++);
    (std::ofstream(path + ".part", std::ios::binary) << call << '\n')
        .write(static_cast<const char*>(from), static_cast<std::streamsize>(bytes));
    std::filesystem::rename(path + ".part", path);
  }

  void receive(int peer, const std::string& call, void* to, std::size_t bytes) {
    const std::string path = path_of(peer, rank, received_[peer]++);
    if (!wait_until([&] { return std::filesystem::exists(path); })) return;
    std::ifstream file(path, std::ios::binary);
    std::string others_call;
    std::getline(file, others_call);
    if (others_call != call) stop("one rank is in " + call + ", and another in " + others_call);
    file.read(static_cast<char*>(to), static_cast<std::streamsize>(bytes));
    std::filesystem::remove(path);
  }

  void all_gather(const std::string& call, const void* from, void* to, std::size_t bytes) {
    for (int peer = 0; peer < size; ++peer) send(peer, call, from, bytes);
    for (int peer = 0; peer < size; ++peer) receive(peer, call, static_cast<char*>(to) + peer * bytes, bytes);
  }

  // Returns false if it was aborted first.
  bool wait_until(const std::function<bool()>& is_done) const {
    while (!is_aborted && !is_done()) std::this_thread::sleep_for(std::chrono::microseconds(200));
    return !is_aborted;
  }

 private:
  [[nodiscard]] std::string path_of(int sender, int receiver, long number) const {
    const std::string suffix = std::to_string(sender) + '-' + std::to_string(receiver) + '-' + std::to_string(number);
    return std::filesystem::temp_directory_path() / (name_ + '-' + suffix);
  }

  std::string name_;
  std::vector<long> sent_, received_;  // for each peer
};

}  // namespace
}  // namespace simulator

using namespace simulator;

struct ncclComm {
  std::shared_ptr<void> link;
};

namespace {

using operation = std::function<void(channel&)>;

struct grouped_call {
  ncclComm_t comm;
  cudaStream_t stream;
  operation work;
  bool is_send;
};

thread_local int group_depth = 0;
thread_local std::vector<grouped_call> grouped;

std::shared_ptr<channel> channel_of(ncclComm_t comm) {
  require_main_running();
  if (comm == nullptr) stop("NCCL was given no communicator");
  return std::static_pointer_cast<channel>(comm->link);
}

template <class Visit> auto with_type(ncclDataType_t type, Visit visit) {
  if (type == ncclInt32) return visit(std::int32_t{});
  if (type == ncclInt64) return visit(std::int64_t{});
  if (type == ncclFloat32) return visit(float{});
  if (type == ncclInt8) return visit(std::int8_t{});
  return type == ncclFloat64 ? visit(double{}) : visit(std::uint8_t{});
}

std::size_t bytes_of(std::size_t count, ncclDataType_t type) {
  return count * with_type(type, [](auto element) { return sizeof element; });
}

// All that the ranks must agree on.
std::string signature(const char* name, std::size_t count, ncclDataType_t type, int op_or_root = 0) {
  return name + ('(' + std::to_string(count) + ", " + std::to_string(type) + ", " + std::to_string(op_or_root) + ')');
}

bool is_reachable(ncclComm_t comm, const void* memory, std::size_t count) {
  const std::lock_guard lock(api_mutex);
  return count == 0 || device_of(memory) == channel_of(comm)->device;
}

bool is_rank(ncclComm_t comm, int rank) { return rank >= 0 && rank < channel_of(comm)->size; }

ncclResult_t start(ncclComm_t comm, cudaStream_t stream, operation work, bool is_send = false) {
  if (group_depth > 0) return grouped.push_back({comm, stream, std::move(work), is_send}), ncclSuccess;
  if (channel_of(comm)->device != current_device()) return ncclInvalidUsage;
  const cudaError_t status = enqueue(stream, [link = channel_of(comm), work = std::move(work)] {
    ++observed.nccl_operations;
    if (settings.nccl_has_error) link->has_error = true;
    if (link->wait_until([] { return !settings.nccl_hangs; })) work(*link);
  });
  return status == cudaSuccess ? ncclSuccess : ncclUnhandledCudaError;
}

// Outside a group, a send would wait for its receiver, who may be sending too.
ncclResult_t start_point_to_point(ncclComm_t comm, int peer, cudaStream_t stream, operation work, bool is_send) {
  if (!is_rank(comm, peer)) return ncclInvalidArgument;
  return group_depth > 0 ? start(comm, stream, std::move(work), is_send) : ncclInvalidUsage;
}

}  // namespace

const char* ncclGetErrorString(ncclResult_t result) {
  if (result == ncclInvalidArgument) return "invalid argument";
  return result == ncclRemoteError ? "remote process exited or there was a network error" : "unhandled error";
}

const char* ncclGetLastError(ncclComm_t) { return ""; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  std::snprintf(id->internal, sizeof id->internal, "weft-nccl-%d-%u", getpid(), std::random_device()());
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int size, ncclUniqueId id, int rank) {
  if (rank < 0 || rank >= size || id.internal[0] == 0) return ncclInvalidArgument;
  const auto link = std::make_shared<channel>(id, rank, size);
  char nothing = 0;
  link->all_gather(signature("ncclCommInitRank", static_cast<std::size_t>(size), ncclUint8), &nothing, &nothing, 0);
  return make_object(comm, {link}) ? ncclSuccess : ncclUnhandledCudaError;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* error) {
  *error = channel_of(comm)->has_error ? ncclRemoteError : ncclSuccess;
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  char nothing = 0;
  channel_of(comm)->all_gather("ncclCommDestroy", &nothing, &nothing, 0);
  return destroy_object(comm), ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  channel_of(comm)->is_aborted = true;
  if (settings.after_nccl_abort != nullptr) settings.after_nccl_abort();
  return destroy_object(comm), ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* from, void* to, std::size_t count, ncclDataType_t type, ncclRedOp_t op,
                           ncclComm_t comm, cudaStream_t stream) {
  if (!is_reachable(comm, from, count) || !is_reachable(comm, to, count)) return ncclInvalidArgument;
  return start(comm, stream, [=](channel& link) {
    with_type(type, [&]<class T>(T) {
      std::vector<T> all(count * link.size);
      link.all_gather(signature("ncclAllReduce", count, type, op), from, all.data(), count * sizeof(T));
      for (std::size_t i = 0; i < count; ++i) {
        T total = all[i];
        for (std::size_t at = i + count; at < all.size(); at += count) {
          if (op == ncclSum) total = static_cast<T>(total + all[at]);
          if (op != ncclSum) total = op == ncclMax ? std::max(total, all[at]) : std::min(total, all[at]);
        }
        static_cast<T*>(to)[i] = total;
      }
    });
  });
}

ncclResult_t ncclAllGather(const void* from, void* to, std::size_t count, ncclDataType_t type, ncclComm_t comm,
                           cudaStream_t stream) {
  if (!is_reachable(comm, from, count) || !is_reachable(comm, to, count)) return ncclInvalidArgument;
  return start(comm, stream, [=](channel& link) {
    link.all_gather(signature("ncclAllGather", count, type), from, to, bytes_of(count, type));
  });
}

ncclResult_t ncclBroadcast(const void* from, void* to, std::size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t stream) {
  if (!is_rank(comm, root) || !is_reachable(comm, to, count)) return ncclInvalidArgument;
  return start(comm, stream, [=](channel& link) {
    const std::string call = signature("ncclBroadcast", count, type, root);
    for (int peer = 0; link.rank == root && peer < link.size; ++peer)
      link.send(peer, call, from, bytes_of(count, type));
    link.receive(root, call, to, bytes_of(count, type));
  });
}

ncclResult_t ncclGroupStart() { return ++group_depth, ncclSuccess; }

ncclResult_t ncclGroupEnd() {
  if (group_depth == 0) return ncclInvalidUsage;
  if (--group_depth > 0) return ncclSuccess;
  const std::vector<grouped_call> calls = std::exchange(grouped, {});
  for (const bool sends : {true, false}) {
    for (const grouped_call& call : calls) {
      const ncclResult_t status = call.is_send == sends ? start(call.comm, call.stream, call.work) : ncclSuccess;
      if (status != ncclSuccess) return status;
    }
  }
  return ncclSuccess;
}

ncclResult_t ncclSend(const void* from, std::size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  if (!is_reachable(comm, from, count)) return ncclInvalidArgument;
  const auto work = [=](channel& link) {
    link.send(peer, signature("ncclSend or ncclRecv", count, type), from, bytes_of(count, type));
  };
  return start_point_to_point(comm, peer, stream, work, true);
}

ncclResult_t ncclRecv(void* to, std::size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  if (!is_reachable(comm, to, count)) return ncclInvalidArgument;
  const auto work = [=](channel& link) {
    link.receive(peer, signature("ncclSend or ncclRecv", count, type), to, bytes_of(count, type));
  };
  return start_point_to_point(comm, peer, stream, work, false);
}
