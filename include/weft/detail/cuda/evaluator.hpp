// Evaluates a kernel's IR in one thread.
#pragma once

#include <cstdint>
#include <utility>
#include <weft/detail/cuda/loop_nest.hpp>
#include <weft/detail/kernel/instruction.hpp>

namespace weft::detail::cuda_backend {

template <hash_t Id, class Numbers = std::make_integer_sequence<int, kernel::with_id<Id>::size>> struct kernel_info_of;
template <hash_t Id, int... N> struct kernel_info_of<Id, std::integer_sequence<int, N...>> {
  static constexpr instruction_info instructions[sizeof...(N)] = {
      {.code = kernel::nth<Id, N>::code,
       .section = kernel::nth<Id, N>::section,
       .access = kernel::nth<Id, N>::access,
       .gather = kernel::nth<Id, N>::gather,
       .element_size = sizeof(typename kernel::nth<Id, N>::value_type)}...};
  static constexpr kernel_info value{{instructions, sizeof...(N)}};

  // Device code may read a constant number, but call no function of the host to get it.
  static constexpr index_t uniform_bytes = value.uniform_bytes();
  static constexpr int kept_rows = value.count(opcode::keep);
  static constexpr int last_section = instructions[sizeof...(N) - 1].section;
};

template <class Register, int Width> struct ir_register : fragment<typename Register::value_type, Width> {};

// A register holds a vector in a pass over a row, and otherwise one element, as does a reduction's.
template <class I> using register_for =
    ir_register<typename I::result,
                (I::section == 0 || I::section % 2 == 1 || I::code == opcode::reduce || I::code == opcode::partial)
                    ? 1
                    : vector_width>;

template <hash_t Id, class Numbers = std::make_integer_sequence<int, kernel::with_id<Id>::size>> struct register_file;
template <hash_t Id, int... N> struct register_file<Id, std::integer_sequence<int, N...>>
    : register_for<kernel::nth<Id, N>>... {};

template <class Register, int Width> WEFT_DETAIL_DEVICE const fragment<typename Register::value_type, Width>& operand(
    const ir_register<Register, Width>& source) {
  return source;
}

template <class Op, class T, int Width, class... In>
WEFT_DETAIL_DEVICE void map_fragment(fragment<T, Width>& result, int count, const In&... in) {
  WEFT_DETAIL_UNROLL
  for (int i = 0; i < Width; ++i) result.items[i] = apply_map<Op, T>(i == 0 || i < count, in[i]...);
}

// Indices outside the axis give zeros. A check elsewhere reports them.
template <bool OneIndex, movement Move, class T, int Width>
WEFT_DETAIL_DEVICE void gather(fragment<T, Width>& result, const T* table, index_t offset, index_t stride,
                               const auto& axis, int count, const auto& indices) {
  result.fill(T{});
  WEFT_DETAIL_UNROLL
  for (int i = 0; i < (OneIndex ? 1 : Width); ++i) {
    const index_t index = indices[i].value;
    if ((i > 0 && i >= count) || index < 0 || index >= axis.limit) continue;
    const T* const element = table + (offset + i * stride + index * axis.index_stride);
    if constexpr (OneIndex) {
      load<Move>(result, element, stride, count);
    } else {
      result.items[i] = *element;
    }
  }
}

template <class Reducer, class T, int Width>
WEFT_DETAIL_DEVICE void reduce_vector(scalar_pack<T>& total, int count, const fragment<T, Width>& in) {
  const scalar_pack<T> neutral = T{identity_of<Reducer, T>};
  const scalar_pack<T> low = Reducer::combine(in[0], count > 1 ? in[1] : neutral);
  const scalar_pack<T> high = Reducer::combine(count > 2 ? in[2] : neutral, count > 3 ? in[3] : neutral);
  total = Reducer::combine(total, Reducer::combine(low, high));
}

template <class Reducer, class T, int Width>
WEFT_DETAIL_DEVICE void accumulate(void* accumulator, const fragment<T, Width>& in) {
  fragment<T, vector_width> sums;
  load_vector(sums, accumulator);
  WEFT_DETAIL_UNROLL
  for (int i = 0; i < vector_width; ++i) sums.items[i] = Reducer::combine(sums[i], in[i]);
  store_vector(accumulator, sums);
}

template <class T, int Width> WEFT_DETAIL_DEVICE void execute_check(const error_guard& guard, int check,
                                                                    index_t position, int count, const auto& holds,
                                                                    const fragment<T, Width>& left, const auto& right) {
  int failed = none;
  std::uint64_t left_bits = 0, right_bits = 0;
  WEFT_DETAIL_UNROLL
  for (int i = vector_width - 1; i >= 0; --i) {
    if (i >= count || holds[i].value) continue;
    failed = i;
    left_bits = to_bits(left[i].value);
    right_bits = to_bits(right[i].value);
  }
  if (failed != none) guard.report(check, position + failed, dtype_code<T>, left_bits, right_bits);
}

// A `Position` is a loop_position. A gemm's also has `load_gemm_result(fragment)`. A reduction's has `kept(slot)`: the
// thread's memory for this vector, with a slot for each kept row and then for each accumulator.
template <hash_t Id> class ir_evaluator {
 public:
  template <int N> using nth = kernel::nth<Id, N>;

  template <int N> WEFT_DETAIL_DEVICE auto& value() { return static_cast<register_for<nth<N>>&>(registers_); }

  // Runs section 0. All threads of the block must call it, and leave if it returns false.
  template <class Position> WEFT_DETAIL_DEVICE bool begin(Position& position, index_t shared_start = 0) {
    return !position.loops.guard.is_stopped() &&
           run_prologue(position, shared_at<std::uint64_t>(shared_start), kernel::instructions_in<Id, 0>{});
  }

  template <class Position, int... N>
  WEFT_DETAIL_DEVICE void run([[maybe_unused]] const Position& position, std::integer_sequence<int, N...>) {
    (run_instruction<N>(position, typename nth<N>::inputs{}), ...);
  }

  // All but section 0, in a kernel without reductions.
  template <class Position> WEFT_DETAIL_DEVICE void run_vector(const Position& position) {
    run(position, kernel::instructions_in<Id, kernel::all_but_uniforms>{});
  }

 private:
  template <int N, class Position, class... In>
  WEFT_DETAIL_DEVICE void run_instruction([[maybe_unused]] const Position& position, mp::mp_list<In...>) {
    using I = nth<N>;
    using T = typename I::value_type;
    using op = typename I::op;
    using loops_type = std::remove_cvref_t<decltype(position.loops)>;
    constexpr bool on_vector = I::section > 0 && I::section % 2 == 0;
    [[maybe_unused]] constexpr int first_loop =
        on_vector ? 0 : (I::section == 0 ? loops_type::rank : loops_type::row_loops);
    [[maybe_unused]] constexpr movement move = on_vector ? I::move : movement::fixed;
    [[maybe_unused]] const int count = on_vector ? position.count : 1;
    [[maybe_unused]] auto& result = value<N>();
    if constexpr (I::code == opcode::constant) {
      result.fill(from_bits<T>(op::value));
    } else if constexpr (I::code == opcode::map) {
      map_fragment<op>(result, count, operand<In>(registers_)...);
    } else if constexpr (I::code == opcode::gemm) {
      position.load_gemm_result(result);
    } else if constexpr (I::code == opcode::reduce || I::code == opcode::partial) {
      reduce_vector<op>(result.items[0], count, operand<In>(registers_)...);
    } else if constexpr (I::code == opcode::accumulate) {
      accumulate<op>(position.kept(kernel_info_of<Id>::kept_rows + I::accumulator), operand<In>(registers_)...);
    } else if constexpr (I::code == opcode::keep) {
      store_vector(position.kept(I::scratch_row), operand<In>(registers_)...);
    } else if constexpr (I::code == opcode::recall) {
      load_vector(result, position.kept(I::scratch_row));
    } else if constexpr (I::code == opcode::check) {
      execute_check(position.loops.guard, I::check,
                    position.template offset<movement::contiguous, first_loop>(loops_type::row_major),
                    on_vector || position.is_leader ? count : 0, operand<In>(registers_)...);
    } else {
      const index_t offset = position.template offset<move, first_loop>(I::access);
      [[maybe_unused]] const index_t stride = position.template stride<move>(I::access);
      [[maybe_unused]] T* const base = position.template base<T>(I::access);
      if constexpr (I::code == opcode::position) {
        WEFT_DETAIL_UNROLL
        for (int i = 0; i < (on_vector ? vector_width : 1); ++i) result.items[i] = static_cast<T>(offset + i * stride);
      } else if constexpr (I::code == opcode::load) {
        load<move>(result, base + offset, stride, count);
      } else if constexpr (I::code == opcode::store) {
        if (on_vector || position.is_leader) store<move>(base + offset, operand<In>(registers_)..., stride, count);
      } else {
        gather<I::code == opcode::gather_row, move>(result, base, offset, stride, position.loops.accesses[I::access],
                                                    count, operand<In>(registers_)...);
      }
    }
  }

  // Whether the value of instruction N goes from the thread that runs section 0 to the others.
  template <int N> static constexpr bool is_passed_on =
      nth<N>::code != opcode::constant && nth<N>::code != opcode::store;

  template <int N> WEFT_DETAIL_DEVICE void save([[maybe_unused]] std::uint64_t* to) {
    if constexpr (is_passed_on<N>) to[N] = to_bits(value<N>()[0].value);
  }

  template <int N> WEFT_DETAIL_DEVICE void restore([[maybe_unused]] const std::uint64_t* from) {
    using T = typename nth<N>::value_type;
    if constexpr (is_passed_on<N>) {
      value<N>().fill(from_bits<T>(from[N]));
    } else if constexpr (nth<N>::code == opcode::constant) {
      value<N>().fill(from_bits<T>(nth<N>::op::value));
    }
  }

  // One thread computes section 0 for its block. Another block may not have read a variable yet, so only the last block
  // to arrive does the stores.
  template <class Position, int... U>
  WEFT_DETAIL_DEVICE bool run_prologue([[maybe_unused]] Position& position, [[maybe_unused]] std::uint64_t* shared,
                                       [[maybe_unused]] std::integer_sequence<int, U...> section) {
    if constexpr (((nth<U>::code != opcode::constant) || ...)) {
      const prologue& source = position.loops.uniforms;
      if (thread_in_block() == 0 && source.saved != nullptr && !source.is_this_launch) {
        (restore<U>(source.saved), ...);
        (save<U>(shared), ...);
      } else if (thread_in_block() == 0) {
        position.is_leader = block_count() == 1;
        run(position, section);
        (save<U>(source.is_this_launch ? source.saved : shared), ...);
        position.is_leader = true;
        if (((nth<U>::code == opcode::store) || ...) && block_count() > 1 && is_last_block(source.block_counter))
          run(position, kernel::instructions_with<Id, 0, opcode::store>{});
      }
      if (source.is_this_launch) return false;
      __syncthreads();  // the values are there
    }
    (restore<U>(shared), ...);
    return true;
  }

  WEFT_DETAIL_DEVICE static bool is_last_block(unsigned* block_counter) {
    __threadfence();
    const auto last = static_cast<unsigned>(block_count() - 1);
    return atomicInc(block_counter, last) == last;
  }

  register_file<Id> registers_;
};

}  // namespace weft::detail::cuda_backend
