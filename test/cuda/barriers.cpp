// Tests the simulator and the kernels at once: without any one of their barriers, some result must go wrong.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <simulator.hpp>
#include <string>

#include "programs.hpp"

using namespace programs;

// Naming the functions in a report takes seconds, and these reports are not read.
extern "C" const char* __asan_default_options() { return "symbolize=0"; }  // NOLINT(bugprone-reserved-identifier)

namespace {

outcome attention_primitive(int queries, int keys) {
  using namespace attention;
  return on_both(std::tuple(weft::nn::dot_product_attention(q, k, v)), 1e-5,
                 q = noise<float, heads, query_dim, 6>(7, 1, queries), k = noise<float, heads, key_dim, 6>(8, 1, keys),
                 v = noise<float, heads, key_dim, 70>(9, 1, keys));
}

bool all_agree() {
  const auto agrees = [](const outcome& both) { return both.on_gpu == both.on_cpu; };
  return agrees(replaced_row_values(100)) && agrees(replaced_row_values(600)) && agrees(row_passes(3, 300)) &&
         agrees(column_sums(100, 2)) && agrees(gemm(65, 40, 9)) && agrees(sorted(200)) &&
         agrees(attention::of(1, 9, 100)) && agrees(attention_primitive(9, 40));
}

// In a process of its own, because garbage may also be an address.
bool all_agree_without(const std::string& barrier) {
  const pid_t child = fork();
  if (child == 0) {
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    simulator::settings.removed_barrier = barrier;
    _exit(all_agree() ? 0 : 1);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  return status == 0;
}

}  // namespace

TEST_CASE("a barrier that is removed on purpose is missed") {
  REQUIRE(all_agree());
  REQUIRE(all_agree_without("none"));
  REQUIRE(simulator::observed.barriers.size() >= 10);
  for (const std::string& barrier : simulator::observed.barriers) CHECK_MESSAGE(!all_agree_without(barrier), barrier);
}
