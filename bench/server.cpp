// <program> <folder> [tf32]
// One workload as a server for on_gpu.py, since a GPU's context takes too long to make anew for each turn. It exports
// its arrays to the folder. Then it answers each line `["time", seconds]` with `[the median seconds of a run]`.
#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "export_arrays.hpp"
#include "take_turns.hpp"
#include "workload.hpp"

namespace bench {
namespace {

factory make_workload = nullptr;

void serve(const std::string& folder, bool rounds_to_tf32) {
  const std::unique_ptr<workload> subject = make_workload({.rounds_to_tf32 = rounds_to_tf32});
  export_arrays(*subject, folder);
  take_turns(*subject);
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
