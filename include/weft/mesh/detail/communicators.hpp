// MPI itself, and weft's own communicators on it. An error in MPI ends the job.
#pragma once

#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#ifndef MPICH_SKIP_MPICXX
#define MPICH_SKIP_MPICXX 1
#endif
#include <mpi.h>

#include <map>
#include <weft/core/error.hpp>
#include <weft/mesh/detail/rank_group.hpp>

namespace weft::detail::mesh_impl {

class communicators {
 public:
  // Starts MPI unless the program has, and then also ends it.
  explicit communicators(MPI_Comm given) {
    int started = 0, ended = 0, threads = 0;
    MPI_Finalized(&ended);
    if (ended != 0) fail("mesh::world", "MPI has ended, and cannot start again; keep one world for the whole program");
    if (given == MPI_COMM_NULL) fail("mesh::world", "the communicator is MPI_COMM_NULL");
    MPI_Initialized(&started);
    ends_mpi_ = started == 0;
    if (ends_mpi_) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threads);
    MPI_Comm_dup(given, &all_);
    MPI_Comm_set_errhandler(all_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_dup(all_, &votes_);
    MPI_Comm_rank(all_, &rank_);
    MPI_Comm_size(all_, &size_);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(all_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &local_rank_);
    MPI_Comm_free(&machine);
  }

  communicators(const communicators&) = delete;
  communicators& operator=(const communicators&) = delete;

  ~communicators() {
    if (have_ended()) return;
    for (auto& [id, group] : groups_) MPI_Comm_free(&group);
    MPI_Comm_free(&votes_);
    MPI_Comm_free(&all_);
    if (ends_mpi_) MPI_Finalize();
  }

  // The program may end MPI itself while its world is still in scope.
  static bool have_ended() {
    int ended = 0;
    MPI_Finalized(&ended);
    return ended != 0;
  }

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int local_rank() const { return local_rank_; }
  [[nodiscard]] MPI_Comm all() const { return all_; }
  [[nodiscard]] MPI_Comm votes() const { return votes_; }

  // All ranks of the job must ask for a new one together.
  MPI_Comm of(const rank_group& group) {
    if (group.is_everyone() || group.size() == size_) return all_;
    const auto [found, is_new] = groups_.try_emplace(group.id(), MPI_COMM_NULL);
    if (is_new) MPI_Comm_split(all_, group.leader(rank_), rank_, &found->second);
    return found->second;
  }

 private:
  MPI_Comm all_ = MPI_COMM_NULL, votes_ = MPI_COMM_NULL;
  std::map<hash_t, MPI_Comm> groups_;
  int rank_ = 0, size_ = 1, local_rank_ = 0;
  bool ends_mpi_ = false;
};

}  // namespace weft::detail::mesh_impl
