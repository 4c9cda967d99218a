// A fused kernel's instructions, as one thread runs them.
#pragma once

#include <cstdint>
#include <utility>
#include <weft/detail/cuda/nest.hpp>
#include <weft/detail/kernel/instruction.hpp>

namespace weft::detail::cuda_backend {

template <hash_t Id, class Numbers = std::make_integer_sequence<int, kernel::with_id<Id>::size>> struct facts_of;
template <hash_t Id, int... N> struct facts_of<Id, std::integer_sequence<int, N...>> {
  static constexpr instruction_facts instructions[sizeof...(N)] = {
      {kernel::nth<Id, N>::code, kernel::nth<Id, N>::section, kernel::nth<Id, N>::slot, kernel::nth<Id, N>::parameter,
       sizeof(typename kernel::nth<Id, N>::value_type)}...};
  static constexpr kernel_facts value{{instructions, sizeof...(N)}};

  // Device code may read a constant number, but call no function of the host to get it.
  static constexpr index_t uniform_bytes = value.uniform_bytes();
  static constexpr int kept_rows = value.count(opcode::keep);
  static constexpr int last_section = instructions[sizeof...(N) - 1].section;
};

template <class Register, int Width> struct cell : lanes<typename Register::value_type, Width> {};

template <class I> using cell_for = cell<typename I::result, (I::section == 0 || I::section % 2 == 1 ||
                                                              I::code == opcode::reduce || I::code == opcode::partial)
                                                                 ? 1
                                                                 : quad_lanes>;

template <hash_t Id, class Numbers = std::make_integer_sequence<int, kernel::with_id<Id>::size>> struct cells;
template <hash_t Id, int... N> struct cells<Id, std::integer_sequence<int, N...>> : cell_for<kernel::nth<Id, N>>... {};

template <class Register, int Width>
WEFT_DETAIL_DEVICE const lanes<typename Register::value_type, Width>& operand(const cell<Register, Width>& found) {
  return found;
}

template <class Op, class T, int Width, class... In>
WEFT_DETAIL_DEVICE void map_lanes(lanes<T, Width>& result, int count, const In&... in) {
  WEFT_DETAIL_UNROLL
  for (int i = 0; i < Width; ++i) result.items[i] = mapped<Op, T>(i == 0 || i < count, in[i]...);
}

// Indices outside the axis give zeros. A check elsewhere reports them.
template <bool OneIndex, movement Move, class T, int Width>
WEFT_DETAIL_DEVICE void gather(lanes<T, Width>& result, const T* table, index_t offset, index_t stride,
                               const auto& axis, int count, const auto& indices) {
  result.fill(T{});
  WEFT_DETAIL_UNROLL
  for (int i = 0; i < (OneIndex ? 1 : Width); ++i) {
    const index_t index = indices[i].value;
    if ((i > 0 && i >= count) || index < 0 || index >= axis.limit) continue;
    const T* const found = table + (offset + i * stride + index * axis.index_stride);
    if constexpr (OneIndex) {
      load<Move>(result, found, stride, count);
    } else {
      result.items[i] = *found;
    }
  }
}

template <class Reducer, class T, int Width>
WEFT_DETAIL_DEVICE void reduce_quad(lane<T>& total, int count, const lanes<T, Width>& in) {
  const lane<T> nothing = T{identity_of<Reducer, T>};
  const lane<T> low = Reducer::combine(in[0], count > 1 ? in[1] : nothing);
  const lane<T> high = Reducer::combine(count > 2 ? in[2] : nothing, count > 3 ? in[3] : nothing);
  total = Reducer::combine(total, Reducer::combine(low, high));
}

template <class Reducer, class T, int Width>
WEFT_DETAIL_DEVICE void accumulate(void* totals, const lanes<T, Width>& in) {
  lanes<T, quad_lanes> own;
  load_whole(own, totals);
  WEFT_DETAIL_UNROLL
  for (int i = 0; i < quad_lanes; ++i) own.items[i] = Reducer::combine(own[i], in[i]);
  store_whole(totals, own);
}

template <class T, int Width> WEFT_DETAIL_DEVICE void verify(const watch& guard, int check, index_t position, int count,
                                                             const auto& holds, const lanes<T, Width>& left,
                                                             const auto& right) {
  int failed = none;
  std::uint64_t values[2]{};
  WEFT_DETAIL_UNROLL
  for (int i = quad_lanes - 1; i >= 0; --i) {
    if (i >= count || holds[i].value) continue;
    failed = i;
    values[0] = to_bits(left[i].value);
    values[1] = to_bits(right[i].value);
  }
  if (failed != none) guard.report(check, position + failed, dtype_code<T>, values[0], values[1]);
}

// `Place` is a place. In a kernel that needs them it also has `product(lanes)`, and `kept(slot)`: the thread's own
// memory for this quad, with a slot for each kept row and then for each accumulator.
template <hash_t Id> class machine {
 public:
  template <int N> using nth = kernel::nth<Id, N>;

  template <int N> WEFT_DETAIL_DEVICE auto& value() { return static_cast<cell_for<nth<N>>&>(cells_); }

  // Runs section 0. All threads of the block must call it, and leave if it returns false.
  template <class Place> WEFT_DETAIL_DEVICE bool begin(Place& here, index_t shared_start = 0) {
    return !here.range.guard.is_stopped() &&
           find_uniforms(here, shared_at<std::uint64_t>(shared_start), kernel::numbers<Id, 0>{});
  }

  template <class Place, int... N>
  WEFT_DETAIL_DEVICE void run([[maybe_unused]] const Place& here, std::integer_sequence<int, N...>) {
    (step<N>(here, typename nth<N>::inputs{}), ...);
  }

  // All but section 0, in a kernel without reductions.
  template <class Place> WEFT_DETAIL_DEVICE void run_quad(const Place& here) {
    run(here, kernel::numbers<Id, kernel::all_but_uniforms>{});
  }

 private:
  template <int N, class Place, class... In>
  WEFT_DETAIL_DEVICE void step([[maybe_unused]] const Place& here, mp::mp_list<In...>) {
    using I = nth<N>;
    using T = typename I::value_type;
    using op = typename I::op;
    using nest_type = std::remove_cvref_t<decltype(here.range)>;
    constexpr bool on_quad = I::section > 0 && I::section % 2 == 0;
    [[maybe_unused]] constexpr int first_loop =
        on_quad ? 0 : (I::section == 0 ? nest_type::loops : nest_type::row_loops);
    [[maybe_unused]] constexpr movement move = on_quad ? I::move : movement::fixed;
    [[maybe_unused]] const int count = on_quad ? here.count : 1;
    [[maybe_unused]] auto& result = value<N>();
    if constexpr (I::code == opcode::constant) {
      result.fill(from_bits<T>(op::value));
    } else if constexpr (I::code == opcode::map) {
      map_lanes<op>(result, count, operand<In>(cells_)...);
    } else if constexpr (I::code == opcode::gemm) {
      here.product(result);
    } else if constexpr (I::code == opcode::reduce || I::code == opcode::partial) {
      reduce_quad<op>(result.items[0], count, operand<In>(cells_)...);
    } else if constexpr (I::code == opcode::accumulate) {
      accumulate<op>(here.kept(facts_of<Id>::kept_rows + I::parameter), operand<In>(cells_)...);
    } else if constexpr (I::code == opcode::keep) {
      store_whole(here.kept(I::slot), operand<In>(cells_)...);
    } else if constexpr (I::code == opcode::recall) {
      load_whole(result, here.kept(I::slot));
    } else if constexpr (I::code == opcode::check) {
      verify(here.range.guard, I::slot, here.template offset<movement::contiguous, first_loop>(nest_type::row_major),
             on_quad || here.leads ? count : 0, operand<In>(cells_)...);
    } else {
      const index_t offset = here.template offset<move, first_loop>(I::slot);
      [[maybe_unused]] const index_t stride = here.template stride<move>(I::slot);
      [[maybe_unused]] T* const base = here.template base<T>(I::slot);
      if constexpr (I::code == opcode::position) {
        WEFT_DETAIL_UNROLL
        for (int i = 0; i < (on_quad ? quad_lanes : 1); ++i) result.items[i] = static_cast<T>(offset + i * stride);
      } else if constexpr (I::code == opcode::load) {
        load<move>(result, base + offset, stride, count);
      } else if constexpr (I::code == opcode::store) {
        if (on_quad || here.leads) store<move>(base + offset, operand<In>(cells_)..., stride, count);
      } else {
        gather<I::code == opcode::gather_row, move>(result, base, offset, stride, here.range.accesses[I::slot], count,
                                                    operand<In>(cells_)...);
      }
    }
  }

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

  // One thread computes them for its block. Another block may not have read a variable yet, so the last one stores.
  template <class Place, int... U>
  WEFT_DETAIL_DEVICE bool find_uniforms([[maybe_unused]] Place& here, [[maybe_unused]] std::uint64_t* shared,
                                        [[maybe_unused]] std::integer_sequence<int, U...> all) {
    if constexpr (((nth<U>::code != opcode::constant) || ...)) {
      const prologue& source = here.range.uniforms;
      if (thread_number() == 0 && source.saved != nullptr && !source.is_this_launch) {
        (restore<U>(source.saved), ...);
        (save<U>(shared), ...);
      } else if (thread_number() == 0) {
        here.leads = block_count() == 1;
        run(here, all);
        (save<U>(source.is_this_launch ? source.saved : shared), ...);
        here.leads = true;
        if (((nth<U>::code == opcode::store) || ...) && block_count() > 1 && comes_last(source.ticket))
          run(here, kernel::numbers<Id, 0, opcode::store, opcode::store>{});
      }
      if (source.is_this_launch) return false;
      __syncthreads();  // the values are there
    }
    (restore<U>(shared), ...);
    return true;
  }

  WEFT_DETAIL_DEVICE static bool comes_last(unsigned* ticket) {
    __threadfence();
    const auto last = static_cast<unsigned>(block_count() - 1);
    return atomicInc(ticket, last) == last;
  }

  cells<Id> cells_;
};

}  // namespace weft::detail::cuda_backend
