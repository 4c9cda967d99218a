// What a restore reads, whatever the format of its files.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <weft/files/detail/array_in_file.hpp>
#include <weft/io/detail/saved_draws.hpp>
#include <weft/io/named_array.hpp>

namespace weft::detail {

class saved_variables {
 public:
  std::map<std::string, foreign_array> arrays;  // without their elements
  std::map<std::string, std::string> aliases;   // further names for some of them
  io::metadata metadata;
  std::optional<saved_draws> draws;  // the rank's, if it is one of weft's checkpoints
  bool has_seed = false;             // version 1 has only the counts

  saved_variables() = default;
  saved_variables(const saved_variables&) = delete;
  saved_variables& operator=(const saved_variables&) = delete;
  virtual ~saved_variables() = default;

  // The name that `arrays` would list it under.
  [[nodiscard]] std::string resolved(const std::string& name) const {
    const auto alias = aliases.find(name);
    return alias == aliases.end() ? name : alias->second;
  }

  [[nodiscard]] virtual const origin& from() const = 0;
  // An array of a known type, verified by its checksum if it has one.
  [[nodiscard]] virtual array_in_memory read(const std::string& name) const = 0;
  virtual void require_unchanged() const = 0;
  // Equal on ranks that have opened the same files.
  [[nodiscard]] virtual hash_t identity() const = 0;
};

template <class Tensor>
Tensor load_saved(const saved_variables& saved, const std::string& name, io::rounding narrowing) {
  const origin member = member_of(saved.from(), name);
  expected_array_for<Tensor>(narrowing).require(member_named(saved.arrays, saved.resolved(name), saved.from()), member);
  return load_as<Tensor>(saved.read(saved.resolved(name)).value, member, narrowing);
}

}  // namespace weft::detail
