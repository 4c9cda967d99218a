/// @file
/// The ranks of an MPI job.
#pragma once

#include <chrono>
#include <weft/mesh/detail/collective_step.hpp>
#include <weft/mesh/layout.hpp>

namespace weft::mesh {

/// The options of a `world`.
struct world_options {
  /// A rank that waits longer for another ends the job. 0 waits for ever.
  std::chrono::milliseconds timeout = std::chrono::minutes(30);
  /// The job's ranks. weft works on duplicates of it.
  MPI_Comm communicator = MPI_COMM_WORLD;
};

/// The ranks of a job. While it exists, this process's sessions can run collectives.
/// It starts and ends MPI unless the program has started it. Without a launcher, the job has one rank.
class world {
 public:
  /// Joins the job. Every rank must do so.
  /// @param options the timeout and the communicator
  /// @throws weft::error if the process has a world already, MPI has ended, or the timeout is negative
  explicit world(const world_options& options = {}) : job_(options.communicator, checked(options.timeout)) {}

  /// Joins a job that must fit a layout.
  /// @param mesh_layout a `layout` or a `parsed_layout`
  /// @param options the timeout and the communicator
  /// @throws weft::error also unless the job has the layout's number of ranks
  template <layout_argument Layout>
  explicit world([[maybe_unused]] Layout mesh_layout, const world_options& options = {}) : world(options) {
    if constexpr (detail::mesh_impl::is_valid_layout<Layout>()) job_.require_size("mesh::world", Layout::ranks);
  }

  /// This process's rank, from 0.
  [[nodiscard]] int rank() const { return job_.comms.rank(); }
  /// The number of ranks.
  [[nodiscard]] int size() const { return job_.comms.size(); }

  /// The rank among those on this machine: the number of the GPU to take.
  [[nodiscard]] int local_rank() const { return job_.comms.local_rank(); }

  /// Waits for all ranks.
  /// @throws weft::error if another has failed, has left, or is doing something else
  void barrier() const {
    detail::mesh_impl::run_on_all_ranks("mesh::barrier", [](detail::mesh_impl::job&) { return done{}; });
  }

 private:
  static std::chrono::milliseconds checked(std::chrono::milliseconds timeout) {
    if (timeout.count() < 0) detail::fail("mesh::world", "the timeout cannot be negative");
    return timeout;
  }

  mutable detail::mesh_impl::job job_;
};

}  // namespace weft::mesh
