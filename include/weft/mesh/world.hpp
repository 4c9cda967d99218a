#pragma once

#include <chrono>
#include <weft/mesh/detail/collective_step.hpp>
#include <weft/mesh/layout.hpp>

namespace weft::mesh {

struct world_options {
  // A rank that waits longer for another ends the job. 0 waits for ever.
  std::chrono::milliseconds timeout = std::chrono::minutes(30);
  MPI_Comm communicator = MPI_COMM_WORLD;
};

// The ranks of a job. While it exists, this process's sessions can run collectives. It starts and ends MPI unless the
// program has started it. Without a launcher, the job has one rank.
class world {
 public:
  explicit world(const world_options& options = {}) : job_(options.communicator, checked(options.timeout)) {}

  // Throws unless the job has the layout's number of ranks.
  template <layout_argument Layout> explicit world(Layout, const world_options& options = {}) : world(options) {
    if constexpr (detail::mesh_impl::is_sound<Layout>()) job_.require_size("mesh::world", Layout::ranks);
  }

  [[nodiscard]] int rank() const { return job_.ranks.rank(); }
  [[nodiscard]] int size() const { return job_.ranks.size(); }

  // Among the ranks on this machine: the number of the GPU to take.
  [[nodiscard]] int local_rank() const { return job_.ranks.local_rank(); }

  // Waits for all ranks.
  void barrier() const {
    detail::mesh_impl::together("mesh::barrier", [](detail::mesh_impl::job&) { return done{}; });
  }

 private:
  static std::chrono::milliseconds checked(std::chrono::milliseconds timeout) {
    if (timeout.count() < 0) detail::fail("mesh::world", "the timeout cannot be negative");
    return timeout;
  }

  mutable detail::mesh_impl::job job_;
};

}  // namespace weft::mesh
