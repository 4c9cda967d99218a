// Collectives as nodes. Each is a routine that the session runs itself. Their gradients here are those for ranks that
// each have a loss of their own; placement.hpp has the ones for a loss that all ranks share.
#pragma once

#include <limits>
#include <weft/detail/plan/tables.hpp>
#include <weft/graph/detail/routine.hpp>
#include <weft/mesh/detail/rank_group.hpp>
#include <weft/ops/control/detail/loop_op.hpp>
#include <weft/ops/indexing/gather.hpp>
#include <weft/ops/shape/concat.hpp>
#include <weft/ops/shape/slice.hpp>

namespace weft::detail::mesh_impl {

enum class collective_kind : std::uint8_t {
  position,  // the rank's number in its group
  wait,      // for every start_sum
  sum,
  max,
  min,
  start_sum,  // its operand and its result are in use until the wait
  gather,     // stacks the members' operands
  broadcast,  // from the member `number`
  shift,      // to the member `number` further on. One that gets nothing has zeros.
  rotate,     // the same in a circle
};

struct collective_info {
  collective_kind kind;
  rank_group group;
  dtype type;
  int number;
};

constexpr const char* name_of(collective_kind kind) {
  constexpr const char* names[] = {
      "rank",       "wait",      "all_reduce_sum", "all_reduce_max", "all_reduce_min", "start all_reduce_sum",
      "all_gather", "broadcast", "shift",          "rotate"};
  return names[static_cast<int>(kind)];
}

template <collective_kind Kind, class Group, class T, int Number> struct collective;

template <collective_kind Kind, class Group, int Number = 0, class Shape, class X>
constexpr auto communicate(Shape, X x) {
  constexpr auto count = count_of<shape_of<X>>();
  if constexpr (!is_static(value_of<shape_of<X>>)) {
    WEFT_DETAIL_DIAGNOSE("mesh: what a collective sends cannot have a run-time extent", shape_of<X>);
  } else if constexpr (bound_of(extent_of(count)) > std::numeric_limits<int>::max()) {
    WEFT_DETAIL_DIAGNOSE("mesh: one collective sends at most 2^31 - 1 elements", shape_of<X>);
  } else {
    return run_routine<collective<Kind, Group, dtype_of<X>, Number>, dtype_of<X>, Shape, count, 1>(x);
  }
}

// An int64 scalar.
template <class Group> constexpr auto position() {
  if constexpr (Group::is_alone) {
    return typed<std::int64_t>(zero);
  } else {
    return run_routine<collective<collective_kind::position, Group, std::int64_t, 0>, std::int64_t, shape<>, 1, 1>();
  }
}

struct not_a_number {
  static constexpr double value = std::numeric_limits<double>::quiet_NaN();
};

// MPI and NCCL may drop a NaN from a maximum or a minimum, so each element goes with a mark that says if it is one.
template <collective_kind Kind, class Group, class X> constexpr auto extreme_keeping_nan(X x) {
  constexpr int sign = Kind == collective_kind::max ? 1 : -1;
  constexpr auto count = count_of<shape_of<X>>();
  const auto own = reshape_to<shape<count>>(x);
  const auto pair = weft::stack<0>(own, weft::cast<dtype_of<X>>(own != own) * constant<sign>);
  const auto all = communicate<Kind, Group>(shape_of<decltype(pair)>{}, pair);
  if constexpr (any_invalid<decltype(all)>) {
    return invalid{};
  } else {
    return reshape_to<shape_of<X>>(
        weft::where(take_index<0, 1>(all) == zero, take_index<0, 0>(all), computed_literal<not_a_number>()));
  }
}

template <collective_kind Kind, class Group, class X> constexpr auto all_reduce(X x) {
  if constexpr (Group::is_alone) {
    return x;
  } else if constexpr (Kind != collective_kind::sum && real_element<dtype_of<X>>) {
    return narrow<dtype_of<X>>(extreme_keeping_nan<Kind, Group>(widen(x)));
  } else {
    return narrow<dtype_of<X>>(communicate<Kind, Group>(shape_of<X>{}, widen(x)));
  }
}

template <class Group, class X> constexpr auto all_gather(X x) {
  constexpr int size = Group::size;
  return communicate<collective_kind::gather, Group>(spliced<shape_of<X>, 0, 0, shape<size>>{}, x);
}

// What the member Offset places earlier has.
template <class Group, index_t Offset, bool Wraps, class X> constexpr auto from_neighbour(X x) {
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

template <collective_kind Kind, class Group, class T, int Number> struct collective {
  static constexpr call_kind kind = call_kind::collective;
  static constexpr const char* name = name_of(Kind);
  static constexpr collective_info info{Kind, Group::value, dtype_code<T>, Number};
  static constexpr unsigned differentiable =
      Kind == collective_kind::wait || Kind == collective_kind::start_sum || Kind == collective_kind::broadcast ? 0 : 1;

  static constexpr operation describe() {
    const int ranks = Group::value.is_everyone() ? plan::all_ranks : Group::size;
    return {.kind = op_kind::routine,
            .name = name,
            .tag = hash({hash_text("collective"), hash_text(name), Group::id, static_cast<hash_t>(info.type),
                         static_cast<hash_t>(Number)}),
            .traits = trait::joint | trait::needs_session,
            .ranks = Kind <= collective_kind::wait ? 0 : ranks};
  }

  template <int> static constexpr auto gradient(auto g, [[maybe_unused]] auto y, [[maybe_unused]] auto x) {
    constexpr collective_kind sum = collective_kind::sum;
    if constexpr (Kind == sum) {
      return all_reduce<sum, Group>(g);
    } else if constexpr (Kind == collective_kind::gather) {
      return gather_op<0>::build(all_reduce<sum, Group>(g), position<Group>());
    } else if constexpr (Kind >= collective_kind::shift) {
      return from_neighbour<Group, -Number, (Kind == collective_kind::rotate)>(g);
    } else {
      const auto ties = all_reduce<sum, Group>(weft::cast<T>(x == y));
      return weft::where(x == y, all_reduce<sum, Group>(g) / ties, zero);
    }
  }
};

}  // namespace weft::detail::mesh_impl
