// weft_bench [Google Benchmark options]
// weft_bench export <workload> <folder>    writes its inputs, its first variables, and the result of its third run
// weft_bench serve <workload> [threads]    answers one line with its working bytes, then takes turns for compare.py
// weft_bench profile <workload> [threads]  prints the time of each kernel
#include <benchmark/benchmark.h>
#include <malloc.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#include <algorithm>
#include <chrono>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "export_arrays.hpp"
#include "take_turns.hpp"
#include "workload.hpp"

namespace bench {
namespace {

std::map<std::string, factory>& workloads() {
  static std::map<std::string, factory> all;
  return all;
}

double allocated_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

// Repetitions share one session. `main` ends it.
std::unique_ptr<workload> timed_workload;

void time_runs(benchmark::State& state, factory make) {
  std::unique_ptr<workload>& subject = timed_workload;
  static std::pair<factory, int> current{};
  if (const std::pair wanted(make, static_cast<int>(state.range(0))); wanted != current) {
    subject.reset();
    subject = make({.threads = wanted.second});
    current = wanted;
    subject->run();
  }
  for ([[maybe_unused]] auto _ : state) subject->run();
}

// A program allocates all its working memory in its first run.
void serve(factory make, int threads) {
  std::string request;
  std::getline(std::cin, request);
  const std::unique_ptr<workload> subject = make({.threads = threads});
  const double before = allocated_bytes();
  subject->run();
  const double working_bytes = allocated_bytes() - before;
  std::cout << working_bytes << '\n' << std::flush;
  take_turns(*subject);
}

void print_profile(factory make, int threads) {
  using clock = std::chrono::steady_clock;
  const std::unique_ptr<workload> subject = make({.threads = threads, .profile = true});
  for (const auto end = clock::now() + std::chrono::seconds(1); clock::now() < end;) subject->run();
  std::cout << subject->profile();
}

int run_command(const std::vector<std::string>& words) {
  const auto entry = workloads().find(words[1]);
  if (entry == workloads().end()) {
    std::cerr << "weft_bench: there is no workload \"" << words[1] << "\"; bench/workloads.json lists them\n";
    return 2;
  }
  if (words[0] == "export") {
    export_arrays(*entry->second({}), words.size() > 2 ? words[2] : words[1]);
  } else {
    (words[0] == "serve" ? serve : print_profile)(entry->second, words.size() > 2 ? std::stoi(words[2]) : 0);
  }
  return 0;
}

}  // namespace

int max_threads() {
#ifdef _OPENMP
  return omp_get_max_threads();
#else
  return 1;
#endif
}

bool add(const char* name, factory make) {
  workloads()[name] = make;
  benchmark::RegisterBenchmark(name, time_runs, make)
      ->ArgName("threads")
      ->DenseRange(1, max_threads(), std::max(max_threads() - 1, 1))
      ->UseRealTime()
      ->Unit(benchmark::kMicrosecond);
  return true;
}

}  // namespace bench

int main(int count, char** arguments) {
  const std::vector<std::string> words(arguments + 1, arguments + count);
  if (words.size() >= 2 && (words[0] == "export" || words[0] == "serve" || words[0] == "profile"))
    return bench::run_command(words);
  benchmark::Initialize(&count, arguments);
  if (benchmark::ReportUnrecognizedArguments(count, arguments)) return 2;
  benchmark::RunSpecifiedBenchmarks();
  bench::timed_workload.reset();
  benchmark::Shutdown();
}
