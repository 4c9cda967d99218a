// This process's part in a job, and the votes by which ranks fail together.
//
// The job is in doubt from when any rank could have failed until the next vote. That is a fact about the program, so
// all ranks know it alike, and they vote before anything else is sent. A rank that fails goes straight to that vote.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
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
  communicators ranks;
  watchdog dog;
  bool in_doubt = false;
  int depth = 0;  // of programs that run inside each other
  std::atomic<bool> busy = false;
  std::vector<MPI_Request> under_way;                 // the sums that have started
  std::map<hash_t, std::shared_ptr<void>> on_device;  // NCCL's communicators, which must go before MPI's
  std::function<void()> finish_on_device;             // waits for the sums that NCCL has started

  job(MPI_Comm given, std::chrono::milliseconds timeout) : ranks(checked(given)), dog(ranks.rank(), timeout) {
    only = this;
  }

  job(const job&) = delete;
  job& operator=(const job&) = delete;

  // A rank that leaves early would keep the others waiting for ever.
  ~job() {
    only = nullptr;
    if (departed_ != nobody) at_exit.length = std::chrono::seconds(1);
    if (departed_ == nobody && !communicators::have_ended()) vote(0, standing::leaving);
  }

  static job& current(const char* operation) {
    job* const own = only;
    if (own == nullptr) fail(operation, "this needs other ranks, but there is no mesh::world; make one first");
    return *own;
  }

  void require_size(const char* operation, int wanted) const {
    if (wanted == ranks.size()) return;
    fail(operation, "the mesh needs " + std::to_string(wanted) + (wanted == 1 ? " rank" : " ranks") +
                        ", but the job has " + std::to_string(ranks.size()) + "; start it with mpirun -n " +
                        std::to_string(wanted));
  }

  // At the start of something that all ranks do together.
  void begin() {
    require_company();
    in_doubt = true;
    depth = 0;
    has_agreed_to_fail_ = false;
  }

  // If in doubt: throws unless all ranks are well, and at the same place.
  void agree(hash_t place) {
    if (!in_doubt) return;
    const tally found = [&] {
      const watchdog::waiting guard(dog);
      return vote(place, standing::well);
    }();
    has_agreed_to_fail_ = departed_ != nobody || found.failed != nobody || !found.same_place;
    require_company();
    if (found.failed != nobody)
      throw error(message_from(found.failed, {}) + " (on rank " + std::to_string(found.failed) + ')');
    if (found.same_place) return;
    fail("mesh",
         "the ranks are not in step. They must run the same programs, take the same branches and iterations around "
         "collectives, use the same checkpoint, and under a layout have the same seed and stream");
  }

  // Tells the others of this rank's exception, unless it came from them.
  void report(const char* message) {
    if (!has_agreed_to_fail_) {
      if (!in_doubt) end_job(ranks.rank(), message);
      const tally found = [&] {
        const watchdog::waiting guard(dog);
        return vote(0, standing::failed);
      }();
      if (departed_ == nobody) message_from(found.failed, message);
    }
    finish_sums();
  }

  // Open MPI sends only while it is called.
  void advance_sums() {
    int done = 0;
    if (!under_way.empty())
      MPI_Testall(static_cast<int>(under_way.size()), under_way.data(), &done, MPI_STATUSES_IGNORE);
  }

  void finish_sums() {
    if (under_way.empty() && !finish_on_device) return;
    const watchdog::waiting guard(dog);
    if (finish_on_device) std::exchange(finish_on_device, nullptr)();
    MPI_Waitall(static_cast<int>(under_way.size()), under_way.data(), MPI_STATUSES_IGNORE);
    under_way.clear();
  }

 private:
  static constexpr int nobody = -1;
  static inline std::atomic<job*> only = nullptr;

  enum class standing : std::uint8_t { well, failed, leaving };

  struct tally {
    int failed;  // the lowest such rank
    bool same_place;
  };

  static MPI_Comm checked(MPI_Comm given) {
    if (only != nullptr) fail("mesh::world", "a process has one world at a time");
    return given;
  }

  void require_company() const {
    if (departed_ != nobody)
      fail("mesh", "rank " + std::to_string(departed_) + " has left the job: its mesh::world was destroyed");
  }

  tally vote(hash_t place, standing own) {
    const auto mark = [&](standing wanted) -> std::int64_t { return own == wanted ? ranks.size() - ranks.rank() : 0; };
    const auto marked = [&](std::int64_t most) { return most == 0 ? nobody : ranks.size() - static_cast<int>(most); };
    const auto signed_place = static_cast<std::int64_t>(place);
    const std::int64_t ballot[] = {signed_place, ~signed_place, mark(standing::failed), mark(standing::leaving)};
    std::int64_t most[4] = {};
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(ballot, most, 4, MPI_INT64_T, MPI_MAX, ranks.votes(), &request);
    wait_patiently(request);
    in_doubt = false;
    departed_ = marked(most[3]);
    return {marked(most[2]), most[0] == ~most[1]};
  }

  // Another rank may be busy for hours with work of its own, and want the cores.
  static void wait_patiently(MPI_Request& request) {
    using namespace std::chrono_literals;
    const auto drowsy = std::chrono::steady_clock::now() + 100ms;
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
      if (std::chrono::steady_clock::now() > drowsy) std::this_thread::sleep_for(200us);
    }
  }

  std::string message_from(int rank, std::string text) {
    const watchdog::waiting guard(dog);
    int length = static_cast<int>(std::min<std::size_t>(text.size(), std::size_t{1} << 20U));
    MPI_Bcast(&length, 1, MPI_INT, rank, ranks.votes());
    text.resize(static_cast<std::size_t>(length));
    MPI_Bcast(text.data(), length, MPI_CHAR, rank, ranks.votes());
    return text;
  }

  int departed_ = nobody;
  bool has_agreed_to_fail_ = false;
};

}  // namespace weft::detail::mesh_impl
