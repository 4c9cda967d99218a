/// @file
/// Gives a session's variables their values from a checkpoint, weft's or TensorFlow's, or from other people's weights.
///
/// Each form either restores all that it was asked for, or throws and has changed nothing. One that takes all of a
/// checkpoint's variables under the names that they have there takes its seed, stream and draw counts too.
#pragma once

#include <filesystem>
#include <string>
#include <vector>
#include <weft/io/detail/restoration.hpp>
#include <weft/io/detail/saved_paths.hpp>
#include <weft/runtime/session.hpp>

namespace weft::io {

/// Restores the file's variables under a scope.
/// One that no program has used yet is checked against its declaration by the first program that does.
/// @param session neither a fork nor frozen
/// @param path a safetensors file, an index of shards, the prefix of TensorFlow's checkpoint, a folder with one of
/// those, or a SavedModel's
/// @param prefix such as `scope<"encoder">`
/// @param narrowing `io::rounded` lets floating-point numbers be narrowed
/// @return the file's notes
/// @throws weft::error if the file is missing or corrupt, has no variable under the scope, lacks one that has a value
///   in the session, or has one that does not fit
template <class Backend, scope_argument Scope>
metadata restore(weft::session<Backend>& session, const std::filesystem::path& path, [[maybe_unused]] Scope prefix,
                 rounding narrowing = rounding::refused) {
  const auto saved = detail::open_saved(path, "restore");
  return detail::restoration(detail::private_access::engine_of(session).idle_state("restore"), *saved,
                             {.narrowing = narrowing})
      .restore_under(Scope::name);
}

/// Restores all the file's variables.
/// One that no program has used yet is checked against its declaration by the first program that does.
/// @param session neither a fork nor frozen
/// @param path a safetensors file, an index of shards, the prefix of TensorFlow's checkpoint, a folder with one of
/// those, or a SavedModel's
/// @param narrowing `io::rounded` lets floating-point numbers be narrowed
/// @return the file's notes
/// @throws weft::error if the file is missing or corrupt, lacks a variable that has a value in the session, or has one
///   that does not fit
template <class Backend> metadata restore(weft::session<Backend>& session, const std::filesystem::path& path,
                                          rounding narrowing = rounding::refused) {
  return io::restore(session, path, scope<"">, narrowing);
}

/// Restores some variables from arrays with other names or orders of axes.
/// @param session neither a fork nor frozen
/// @param variables such as `variables(graph)`. Local ones are left out.
/// @param path a safetensors file, an index of shards, the prefix of TensorFlow's checkpoint, a folder with one of
/// those, or a SavedModel's
/// @param mapper takes a variable's name, and gives an `io::source`, the array's name, or `std::nullopt` to leave the
///   variable out
/// @param narrowing `io::rounded` lets floating-point numbers be narrowed
/// @return the file's notes
/// @throws weft::error if the file is missing or corrupt, lacks a variable, or has one that does not fit
/// @refuses a list with anything but variables
template <class Backend, graph_argument Variables, detail::name_mapper Mapper>
metadata restore(weft::session<Backend>& session, [[maybe_unused]] Variables variables,
                 const std::filesystem::path& path, Mapper mapper, rounding narrowing = rounding::refused) {
  const std::vector<detail::mapped_variable> mapped = detail::map_variables<Variables>(mapper);
  const auto saved = detail::open_saved(path, "restore");
  return detail::restoration(detail::private_access::engine_of(session).idle_state("restore"), *saved,
                             {.narrowing = narrowing})
      .restore_only(mapped);
}

/// Restores some variables from the arrays of the same names.
/// @param session neither a fork nor frozen
/// @param variables such as `variables(graph)`. Local ones are left out.
/// @param path a safetensors file, an index of shards, the prefix of TensorFlow's checkpoint, a folder with one of
/// those, or a SavedModel's
/// @param narrowing `io::rounded` lets floating-point numbers be narrowed
/// @return the file's notes
/// @throws weft::error if the file is missing or corrupt, lacks a variable, or has one that does not fit
/// @refuses a list with anything but variables
template <class Backend, graph_argument Variables>
metadata restore(weft::session<Backend>& session, Variables variables, const std::filesystem::path& path,
                 rounding narrowing = rounding::refused) {
  return io::restore(session, variables, path, [](const std::string& name) { return name; }, narrowing);
}

}  // namespace weft::io
