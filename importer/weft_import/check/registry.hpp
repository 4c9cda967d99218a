// The models of the program, by name.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

namespace weft_check {

struct request {
  std::filesystem::path weights, inputs, outputs;
  int threads;
};

inline std::map<std::string, void (*)(const request&)>& registry() {
  static std::map<std::string, void (*)(const request&)> models;
  return models;
}

// Of `run`, which is called for so many seconds, and at least three times.
double median_time(const std::function<void()>& run, double seconds);

}  // namespace weft_check
