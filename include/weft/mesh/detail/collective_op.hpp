// Collectives as nodes. Each is a routine that the session runs itself. The gradients here are for ranks that each have
// a separate loss; placement.hpp has those for a loss that all ranks share.
#pragma once

#include <limits>
#include <weft/detail/plan/tables.hpp>
#include <weft/detail/support/enum_table.hpp>
#include <weft/graph/detail/routine.hpp>
#include <weft/mesh/detail/rank_group.hpp>
#include <weft/ops/control/detail/loop_op.hpp>
#include <weft/ops/indexing/gather.hpp>
#include <weft/ops/shape/concat.hpp>
#include <weft/ops/shape/slice.hpp>

namespace weft::detail::mesh_impl {

enum class collective_kind : std::uint8_t {
  group_rank,  // MPI_Comm_rank
  wait,        // MPI_Waitall, for every start_all_reduce_sum
  all_reduce_sum,
  all_reduce_max,
  all_reduce_min,
  start_all_reduce_sum,  // MPI_Iallreduce: its operand and its result are in use until the wait
  all_gather,            // stacks the ranks' operands
  broadcast,
  shift,   // MPI_Sendrecv along the group. A rank that receives nothing has zeros.
  rotate,  // the same around a ring
};

struct collective_traits {
  collective_kind kind;
  const char* name;  // it is hashed into node ids
  bool sends = true;
  bool differentiable = true;
  bool is_point_to_point = false;
};

inline constexpr collective_traits collective_kinds[] = {
    {.kind = collective_kind::group_rank, .name = "rank", .sends = false},
    {.kind = collective_kind::wait, .name = "wait", .sends = false, .differentiable = false},
    {.kind = collective_kind::all_reduce_sum, .name = "all_reduce_sum"},
    {.kind = collective_kind::all_reduce_max, .name = "all_reduce_max"},
    {.kind = collective_kind::all_reduce_min, .name = "all_reduce_min"},
    {.kind = collective_kind::start_all_reduce_sum, .name = "start all_reduce_sum", .differentiable = false},
    {.kind = collective_kind::all_gather, .name = "all_gather"},
    {.kind = collective_kind::broadcast, .name = "broadcast", .differentiable = false},
    {.kind = collective_kind::shift, .name = "shift", .is_point_to_point = true},
    {.kind = collective_kind::rotate, .name = "rotate", .is_point_to_point = true},
};
static_assert(has_a_row_for_each(collective_kinds, collective_kind::rotate));

constexpr const collective_traits& traits_of(collective_kind kind) { return collective_kinds[static_cast<int>(kind)]; }

// nvcc fails in later constant evaluations if a static member is initialized with traits_of(kind).name directly.
constexpr const char* name_of(collective_kind kind) { return traits_of(kind).name; }

struct collective_info {
  collective_kind kind;
  rank_group group;
  dtype type;
  int root;    // of a broadcast
  int offset;  // of a shift or a rotate: how many ranks further on the receiver is
};

template <collective_kind Kind, class Group, class T, int RootOrOffset> struct collective;

template <collective_kind Kind, class Group, int RootOrOffset = 0, class Shape, class X>
constexpr auto communicate(Shape, X x) {
  constexpr auto count = count_of<shape_of<X>>();
  if constexpr (!is_static(value_of<shape_of<X>>)) {
    WEFT_DETAIL_DIAGNOSE("mesh: what a collective sends cannot have a run-time extent", shape_of<X>);
  } else if constexpr (bound_of(extent_of(count)) > std::numeric_limits<int>::max()) {
    WEFT_DETAIL_DIAGNOSE("mesh: one collective sends at most 2^31 - 1 elements", shape_of<X>);
  } else {
    return run_routine<collective<Kind, Group, dtype_of<X>, RootOrOffset>, dtype_of<X>, Shape, count, 1>(x);
  }
}

// This rank's number in the group, as an int64 scalar.
template <class Group> constexpr auto group_rank() {
  if constexpr (Group::is_singleton) {
    return typed<std::int64_t>(zero);
  } else {
    return run_routine<collective<collective_kind::group_rank, Group, std::int64_t, 0>, std::int64_t, shape<>, 1, 1>();
  }
}

struct not_a_number {
  static constexpr double value = std::numeric_limits<double>::quiet_NaN();
};

// MPI and NCCL may drop a NaN from a maximum or a minimum, so each element goes with a mark that says if it is one.
template <collective_kind Kind, class Group, class X> constexpr auto extreme_keeping_nan(X x) {
  constexpr int sign = Kind == collective_kind::all_reduce_max ? 1 : -1;
  constexpr auto count = count_of<shape_of<X>>();
  const auto flat = reshape_to<shape<count>>(x);
  const auto marked = weft::stack<0>(flat, weft::cast<dtype_of<X>>(flat != flat) * constant<sign>);
  const auto combined = communicate<Kind, Group>(shape_of<decltype(marked)>{}, marked);
  if constexpr (any_invalid<decltype(combined)>) {
    return invalid{};
  } else {
    const auto nan = computed_literal<not_a_number>();
    return reshape_to<shape_of<X>>(weft::where(slice_index<0, 1>(combined) == zero, slice_index<0, 0>(combined), nan));
  }
}

template <collective_kind Kind, class Group, class X> constexpr auto all_reduce(X x) {
  if constexpr (Group::is_singleton) {
    return x;
  } else if constexpr (Kind != collective_kind::all_reduce_sum && floating_element<dtype_of<X>>) {
    return narrow<dtype_of<X>>(extreme_keeping_nan<Kind, Group>(widen(x)));
  } else {
    return narrow<dtype_of<X>>(communicate<Kind, Group>(shape_of<X>{}, widen(x)));
  }
}

template <class Group, class X> constexpr auto all_gather(X x) {
  constexpr int size = Group::size;
  return communicate<collective_kind::all_gather, Group>(spliced<shape_of<X>, 0, 0, shape<size>>{}, x);
}

// The x of the rank that is Offset places earlier in the group.
template <class Group, index_t Offset, bool Wraps, class X> constexpr auto shifted_from_peer(X x) {
  constexpr int size = Group::size;
  constexpr int offset = static_cast<int>(Wraps ? (Offset % size + size) % size : Offset % size);
  if constexpr (!Wraps && (Offset >= size || Offset <= -size)) {
    return zeros_of<dtype_of<X>, shape_of<X>>();
  } else if constexpr (offset == 0) {
    return x;
  } else {
    return communicate<(Wraps ? collective_kind::rotate : collective_kind::shift), Group, offset>(shape_of<X>{}, x);
  }
}

template <collective_kind Kind, class Group, class T, int RootOrOffset> struct collective {
  static constexpr call_kind kind = call_kind::collective;
  static constexpr const char* name = name_of(Kind);
  static constexpr bool is_point_to_point = traits_of(Kind).is_point_to_point;
  static constexpr collective_info info{.kind = Kind,
                                        .group = Group::value,
                                        .type = dtype_code<T>,
                                        .root = is_point_to_point ? 0 : RootOrOffset,
                                        .offset = is_point_to_point ? RootOrOffset : 0};
  static constexpr unsigned differentiable = traits_of(Kind).differentiable ? 1 : 0;
  static constexpr int results = 1;

  static constexpr operation describe() {
    const int ranks = Group::value.is_world() ? plan::all_ranks : Group::size;
    return {.kind = op_kind::routine,
            .name = name,
            .tag = hash({hash_text("collective"), hash_text(name), Group::id, static_cast<hash_t>(info.type),
                         static_cast<hash_t>(RootOrOffset)}),
            .traits = trait::calls_collective | trait::needs_session,
            .ranks = traits_of(Kind).sends ? ranks : 0};
  }

  template <int> static constexpr auto gradient(auto g, [[maybe_unused]] auto y, [[maybe_unused]] auto x) {
    constexpr collective_kind sum = collective_kind::all_reduce_sum;
    if constexpr (Kind == sum) {
      return all_reduce<sum, Group>(g);
    } else if constexpr (Kind == collective_kind::all_gather) {
      return gather_op<0>::build(all_reduce<sum, Group>(g), group_rank<Group>());
    } else if constexpr (is_point_to_point) {
      return shifted_from_peer<Group, -RootOrOffset, (Kind == collective_kind::rotate)>(g);
    } else {
      const auto ties = all_reduce<sum, Group>(weft::cast<T>(x == y));
      return weft::where(x == y, all_reduce<sum, Group>(g) / ties, zero);
    }
  }
};

}  // namespace weft::detail::mesh_impl
