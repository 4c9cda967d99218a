// The loops of an element-wise kernel whose elements are all unsigned bytes. It takes a register of them at a time,
// where a pack would take a quarter.
#pragma once

#include <cstring>
#include <utility>
#include <weft/detail/cpu/byte_pack.hpp>
#include <weft/detail/cpu/cursor.hpp>
#include <weft/detail/cpu/kernel_evaluator.hpp>

namespace weft::detail::cpu_backend {

template <class T> inline constexpr bool is_unsigned_byte = sizeof(T) == 1 && std::is_unsigned_v<T>;

template <class I, class... In> constexpr bool runs_on_bytes(mp::mp_list<In...>) {
  if constexpr (I::section == 0) {
    return true;
  } else if constexpr (!is_unsigned_byte<typename I::value_type> ||
                       (!is_unsigned_byte<typename In::value_type> || ...)) {
    return false;
  } else if constexpr (I::code == opcode::map) {
    return I::op::cheap;
  } else {
    return (I::code == opcode::load && I::move != movement::strided) ||
           (I::code == opcode::store && I::move == movement::contiguous);
  }
}

template <hash_t Id, int... N> constexpr bool all_run_on_bytes(std::integer_sequence<int, N...>) {
  return (runs_on_bytes<kernel::nth<Id, N>>(typename kernel::nth<Id, N>::inputs{}) && ...);
}

// Most kernels are ruled out by their last instruction.
template <hash_t Id> constexpr bool is_byte_kernel() {
  using fused = kernel::with_id<Id>;
  if constexpr (fused::kind == plan::step_kind::elements && fused::fills_packs &&
                fused::sections[fused::size - 1] > 0 &&
                sizeof(typename kernel::nth<Id, fused::size - 1>::value_type) == 1) {
    return all_run_on_bytes<Id>(std::make_integer_sequence<int, fused::size>{});
  } else {
    return false;
  }
}

template <class Arch, hash_t Id> class byte_body {
  using evaluator = kernel_evaluator<Arch, Id, false>;
  using fused = kernel::with_id<Id>;
  using bytes = byte_pack<std::uint8_t, Arch>;

  template <int N> using nth = kernel::nth<Id, N>;

  struct kernel_state {
    bytes registers[fused::size];
    access_pointer accesses[fused::accesses + 1];
  };

  // On `count` elements. No row waits for a reduction, so all sections run as one.
  template <int N, class... In>
  WEFT_DETAIL_INLINE static void run_instruction(kernel_state& state, [[maybe_unused]] index_t column,
                                                 [[maybe_unused]] std::size_t count, mp::mp_list<In...>) {
    using I = nth<N>;
    using T = typename I::value_type;
    using P = byte_pack<T, Arch>;
    if constexpr (I::code == opcode::map) {
      state.registers[N] = bits_as<bytes>(
          I::op::apply(bits_as<byte_pack<typename In::value_type, Arch>>(state.registers[In::number])...));
    } else if constexpr (I::code == opcode::store) {
      const auto stored = bits_as<P>((state.registers[In::number], ...)).template to<std::uint8_t>().bytes;
      std::memcpy(address_in<T, I::move>(state.accesses[I::access], column), &stored, count);
    } else if constexpr (I::move == movement::fixed) {
      state.registers[N] = bits_as<bytes>(P(*address_in<T, I::move>(state.accesses[I::access], column)));
    } else {
      typename bytes::vector loaded{};
      std::memcpy(&loaded, address_in<T, I::move>(state.accesses[I::access], column), count);
      state.registers[N] = bits_as<bytes>(bytes::of(loaded).template to<T>());
    }
  }

  template <int U> WEFT_DETAIL_INLINE static void restore([[maybe_unused]] kernel_state& state,
                                                          [[maybe_unused]] const std::uint64_t* uniforms) {
    using T = typename nth<U>::value_type;
    if constexpr (is_unsigned_byte<T> && nth<U>::code != opcode::store) {
      ir_register<typename nth<U>::result, Arch> uniform;
      evaluator::template restore<U>(uniform, uniforms);
      state.registers[U] = bits_as<bytes>(byte_pack<T, Arch>(uniform.value.first()));
    }
  }

  // U are the instructions of section 0, N the others, and A the accesses.
  template <int... U, int... N, int... A>
  WEFT_DETAIL_INLINE static void run(std::integer_sequence<int, U...>, std::integer_sequence<int, N...>,
                                     std::integer_sequence<int, A...>, const kernel::launch& launch, kernel_tile tile) {
    access_cursor<fused::accesses> rows;
    rows.start(launch, launch.step->row_loops, launch.step->loops, launch.origins, tile.first_row);
    kernel_state state;
    ((state.accesses[A] = {.base = launch.base(A), .offset = rows.offsets[A], .stride = 0, .row_stride = 0}), ...);
    (restore<U>(state, tile.uniforms), ...);
    for (index_t row = tile.first_row;;) {
      index_t column = tile.first_column;
      for (; column + bytes::lanes <= tile.end_column; column += bytes::lanes)
        (run_instruction<N>(state, column, bytes::lanes, typename nth<N>::inputs{}), ...);
      if (const auto rest = static_cast<std::size_t>(tile.end_column - column) % bytes::lanes; rest > 0)
        (run_instruction<N>(state, column, rest, typename nth<N>::inputs{}), ...);
      if (++row == tile.end_row) break;
      const index_t* deltas = rows.next_deltas();
      ((state.accesses[A].offset += deltas[A]), ...);
    }
  }

  __attribute__((flatten)) static void body(const kernel::launch& launch, const kernel_tile& tile) {
    run(typename evaluator::uniforms{}, kernel::instructions_in<Id, kernel::all_but_uniforms>{},
        typename evaluator::all_accesses{}, launch, tile);
  }

 public:
  WEFT_DETAIL_LOCAL static constexpr loop_code code = evaluator::code_with(&body);
};

}  // namespace weft::detail::cpu_backend
