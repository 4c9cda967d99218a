// The collectives that go through NCCL, without MPI. On a GPU the job has one rank. The simulator also runs four, and
// makes NCCL fail.
#include <doctest/doctest.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <vector>
#include <weft/mesh/detail/nccl_collectives.hpp>

#ifndef __CUDACC__
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <simulator.hpp>
#endif

using namespace std::chrono_literals;
using namespace weft::detail::mesh_impl;
using weft::detail::index_t, weft::detail::memory_block;
namespace cuda_backend = weft::detail::cuda_backend;

namespace {

// The ranks of a job are forked from one process, so they inherit the id of each group, by its lowest rank and axes.
ncclUniqueId inherited_ids[4][4];

struct rank_of_job {
  int rank, size;
  cuda_backend::device gpu;
  cuda_backend::device_scope on{gpu.options().device};
  watchdog timer;
  nccl_collectives nccl{rank, size, timer};
  std::vector<memory_block> buffers;

  explicit rank_of_job(int own_rank = 0, int ranks = 1, std::chrono::milliseconds limit = 2min)
      : rank(own_rank), size(ranks), gpu(weft::cuda_options{.device = own_rank % 2}), timer(rank, limit) {}

  std::byte* allocate(index_t bytes) { return buffers.emplace_back(cuda_backend::allocate(bytes)).get(); }

  // The operand is copied in the session's stream, so a collective that did not wait for that would miss it.
  template <class T> collective_args enqueue(collective_kind kind, const std::vector<T>& operand, rank_group group = {},
                                             int root_or_offset = 0) {
    collective_args args{{kind, group, weft::detail::dtype_code<T>, root_or_offset, root_or_offset},
                         nullptr,
                         nullptr,
                         static_cast<int>(operand.size())};
    std::byte* const sent = allocate(args.bytes());
    gpu.copy(sent, operand.data(), args.bytes());
    args.send_buffer = sent;
    args.receive_buffer = allocate(args.result_bytes());
    gpu.fill(args.receive_buffer, 0x55, args.result_bytes());
    nccl.run(gpu, args, [&](ncclUniqueId& id) {
      if (size > 1) id = inherited_ids[group.lowest_rank(rank)][group.axes % 4];
    });
    return args;
  }

  template <class T> std::vector<T> result(const collective_args& args) {
    std::vector<T> all(static_cast<std::size_t>(args.result_bytes()) / sizeof(T));
    gpu.copy(all.data(), args.receive_buffer, args.result_bytes());
    cuda_backend::error_flag unused{};
    gpu.wait(unused);
    return all;
  }

