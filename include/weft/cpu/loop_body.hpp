// The loops of one kernel over one tile. After inlining, its registers are the processor's.
#pragma once

#include <array>
#include <utility>
#include <weft/cpu/accumulation.hpp>
#include <weft/cpu/cursor.hpp>

namespace weft::detail::host {

template <class Register, class Arch> struct cell {
  pack<typename Register::value_type, Arch> value;
};

template <class Arch, hash_t Id, class Numbers> struct cells;
template <class Arch, hash_t Id, int... N> struct cells<Arch, Id, std::integer_sequence<int, N...>>
    : cell<typename kernel::nth<Id, N>::result, Arch>... {};

template <class I> constexpr int cost_of(int lanes) {
  if constexpr (I::section == 0) {
    return 0;
  } else if constexpr (I::code == opcode::map) {
    return I::op::cheap ? 1 : 12;
  } else {
    return I::move == movement::strided || I::code == opcode::gather ? lanes : 2;
  }
}

template <class Arch, class... I> inline constexpr std::array<accumulator_code, sizeof...(I)> accumulators_for{
    accumulation<typename I::op, typename I::value_type, Arch>::code(I::slot)...};

// Instructions and sections are named by number here, which keeps symbols short.
template <class Arch, hash_t Id> class loop_body {
  using fused = kernel::with_id<Id>;
  using walker = cursor<fused::accesses>;
  static constexpr int lanes = lanes_of<Arch>;
  static constexpr index_t block =
      128 * index_t{lanes};  // each lane adds this many terms at a time, which bounds rounding errors

  template <int N> using nth = kernel::nth<Id, N>;
  template <int N> using cell_of = cell<typename nth<N>::result, Arch>;
  template <int S> using section = kernel::numbers<Id, S>;
  template <int S> using reductions = kernel::numbers<Id, S, opcode::reduce, opcode::partial>;
  using all_instructions = std::make_integer_sequence<int, fused::size>;
  using all_accesses = std::make_integer_sequence<int, fused::accesses>;
  using registers = cells<Arch, Id, all_instructions>;

  struct state : registers {
    stream streams[fused::accesses + 1];
  };

  template <int... A> WEFT_DETAIL_INLINE static void open([[maybe_unused]] state& m, [[maybe_unused]] const launch& l,
                                                          std::integer_sequence<int, A...>) {
    ((m.streams[A].base = l.base(A), m.streams[A].stride = l.strides(A)[0]), ...);
  }

  template <int... A> WEFT_DETAIL_INLINE static void point([[maybe_unused]] state& m,
                                                           [[maybe_unused]] const index_t* offsets,
                                                           std::integer_sequence<int, A...>) {
    ((m.streams[A].offset = offsets[A]), ...);
  }

  template <width Width, int N, class... In>
  WEFT_DETAIL_INLINE static void step(state& m, [[maybe_unused]] const place& at, mp::mp_list<In...>) {
    using I = nth<N>;
    using op = typename I::op;
    using T = typename I::value_type;
    auto& result = static_cast<cell_of<N>&>(m).value;
    if constexpr (I::code == opcode::constant) {
      constexpr T value = from_bits<T>(op::value);
      result = value;
    } else if constexpr (plan::uses_access(I::code)) {
      transfer<Width, I::code, I::move>(result, m.streams[I::slot], at, I::parameter,
                                        static_cast<cell<In, Arch>&>(m).value...);
    } else if constexpr (I::code != opcode::map) {
      execute<Width, I::code, op>(result, at, I::slot, I::parameter, static_cast<cell<In, Arch>&>(m).value...);
    } else if constexpr ((half_precision<typename In::value_type> || ...) && !op::converts) {
      result = apply_widened<op, Width, T, Arch>(at.count, widen_pack(static_cast<cell<In, Arch>&>(m).value)...);
    } else if constexpr (takes_packs<op, pack<typename In::value_type, Arch>...>) {
      result = op::apply(static_cast<cell<In, Arch>&>(m).value...);
    } else {
      result = apply_scalar_function<op, Width, T, Arch>(at.count, static_cast<cell<In, Arch>&>(m).value...);
    }
  }

  template <width Width, int... N> WEFT_DETAIL_INLINE static void run(std::integer_sequence<int, N...>,
                                                                      [[maybe_unused]] state& m,
                                                                      [[maybe_unused]] const place& at) {
    (step<Width, N>(m, at, typename nth<N>::inputs{}), ...);
  }

  template <int S> WEFT_DETAIL_INLINE static void run_columns(state& m, place& at, index_t end) {
    for (; at.column + lanes <= end; at.column += lanes) run<width::full>(section<S>{}, m, at);
    if (at.column < end) {
      at.count = static_cast<int>(end - at.column);
      run<width::partial>(section<S>{}, m, at);
      at.column = end;
    }
  }

  template <int N> WEFT_DETAIL_INLINE static void reset(cell_of<N>& total) {
    total.value = identity_of<typename nth<N>::op, typename nth<N>::value_type, Arch>();
  }

  template <int N> WEFT_DETAIL_INLINE static void add_block(cell_of<N>& total, const cell_of<N>& latest) {
    total.value = nth<N>::op::combine(total.value, latest.value);
  }

  template <int N> WEFT_DETAIL_INLINE static void conclude([[maybe_unused]] cell_of<N>& result,
                                                           const cell_of<N>& totals, const place& at) {
    using I = nth<N>;
    const auto total = across_lanes<typename I::op>(totals.value);
    if constexpr (I::code == opcode::reduce) {
      result.value = I::op::finish(total, at.part.end_column);
    } else {
      *reinterpret_cast<typename I::value_type*>(at.part.accumulators[I::parameter]) = total[0];
    }
  }

  template <int S, int... R>
  WEFT_DETAIL_INLINE static void run_segment(state& m, place& at, index_t end, [[maybe_unused]] registers& totals) {
    if constexpr (sizeof...(R) == 0) {
      run_columns<S>(m, at, end);
    } else {
      while (at.column < end) {
        (reset<R>(m), ...);
        run_columns<S>(m, at, smaller(end, at.column + block));
        (add_block<R>(totals, m), ...);
      }
    }
  }

  template <int S, int... R> WEFT_DETAIL_INLINE static void run_pass(std::integer_sequence<int, R...>, state& m,
                                                                     place& at, [[maybe_unused]] const walker& rows) {
    registers totals;
    (reset<R>(totals), ...);
    at.column = at.part.first_column;
    if constexpr (!fused::segmented) {
      run_segment<S, R...>(m, at, at.part.end_column, totals);
    } else if (at.column < at.part.end_column) {
      const index_t length = at.step.lengths()[0];
      const index_t first = at.column == 0 ? 0 : at.column / length;
      walker segments(at.step, 1, at.step.step->row_loops, rows.offsets, first);
      for (at.segment_start = first * length; at.segment_start < at.part.end_column; at.segment_start += length) {
        point(m, segments.offsets, all_accesses{});
        at.column = larger<index_t>(at.part.first_column - at.segment_start, 0);
        run_segment<S, R...>(m, at, smaller(length, at.part.end_column - at.segment_start), totals);
        segments.advance();
      }
      point(m, rows.offsets, all_accesses{});
    }
    (conclude<R>(m, totals, at), ...);
  }

  template <int S>
  WEFT_DETAIL_INLINE static void run_section(state& m, place& at, [[maybe_unused]] const walker& rows) {
    at.segment_start = at.column = 0;
    at.count = 1;
    if constexpr (S % 2 == 1) {
      run<width::single>(section<S>{}, m, at);
    } else {
      run_pass<S>(reductions<S>{}, m, at, rows);
    }
  }

  template <int N> static constexpr bool is_passed_on =
      nth<N>::code != opcode::constant && nth<N>::code != opcode::store;

  template <int N> WEFT_DETAIL_INLINE static void save([[maybe_unused]] const cell_of<N>& uniform,
                                                       [[maybe_unused]] std::uint64_t* uniforms) {
    if constexpr (is_passed_on<N>) uniforms[N] = to_bits(uniform.value[0]);
  }

  template <int N> WEFT_DETAIL_INLINE static void restore([[maybe_unused]] state& m, [[maybe_unused]] const place& at) {
    if constexpr (is_passed_on<N>) {
      static_cast<cell_of<N>&>(m).value = from_bits<typename nth<N>::value_type>(at.part.uniforms[N]);
    } else if constexpr (nth<N>::code == opcode::constant) {
      step<width::single, N>(m, at, mp::mp_list<>{});
    }
  }

  template <int... U> __attribute__((flatten)) static void prologue(const launch& l, std::uint64_t* uniforms) {
    const tile nowhere{uniforms, 0, 0, 0, 0};
    state m;
    open(m, l, all_accesses{});
    point(m, l.origins, all_accesses{});
    run<width::single>(section<0>{}, m, {l, nowhere});
    (save<U>(m, uniforms), ...);
  }

  template <int... U, int... S> WEFT_DETAIL_INLINE static void run_rows(std::integer_sequence<int, U...>,
                                                                        std::integer_sequence<int, S...>,
                                                                        const launch& l, const tile& part) {
    state m;
    open(m, l, all_accesses{});
    place at{l, part, part.first_row};
    (restore<U>(m, at), ...);
    for (walker rows(l, l.step->row_loops, l.step->loops, l.origins, at.row); at.row < part.end_row; ++at.row) {
      point(m, rows.offsets, all_accesses{});
      (run_section<S + 1>(m, at, rows), ...);
      rows.advance();
    }
  }

  // The tile has at least one row.
  __attribute__((flatten)) static void body(const launch& l, const tile& given) {
    const tile part = given;  // a local copy, which no store can alias
    run_rows(section<0>{}, std::make_integer_sequence<int, fused::sections[fused::size - 1]>{}, l, part);
  }

  template <int... U> static constexpr auto prologue_for(std::integer_sequence<int, U...>) {
    if constexpr (((nth<U>::code != opcode::constant) || ...)) {
      return &prologue<U...>;
    } else {
      return &no_prologue;
    }
  }

  template <int... N, int... A>
  static constexpr loop_code describe(std::integer_sequence<int, N...>, std::integer_sequence<int, A...>) {
    int kept_rows = 0;
    int cost = 0;
    for (const opcode own : fused::codes) kept_rows += own == opcode::keep ? 1 : 0;
    for (const int own : {cost_of<nth<N>>(lanes)...}) cost += own;
    return {prologue_for(section<0>{}), &body, accumulators_for<Arch, nth<A>...>.data(), sizeof...(A), kept_rows, cost};
  }

 public:
  static constexpr loop_code code =
      describe(all_instructions{}, kernel::numbers<Id, kernel::any_section, opcode::partial, opcode::accumulate>{});
};

}  // namespace weft::detail::host
