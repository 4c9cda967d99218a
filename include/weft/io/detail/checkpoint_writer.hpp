// Writes one checkpoint.
#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include <weft/detail/exec/session_state.hpp>
#include <weft/files/detail/atomic_file.hpp>
#include <weft/io/detail/checkpoint_format.hpp>
#include <weft/io/detail/waiting_arrays.hpp>

namespace weft::detail {

// Whether the saved value, which Mesh TensorFlow calls the master, differs in shape or type from the session's slice.
inline bool has_master(const plan::variable_entry& variable) {
  return is_split(*variable.shape) || variable.saved_as != dtype::nothing;
}

// Gives such a variable's master, in the host's memory.
using master_source = std::function<memory_block(const exec::stored_variable&)>;

class checkpoint_writer {
 public:
  checkpoint_writer(exec::session_state& state, const std::filesystem::path& path, io::metadata notes,
                    master_source masters = {}, std::vector<saved_draws> other_ranks = {})
      : state_(state),
        file_(path, "save"),
        notes_(std::move(notes)),
        masters_(std::move(masters)),
        other_ranks_(std::move(other_ranks)) {
    for (const auto& [key, text] : notes_) {
      if (key.starts_with(reserved_prefix)) file_.to().fail("the metadata key " + in_quotes(key) + " is reserved");
    }
    notes_[version_key] = format_version;
  }

  void save() {
    {
      const exec::variable_store::access_lock turn(state_.has_forks ? state_.globals.get() : nullptr, false);
      const auto lock = state_.globals->exclusive();
      const exec::memory_space::device_guard visit(state_.space());
      note_draws();
      checksums_[std::string(metadata_key)] = checksum(notes_).text();
      list_arrays();
      file_.append(header());
      for (const auto& [name, array] : arrays_) checksums_[name] = write_variable(name, array).text();
    }
    file_.rewrite_start(header());
    file_.commit();
  }

 private:
  // A fork saves the draws of the session that trains, because that one will be resumed.
  void note_draws() {
    const saved_draws root(state_.globals->draws);
    notes_[draws_key] = json_object(root.strings(), file_.to());
    if (std::all_of(other_ranks_.begin(), other_ranks_.end(), [&](const saved_draws& draws) { return draws == root; }))
      return;
    for (int rank = 1; rank <= length_of(other_ranks_); ++rank)
      notes_[draws_key_of(rank)] = json_object(other_ranks_[rank - 1].differences_from(root), file_.to());
  }

  void list_arrays() {
    state_.globals->variables.for_each([&](hash_t, const exec::stored_variable& stored) {
      if (!stored.initialized) return;
      if (has_master(stored.declared) && !masters_)
        file_.to().fail(in_quotes(stored.declared.name) + " is split over a mesh or has a master type; use mesh::save");
      const dtype type = stored.declared.saved_as == dtype::nothing ? stored.declared.type : stored.declared.saved_as;
      const exec::variable_layers layers(stored.declared);
      for (index_t i = 0; i < layers.count(); ++i) {
        arrays_.emplace_back(layers.name(i), foreign_array{.type = foreign_type_of(type),
                                                           .sizes = whole_sizes_of(*layers.entry().shape),
                                                           .data = reinterpret_cast<const char*>(stored.memory.get() +
                                                                                                 layers.offset(i))});
      }
    });
    for (const auto& [name, waiting] : waiting_arrays::of(*state_.globals).by_name) {
      if (waiting.array.value.type.is_known()) arrays_.emplace_back(name, waiting.array.value);
    }
    file_.to().require(!arrays_.empty(), "the session has no global variable with a value, so nothing was written");
    sort_for_writing(arrays_);
    for (const auto& [name, array] : arrays_) checksums_[name] = checksum(array).text();
  }

  std::string header() {
    notes_[checksums_key] = json_object(checksums_, file_.to());
    return safetensors_header(arrays_, notes_, file_.to());
  }

  checksum write_variable(const std::string& name, foreign_array array) {
    const exec::stored_variable* const stored = state_.globals->holder_of(name.c_str());
    if (stored == nullptr) return write(array, state_.space());
    const exec::packed_copies::holder unpacked(stored->packed, reinterpret_cast<const std::byte*>(array.data),
                                               static_cast<index_t>(array.bytes()));
    if (!has_master(stored->declared)) return write(array, state_.space());
    const memory_block master = masters_(*stored);
    array.data = reinterpret_cast<const char*>(master.get());
    return write(array, {});
  }

  // In parts that stay in the cache between the checksum and the write.
  checksum write(const foreign_array& array, exec::memory_space space) {
    constexpr std::size_t chunk_bytes = std::size_t{1} << 20U;
    checksum sum(array);
    for (std::size_t done = 0; done < array.bytes(); done += chunk_bytes) {
      std::string_view part(array.data + done, std::min(chunk_bytes, array.bytes() - done));
      if (space.device() != nullptr) {
        staging_.resize(part.size());
        space.copy(staging_.data(), part.data(), length_of(part));
        space.synchronize();
        part = staging_;
      }
      sum.add(part);
      file_.append(part);
    }
    return sum;
  }

  exec::session_state& state_;
  atomic_file file_;
  io::metadata notes_, checksums_;
  master_source masters_;
  std::vector<saved_draws> other_ranks_;
  array_list arrays_;
  std::string staging_;
};

}  // namespace weft::detail
