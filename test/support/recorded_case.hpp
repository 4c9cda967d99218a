// One case of the files that test/tensorflow/record.py wrote.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

struct recorded_array {
  std::vector<std::int64_t> sizes;
  std::vector<double> items;
};

class recorded_arrays {
 public:
  recorded_arrays(const std::string& file, const std::string& name, double tolerance = 2e-5);

  [[nodiscard]] bool has(const std::string& key) const { return arrays_.contains(key); }
  [[nodiscard]] const recorded_array& at(const std::string& key) const;
  [[nodiscard]] const std::map<std::string, recorded_array>& all() const { return arrays_; }
  void expect(const std::string& key, const recorded_array& found) const;

  // Fails if a result was recorded that nothing was compared with.
  void expect_results(int count) const;

 private:
  std::string name_;
  double tolerance_;
  std::map<std::string, recorded_array> arrays_;
};
