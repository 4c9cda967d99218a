// One call of a collective, as a transport is given it.
#pragma once

#include <weft/mesh/detail/collective_op.hpp>

namespace weft::detail::mesh_impl {

struct collective_args : collective_info {
  const std::byte* send_buffer;
  std::byte* receive_buffer;
  int count;  // of the operand's elements

  [[nodiscard]] index_t bytes() const { return count * size_of(type); }
  [[nodiscard]] index_t result_bytes() const {
    return bytes() * (kind == collective_kind::all_gather ? group.size() : 1);
  }

  // For shift and rotate: the group's rank that receives from this rank (1) or sends to it (-1), or `none`.
  [[nodiscard]] int peer(int rank, int direction) const {
    const int size = group.size(), other = group.rank_in_group(rank) + direction * offset;
    if (kind == collective_kind::rotate) return (other + size) % size;
    return other < 0 || other >= size ? none : other;
  }
};

}  // namespace weft::detail::mesh_impl
