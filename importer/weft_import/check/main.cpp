// Arguments: a model's name, the files of its weights, its inputs and its outputs, and a number of threads.
#include <algorithm>
#include <chrono>
#include <exception>
#include <iostream>
#include <vector>

#include "registry.hpp"

double weft_check::median_time(const std::function<void()>& run, double seconds) {
  std::vector<double> times;
  for (double total = 0; total < seconds || times.size() < 3; total += times.back()) {
    const auto start = std::chrono::steady_clock::now();
    run();
    times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

int main(int count, char** arguments) try {
  if (count != 6) return 2;
  weft_check::registry().at(arguments[1])({arguments[2], arguments[3], arguments[4], std::stoi(arguments[5])});
  return 0;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
