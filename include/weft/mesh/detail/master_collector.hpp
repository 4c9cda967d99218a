// Brings whole variables, which Mesh TensorFlow calls masters, and every rank's draws to rank 0 for a checkpoint.
#pragma once

#include <cstdint>
#include <filesystem>
#include <numeric>
#include <span>
#include <utility>
#include <vector>
#include <weft/io/detail/checkpoint_writer.hpp>
#include <weft/mesh/detail/job.hpp>

namespace weft::detail::mesh_impl {

// Rank 0 asks for one variable at a time, and the first rank that has each slice sends it.
class master_collector {
 public:
  master_collector(job& this_job, exec::session_state& state) : job_(this_job), state_(state) {}

  // A hash of the split variables, which must be the same on all ranks.
  [[nodiscard]] hash_t identity() const {
    hash_t sum = 0;
    const auto lock = state_.globals->exclusive();
    state_.globals->variables.for_each([&](hash_t key, const exec::stored_variable& stored) {
      if (stored.initialized && is_split(*stored.declared.shape)) sum += mix(key, id_of(*stored.declared.shape));
    });
    return sum;
  }

  void write(const std::filesystem::path& path, const io::metadata& notes, std::vector<saved_draws> other_ranks) {
    const struct finish {
      master_collector& collector;
      ~finish() { collector.broadcast_key(finished); }
    } at_exit{*this};
    checkpoint_writer(
        state_, path, notes, [this](const exec::stored_variable& stored) { return collect(stored); },
        std::move(other_ranks))
        .save();
  }

  void serve() {
    const exec::variable_store::access_lock turn(state_.has_forks ? state_.globals.get() : nullptr, false);
    const auto lock = state_.globals->exclusive();
    const exec::memory_space::device_guard visit(state_.space());
    for (hash_t key = broadcast_key(finished); key != finished; key = broadcast_key(finished)) {
      const exec::stored_variable& stored = *state_.globals->variables.find(key);
      if (!is_first_with_slice(*stored.declared.shape, job_.comms.rank())) continue;
      const memory_block host_slice = on_host(stored);
      in_pieces(host_slice.get(), stored.bytes, [&](std::byte* piece, int bytes) {
        MPI_Send(piece, bytes, MPI_BYTE, 0, slice_tag, job_.comms.world());
      });
    }
  }

 private:
  static constexpr hash_t finished = 0;
  static constexpr int slice_tag = 1;

  // The key of the variable that rank 0 wants next. The others wait without a limit, as rank 0 waits only for its disk.
  hash_t broadcast_key(hash_t key) const {
    MPI_Bcast(&key, 1, MPI_UINT64_T, 0, job_.comms.world());
    return key;
  }

  static bool is_first_with_slice(const shape_value& slice, int rank) {
    int first = 0;
    for (int axis = 0; axis < slice.rank; ++axis) {
      const int parts = parts_of(slice.axes[axis]), stride = parts == 1 ? 1 : slice.axes[axis].symbols[0]->stride;
      first += rank / stride % parts * stride;
    }
    return first == rank;
  }

  void in_pieces(std::byte* first, index_t bytes, auto transfer_piece) const {
    constexpr index_t max_piece_bytes = index_t{1} << 30U;
    const watchdog::waiting guard(job_.timer);
    for (index_t done = 0; done < bytes; done += max_piece_bytes)
      transfer_piece(first + done, static_cast<int>(min(max_piece_bytes, bytes - done)));
  }

  [[nodiscard]] memory_block on_host(const exec::stored_variable& stored) const {
    memory_block copy = allocate(stored.bytes);
    const exec::packed_copies::holder unpacked(stored.packed, stored.memory.get(), stored.bytes);
    state_.space().copy(copy.get(), stored.memory.get(), stored.bytes);
    state_.space().synchronize();
    return copy;
  }

  // Row by row, converted to the master's type.
  static void copy_into_whole(const plan::variable_entry& variable, int rank, const std::byte* slice, dtype type,
                              std::byte* whole) {
    const size_list sizes = sizes_of(*variable.shape);
    const size_list strides = foreign_array{.sizes = whole_sizes_of(*variable.shape)}.row_major_strides();
    const index_t start = slice_start(*variable.shape, rank, strides), count = bound_of(variable.shape->count());
    foreign_array row{foreign_type_of(variable.type), {sizes.empty() ? 1 : sizes.back()}};
    for (index_t done = 0; done < count; done += row.sizes[0]) {
      index_t at = start;
      for (index_t axis = variable.shape->rank - 1, rest = done; axis >= 0; rest /= sizes[axis--])
        at += rest % sizes[axis] * strides[axis];
      row.data = reinterpret_cast<const char*>(slice) + done * size_of(variable.type);
      convert(row, type, whole + at * size_of(type));
    }
  }

  // All that can fail comes before the others are asked.
  memory_block collect(const exec::stored_variable& stored) {
    const plan::variable_entry& entry = stored.declared;
    const dtype type = entry.saved_as == dtype::nothing ? entry.type : entry.saved_as;
    memory_block whole = allocate(foreign_array{.sizes = whole_sizes_of(*entry.shape)}.count() * size_of(type));
    const memory_block slice = on_host(stored);
    copy_into_whole(entry, 0, slice.get(), type, whole.get());
    if (is_split(*entry.shape)) broadcast_key(hash_text(entry.name));
    for (int rank = 1; rank < job_.comms.size(); ++rank) {
      if (!is_first_with_slice(*entry.shape, rank)) continue;
      in_pieces(slice.get(), stored.bytes, [&](std::byte* piece, int bytes) {
        MPI_Recv(piece, bytes, MPI_BYTE, rank, slice_tag, job_.comms.world(), MPI_STATUS_IGNORE);
      });
      copy_into_whole(entry, rank, slice.get(), type, whole.get());
    }
    return whole;
  }

  job& job_;
  exec::session_state& state_;
};

// Gives rank 0 each other rank's draws.
inline std::vector<saved_draws> gather_draws(job& this_job, exec::variable_store& store) {
  std::vector<std::uint64_t> words;
  {
    const auto lock = store.exclusive();
    words = saved_draws(store.draws).words();
  }
  const watchdog::waiting guard(this_job.timer);
  const bool is_root = this_job.comms.rank() == 0;
  const int length = length_of(words);
  std::vector<int> lengths(static_cast<std::size_t>(this_job.comms.size())), starts(lengths.size() + 1);
  MPI_Gather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, 0, this_job.comms.world());
  std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
  std::vector<std::uint64_t> all(static_cast<std::size_t>(starts.back()));
  MPI_Gatherv(words.data(), length, MPI_UINT64_T, all.data(), lengths.data(), starts.data(), MPI_UINT64_T, 0,
              this_job.comms.world());
  std::vector<saved_draws> others;
  for (int rank = 1; is_root && rank < this_job.comms.size(); ++rank)
    others.emplace_back(std::span(all.begin() + starts[rank], all.begin() + starts[rank + 1]));
  return others;
}

}  // namespace weft::detail::mesh_impl
