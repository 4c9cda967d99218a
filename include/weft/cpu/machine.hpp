// Executes a kernel's instructions on packs. After inlining, its registers are the processor's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <weft/cpu/math.hpp>
#include <weft/cpu/memory.hpp>
#include <weft/cpu/tile.hpp>
#include <weft/kernel/instruction.hpp>

namespace weft::detail::host {

using kernel::movement;
using kernel::opcode;

// Whether an instruction works on one value in all lanes, on a whole pack, or on the end of a row.
enum class width : std::uint8_t { single, full, partial };

// Where in the range the instructions are.
struct place {
  const launch& step;
  const tile& part;
  index_t row = 0;
  index_t segment_start = 0;  // the column at which the accesses' offsets hold
  index_t column = 0;         // from there
  int count = 1;
};

template <class Register, class Arch> struct cell {
  pack<typename Register::value_type, Arch> value;
};

// An access's position at the start of a segment.
template <int Slot> struct stream {
  std::byte* base;
  index_t offset;
  index_t stride;
};

template <class Arch, class Slots, class Instructions> struct machine;

template <class Arch, int... Slot, class... Instruction>
struct machine<Arch, std::integer_sequence<int, Slot...>, mp::mp_list<Instruction...>>
    : cell<typename Instruction::result, Arch>..., stream<Slot>... {
  WEFT_DETAIL_INLINE explicit machine([[maybe_unused]] const launch& l) {
    ((stream<Slot>::base = l.base(Slot), stream<Slot>::stride = l.strides(Slot)[0]), ...);
  }

  WEFT_DETAIL_INLINE void point_at([[maybe_unused]] const index_t* offsets) { ((stream<Slot>::offset = offsets[Slot]), ...); }
};

template <class Register, class Arch> WEFT_DETAIL_INLINE auto& value_in(cell<Register, Arch>& m) { return m.value; }

template <class T, int Slot, movement Move> WEFT_DETAIL_INLINE T* address_in(const stream<Slot>& s, index_t column) {
  const index_t along = Move == movement::fixed ? 0 : (Move == movement::contiguous ? column : column * s.stride);
  return reinterpret_cast<T*>(s.base) + (s.offset + along);
}

template <class T, class Arch>
WEFT_DETAIL_NOINLINE void report_failure(const launch& l, int check, index_t position, pack<bool, Arch> failed, pack<T, Arch> left, pack<T, Arch> right) {
  int lane = 0;
  while (!failed[lane]) ++lane;
  l.failure->report({check, position + lane, dtype_code<T>, to_bits(left[lane]), to_bits(right[lane])});
}

template <class Op, class T, class Arch, class... In> WEFT_DETAIL_NOINLINE pack<T, Arch> apply_by_lane(int count, In... in) {
  return pack<T, Arch>::from_lanes(count, [&](int i) { return Op::apply_scalar(in[i]...); });
}

// Indices outside [0, limit) give zeros. A check elsewhere reports them.
template <class T, class Index, class Arch>
WEFT_DETAIL_NOINLINE pack<T, Arch> gather_by_lane(const T* first, index_t stride, pack<Index, Arch> indices, const index_t* axis, int count) {
  return pack<T, Arch>::from_lanes(count, [&](int i) {
    const index_t index = indices[i];
    return index >= 0 && index < axis[0] ? first[i * stride + index * axis[1]] : T{};
  });
}

template <class Reducer, class T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> identity_of() {
  constexpr T value = Reducer::template identity<T>();
  return value;
}

template <class Arch, width Width, opcode Code, class Op, movement Move, int Slot, int Parameter, class Result, class... In>
WEFT_DETAIL_INLINE void execute(kernel::instruction<Code, Op, Move, Slot, Parameter, Result, In...>, auto& m, [[maybe_unused]] const place& at) {
  using T = typename Result::value_type;
  using P = pack<T, Arch>;
  constexpr bool full = Width == width::full;
  [[maybe_unused]] P& result = value_in<Result>(m);
  [[maybe_unused]] const int count = full ? P::lanes : at.count;
  [[maybe_unused]] const index_t column = at.segment_start + at.column;

  if constexpr (Code == opcode::constant) {
    result = from_bits<T>(Op::value);
  } else if constexpr (Code == opcode::map) {
    if constexpr (requires { Op::apply(value_in<In>(m)...); }) {
      result = Op::apply(value_in<In>(m)...);
    } else if constexpr (Width == width::single) {
      result = Op::apply_scalar(value_in<In>(m)[0]...);
    } else {
      result = apply_by_lane<Op, T, Arch>(count, value_in<In>(m)...);
    }
  } else if constexpr (Code == opcode::load) {
    const T* from = address_in<T, Slot, Move>(m, at.column);
    if constexpr (Move == movement::fixed) {
      result = *from;
    } else if constexpr (Move == movement::contiguous) {
      result = load<Arch, full>(from, count);
    } else {
      result = load_strided<Arch>(from, static_cast<stream<Slot>&>(m).stride, count);
    }
  } else if constexpr (Code == opcode::store) {
    T* to = address_in<T, Slot, Move>(m, at.column);
    if constexpr (Move == movement::fixed) {
      *to = (value_in<In>(m), ...)[0];
    } else if constexpr (Move == movement::contiguous) {
      store<full>(to, value_in<In>(m)..., count);
    } else {
      store_strided(to, static_cast<stream<Slot>&>(m).stride, value_in<In>(m)..., count);
    }
  } else if constexpr (Code == opcode::position) {
    const stream<Slot>& s = m;
    const index_t stride = Move == movement::strided ? s.stride : index_t{Move == movement::contiguous};
    const auto lane = bits_as<pack<std::int32_t, Arch>>(lane_numbers<xsimd::batch<std::int32_t, Arch>>()).template to<T>();
    result = P(static_cast<T>(s.offset + at.column * stride)) + lane * P(static_cast<T>(stride));
  } else if constexpr (Code == opcode::product) {
    const T* row = reinterpret_cast<const T*>(at.part.product) + (at.row - at.part.first_row) * at.part.product_stride;
    result = load<Arch, true>(row + (column - at.part.first_column), count);  // its rows are padded to whole packs
  } else if constexpr (Code == opcode::gather || Code == opcode::gather_row) {
    const index_t* axis = at.step.parameters() + Parameter;
    const auto indices = (value_in<In>(m), ...);
    const T* first = address_in<T, Slot, Move>(m, at.column);
    if constexpr (Code == opcode::gather_row || Width == width::single) {
      const index_t index = indices[0];
      const bool inside = index >= 0 && index < axis[0];
      result = !inside ? P(T{}) : (Move == movement::fixed ? P(first[index * axis[1]]) : load<Arch, full>(first + index * axis[1], count));
    } else {
      result = gather_by_lane(first, static_cast<stream<Slot>&>(m).stride, indices, axis, count);
    }
  } else if constexpr (Code == opcode::reduce || Code == opcode::partial) {
    const P term = (value_in<In>(m), ...);
    result = Op::combine(result, full ? term : select(first_lanes<Arch>(count), term, identity_of<Op, T, Arch>()));
  } else if constexpr (Code == opcode::accumulate) {
    T* totals = reinterpret_cast<T*>(at.part.accumulators[Parameter]) + column;
    store<full>(totals, Op::combine(load<Arch, full>(totals, count), value_in<In>(m)...), count);
  } else if constexpr (Code == opcode::check) {
    using inputs = mp::mp_list<In...>;
    const auto failed = (!value_in<mp::mp_first<inputs>>(m)) & first_lanes<Arch>(count);
    if (any(failed)) [[unlikely]] {
      report_failure(at.step, Slot, at.row * at.step.row_length() + column, failed, value_in<mp::mp_second<inputs>>(m), value_in<mp::mp_third<inputs>>(m));
    }
  } else {
    static_assert(Code == opcode::keep || Code == opcode::recall);
    T* kept = reinterpret_cast<T*>(at.part.scratch + Slot * kept_row_bytes(at.part.end_column)) + column;
    if constexpr (Code == opcode::keep) {
      store<true>(kept, value_in<In>(m)..., count);
    } else {
      result = load<Arch, true>(kept, count);
    }
  }
}

}  // namespace weft::detail::host
