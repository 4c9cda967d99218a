// This process's part in a job, and the votes by which ranks fail together.
//
// A vote is needed from when any rank could have failed until the next vote. That is a fact about the program, so all
// ranks know it alike, and they vote before anything else is sent. A rank that fails goes straight to that vote.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>
#include <weft/mesh/detail/communicators.hpp>
#include <weft/mesh/detail/watchdog.hpp>

namespace weft::detail::mesh_impl {

// A launcher kills all ranks when one exits with a failure. So one that fails only because another has left waits,
// after MPI has ended, and lets the other say why it left.
struct grace_period {
  std::chrono::seconds length{};
  ~grace_period() { std::this_thread::sleep_for(length); }
};

class job {
 public:
  grace_period at_exit;
  communicators comms;
  watchdog timer;
  bool needs_vote = false;
  int depth = 0;                              // of programs that run inside each other
  std::atomic<bool> busy = false;             // in run_on_all_ranks
  std::vector<MPI_Request> pending_requests;  // of the all-reduces that have started
  std::unique_ptr<device_collectives> nccl;   // null until a GPU has sent through it

  job(MPI_Comm communicator, std::chrono::milliseconds timeout)
      : comms(checked(communicator)), timer(comms.rank(), timeout) {
    instance_ = this;
  }

  job(const job&) = delete;
  job& operator=(const job&) = delete;

  // A rank that leaves early would keep the others waiting for ever.
  ~job() {
    instance_ = nullptr;
    if (departed_rank_ != no_rank) at_exit.length = std::chrono::seconds(1);
    if (communicators::is_finalized()) return;
    if (!comms.serves_this_thread())
      timer.end_job("its mesh::world was destroyed on a thread that may not call MPI; use the one that started MPI");
    if (departed_rank_ != no_rank) return;
    const vote_result result = vote(0, rank_status::leaving);
    const bool all_are_leaving = result.in_step && result.failed == no_rank;
    if (nccl && all_are_leaving) nccl->close();
  }

  static job& current(const char* operation) {
    job* const instance = instance_;
    if (instance == nullptr) fail(operation, "this needs other ranks, but there is no mesh::world; make one first");
    instance->comms.require_this_thread(operation);
    return *instance;
  }

  void require_size(const char* operation, int wanted) const {
    if (wanted == comms.size()) return;
    fail(operation, "the mesh needs " + std::to_string(wanted) + (wanted == 1 ? " rank" : " ranks") +
                        ", but the job has " + std::to_string(comms.size()) + "; start it with mpirun -n " +
                        std::to_string(wanted));
  }

  // At the start of something that all ranks do together.
  void begin() {
    require_no_rank_left();
    needs_vote = true;
    depth = 0;
    has_agreed_to_fail_ = false;
  }

  // Votes, if that is needed. It throws if a rank has failed or left, or if the fingerprints differ, which say where
  // each rank is in its program.
  void agree(hash_t fingerprint) {
    if (!needs_vote) return;
    const vote_result result = [&] {
      const watchdog::waiting guard(timer);
      return vote(fingerprint, rank_status::ok);
    }();
    has_agreed_to_fail_ = departed_rank_ != no_rank || result.failed != no_rank || !result.in_step;
    require_no_rank_left();
    if (result.failed != no_rank)
      throw error(broadcast_message(result.failed, {}) + " (on rank " + std::to_string(result.failed) + ')');
    if (result.in_step) return;
    fail("mesh",
         "the ranks are not in step. They must run the same programs, take the same branches and iterations around "
         "collectives, use the same checkpoint, and under a layout have the same seed and stream");
  }

  // Tells the others of this rank's exception, unless it came from them.
  void report(const char* message) {
    if (!has_agreed_to_fail_) {
      if (!needs_vote) timer.end_job(message);
      const vote_result result = [&] {
        const watchdog::waiting guard(timer);
        return vote(0, rank_status::failed);
      }();
      if (departed_rank_ == no_rank) broadcast_message(result.failed, message);
    }
    wait_for_requests();
  }

  // Open MPI makes progress only inside its calls.
  void progress_requests() {
    int done = 0;
    if (!pending_requests.empty())
      MPI_Testall(static_cast<int>(pending_requests.size()), pending_requests.data(), &done, MPI_STATUSES_IGNORE);
  }

  void wait_for_requests() {
    if (nccl) nccl->wait_for_started();
    if (pending_requests.empty()) return;
    const watchdog::waiting guard(timer);
    MPI_Waitall(static_cast<int>(pending_requests.size()), pending_requests.data(), MPI_STATUSES_IGNORE);
    pending_requests.clear();
  }

 private:
  static constexpr int no_rank = -1;
  static inline std::atomic<job*> instance_ = nullptr;

  enum class rank_status : std::uint8_t { ok, failed, leaving };

  struct vote_result {
    int failed;  // the lowest such rank
    bool in_step;
  };

  static MPI_Comm checked(MPI_Comm communicator) {
    if (instance_ != nullptr) fail("mesh::world", "a process has one world at a time");
    return communicator;
  }

  void require_no_rank_left() const {
    if (departed_rank_ != no_rank)
      fail("mesh", "rank " + std::to_string(departed_rank_) + " has left the job: its mesh::world was destroyed");
  }

  // Reduced by MPI_MAX, field by field.
  struct ballot {
    std::int64_t fingerprint;
    std::int64_t complement;       // of the fingerprint, so that its minimum is found too
    std::int64_t failed, leaving;  // the job's size minus the rank, so that the lowest such rank wins; or 0
  };

  vote_result vote(hash_t fingerprint, rank_status status) {
    const auto mark = [&](rank_status wanted) -> std::int64_t {
      return status == wanted ? comms.size() - comms.rank() : 0;
    };
    const auto marked_rank = [&](std::int64_t marks) {
      return marks == 0 ? no_rank : comms.size() - static_cast<int>(marks);
    };
    const auto signed_fingerprint = static_cast<std::int64_t>(fingerprint);
    const ballot local{.fingerprint = signed_fingerprint,
                       .complement = ~signed_fingerprint,
                       .failed = mark(rank_status::failed),
                       .leaving = mark(rank_status::leaving)};
    ballot maxima{};
    constexpr int fields = sizeof(ballot) / sizeof(std::int64_t);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(&local, &maxima, fields, MPI_INT64_T, MPI_MAX, comms.votes(), &request);
    wait_with_backoff(request);
    needs_vote = false;
    departed_rank_ = marked_rank(maxima.leaving);
    return {.failed = marked_rank(maxima.failed), .in_step = maxima.fingerprint == ~maxima.complement};
  }

  // Another rank may be busy for hours with local work, and need the cores.
  static void wait_with_backoff(MPI_Request& request) {
    using namespace std::chrono_literals;
    const auto spin_until = std::chrono::steady_clock::now() + 100ms;
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
      if (std::chrono::steady_clock::now() > spin_until) std::this_thread::sleep_for(200us);
    }
  }

  std::string broadcast_message(int rank, std::string text) {
    const watchdog::waiting guard(timer);
    int length = static_cast<int>(std::min<std::size_t>(text.size(), std::size_t{1} << 20U));
    MPI_Bcast(&length, 1, MPI_INT, rank, comms.votes());
    text.resize(static_cast<std::size_t>(length));
    MPI_Bcast(text.data(), length, MPI_CHAR, rank, comms.votes());
    return text;
  }

  int departed_rank_ = no_rank;
  bool has_agreed_to_fail_ = false;
};

}  // namespace weft::detail::mesh_impl
