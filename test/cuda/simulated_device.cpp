// What only the simulator can count or bring about: launches, copies, and failures of the device.
#include <simulator.hpp>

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
  constexpr auto last =
      weft::foldl([](auto state, auto row) { return weft::tanh(state + row); }, x, weft::zeros<float, 5>());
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
  for (long calls = 0;; ++calls) {
    CAPTURE(calls);
    settings.calls_before_failure = calls;
    bool threw = false;
    try {
      tested_session session;
      session.run(weft::global_variables_initializer(step));
      for (int run = 0; run < 3; ++run)
        session.run(weft::fetch(loss, step), x = tensor<float, 8, 5>(), labels = tensor<std::int32_t, 8>());
    } catch (const weft::error&) {
      threw = true;
    }
    REQUIRE(threw == (settings.calls_before_failure < 0));
    REQUIRE(simulator::live_objects == 0);
    if (!threw) break;
  }
}
