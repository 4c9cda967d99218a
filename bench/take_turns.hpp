// A workload's side of the turns that it takes with its peers.
#pragma once

#include <algorithm>
#include <chrono>
#include <iostream>
#include <string>
#include <vector>

#include "workload.hpp"

namespace bench {

// As peers/worker.py times the peers.
inline double median_seconds(workload& subject, double seconds) {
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

// Answers each line `["time", seconds]` of the input with `[the median seconds of a run]`.
inline void take_turns(workload& subject) {
  for (std::string request; std::getline(std::cin, request);) {
    const double median = median_seconds(subject, std::stod(request.substr(request.find(',') + 1)));
    std::cout << '[' << median << "]\n" << std::flush;
  }
}

}  // namespace bench
