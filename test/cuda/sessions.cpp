// Device tensors, streams, and runs that are replayed.
#include <cuda_runtime.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <thread>
#include <vector>

#include "counted_calls.hpp"
#include "support/values.hpp"

using namespace weft::literals;
using weft::device_tensor, weft::device_view, weft::placeholder, weft::tensor;

namespace {

constexpr auto batch = weft::dim<"batch", weft::up_to<40>>;
constexpr auto x = placeholder<"x", float, batch, 2>;
constexpr auto total = weft::variable<"total", float>(0_k);

tensor<float, batch, 2> rows(int count) { return counting(tensor<float, batch, 2>(count)); }

constexpr auto noisy_step = weft::assign_add(total, weft::reduce_mean(x) + weft::random::uniform<"u", float>());

values history(auto session) {
  session.run(weft::global_variables_initializer(noisy_step));
  values all;
  for (int run = 0; run < 40; ++run)
    all.items.push_back(session.run(noisy_step, x = rows(run < 12 ? 1 + run % 2 : 1 + run % 11)));
  return all;
}

// These are destroyed after `main`, and after all that CUDA sets up. The test's exit status tells how that went.
std::optional<tested_session> static_session;
std::optional<device_tensor<float, batch, 2>> static_tensor;

}  // namespace

TEST_CASE("device tensors are fed and fetched") {
  tested_session session;
  const device_tensor input(rows(2));
  device_tensor<float, batch, 2> result(2);
  CHECK(flat(result.to_host()) == values{0, 0, 0, 0});
  session.run(weft::into(result, x * 2_k), x = input);
  CHECK(flat(result.to_host()) == values{0, 2, 4, 6});
  CHECK(flat(session.run(x + 1_k, x = result)) == values{1, 3, 5, 7});
  session.run(weft::into(result, -x), x = rows(3));
  CHECK(flat(result.to_host()) == values{0, -1, -2, -3, -4, -5});
}

TEST_CASE("a result may replace the feed that it is made from") {
  tested_session session;
  device_tensor state(rows(3));
  for (int run = 0; run < 3; ++run) session.run(weft::into(state, weft::reverse<0>(x) + 1_k), x = state);
  CHECK(flat(state.to_host()) == values{7, 8, 5, 6, 3, 4});
}

TEST_CASE("views of a GPU's memory, at any alignment") {
  tested_session session;
  device_tensor all(counting(tensor<float, 11>()));
  const device_view<const float, batch, 2> source(all.data() + 1, 2);
  session.run(weft::into(device_view<float, batch, 2>(all.data() + 6, 2), -x), x = source);
  CHECK(flat(all.to_host()) == values{0, 1, 2, 3, 4, 5, -1, -2, -3, -4, 10});
  float on_host[2]{};
  CHECK_FAILS((device_view<float, 2>(on_host)), "host's memory");
  CHECK_FAILS((device_view<float, 2>(nullptr)), "null");
}

TEST_CASE("a run comes after what the user has put in its stream") {
  cudaStream_t stream = nullptr;
  REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  for (cudaStream_t users_stream : {stream, cudaStreamLegacy}) {
    weft::session<weft::cuda> session({}, {.stream = users_stream});
    device_tensor<float, batch, 2> input(1);
    for (const float value : {1.0F, 2.0F, 3.0F}) {
      const float both[] = {value, value};
      REQUIRE(cudaMemcpyAsync(input.data(), both, sizeof both, cudaMemcpyDefault, users_stream) == cudaSuccess);
      CHECK(session.run(weft::reduce_sum(x), x = input) == 2 * value);
    }
  }
  CHECK(cudaStreamDestroy(stream) == cudaSuccess);
}

TEST_CASE("replayed runs follow their feeds, sizes and draws") {
  CALLS(graph_launches);
  const values replayed = history(tested_session());
  CHECK(CALLS(graph_launches) >= 10);
  CHECK(replayed == history(weft::session<weft::cuda>({}, {.graphs = false})));
  CHECK(replayed == history(weft::session<>()).within(1e-6));
}

TEST_CASE("a check that fails in a replayed run stops what follows it") {
  constexpr auto step = weft::sequence(weft::assert_less(x, 9_k), weft::assign_add(total, weft::reduce_sum(x)));
  tested_session session;
  session.run(weft::global_variables_initializer(step));
  device_tensor<float> result;
  for (int run = 0; run < 4; ++run) {
    session.run(weft::into(result, step), x = rows(2));
    CHECK_FAILS(session.run(weft::into(result, step), x = rows(40)), "9 ");
    CHECK(result.to_host() == 6 * (run + 1));
  }
  CHECK(session.run(total) == 24);
}

TEST_CASE("a GPU that does not exist") {
  CHECK_FAILS(weft::session<weft::cuda>({}, {.device = 4'096}), "there is no GPU 4096");
}

TEST_CASE("one type of function calls either back end") {
  using doubler = weft::function<tensor<float, batch, 2>(tensor<float, batch, 2>)>;
  for (const doubler& twice : {doubler(weft::session<>(), x * 2_k, x), doubler(tested_session(), x * 2_k, x)}) {
    CHECK(flat(twice(rows(2))) == values{0, 2, 4, 6});
    tensor<float, 1, 2> result;
    twice.fork().into(result)(rows(1));
    CHECK(flat(result) == values{0, 2});
  }
}

TEST_CASE("a session and a tensor may be static") {
  static_session.emplace();
  static_tensor.emplace(rows(2));
  for (int run = 0; run < 3; ++run) CHECK(static_session->run(weft::reduce_sum(x), x = *static_tensor) == 6);
}

TEST_CASE("another thread may wait for the whole GPU, which breaks captures") {
  const values expected = history(tested_session());
  std::atomic<bool> is_done = false;
  std::thread other([&] {
    for (; !is_done; std::this_thread::sleep_for(std::chrono::microseconds(5)))
      static_cast<void>(cudaDeviceSynchronize());  // it fails during a capture
  });
  for (int attempt = 0; attempt < 10; ++attempt) CHECK(history(tested_session()) == expected);
  is_done = true;
  other.join();
}

TEST_CASE("a graph is not replayed after a loop's memory has grown") {
  constexpr auto length = weft::dim<"length">;
  constexpr auto steps = placeholder<"steps", float, 3, length>;
  constexpr auto last = weft::reduce_sum(weft::scan([](auto state, auto row) { return state + weft::cumsum<0>(row); },
                                                    steps, weft::zeros<float, length>()));
  constexpr auto room = placeholder<"room", float, 100'000>;
  tested_session session;
  session.run(weft::cumsum<0>(weft::cumsum<0>(room)), room = tensor<float, 100'000>());  // so the arena never moves
  tensor<float, 3, length> ones(600);
  ones = 1.0F;
  device_tensor<float, 3, length> given(ones);
  for (const int n : {2, 2, 2, 600, 2, 2, 2})
    CHECK(session.run(last, steps = device_view<float, 3, length>(given.data(), n)) == 3 * n * (n + 1));
}
