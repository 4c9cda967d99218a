// Checkpoints hold whole variables, so one that any layout saved restores under any other, or in a plain session.
// Every rank calls each function, and it throws on all or on none.
#pragma once

#include <filesystem>
#include <functional>
#include <numeric>
#include <span>
#include <string>
#include <vector>
#include <weft/io/restore.hpp>
#include <weft/io/save.hpp>
#include <weft/mesh/detail/lockstep.hpp>

namespace weft {
namespace detail::mesh_impl {

// Rank 0 asks for one variable at a time, and the first rank that has each slice sends it.
class master_collector {
 public:
  master_collector(job& own, session_state& state) : job_(own), state_(state) {}

  // Ranks must have the same split variables.
  [[nodiscard]] hash_t identity() const {
    hash_t sum = 0;
    const auto lock = state_.globals->exclusive();
    state_.globals->variables.for_each([&](hash_t key, const stored_variable& v) {
      if (v.initialized && is_split(*v.declared.shape)) sum += mix(key, id_of(*v.declared.shape));
    });
    return sum;
  }

  void write(const std::filesystem::path& path, const io::metadata& notes, std::vector<saved_draws> other_ranks) {
    const struct finish {
      master_collector& self;
      ~finish() { self.ask(finished); }
    } at_exit{*this};
    checkpoint_writer(
        state_, path, notes, [this](const stored_variable& v) { return collect(v); }, std::move(other_ranks))
        .save();
  }

  void serve() {
    const variable_store::turn turn(state_.has_forks ? state_.globals.get() : nullptr, false);
    const auto lock = state_.globals->exclusive();
    const memory_space::visit visit(state_.space());
    for (hash_t key = ask(finished); key != finished; key = ask(finished)) {
      const stored_variable& v = *state_.globals->variables.find(key);
      if (!is_first_with_slice(*v.declared.shape, job_.ranks.rank())) continue;
      const memory_block own = on_host(v);
      in_pieces(own.get(), v.bytes,
                [&](std::byte* piece, int bytes) { MPI_Send(piece, bytes, MPI_BYTE, 0, slice_tag, job_.ranks.all()); });
    }
  }

 private:
  static constexpr hash_t finished = 0;
  static constexpr int slice_tag = 1;

