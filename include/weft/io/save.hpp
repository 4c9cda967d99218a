#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>
#include <weft/files/detail/atomic_file.hpp>
#include <weft/io/detail/checkpoint_format.hpp>
#include <weft/io/detail/waiting_arrays.hpp>
#include <weft/runtime/session.hpp>

namespace weft {
namespace detail {

// Whether a variable is saved otherwise than a session holds it.
inline bool has_master(const plan::variable_entry& variable) {
  return is_split(*variable.shape) || variable.saved_as != dtype::nothing;
}

// Gives the elements of such a variable as they are saved, in the host's memory.
using master_source = std::function<memory_block(const stored_variable&)>;

class checkpoint_writer {
 public:
  checkpoint_writer(session_state& state, const std::filesystem::path& path, io::metadata notes,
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
      const variable_store::turn turn(state_.has_forks ? state_.globals.get() : nullptr, false);
      const auto lock = state_.globals->exclusive();
      const memory_space::visit visit(state_.space());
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
  // Not a fork's own: the session that trains is the one that will be resumed.
  void note_draws() {
    const saved_draws first(state_.globals->draws);
    notes_[draws_key] = json_object(first.strings(), file_.to());
    if (std::all_of(other_ranks_.begin(), other_ranks_.end(), [&](const saved_draws& own) { return own == first; }))
      return;
    for (int rank = 1; rank <= length_of(other_ranks_); ++rank)
      notes_[draws_key_of(rank)] = json_object(other_ranks_[rank - 1].differences_from(first), file_.to());
  }

  void list_arrays() {
    state_.globals->variables.for_each([&](hash_t, const stored_variable& v) {
      if (!v.initialized) return;
      if (has_master(v.declared) && !masters_)
        file_.to().fail(in_quotes(v.declared.name) + " is split over a mesh or has a master type; use mesh::save");
      const dtype type = v.declared.saved_as == dtype::nothing ? v.declared.type : v.declared.saved_as;
      const variable_layers layers(v.declared);
      for (index_t i = 0; i < layers.count(); ++i) {
        arrays_.emplace_back(layers.name(i),
                             foreign_array{foreign_type_of(type), whole_sizes_of(*layers.entry().shape),
                                           reinterpret_cast<const char*>(v.memory.get() + layers.offset(i))});
      }
    });
    for (const auto& [name, own] : waiting_arrays::of(*state_.globals).by_name) {
      if (own.array.value.type.is_known()) arrays_.emplace_back(name, own.array.value);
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
    const stored_variable* const v = state_.globals->variables.find(hash_text(name.c_str()));
    if (v == nullptr || !has_master(v->declared)) return write(array, state_.space());
    const memory_block master = masters_(*v);
    array.first = reinterpret_cast<const char*>(master.get());
    return write(array, {});
  }

  // In parts that stay in the cache between the checksum and the write.
  checksum write(const foreign_array& array, memory_space space) {
    constexpr std::size_t most = std::size_t{1} << 20U;
    checksum sum(array);
    for (std::size_t done = 0; done < array.bytes(); done += most) {
      std::string_view part(array.first + done, std::min(most, array.bytes() - done));
      if (space.device() != nullptr) {
        staging_.resize(part.size());
        space.copy(staging_.data(), part.data(), length_of(part));
        space.settle();
        part = staging_;
      }
      sum.add(part);
      file_.append(part);
    }
    return sum;
  }

  session_state& state_;
  atomic_file file_;
  io::metadata notes_, checksums_;
  master_source masters_;
  std::vector<saved_draws> other_ranks_;
  array_list arrays_;
  std::string staging_;
};

}  // namespace detail

namespace io {

// Writes every global variable that has a value, with the seed, the stream and the draw counts. The path holds the old
// file or the new one, whole, whatever happens. `restore` gives the notes back.
template <class Backend>
void save(session<Backend>& from, const std::filesystem::path& path, const metadata& notes = {}) {
  detail::checkpoint_writer(detail::inside::engine_of(from).idle_state("save"), path, notes).save();
}

}  // namespace io
}  // namespace weft
