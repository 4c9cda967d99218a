// Starts and ends MPI, and holds weft's communicators. An error in MPI ends the job.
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
  explicit communicators(MPI_Comm parent) {
    int initialized = 0, finalized = 0;
    MPI_Finalized(&finalized);
    if (finalized != 0)
      fail("mesh::world", "MPI has ended, and cannot start again; keep one world for the whole program");
    if (parent == MPI_COMM_NULL) fail("mesh::world", "the communicator is MPI_COMM_NULL");
    MPI_Initialized(&initialized);
    finalizes_mpi_ = initialized == 0;
    if (finalizes_mpi_) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &thread_level_);
    MPI_Query_thread(&thread_level_);
    require_this_thread("mesh::world");
    MPI_Comm_dup(parent, &world_);
    MPI_Comm_set_errhandler(world_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_dup(world_, &votes_);
    MPI_Comm_rank(world_, &rank_);
    MPI_Comm_size(world_, &size_);
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(world_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &local_rank_);
    MPI_Comm_free(&node);
  }

  communicators(const communicators&) = delete;
  communicators& operator=(const communicators&) = delete;

  ~communicators() {
    if (is_finalized()) return;
    for (auto& [id, group] : groups_) MPI_Comm_free(&group);
    MPI_Comm_free(&votes_);
    MPI_Comm_free(&world_);
    if (finalizes_mpi_) MPI_Finalize();
  }

  // The program may end MPI itself while its world is still in scope.
  static bool is_finalized() {
    int finalized = 0;
    MPI_Finalized(&finalized);
    return finalized != 0;
  }

  // MPI may grant less than weft asks for, and a program that starts it may have asked for less.
  [[nodiscard]] bool serves_this_thread() const {
    int is_main = 0;
    if (thread_level_ >= MPI_THREAD_SERIALIZED) return true;
    MPI_Is_thread_main(&is_main);
    return is_main != 0;
  }

  void require_this_thread(const char* operation) const {
    if (serves_this_thread()) return;
    fail(operation,
         "MPI's thread level lets only the thread that started it call it; use that thread, or start MPI with "
         "MPI_Init_thread and MPI_THREAD_SERIALIZED");
  }

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int local_rank() const { return local_rank_; }
  [[nodiscard]] MPI_Comm world() const { return world_; }
  // A duplicate of the world, so that votes never match a collective that is under way.
  [[nodiscard]] MPI_Comm votes() const { return votes_; }

  // The first call for a group is collective over the whole job.
  MPI_Comm of(const rank_group& group) {
    if (group.is_world() || group.size() == size_) return world_;
    const auto [entry, is_new] = groups_.try_emplace(group.id(), MPI_COMM_NULL);
    if (is_new) MPI_Comm_split(world_, group.lowest_rank(rank_), rank_, &entry->second);
    return entry->second;
  }

 private:
  MPI_Comm world_ = MPI_COMM_NULL, votes_ = MPI_COMM_NULL;
  std::map<hash_t, MPI_Comm> groups_;
  int rank_ = 0, size_ = 1, local_rank_ = 0, thread_level_ = MPI_THREAD_SINGLE;
  bool finalizes_mpi_ = false;
};

}  // namespace weft::detail::mesh_impl
