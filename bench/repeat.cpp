// Time and peak memory of an encoder built with `repeat`, over those with `unroll`. The argument is the thread count.
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <weft/weft.hpp>

#include <sys/resource.h>
#include <sys/wait.h>

using namespace weft::literals;
using weft::scope;
namespace layers = weft::layers;

namespace {

constexpr int depth = 6, length = 64, width = 256, heads = 4;
constexpr auto batch = weft::dim<"batch", weft::up_to<16>>;
constexpr auto x = weft::placeholder<"x", float, batch, length, width>;

constexpr auto block = [](auto prefix, auto h) {
  const auto mixed = layers::multi_head_attention<heads>(prefix / scope<"attention">, h, h);
  const auto attended = layers::layer_norm(prefix / scope<"first_norm">, h + mixed);
  const auto wide = weft::nn::gelu(layers::dense<4 * width>(prefix / scope<"up">, attended));
  return layers::layer_norm(prefix / scope<"second_norm">,
                            attended + layers::dense<width>(prefix / scope<"down">, wide));
};

using workload = std::function<void()>;

template <class Y> workload prepared(Y y, bool trains, int rows, int threads) {
  constexpr auto step = weft::train::adam(1e-5_k).minimize(weft::losses::mean_squared_error(x, Y{}));
  const auto session = std::make_shared<weft::session<>>(weft::session_options{.threads = threads});
  weft::tensor<float, batch, length, width> input(rows);
  float angle = 0;
  for (float& element : input) element = std::sin(angle += 0.37F);
  if (trains) {
    session->run(weft::global_variables_initializer(step));
    return [=] { session->run(step, x = input); };
  }
  session->run(weft::global_variables_initializer(y));
  session->freeze();
  return [=] { session->run(y, x = input); };
}

workload prepared(bool repeats, bool trains, int rows, int threads) {
  return repeats ? prepared(weft::repeat<depth>(scope<"layer">, x, block), trains, rows, threads)
                 : prepared(weft::unroll<depth>(scope<"layer">, x, block), trains, rows, threads);
}

double peak_megabytes(bool repeats, bool trains, int rows, int threads) {
  if (::fork() == 0) {
    prepared(repeats, trains, rows, threads)();
    std::_Exit(0);
  }
  rusage usage{};
  ::wait3(nullptr, 0, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1e3;
}

double milliseconds(const workload& run) {
  const auto start = std::chrono::steady_clock::now();
  run();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

// In a process of its own, so that the next row's children start small.
void report(bool trains, int rows, int threads) {
  const double megabytes[] = {peak_megabytes(false, trains, rows, threads),
                              peak_megabytes(true, trains, rows, threads)};
  const workload ways[] = {prepared(false, trains, rows, threads), prepared(true, trains, rows, threads)};
  double best[] = {INFINITY, INFINITY};
  for (int turn = 0; turn < 40; ++turn) {
    for (const int way : {0, 0, 1, 1}) best[way] = std::min(best[way], milliseconds(ways[way]));
  }
  std::printf("| %-8s | %5d | %9.2f | %10.2f | %9.0f | %12.2f |\n", trains ? "training" : "frozen", rows, best[0],
              best[1] / best[0], megabytes[0], megabytes[1] / megabytes[0]);
}

}  // namespace

int main(int count, char** arguments) {
  const int threads = count > 1 ? std::stoi(arguments[1]) : 0;
  std::puts("|          | batch | unroll ms | time ratio | unroll MB | memory ratio |\n|---|--:|--:|--:|--:|--:|");
  for (const bool trains : {true, false}) {
    for (const int rows : {1, 4, 16}) {
      std::fflush(stdout);
      if (::fork() == 0) {
        report(trains, rows, threads);
        return 0;
      }
      ::wait(nullptr);
    }
  }
}
