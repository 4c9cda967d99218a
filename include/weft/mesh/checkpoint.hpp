/// @file
/// Checkpoints of a job. They hold whole variables, so one that any layout saved restores under any other, or in a
/// plain session.
///
/// Every rank calls each function, and it throws on all or on none.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <utility>
#include <weft/io/restore.hpp>
#include <weft/io/save.hpp>
#include <weft/mesh/detail/lockstep.hpp>
#include <weft/mesh/detail/master_collector.hpp>

namespace weft {
namespace detail::mesh_impl {

// restore(restoration&) on each rank. No variable changes until all ranks have found the same file sound.
template <class Backend> io::metadata restore_on_all_ranks(weft::session<Backend>& session,
                                                           const std::filesystem::path& path, io::rounding narrowing,
                                                           auto restore) {
  return run_on_all_ranks("restore", [&](job& this_job) {
    const auto saved = open_saved(path, "restore", this_job.comms.rank());
    const hash_t identity = saved->identity();
    restoration restoring(private_access::engine_of(session).idle_state("restore"), *saved,
                          {.rank = this_job.comms.rank(), .narrowing = narrowing}, [&] { this_job.agree(identity); });
    return restore(restoring);
  });
}

}  // namespace detail::mesh_impl

namespace mesh {

/// As `io::save`. Rank 0 writes the file, with its values of the variables that are not split, and with each rank's
/// seed, stream and draw counts.
/// @param session this rank's
/// @param path,notes Only rank 0's are used.
/// @throws weft::error on all ranks if rank 0 cannot write the file, or if their split variables differ
template <class Backend>
void save(weft::session<Backend>& session, const std::filesystem::path& path, const io::metadata& notes = {}) {
  detail::mesh_impl::run_on_all_ranks("save", [&](detail::mesh_impl::job& this_job) {
    detail::exec::session_state& state = detail::private_access::engine_of(session).idle_state("save");
    detail::mesh_impl::master_collector collector(this_job, state);
    this_job.agree(collector.identity());
    auto other_ranks = detail::mesh_impl::gather_draws(this_job, *state.globals);
    this_job.needs_vote = this_job.comms.rank() == 0;  // only its failure leaves nobody waiting
    this_job.comms.rank() == 0 ? collector.write(path, notes, std::move(other_ranks)) : collector.serve();
    this_job.needs_vote = true;
    return done{};
  });
}

/// Restores the file's variables under a scope, as `io::restore` does. Each rank keeps only its slices.
/// @param session this rank's
/// @param path Every rank must be able to read it.
/// @param prefix the scope
/// @param narrowing `io::rounded` lets floating-point numbers be narrowed
/// @return the file's notes
/// @throws weft::error on all ranks if `io::restore` would on one, or if their files differ
template <class Backend, scope_argument Scope>
io::metadata restore(weft::session<Backend>& session, const std::filesystem::path& path, [[maybe_unused]] Scope prefix,
                     io::rounding narrowing = io::rounding::refused) {
  return detail::mesh_impl::restore_on_all_ranks(
      session, path, narrowing, [](detail::restoration& restoring) { return restoring.restore_under(Scope::name); });
}

/// Restores all the file's variables, as `io::restore` does. Each rank keeps only its slices.
/// @param session this rank's
/// @param path Every rank must be able to read it.
/// @param narrowing `io::rounded` lets floating-point numbers be narrowed
/// @return the file's notes
/// @throws weft::error on all ranks if `io::restore` would on one, or if their files differ
template <class Backend> io::metadata restore(weft::session<Backend>& session, const std::filesystem::path& path,
                                              io::rounding narrowing = io::rounding::refused) {
  return mesh::restore(session, path, scope<"">, narrowing);
}

/// Restores some variables from arrays with other names or orders of axes, as `io::restore` does.
/// @param session this rank's
/// @param variables plain variables, such as `variables(graph)`
/// @param path Every rank must be able to read it.
/// @param mapper takes a variable's name, and gives an `io::source`, the array's name, or `std::nullopt`
/// @param narrowing `io::rounded` lets floating-point numbers be narrowed
/// @return the file's notes
/// @throws weft::error on all ranks if `io::restore` would on one, or if their files differ
template <class Backend, graph_argument Variables, detail::name_mapper Mapper>
io::metadata restore(weft::session<Backend>& session, [[maybe_unused]] Variables variables,
                     const std::filesystem::path& path, Mapper mapper, io::rounding narrowing = io::rounding::refused) {
  return detail::mesh_impl::restore_on_all_ranks(session, path, narrowing, [&](detail::restoration& restoring) {
    return restoring.restore_only(detail::map_variables<Variables>(mapper));
  });
}

/// Restores some variables from the arrays of the same names, as `io::restore` does.
/// @param session this rank's
/// @param variables plain variables, such as `variables(graph)`
/// @param path Every rank must be able to read it.
/// @param narrowing `io::rounded` lets floating-point numbers be narrowed
/// @return the file's notes
/// @throws weft::error on all ranks if `io::restore` would on one, or if their files differ
template <class Backend, graph_argument Variables>
io::metadata restore(weft::session<Backend>& session, Variables variables, const std::filesystem::path& path,
                     io::rounding narrowing = io::rounding::refused) {
  return mesh::restore(session, variables, path, [](const std::string& name) { return name; }, narrowing);
}

}  // namespace mesh
}  // namespace weft
