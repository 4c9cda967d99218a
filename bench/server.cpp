// <program> <folder> [tf32]
// One workload as a server for on_gpu.py, since a GPU's context takes too long to make anew for each turn. It exports
// its arrays to the folder. Then it answers each line `["time", seconds]` with `[the median seconds of a run]`.
#include <algorithm>
#include <chrono>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "export_arrays.hpp"
#include "workload.hpp"

namespace bench {
namespace {

factory make_workload = nullptr;

// As peers/worker.py times the peers.
double median_seconds(workload& subject, double seconds) {
  using clock = std::chrono::steady_clock;
  using duration = std::chrono::duration<double>;
  subject.run();
  std::vector<double> times;
  for (const auto end = clock::now() + duration(seconds); times.size() < 3 || clock::now() < end;) {
    const auto start = clock::now();
    subject.run();
    times.push_back(duration(clock::now() - start).count());
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

void serve(const std::string& folder, bool rounds_to_tf32) {
  const std::unique_ptr<workload> subject = make_workload({.rounds_to_tf32 = rounds_to_tf32});
  export_arrays(*subject, folder);
  for (std::string request; std::getline(std::cin, request);) {
    const double median = median_seconds(*subject, std::stod(request.substr(request.find(',') + 1)));
    std::cout << '[' << median << "]\n" << std::flush;
  }
}

}  // namespace

bool add(const char* /*name*/, factory make) {
  make_workload = make;
  return true;
}

}  // namespace bench

int main(int count, char** arguments) try {
  const std::vector<std::string> words(arguments + 1, arguments + count);
  if (words.empty() || words.size() > 2 || (words.size() == 2 && words[1] != "tf32")) {
    std::cerr << "usage: " << arguments[0] << " <folder> [tf32]\n";
    return 2;
  }
  bench::serve(words[0], words.size() == 2);
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
