/// @file
/// Saves a session's variables as a checkpoint.
#pragma once

#include <filesystem>
#include <weft/io/detail/checkpoint_writer.hpp>
#include <weft/runtime/session.hpp>

namespace weft::io {

/// Writes every global variable that has a value, with the seed, the stream and the draw counts.
/// Whatever happens, the path then holds the old file or the new one, whole.
/// @param session A fork saves the variables and draws of the session that trains.
/// @param path a safetensors file, in a folder that exists
/// @param notes what `io::restore` will return
/// @throws weft::error if no variable has a value, a variable needs `mesh::save`, a note's key starts with `weft.`, or
///   the file cannot be written
template <class Backend>
void save(weft::session<Backend>& session, const std::filesystem::path& path, const metadata& notes = {}) {
  detail::checkpoint_writer(detail::private_access::engine_of(session).idle_state("save"), path, notes).save();
}

}  // namespace weft::io
