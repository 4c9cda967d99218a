// One rank's collectives through NCCL: in order with a session's kernels, and under the watchdog. It needs no MPI.
//
// Once a collective is in a stream, almost any call of CUDA's may wait for it: a copy, a launch, an allocation. So the
// rank counts as waiting from then until it has waited for that stream.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>
#include <weft/detail/cuda/device.hpp>
#include <weft/mesh/detail/nccl_communicator.hpp>
#include <weft/mesh/detail/watchdog.hpp>

namespace weft::detail::mesh_impl {

class nccl_collectives final : public device_collectives, private cuda_backend::stream_borrower {
 public:
  nccl_collectives(int rank, int size, watchdog& timer) : rank_(rank), size_(size), timer_(timer) {
    timer_.watch(this);
  }

  nccl_collectives(const nccl_collectives&) = delete;
  nccl_collectives& operator=(const nccl_collectives&) = delete;

  ~nccl_collectives() override {
    timer_.watch(nullptr);
    const watchdog::waiting guard(timer_);
    groups_.clear();
  }

  // With the GPU current. A group's first collective calls broadcast(id), as nccl_communicator says.
  void run(cuda_backend::device& gpu, const collective_args& args, const auto& broadcast) {
    const watchdog::waiting guard(timer_);
    group& ranks = group_for(gpu.options().device, args.group, broadcast);
    if (args.kind == collective_kind::start_all_reduce_sum) {
      ranks.order(borrow_stream(gpu), ranks.side_stream.get());
      started_ = &ranks;
      return ranks.communicator.enqueue(args, rank_, ranks.side_stream.get());
    }
    join_started(gpu);  // the kernels of two communicators could each keep another rank's from starting
    ranks.communicator.enqueue(args, rank_, borrow_stream(gpu));
  }

  // The session's later kernels wait for the all-reduces that have started.
  void join_started(cuda_backend::device& gpu) {
    if (started_ == nullptr) return;
    started_->order(started_->side_stream.get(), borrow_stream(gpu));
    started_ = nullptr;
  }

  void wait_for_started() noexcept override {
    const group* const ranks = std::exchange(started_, nullptr);
    if (ranks == nullptr) return;
    const watchdog::waiting guard(timer_);
    cuda_backend::clean_up([&] {
      const cuda_backend::device_scope on(ranks->device);
      cuda_backend::ignore_status(cudaStreamSynchronize(ranks->side_stream.get()));
    });
    timer_.end_job_if_failed();
  }

  [[nodiscard]] std::string failure() const override {
    if (cuda_backend::process_is_exiting) return {};
    const std::lock_guard lock(mutex_);
    for (const auto& ranks : groups_) {
      const ncclResult_t status = ranks->communicator.asynchronous_error();
      if (status != ncclSuccess) return "a collective has failed in NCCL: " + nccl_error_text(status);
    }
    return {};
  }

  void abort() noexcept override {
    const std::lock_guard lock(mutex_);
    for (const auto& ranks : groups_) ranks->communicator.abort();
  }

  // In the order of their making, which is the same on all ranks.
  void close() noexcept override {
    timer_.watch(nullptr);
    const watchdog::waiting guard(timer_);
    for (const auto& ranks : groups_) ranks->communicator.close();
  }

 private:
  // A communicator, and a stream on which its all-reduces run beside the kernels.
  struct group {
    hash_t id;
    int device;
    cuda_backend::unique_handle<cudaStream_t> side_stream{
        [](cudaStream_t handle) { cuda_backend::ignore_status(cudaStreamDestroy(handle)); }};
    cuda_backend::unique_handle<cudaEvent_t> event{
        [](cudaEvent_t handle) { cuda_backend::ignore_status(cudaEventDestroy(handle)); }};
    nccl_communicator communicator;

    group(hash_t group_id, int gpu, int rank_in_group, int size, const auto& broadcast)
        : id(group_id), device(gpu), communicator(rank_in_group, size, broadcast) {
      WEFT_DETAIL_CHECKED(cudaStreamCreateWithFlags(side_stream.receive(), cudaStreamNonBlocking));
      WEFT_DETAIL_CHECKED(cudaEventCreateWithFlags(event.receive(), cudaEventDisableTiming));
    }

    // What `later` is given from now on waits for what `earlier` has been given so far.
    void order(cudaStream_t earlier, cudaStream_t later) const {
      WEFT_DETAIL_CHECKED(cudaEventRecord(event.get(), earlier));
      WEFT_DETAIL_CHECKED(cudaStreamWaitEvent(later, event.get(), 0));
    }
  };

  group& group_for(int device, const rank_group& ranks, const auto& broadcast) {
    const int size = ranks.is_world() ? size_ : ranks.size();
    const hash_t id = size == size_ ? world_group::value.id() : ranks.id();
    for (const auto& known : groups_) {
      if (known->id == id && known->device == device) return *known;
    }
    auto made = std::make_unique<group>(id, device, ranks.rank_in_group(rank_), size, broadcast);
    const std::lock_guard lock(mutex_);
    return *groups_.emplace_back(std::move(made));
  }

  cudaStream_t borrow_stream(cuda_backend::device& gpu) {
    if (!in_stream_) in_stream_.emplace(timer_);
    return gpu.lend_stream(*this);
  }

  void after_wait() noexcept override {
    timer_.end_job_if_failed();
    in_stream_.reset();
  }

  int rank_, size_;
  watchdog& timer_;
  std::optional<watchdog::waiting> in_stream_;
  mutable std::mutex mutex_;  // the watchdog's thread reads the groups
  std::vector<std::unique_ptr<group>> groups_;
  group* started_ = nullptr;  // whose side stream has work that the session's does not wait for yet
};

}  // namespace weft::detail::mesh_impl
