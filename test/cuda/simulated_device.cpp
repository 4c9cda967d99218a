// What only the simulator can count or bring about: launches, copies, and failures of the device.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <optional>
#include <set>
#include <simulator.hpp>
#include <thread>

#include "programs.hpp"

using namespace programs;
using simulator::settings, simulator::observed;

namespace {

struct fresh_simulator {
  fresh_simulator() { observed = {}; }
  fresh_simulator(const fresh_simulator&) = delete;
  fresh_simulator& operator=(const fresh_simulator&) = delete;
  ~fresh_simulator() {
    settings = {};
    CHECK(simulator::live_objects == 0);
    CHECK(cudaGetLastError() == cudaSuccess);
  }
};

constexpr auto x = placeholder<"x", float, 8, 5>;
constexpr auto labels = placeholder<"labels", std::int32_t, 8>;
constexpr auto logits =
    weft::layers::dense<3>(weft::scope<"dense">, weft::nn::dropout(weft::scope<"drop">, x, 0.1_k, weft::training));
constexpr auto loss = weft::reduce_mean(weft::nn::sparse_softmax_cross_entropy_with_logits(labels, logits));
constexpr auto step = weft::train::adam(0.01_k).minimize(loss);
constexpr auto last =
    weft::foldl([](auto state, auto row) { return weft::tanh(state + row); }, x, weft::zeros<float, 5>());

values losses_of_training(tested_session&& session, int steps) {
  session.run(weft::global_variables_initializer(step));
  values all;
  for (int run = 0; run < steps; ++run) {
    all.items.push_back(std::get<0>(
        session.run(weft::fetch(loss, step), x = noise<float, 8, 5>(1), labels = tensor<std::int32_t, 8>())));
  }
  return all;
}

// It has chosen no GPU, like that of a rank which has just started.
void in_new_thread(const auto& work) { std::thread(work).join(); }

}  // namespace

TEST_CASE_FIXTURE(fresh_simulator, "no driver, and no GPU") {
  settings.has_driver = false;
  CHECK_FAILS(tested_session(), "there is no NVIDIA driver");
  CHECK_FAILS((weft::device_tensor<float, 2>()), "there is no NVIDIA driver");
  settings = {.devices = 0, .removed_barrier = ""};
  CHECK_FAILS(tested_session(), "there is no NVIDIA GPU");
}

TEST_CASE_FIXTURE(fresh_simulator, "a steady training step is one graph, allocates nothing, and moves no tensor") {
  tested_session session;
  session.run(weft::global_variables_initializer(step));
  const weft::device_tensor images(noise<float, 8, 5>(1));
  const weft::device_tensor<std::int32_t, 8> zeros;
  for (int run = 0; run < 2; ++run) session.run(step, x = images, labels = zeros);
  observed = {};
  for (int run = 0; run < 5; ++run) session.run(step, x = images, labels = zeros);
  CHECK(observed.graph_launches == 5);
  CHECK(observed.kernel_launches == 5);  // each brings the new key of the dropout
  CHECK(observed.waits == 5);
  CHECK(observed.captures + observed.allocations + observed.bytes_to_device == 0);
  CHECK(observed.bytes_to_host <= 5 * 128);  // whether the labels were in range
}

TEST_CASE_FIXTURE(fresh_simulator, "a loop of known length is part of the graph") {
  const auto rows = noise<float, 8, 5>(1);
  tested_session session;
  for (int run = 0; run < 3; ++run) session.run(last, x = rows);
  observed = {};
  CHECK(flat(session.run(last, x = rows)) == flat(weft::session<>().run(last, x = rows)).within(1e-6));
  CHECK(observed.graph_launches == 1);
  CHECK(observed.kernel_launches == 0);
}

TEST_CASE_FIXTURE(fresh_simulator, "attention is one launch, and never holds all its scores") {
  settings.largest_allocation = std::size_t{600} * 140 * 1'100 * sizeof(float);
  CHECK_AGREES(attention::of(2, 70, 9));
  CHECK(observed.kernel_launches == 1);
}

TEST_CASE_FIXTURE(fresh_simulator, "a session keeps to its GPU, and leaves the caller's current one") {
  weft::session<weft::cuda> session({}, {.device = 1});
  session.run(weft::global_variables_initializer(step));
  for (int run = 0; run < 3; ++run)
    CHECK(session.fork().run(loss, x = noise<float, 8, 5>(1), labels = tensor<std::int32_t, 8>()) > 0);
  int current = -1;
  CHECK(cudaGetDevice(&current) == cudaSuccess);
  CHECK(current == 0);
}

TEST_CASE_FIXTURE(fresh_simulator, "what is on GPU 1 makes no context on GPU 0, whichever thread uses or ends it") {
  std::optional<weft::device_tensor<float, 8, 5>> rows;
  in_new_thread([&] {
    CHECK(cudaSetDevice(1) == cudaSuccess);
    rows.emplace(noise<float, 8, 5>(1));
  });
  in_new_thread([&] {
    losses_of_training(tested_session({}, {.device = 1}), 3);
    const weft::device_view<const float, 8, 5> view(rows->data());
    CHECK(flat(view.to_host()) == flat(noise<float, 8, 5>(1)));
    weft::device_tensor<float, few> result;
    tested_session({}, {.device = 1}).run(weft::into(result, last), x = view);
    CHECK(flat(result.to_host()) == flat(weft::session<>().run(last, x = view.to_host())).within(1e-6));
    rows.reset();
  });
  CHECK(observed.contexts == std::set{1});
}