  template <class T> std::vector<T> run(collective_kind kind, const std::vector<T>& operand, rank_group group = {},
                                        int root_or_offset = 0) {
    return result<T>(enqueue(kind, operand, group, root_or_offset));
  }
};

template <class T> std::vector<T> counting(int count, T first) {
  std::vector<T> all(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) all[i] = static_cast<T>(first + static_cast<T>(i % 100));
  return all;
}

template <class T> void check_reductions(rank_of_job& alone) {
  for (const collective_kind kind :
       {collective_kind::all_reduce_sum, collective_kind::all_reduce_max, collective_kind::all_reduce_min}) {
    for (const int count : {1, 1'001}) CHECK(alone.run(kind, counting<T>(count, 3)) == counting<T>(count, 3));
  }
}

const rank_group one_rank{.axes = 1, .sizes = {1, 1, 1, 1}};

}  // namespace

TEST_CASE("each collective of one rank gives it its own elements, or zeros") {
  rank_of_job alone;
  check_reductions<float>(alone);
  check_reductions<double>(alone);
  check_reductions<std::int32_t>(alone);
  check_reductions<std::int64_t>(alone);
  check_reductions<std::uint8_t>(alone);
  const std::vector<float> sent = counting(777, 0.5F);
  CHECK(alone.run(collective_kind::all_gather, sent, one_rank) == sent);
  CHECK(alone.run(collective_kind::broadcast, sent) == sent);
  CHECK(alone.run(collective_kind::rotate, sent, one_rank, 1) == sent);
  CHECK(alone.run(collective_kind::shift, sent, one_rank, 1) == std::vector<float>(777));
  CHECK(alone.nccl.failure().empty());
  alone.nccl.close();
}

TEST_CASE("buckets run on another stream, between the work before their start and after their wait") {
  rank_of_job alone;
  const std::vector<float> large = counting(300'000, 1.0F), small = counting(5, 2.0F);
  for (int step = 0; step < 3; ++step) {
    const collective_args first = alone.enqueue(collective_kind::start_all_reduce_sum, large);
    const collective_args second = alone.enqueue(collective_kind::start_all_reduce_sum, small);
    step == 0 ? alone.nccl.wait_for_started() : alone.nccl.join_started(alone.gpu);
    CHECK((alone.result<float>(first) == large));
    CHECK(alone.result<float>(second) == small);
  }
  alone.nccl.close();
}

TEST_CASE("a call that NCCL refuses throws, and a communicator that is not closed is aborted") {
  const std::vector<float> sent = counting(9, 1.0F);
  for (int job = 0; job < 2; ++job) {
    rank_of_job alone;
    CHECK(alone.run(collective_kind::all_reduce_sum, sent) == sent);
    CHECK_THROWS_WITH_AS(alone.run(collective_kind::broadcast, sent, {}, 1),
                         doctest::Contains("ncclBroadcast failed: invalid argument"), weft::error);
    alone.gpu.abandon();
  }
}

#ifndef __CUDACC__
namespace {

using simulator::settings, simulator::observed;

// Its exit status is 0 if `work` returns true.
pid_t start_process(const auto& work) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) _exit(work() ? 0 : 2);
  return child;
}

int exit_status(pid_t child) {
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

bool agrees_with_others(int rank) {
  using list = std::vector<double>;
  const rank_group column{.axes = 1, .sizes = {2, 2, 1, 1}}, row{.axes = 2, .sizes = {2, 2, 1, 1}};
  const rank_group all{.axes = 3, .sizes = {2, 2, 1, 1}};
  const auto of = [](int other) { return list{other + 1.0, -10.0 * other}; };
  const list mine = of(rank);
  rank_of_job self(rank, 4);
  const collective_args bucket = self.enqueue(collective_kind::start_all_reduce_sum, mine);
  const list row_sum = self.run(collective_kind::all_reduce_sum, mine, row);
  self.nccl.join_started(self.gpu);
  const bool results[] = {
      self.result<double>(bucket) == list{10, -60},
      row_sum == (rank < 2 ? list{3, -10} : list{7, -50}),
      self.run(collective_kind::all_reduce_max, mine, all) == list{4, 0},
      self.run(collective_kind::all_reduce_min, std::vector<std::int64_t>{-rank}) == std::vector<std::int64_t>{-3},
      self.run(collective_kind::all_gather, mine, column) ==
          (rank % 2 == 0 ? list{1, 0, 3, -20} : list{2, -10, 4, -30}),
      self.run(collective_kind::broadcast, mine, {}, 2) == of(2),
      self.run(collective_kind::rotate, mine, all, 3) == of((rank + 1) % 4),
      self.run(collective_kind::shift, mine, column, 1) == (rank < 2 ? list{0, 0} : of(rank - 2))};
  self.nccl.close();
  return std::ranges::count(results, false) == 0;
}

// What a rank prints as it ends the job.
std::string last_words(std::chrono::milliseconds limit, void (*work)(rank_of_job&)) {
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  const pid_t child = start_process([&] {
    dup2(ends[1], STDERR_FILENO);
    alarm(60);
    settings.after_nccl_abort = [] {
      std::fputs("aborted\n", stderr);
      std::this_thread::sleep_for(20ms);  // in which the rank must not go on
    };
    rank_of_job alone(0, 1, limit);
    work(alone);
    std::fputs("it went on\n", stderr);
    return true;
  });
  close(ends[1]);
  std::string words;
  for (char letter = 0; read(ends[0], &letter, 1) == 1;) words += letter;
  close(ends[0]);
  CHECK(exit_status(child) == EXIT_FAILURE);
  return words;
}

const std::vector<float> three{1, 2, 3};

void sum(rank_of_job& alone) { alone.run(collective_kind::all_reduce_sum, three); }

}  // namespace

TEST_CASE("four ranks, in the rows and columns of a mesh") {
  for (auto& ids : inherited_ids) {
    for (ncclUniqueId& id : ids) ncclGetUniqueId(&id);
  }
  std::vector<pid_t> ranks(4);
  for (int rank = 0; rank < 4; ++rank) {
    ranks[rank] = start_process([&] {
      observed = {};
      return agrees_with_others(rank) && observed.contexts == std::set{rank % 2} && simulator::live_objects == 0;
    });
  }
  for (const pid_t rank : ranks) CHECK(exit_status(rank) == 0);
}

TEST_CASE("a collective that hangs is aborted, whichever call waits for it") {
  const std::string expected =
      "weft: mesh: rank 0 ends the job: it has waited for another rank for longer than the world's timeout\naborted\n";
  settings.nccl_hangs = true;
  CHECK(last_words(500ms, sum) == expected);
  CHECK(last_words(500ms, [](rank_of_job& alone) {
          alone.enqueue(collective_kind::all_reduce_sum, three);
          alone.buffers.pop_back();  // cudaFree waits
          alone.gpu.abandon();
        }) == expected);
  CHECK(last_words(500ms, [](rank_of_job& alone) {
          alone.enqueue(collective_kind::start_all_reduce_sum, three);
          alone.gpu.abandon();
          alone.nccl.wait_for_started();
        }) == expected);
  settings = {};
}

TEST_CASE("an asynchronous error ends the job even without a timeout, whether or not its collective ends") {
  settings.nccl_has_error = true;
  for (const bool hangs : {true, false}) {
    settings.nccl_hangs = hangs;
    CHECK(last_words(0ms, sum) ==
          "weft: mesh: rank 0 ends the job: a collective has failed in NCCL: remote process exited or there was a "
          "network error\naborted\n");
  }
  settings = {};
}

TEST_CASE("the time between runs is no wait") {
  rank_of_job alone(0, 1, 500ms);
  sum(alone);
  std::this_thread::sleep_for(700ms);
  CHECK(alone.run(collective_kind::all_reduce_sum, three) == three);
}
#endif
