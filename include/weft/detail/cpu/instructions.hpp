// What each instruction of the kernel IR does on packs. Nothing here names a register or a kernel, so all kernels share
// these functions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <weft/detail/cpu/division.hpp>
#include <weft/detail/cpu/kernel_interface.hpp>
#include <weft/detail/cpu/known_tail.hpp>
#include <weft/detail/cpu/load_store.hpp>
#include <weft/detail/cpu/math.hpp>
#include <weft/detail/cpu/power.hpp>
#include <weft/detail/kernel/instruction.hpp>

namespace weft::detail::cpu_backend {

using kernel::movement;
using kernel::opcode;

// Whether an instruction works on one value in all lanes, on a whole pack, or on the end of a row. `known` is such an
// end whose length is a constant, for a contiguous load or store. `held` is one whose accumulator stays in a register.
enum class width : std::uint8_t { single, full, partial, known, held };

// Where a kernel's loops are. A row is one or more segments, each a run of the innermost loop.
struct loop_position {
  const kernel::launch& launch;
  const kernel_tile& tile;
  index_t row = 0;
  index_t segment_length = 0;
  index_t segment_start = 0;  // the column at which the accesses' offsets hold
  index_t column = 0;         // from there
  int count = 1;              // of the lanes that exist, at width::partial
  index_t group_start = 0;    // the accumulator of column 0
};

// Where an access is at the start of a segment, in elements.
struct access_pointer {
  std::byte* base;
  index_t offset;
  index_t stride;  // along the segment
  index_t row_stride;
};

template <class T, movement Move> WEFT_DETAIL_INLINE T* address_in(const access_pointer& access, index_t column) {
  const index_t along = Move == movement::fixed ? 0 : (Move == movement::contiguous ? column : column * access.stride);
  return reinterpret_cast<T*>(access.base) + (access.offset + along);
}

template <class T, class Arch> WEFT_DETAIL_NOINLINE void report_failure(const kernel::launch& launch, int check,
                                                                        index_t position, pack<bool, Arch> failed,
                                                                        pack<T, Arch> left, pack<T, Arch> right) {
  int lane = 0;
  while (!failed[lane]) ++lane;
  launch.failure->report({.check = check,
                          .position = position + lane,
                          .type = dtype_code<T>,
                          .left = to_bits(left[lane]),
                          .right = to_bits(right[lane])});
}

template <class Op, class T, class Arch, class... In>
WEFT_DETAIL_NOINLINE pack<T, Arch> apply_by_lane(int count, In... in) {
  return pack<T, Arch>::from_lanes(count, [&](int i) { return Op::apply_scalar(in[i]...); });
}

// Indices outside the axis give zeros. A check elsewhere reports them.
template <class T, class Index, class Arch>
WEFT_DETAIL_NOINLINE pack<T, Arch> gather_by_lane(const T* first, index_t stride, pack<Index, Arch> indices,
                                                  plan::gather_axis<index_t> axis, int count) {
  return pack<T, Arch>::from_lanes(count, [&](int i) {
    const index_t index = indices[i];
    return index >= 0 && index < axis.length ? first[i * stride + index * axis.stride] : T{};
  });
}

// The same, with a short way for a whole pack of valid indices. A table that is fixed is indexed on its last axis.
template <movement Move, class T, class Index, class Arch>
WEFT_DETAIL_INLINE pack<T, Arch> gather_pack(const T* first, index_t stride, pack<Index, Arch> indices,
                                             plan::gather_axis<index_t> axis, int count) {
  using P = pack<T, Arch>;
  using offset = typename pack<Index, Arch>::lane;
  constexpr bool fixed = Move == movement::fixed;
  const auto wide = indices.template to<offset>();
  const auto last = static_cast<offset>(min<index_t>(axis.length - 1, std::numeric_limits<offset>::max()));
  if (count < P::lanes || (fixed && axis.stride != 1) || any((wide | (last - wide)) < offset{0})) [[unlikely]]
    return gather_by_lane(first, stride, indices, axis, count);
  offset offsets[P::lanes];
  store<true>(offsets, wide, P::lanes);
  __asm__("" : "+m"(offsets));  // loading them is faster than extracting them from the register
  return assembled<P>([&](int i) { return first[fixed ? offsets[i] : i * stride + offsets[i] * axis.stride]; },
                      std::make_integer_sequence<int, P::part_lanes>{});
}

template <class Reducer, class T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> identity_of() {
  constexpr T value = Reducer::template identity<T>();
  return value;
}

// A reduction along a row. Packs go to two accumulators in turn, so that no addition waits for the one before it.
template <class Reducer, class T, class Arch> struct row_accumulator {
  using P = pack<T, Arch>;
  P total = identity_of<Reducer, T, Arch>();  // of the finished blocks
  P other;

  WEFT_DETAIL_INLINE void begin_block(P& current) { current = other = identity_of<Reducer, T, Arch>(); }
  WEFT_DETAIL_INLINE void alternate(P& current) {
    const P latest = current;
    current = other;
    other = latest;
  }
  WEFT_DETAIL_INLINE void end_block(const P& current) {
    total = Reducer::combine(total, Reducer::combine(current, other));
  }

  template <opcode Code> WEFT_DETAIL_INLINE void finish([[maybe_unused]] P& result, const loop_position& at,
                                                        [[maybe_unused]] int accumulator) const {
    if constexpr (Code == opcode::reduce) {
      result = Reducer::finish(reduce_lanes<Reducer>(total), at.tile.end_column);
    } else {
      *reinterpret_cast<T*>(at.tile.accumulators[accumulator]) = reduce_lanes<Reducer>(total).first();
    }
  }
};

template <class Op, class... Packs>
concept takes_packs = requires(Packs... in) { Op::apply(in...); };

template <class Op, width Width, class T, class Arch, class... In>
WEFT_DETAIL_INLINE pack<T, Arch> apply_scalar_function(int count, In... in) {
  if constexpr (Width == width::single) {
    return Op::apply_scalar(in.first()...);
  } else {
    return apply_by_lane<Op, T, Arch>(Width == width::full ? lanes_of<Arch> : count, in...);
  }
}

template <class Op, width Width, class T, class Arch, class... In>
WEFT_DETAIL_INLINE pack<T, Arch> apply_widened([[maybe_unused]] int count, In... in) {
  if constexpr (takes_packs<Op, In...>) {
    return Op::apply(in...).template to<T>();
  } else {
    return apply_scalar_function<Op, Width, widened<T>, Arch>(count, in...).template to<T>();
  }
}

// The processor's own prefetching stops at the end of a page. Several pages also get ahead of a kernel that reads a few
// neighbouring rows in turns, as a permutation does.
inline constexpr index_t prefetch_distance = 3 * index_t{4096};

// The instructions that use an access. If Large, a store may be non-temporal, and a load prefetches the next row or
// a later page.
template <width Width, opcode Code, movement Move, bool Large, class T, class Arch, class... In>
WEFT_DETAIL_INLINE void execute_access([[maybe_unused]] pack<T, Arch>& result, const access_pointer& access,
                                       const loop_position& at, [[maybe_unused]] bool prefetches_row,
                                       [[maybe_unused]] const plan::gather_axis<index_t>& axis, In... in) {
  using P = pack<T, Arch>;
  constexpr bool full = Width == width::full;
  [[maybe_unused]] const int count = full ? P::lanes : at.count;

  if constexpr (Code == opcode::position) {
    const index_t stride = Move == movement::strided ? access.stride : index_t{Move == movement::contiguous};
    const auto lane = bits_as<pack<std::int32_t, Arch>>(simd<std::int32_t, Arch>::lane_numbers()).template to<T>();
    result = P(static_cast<T>(access.offset + at.column * stride)) + lane * P(static_cast<T>(stride));
  } else if constexpr (Width == width::known && Code == opcode::load) {
    result = load_known_tail<Arch>(address_in<T, Move>(access, at.column), count);
  } else if constexpr (Width == width::known) {
    store_known_tail(address_in<T, Move>(access, at.column), in..., count);
  } else if constexpr (Code == opcode::load && Move == movement::fixed) {
    result = *address_in<T, Move>(access, at.column);
  } else if constexpr (Code == opcode::load && Move == movement::contiguous) {
    result = load<Arch, full>(address_in<T, Move>(access, at.column), count);
    if constexpr (Large)
      prefetch(address_in<T, Move>(access, at.column),
               prefetches_row ? access.row_stride * index_t{sizeof(T)} : prefetch_distance);
  } else if constexpr (Code == opcode::load && full) {
    result = load_strided<Arch>(address_in<T, Move>(access, at.column), access.stride);
  } else if constexpr (Code == opcode::load) {
    result = load_strided<Arch>(address_in<T, Move>(access, at.column), access.stride, count);
  } else if constexpr (Code == opcode::store && Move == movement::fixed) {
    *address_in<T, Move>(access, at.column) = (in, ...).first();
  } else if constexpr (Code == opcode::store && Move == movement::contiguous) {
    if constexpr (Large && sizeof(T) == 4) {
      if (at.tile.streaming_stores)
        return P::simd_ops::stream(address_in<T, Move>(access, at.column), (in, ...).parts[0]);
    }

    store<full>(address_in<T, Move>(access, at.column), in..., count);
  } else if constexpr (Code == opcode::store) {
    store_strided(address_in<T, Move>(access, at.column), access.stride, in..., count);
  } else if constexpr (Code == opcode::gather && Width != width::single && (full || Move == movement::strided)) {
    result = gather_pack<Move>(address_in<T, Move>(access, at.column), access.stride, in..., axis, count);
  } else if constexpr (Code == opcode::gather && Width != width::single) {
    result = gather_by_lane(address_in<T, Move>(access, at.column), access.stride, in..., axis, count);
  } else {
    const index_t index = (in, ...).first();
    result = T{};
    if (index >= 0 && index < axis.length) {
      const access_pointer row{
          .base = access.base, .offset = access.offset + index * axis.stride, .stride = access.stride, .row_stride = 0};
      execute_access<Width, opcode::load, Move, false>(result, row, at, false, axis);
    }
  }
}

template <class T, class Arch> WEFT_DETAIL_INLINE void execute_check(int check, const loop_position& at, int count,
                                                                     pack<bool, Arch> holds, pack<T, Arch> left,
                                                                     pack<T, Arch> right) {
  const pack<bool, Arch> failed = (!holds) & first_lanes<Arch>(count);
  if (any(failed)) [[unlikely]] {
    report_failure(at.launch, check, at.row * at.launch.row_length() + at.segment_start + at.column, failed, left,
                   right);
  }
}

// A reduction across rows. Accumulators that take turns are padded to whole packs.
template <width Width, class Reducer, bool MayTakeTurns, class T, class Arch>
WEFT_DETAIL_INLINE void execute_accumulation([[maybe_unused]] pack<T, Arch>& held, const access_pointer& access,
                                             const loop_position& at, pack<T, Arch> term) {
  constexpr bool full = Width != width::partial;
  if (Width == width::held && (!MayTakeTurns || at.tile.way_mask == 0)) {
    held = Reducer::combine(held, term);
    return;
  }
  const index_t way = (at.row - at.tile.first_row) & at.tile.way_mask;
  T* const totals =
      reinterpret_cast<T*>(access.base) + (at.group_start + way * way_pitch + at.segment_start + at.column);
  store<full>(totals, Reducer::combine(load<Arch, full>(totals, at.count), term), at.count);
}

// The instructions that use the tile's memory, or a row's accumulator.
template <width Width, opcode Code, class Op, class T, class Arch, class... In>
WEFT_DETAIL_INLINE void execute([[maybe_unused]] pack<T, Arch>& result, const loop_position& at,
                                [[maybe_unused]] int check, [[maybe_unused]] int scratch_row, In... in) {
  constexpr bool full = Width == width::full;
  const int count = full ? lanes_of<Arch> : at.count;
  [[maybe_unused]] const index_t column = at.segment_start + at.column;

  if constexpr (Code == opcode::gemm) {
    const T* row = reinterpret_cast<const T*>(at.tile.gemm_result) + (at.row - at.tile.first_row) * at.tile.gemm_ld;
    result = load<Arch, true>(row + (column - at.tile.first_column), count);  // its rows are padded to whole packs
  } else if constexpr ((Code == opcode::reduce || Code == opcode::partial) && full) {
    result = Op::combine(in..., result);  // a maximum looks for NaN in its first operand, which need not wait
  } else if constexpr (Code == opcode::reduce || Code == opcode::partial) {
    result = Op::combine(select(first_lanes<Arch>(count), in..., identity_of<Op, T, Arch>()), result);
  } else if constexpr (Code == opcode::check) {
    execute_check(check, at, count, in...);
  } else {
    T* kept = reinterpret_cast<T*>(at.tile.scratch + scratch_row * kept_row_bytes(at.tile.end_column)) + column;
    if constexpr (Code == opcode::keep) {
      store<true>(kept, in..., count);
    } else {
      result = load<Arch, true>(kept, count);
    }
  }
}

}  // namespace weft::detail::cpu_backend