  // Rank 0's key, on all. The others wait without a limit, as rank 0 waits only for its disk.
  hash_t ask(hash_t key) const {
    MPI_Bcast(&key, 1, MPI_UINT64_T, 0, job_.ranks.all());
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

  void in_pieces(std::byte* first, index_t bytes, auto move) const {
    constexpr index_t most = index_t{1} << 30U;
    const watchdog::waiting guard(job_.dog);
    for (index_t done = 0; done < bytes; done += most) move(first + done, static_cast<int>(min(most, bytes - done)));
  }

  [[nodiscard]] memory_block on_host(const stored_variable& v) const {
    memory_block copy = allocate(v.bytes);
    state_.space().copy(copy.get(), v.memory.get(), v.bytes);
    state_.space().settle();
    return copy;
  }

  // Row by row, in the master's type.
  static void place(const plan::variable_entry& v, int rank, const std::byte* slice, dtype type, std::byte* whole) {
    const size_list sizes = sizes_of(*v.shape);
    const size_list strides = foreign_array{{}, whole_sizes_of(*v.shape)}.row_major_strides();
    const index_t start = slice_start(*v.shape, rank, strides), count = bound_of(v.shape->count());
    foreign_array row{foreign_type_of(v.type), {sizes.empty() ? 1 : sizes.back()}};
    for (index_t done = 0; done < count; done += row.sizes[0]) {
      index_t at = start;
      for (index_t axis = v.shape->rank - 1, rest = done; axis >= 0; rest /= sizes[axis--])
        at += rest % sizes[axis] * strides[axis];
      row.data = reinterpret_cast<const char*>(slice) + done * size_of(v.type);
      convert(row, type, whole + at * size_of(type));
    }
  }

  // All that can fail comes before the others are asked.
  memory_block collect(const stored_variable& v) {
    const plan::variable_entry& entry = v.declared;
    const dtype type = entry.saved_as == dtype::nothing ? entry.type : entry.saved_as;
    memory_block whole = allocate(foreign_array{{}, whole_sizes_of(*entry.shape)}.count() * size_of(type));
    const memory_block slice = on_host(v);
    place(entry, 0, slice.get(), type, whole.get());
    if (is_split(*entry.shape)) ask(hash_text(entry.name));
    for (int rank = 1; rank < job_.ranks.size(); ++rank) {
      if (!is_first_with_slice(*entry.shape, rank)) continue;
      in_pieces(slice.get(), v.bytes, [&](std::byte* piece, int bytes) {
        MPI_Recv(piece, bytes, MPI_BYTE, rank, slice_tag, job_.ranks.all(), MPI_STATUS_IGNORE);
      });
      place(entry, rank, slice.get(), type, whole.get());
    }
    return whole;
  }

  job& job_;
  session_state& state_;
};

// Gives rank 0 those of each other rank.
inline std::vector<saved_draws> gather_draws(job& own, variable_store& store) {
  std::vector<std::uint64_t> words;
  {
    const auto lock = store.exclusive();
    words = saved_draws(store.draws).words();
  }
  const watchdog::waiting guard(own.dog);
  const bool is_first = own.ranks.rank() == 0;
  const int length = length_of(words);
  std::vector<int> lengths(static_cast<std::size_t>(own.ranks.size())), starts(lengths.size() + 1);
  MPI_Gather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, 0, own.ranks.all());
  std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
  std::vector<std::uint64_t> all(static_cast<std::size_t>(starts.back()));
  MPI_Gatherv(words.data(), length, MPI_UINT64_T, all.data(), lengths.data(), starts.data(), MPI_UINT64_T, 0,
              own.ranks.all());
  std::vector<saved_draws> others;
  for (int rank = 1; is_first && rank < own.ranks.size(); ++rank)
    others.emplace_back(std::span(all.begin() + starts[rank], all.begin() + starts[rank + 1]));
  return others;
}

// restore(restoration&) on each rank. No variable changes until all ranks have found the same file sound.
template <class Backend> io::metadata restore_together(session<Backend>& to, const std::filesystem::path& path,
                                                       io::rounding narrowing, auto restore) {
  return together("restore", [&](job& own) {
    const safetensors_files files(path, "restore");
    constexpr std::size_t compared_bytes = std::size_t{1} << 20U;  // they hold a checkpoint's checksums
    hash_t identity = 0;
    for (const input_file& file : files.files())
      identity = hash({identity, std::hash<std::string>()(file.bytes_from(0, compared_bytes)), file.size()});
    restoration work(inside::engine_of(to).idle_state("restore"), files, {own.ranks.rank(), narrowing},
                     [&] { own.agree(identity); });
    return restore(work);
  });
}

}  // namespace detail::mesh_impl

namespace mesh {

// As io::save. Rank 0 writes the file, with its own values of the variables that are not split, and with
// each rank's seed, stream and draw counts.
template <class Backend>
void save(session<Backend>& from, const std::filesystem::path& path, const io::metadata& notes = {}) {
  detail::mesh_impl::together("save", [&](detail::mesh_impl::job& own) {
    detail::session_state& state = detail::inside::engine_of(from).idle_state("save");
    detail::mesh_impl::master_collector collector(own, state);
    own.agree(collector.identity());
    auto other_ranks = detail::mesh_impl::gather_draws(own, *state.globals);
    own.in_doubt = own.ranks.rank() == 0;  // only its failure leaves nobody waiting
    own.ranks.rank() == 0 ? collector.write(path, notes, std::move(other_ranks)) : collector.serve();
    own.in_doubt = true;
    return done{};
  });
}

// The forms of io::restore. Every rank reads the file, and keeps its own slices.
template <class Backend, scope_argument Scope> io::metadata restore(session<Backend>& to,
                                                                    const std::filesystem::path& path, Scope,
                                                                    io::rounding narrowing = io::rounding::refused) {
  return detail::mesh_impl::restore_together(to, path, narrowing,
                                             [](detail::restoration& work) { return work.restore_under(Scope::name); });
}

template <class Backend> io::metadata restore(session<Backend>& to, const std::filesystem::path& path,
                                              io::rounding narrowing = io::rounding::refused) {
  return mesh::restore(to, path, scope<"">, narrowing);
}

template <class Backend, graph_argument Variables, detail::name_mapper Mapper>
io::metadata restore(session<Backend>& to, Variables, const std::filesystem::path& path, Mapper mapper,
                     io::rounding narrowing = io::rounding::refused) {
  return detail::mesh_impl::restore_together(to, path, narrowing, [&](detail::restoration& work) {
    return work.restore_only(detail::map_variables<Variables>(mapper));
  });
}

template <class Backend, graph_argument Variables>
io::metadata restore(session<Backend>& to, Variables variables, const std::filesystem::path& path,
                     io::rounding narrowing = io::rounding::refused) {
  return mesh::restore(to, variables, path, [](const std::string& name) { return name; }, narrowing);
}

}  // namespace mesh
}  // namespace weft