TEST_CASE_FIXTURE(fresh_simulator, "a session refuses arrays and streams of another GPU") {
  tested_session session({}, {.device = 1});
  const weft::device_tensor rows(noise<float, 8, 5>(1));
  weft::device_tensor<float, few> result(5);
  CHECK_FAILS(session.run(last, x = rows), "the feed of \"x\" is on GPU 0, but the session is on GPU 1");
  const weft::device_view<const float, 8, 5> view(rows.data());
  CHECK_FAILS(session.run(weft::into(result, last), x = view), "the destination is on GPU 0");
  CHECK(observed.kernel_launches == 0);

  cudaStream_t stream = nullptr;
  REQUIRE(cudaStreamCreate(&stream) == cudaSuccess);
  CHECK_FAILS(tested_session({}, {.device = 1, .stream = stream}), "the stream is on GPU 0");
  CHECK(cudaStreamDestroy(stream) == cudaSuccess);

  in_new_thread([&] {
    CHECK(cudaSetDevice(1) == cudaSuccess);
    const weft::device_tensor<float, 8, 5> copy(view);
    CHECK(flat(session.run(last, x = copy)) == flat(tested_session({}, {.device = 0}).run(last, x = rows)));
    int current = -1;
    CHECK(cudaGetDevice(&current) == cudaSuccess);
    CHECK(current == 1);
  });
}

TEST_CASE_FIXTURE(fresh_simulator, "a host call may choose another GPU") {
  tested_session session;
  session.bind<"choose">([] { return cudaSetDevice(1) == cudaSuccess ? 2.0F : 0.0F; });
  CHECK(session.run(weft::host_call<"choose", float>() + 1_k) == 3);
}

TEST_CASE_FIXTURE(fresh_simulator, "a capture that another thread breaks loses and repeats nothing") {
  const values expected = losses_of_training(tested_session({}, {.graphs = false}), 7);
  for (long call = 0;; ++call) {
    CAPTURE(call);
    settings.call_that_breaks_captures = call;
    observed = {};
    REQUIRE(losses_of_training(tested_session(), 7) == expected);
    if (observed.broken_captures == 0) break;
    CHECK(observed.captures == 3);
    CHECK(observed.graph_launches == 0);
  }
  CHECK(settings.call_that_breaks_captures > 2);
}

TEST_CASE_FIXTURE(fresh_simulator, "a loop whose capture was broken is captured in its next run") {
  const auto rows = noise<float, 8, 5>(1);
  tested_session session;
  const values expected = flat(session.run(last, x = rows));
  settings.call_that_breaks_captures = 3;
  for (int run = 0; run < 2; ++run) CHECK(flat(session.run(last, x = rows)) == expected);
  CHECK(observed.broken_captures == 1);
  settings = {};
  CHECK(flat(session.run(last, x = rows)) == expected);
  CHECK(observed.graph_launches == 1);
}

TEST_CASE_FIXTURE(fresh_simulator, "static sessions and tensors make no call after main, and refuse to") {
  struct late_user {
    tested_session session;
    weft::device_tensor<float, 8, 5> rows;
    ~late_user() {
      try {
        session.run(last, x = rows);
      } catch (const weft::error& refusal) {
        if (std::string(refusal.what()).ends_with("after main has ended")) return;
      }
      _exit(1);
    }
  };
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    std::atexit([] { _exit(0); });  // before LeakSanitizer sees what OpenMP drops in a forked process
    static late_user user;
    for (int run = 0; run < 3; ++run) user.session.run(last, x = user.rows);
    std::exit(0);
  }
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
}

TEST_CASE_FIXTURE(fresh_simulator, "a session outlives a lack of memory") {
  constexpr auto large = weft::variable<"large", float, 1'000>(weft::ones_initializer);
  tested_session session;
  settings.largest_allocation = 3'000;
  CHECK_FAILS(session.run(weft::global_variables_initializer(large)), "the GPU has no memory for 4000 bytes");
  settings = {};
  session.run(weft::global_variables_initializer(large));
  CHECK(session.run(weft::reduce_sum(large)) == 1'000);
}

TEST_CASE_FIXTURE(fresh_simulator, "whichever call fails, weft::error says so and nothing leaks") {
  const values expected = losses_of_training(tested_session(), 3);
  for (const bool graphs : {false, true}) {
    for (long calls = 0; settings.calls_before_failure < 0; ++calls) {
      CAPTURE(calls);
      settings.calls_before_failure = calls;
      bool threw = false;
      try {
        const values losses = losses_of_training(tested_session({}, {.graphs = graphs}), 3);
        CHECK(losses == expected);
      } catch (const weft::error&) {
        threw = true;
      }
      if (!graphs || threw) REQUIRE(threw == (settings.calls_before_failure < 0));  // a capture may fail in silence
      REQUIRE(simulator::live_objects == 0);
    }
    settings = {};
  }
}
