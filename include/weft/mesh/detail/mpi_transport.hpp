// Collectives through MPI. A GPU's arrays go by way of the host.
#pragma once

#include <weft/detail/exec/session_state.hpp>
#include <weft/mesh/detail/collective_op.hpp>
#include <weft/mesh/detail/job.hpp>

namespace weft::detail::mesh_impl {

struct transfer : collective_info {
  const std::byte* from;
  std::byte* to;
  int count;  // of the operand's elements

  [[nodiscard]] index_t bytes() const { return count * size_of(type); }
  [[nodiscard]] index_t result_bytes() const { return bytes() * (kind == collective_kind::gather ? group.size() : 1); }

  // For shift and rotate: the member so many times `number` further on, or `none`.
  [[nodiscard]] int neighbour(int rank, int times) const {
    const int size = group.size(), other = group.member(rank) + times * number;
    if (kind == collective_kind::rotate) return (other + size) % size;
    return other < 0 || other >= size ? none : other;
  }
};

class mpi_transport {
 public:
  explicit mpi_transport(const session_state& state) : space_(state.space()) {}

  void send(job& own, transfer what) {
    if (space_.device() == nullptr) return send_on_host(own, what);
    if (what.kind == collective_kind::start_sum) what.kind = collective_kind::sum;
    std::byte* const to = what.to;
    staged_operand_.reserve(what.bytes());
    staged_result_.reserve(what.result_bytes());
    space_.copy(staged_operand_.data(), what.from, what.bytes());
    space_.settle();
    what.from = staged_operand_.data();
    what.to = staged_result_.data();
    send_on_host(own, what);
    space_.copy(to, what.to, what.result_bytes());
  }

  static void wait(job& own) { own.finish_sums(); }

 private:
  // Only the first five are ever reduced.
  static MPI_Datatype type_for(dtype type) {
    const MPI_Datatype types[] = {MPI_FLOAT,   MPI_DOUBLE,  MPI_INT32_T,  MPI_INT64_T,
                                  MPI_UINT8_T, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT16_T};
    return types[static_cast<int>(type)];
  }

  static void send_on_host(job& own, const transfer& what) {
    const watchdog::waiting guard(own.dog);
    MPI_Comm group = own.ranks.of(what.group);
    MPI_Datatype type = type_for(what.type);
    const auto reduce = [&](MPI_Op how) { MPI_Allreduce(what.from, what.to, what.count, type, how, group); };
    switch (what.kind) {
      case collective_kind::sum:
        return reduce(MPI_SUM);
      case collective_kind::max:
        return reduce(MPI_MAX);
      case collective_kind::min:
        return reduce(MPI_MIN);
      case collective_kind::start_sum:
        MPI_Iallreduce(what.from, what.to, what.count, type, MPI_SUM, group, &own.under_way.emplace_back());
        return;
      case collective_kind::gather:
        MPI_Allgather(what.from, what.count, type, what.to, what.count, type, group);
        return;
      case collective_kind::broadcast:
        if (own.ranks.rank() == what.number) memory_space().copy(what.to, what.from, what.bytes());
        MPI_Bcast(what.to, what.count, type, what.number, group);
        return;
      default:
        exchange(what, own.ranks.rank(), type, group);
    }
  }

  static void exchange(const transfer& what, int rank, MPI_Datatype type, MPI_Comm group) {
    const int receiver = what.neighbour(rank, 1), sender = what.neighbour(rank, -1);
    if (sender == none) memory_space().clear(what.to, what.bytes());
    MPI_Sendrecv(what.from, what.count, type, receiver == none ? MPI_PROC_NULL : receiver, 0, what.to, what.count, type,
                 sender == none ? MPI_PROC_NULL : sender, 0, group, MPI_STATUS_IGNORE);
  }

  memory_space space_;
  scratch_memory staged_operand_, staged_result_;
};

template <class Target> struct transport_for {
  using type = mpi_transport;
};

}  // namespace weft::detail::mesh_impl
