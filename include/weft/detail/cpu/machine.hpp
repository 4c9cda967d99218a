// What each instruction does on packs. Nothing here names a register or a kernel, so all kernels share these functions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <weft/detail/cpu/math.hpp>
#include <weft/detail/cpu/memory.hpp>
#include <weft/detail/cpu/tile.hpp>
#include <weft/detail/kernel/instruction.hpp>

namespace weft::detail::cpu_backend {

using kernel::movement;
using kernel::opcode;

// Whether an instruction works on one value in all lanes, on a whole pack, or on the end of a row.
enum class width : std::uint8_t { single, full, partial };

// Where in the range the instructions are.
struct place {
  const launch& step;
  const tile& part;
  index_t row = 0;
  index_t segment_length = 0;
  index_t segment_start = 0;  // the column at which the accesses' offsets hold
  index_t column = 0;         // from there
  int count = 1;
};

// An access's position at the start of a segment.
struct stream {
  std::byte* base;
  index_t offset;
  index_t stride;
  index_t next_row;
};

template <class T, movement Move> WEFT_DETAIL_INLINE T* address_in(const stream& s, index_t column) {
  const index_t along = Move == movement::fixed ? 0 : (Move == movement::contiguous ? column : column * s.stride);
  return reinterpret_cast<T*>(s.base) + (s.offset + along);
}

template <class T, class Arch> WEFT_DETAIL_NOINLINE void report_failure(const launch& l, int check, index_t position,
                                                                        pack<bool, Arch> failed, pack<T, Arch> left,
                                                                        pack<T, Arch> right) {
  int lane = 0;
  while (!failed[lane]) ++lane;
  l.failure->report({check, position + lane, dtype_code<T>, to_bits(left[lane]), to_bits(right[lane])});
}

template <class Op, class T, class Arch, class... In>
WEFT_DETAIL_NOINLINE pack<T, Arch> apply_by_lane(int count, In... in) {
  return pack<T, Arch>::from_lanes(count, [&](int i) { return Op::apply_scalar(in[i]...); });
}

// Indices outside [0, limit) give zeros. A check elsewhere reports them.
template <class T, class Index, class Arch>
WEFT_DETAIL_NOINLINE pack<T, Arch> gather_by_lane(const T* first, index_t stride, pack<Index, Arch> indices,
                                                  const index_t* axis, int count) {
  return pack<T, Arch>::from_lanes(count, [&](int i) {
    const index_t index = indices[i];
    return index >= 0 && index < axis[0] ? first[i * stride + index * axis[1]] : T{};
  });
}

template <class Reducer, class T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> identity_of() {
  constexpr T value = Reducer::template identity<T>();
  return value;
}

// A reduction along a row. Packs go to two totals in turn, so that none waits for the one before it.
template <class Reducer, class T, class Arch> struct running_total {
  using P = pack<T, Arch>;
  P all = identity_of<Reducer, T, Arch>();
  P other;

  WEFT_DETAIL_INLINE void begin_block(P& current) { current = other = identity_of<Reducer, T, Arch>(); }
  WEFT_DETAIL_INLINE void alternate(P& current) {
    const P latest = current;
    current = other;
    other = latest;
  }
  WEFT_DETAIL_INLINE void end_block(const P& current) { all = Reducer::combine(all, Reducer::combine(current, other)); }

  template <opcode Code> WEFT_DETAIL_INLINE void conclude([[maybe_unused]] P& result, const place& at,
                                                          [[maybe_unused]] int accumulator) const {
    if constexpr (Code == opcode::reduce) {
      result = Reducer::finish(across_lanes<Reducer>(all), at.part.end_column);
    } else {
      *reinterpret_cast<T*>(at.part.accumulators[accumulator]) = across_lanes<Reducer>(all).first();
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

// The processor's own prefetching stops at the end of a page.
inline constexpr index_t page_bytes = 4096;

// The instructions that move through an access. If Large, a store may stream, and a load fetches the next row or page
// early.
template <width Width, opcode Code, movement Move, bool Large, class T, class Arch, class... In>
WEFT_DETAIL_INLINE void transfer([[maybe_unused]] pack<T, Arch>& result, const stream& s, const place& at,
                                 [[maybe_unused]] int parameter, In... in) {
  using P = pack<T, Arch>;
  constexpr bool full = Width == width::full;
  [[maybe_unused]] const int count = full ? P::lanes : at.count;

  if constexpr (Code == opcode::position) {
    const index_t stride = Move == movement::strided ? s.stride : index_t{Move == movement::contiguous};
    const auto lane = bits_as<pack<std::int32_t, Arch>>(simd<std::int32_t, Arch>::lane_numbers()).template to<T>();
    result = P(static_cast<T>(s.offset + at.column * stride)) + lane * P(static_cast<T>(stride));
  } else if constexpr (Code == opcode::load && Move == movement::fixed) {
    result = *address_in<T, Move>(s, at.column);
  } else if constexpr (Code == opcode::load && Move == movement::contiguous) {
    result = load<Arch, full>(address_in<T, Move>(s, at.column), count);
    if constexpr (Large)
      prefetch(address_in<T, Move>(s, at.column), parameter != 0 ? s.next_row * index_t{sizeof(T)} : page_bytes);
  } else if constexpr (Code == opcode::load) {
    result = load_strided<Arch>(address_in<T, Move>(s, at.column), s.stride, count);
  } else if constexpr (Code == opcode::store && Move == movement::fixed) {
    *address_in<T, Move>(s, at.column) = (in, ...).first();
  } else if constexpr (Code == opcode::store && Move == movement::contiguous) {
    if constexpr (Large && sizeof(T) == 4) {
      if (at.part.streams) return P::unit::stream(address_in<T, Move>(s, at.column), (in, ...).parts[0]);
    }

    store<full>(address_in<T, Move>(s, at.column), in..., count);
  } else if constexpr (Code == opcode::store) {
    store_strided(address_in<T, Move>(s, at.column), s.stride, in..., count);
  } else if constexpr (Code == opcode::gather && Width != width::single) {
    result =
        gather_by_lane(address_in<T, Move>(s, at.column), s.stride, in..., at.step.parameters() + parameter, count);
  } else {
    const index_t* axis = at.step.parameters() + parameter;
    const index_t index = (in, ...).first();
    result = T{};
    if (index >= 0 && index < axis[0]) {
      transfer<Width, opcode::load, Move, false>(result, {s.base, s.offset + index * axis[1], s.stride, 0}, at, 0);
    }
  }
}

template <class T, class Arch> WEFT_DETAIL_INLINE void verify(int check, const place& at, int count,
                                                              pack<bool, Arch> holds, pack<T, Arch> left,
                                                              pack<T, Arch> right) {
  const pack<bool, Arch> failed = (!holds) & first_lanes<Arch>(count);
  if (any(failed)) [[unlikely]] {
    report_failure(at.step, check, at.row * at.step.row_length() + at.segment_start + at.column, failed, left, right);
  }
}

// The instructions that work on the tile's own memory, or on a running total.
template <width Width, opcode Code, class Op, class T, class Arch, class... In>
WEFT_DETAIL_INLINE void execute([[maybe_unused]] pack<T, Arch>& result, const place& at, [[maybe_unused]] int slot,
                                [[maybe_unused]] int parameter, In... in) {
  constexpr bool full = Width == width::full;
  const int count = full ? lanes_of<Arch> : at.count;
  [[maybe_unused]] const index_t column = at.segment_start + at.column;

  if constexpr (Code == opcode::gemm) {
    const T* row = reinterpret_cast<const T*>(at.part.product) + (at.row - at.part.first_row) * at.part.product_stride;
    result = load<Arch, true>(row + (column - at.part.first_column), count);  // its rows are padded to whole packs
  } else if constexpr ((Code == opcode::reduce || Code == opcode::partial) && full) {
    result = Op::combine(result, in...);
  } else if constexpr (Code == opcode::reduce || Code == opcode::partial) {
    result = Op::combine(result, select(first_lanes<Arch>(count), in..., identity_of<Op, T, Arch>()));
  } else if constexpr (Code == opcode::accumulate) {
    T* totals = reinterpret_cast<T*>(at.part.accumulators[parameter]) + column;
    store<full>(totals, Op::combine(load<Arch, full>(totals, count), in...), count);
  } else if constexpr (Code == opcode::check) {
    verify(slot, at, count, in...);
  } else {
    T* kept = reinterpret_cast<T*>(at.part.scratch + slot * kept_row_bytes(at.part.end_column)) + column;
    if constexpr (Code == opcode::keep) {
      store<true>(kept, in..., count);
    } else {
      result = load<Arch, true>(kept, count);
    }
  }
}

}  // namespace weft::detail::cpu_backend
