// The loops of one kernel over one tile. After inlining, its registers are the processor's. Compilers optimize each
// level of inlined functions anew, so there are only three: the body, a section and an instruction.
#pragma once

#include <array>
#include <utility>
#include <weft/detail/cpu/accumulation.hpp>
#include <weft/detail/cpu/cursor.hpp>
#include <weft/detail/cpu/machine.hpp>

namespace weft::detail::cpu_backend {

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
  static constexpr int lanes = lanes_of<Arch>;
  static constexpr index_t block = 256 * index_t{lanes};  // summed at a time, which bounds rounding errors
  static constexpr bool passes_once = fused::sections[fused::size - 1] < 4 && !fused::segmented;

  template <int N> using nth = kernel::nth<Id, N>;
  template <int N> using cell_of = cell<typename nth<N>::result, Arch>;
  template <int S> using section = kernel::numbers<Id, S>;
  template <int S> using reductions = kernel::numbers<Id, S, opcode::reduce, opcode::partial>;
  using all_instructions = std::make_integer_sequence<int, fused::size>;
  using all_accesses = std::make_integer_sequence<int, fused::accesses>;

  struct state : cells<Arch, Id, all_instructions> {
    stream streams[fused::accesses + 1];
  };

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
      constexpr bool large =
          Width == width::full && fused::large && (I::code == opcode::store || I::parameter != 0 || passes_once);
      transfer<Width, I::code, I::move, large>(result, m.streams[I::slot], at, I::parameter,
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

  // A map of packs is the same at every width, so it is instantiated once.
  template <int N, class... In> static constexpr bool ignores_width(mp::mp_list<In...>) {
    if constexpr (nth<N>::code != opcode::map || (half_precision<typename In::value_type> || ...)) {
      return false;
    } else {
      return takes_packs<typename nth<N>::op, pack<typename In::value_type, Arch>...>;
    }
  }
  template <int N> static constexpr width at_end =
      ignores_width<N>(typename nth<N>::inputs{}) ? width::full : width::partial;

  template <int N> struct total_of : running_total<typename nth<N>::op, typename nth<N>::value_type, Arch> {};
  template <int... R> struct totals_of : total_of<R>... {};

  template <int S, int... N, int... R, int... A>
  WEFT_DETAIL_INLINE static void run_section(std::integer_sequence<int, N...>, std::integer_sequence<int, R...>,
                                             std::integer_sequence<int, A...>, [[maybe_unused]] state& m, place& at) {
    at.segment_start = 0;
    if constexpr (S % 2 == 1) {
      at.column = 0;
      (step<width::single, N>(m, at, typename nth<N>::inputs{}), ...);
    } else {
      [[maybe_unused]] totals_of<R...> totals;
      [[maybe_unused]] cursor<fused::segmented ? fused::accesses : 0> segments;
      [[maybe_unused]] const index_t row_offsets[] = {m.streams[A].offset..., 0};
      at.column = at.part.first_column;
      index_t end = at.part.end_column;
      if constexpr (fused::segmented) {
        if (at.column < end) {
          const index_t first = at.column == 0 ? 0 : at.column / at.segment_length;
          segments.start(at.step, 1, at.step.step->row_loops, row_offsets, first);
          ((m.streams[A].offset = segments.offsets[A]), ...);
          at.segment_start = first * at.segment_length;
          at.column -= at.segment_start;
          end = min(at.segment_length, end - at.segment_start);
        }
      }
      while (true) {
        const index_t limit = sizeof...(R) == 0 ? end : min(end, at.column + block);
        (static_cast<total_of<R>&>(totals).begin_block(static_cast<cell_of<R>&>(m).value), ...);
        for (; at.column <= limit - lanes; at.column += lanes) {
          (step<width::full, N>(m, at, typename nth<N>::inputs{}), ...);
          (static_cast<total_of<R>&>(totals).alternate(static_cast<cell_of<R>&>(m).value), ...);
        }
        if constexpr (fused::ragged) {
          if (at.column < limit) {
            at.count = static_cast<int>(limit - at.column);
            (step<at_end<N>, N>(m, at, typename nth<N>::inputs{}), ...);
            at.column = limit;
          }
        }
        (static_cast<total_of<R>&>(totals).end_block(static_cast<cell_of<R>&>(m).value), ...);
        if (sizeof...(R) > 0 && limit < end) continue;
        if constexpr (fused::segmented) {
          at.segment_start += at.segment_length;
          if (at.segment_start < at.part.end_column) {
            [[maybe_unused]] const index_t* move = segments.next_move();
            ((m.streams[A].offset += move[A]), ...);
            at.column = 0;
            end = min(at.segment_length, at.part.end_column - at.segment_start);
            continue;
          }
          ((m.streams[A].offset = row_offsets[A]), ...);
        }
        break;
      }
      (static_cast<total_of<R>&>(totals).template conclude<nth<R>::code>(static_cast<cell_of<R>&>(m).value, at,
                                                                         nth<R>::parameter),
       ...);
      at.count = 1;
    }
  }

  template <int N> static constexpr bool is_passed_on =
      nth<N>::code != opcode::constant && nth<N>::code != opcode::store;

  template <int N> WEFT_DETAIL_INLINE static void save([[maybe_unused]] const cell_of<N>& uniform,
                                                       [[maybe_unused]] std::uint64_t* uniforms) {
    if constexpr (is_passed_on<N>) uniforms[N] = to_bits(uniform.value.first());
  }

  template <int N> WEFT_DETAIL_INLINE static void restore([[maybe_unused]] cell_of<N>& uniform,
                                                          [[maybe_unused]] const std::uint64_t* uniforms) {
    using T = typename nth<N>::value_type;
    if constexpr (is_passed_on<N>) {
      uniform.value = from_bits<T>(uniforms[N]);
    } else if constexpr (nth<N>::code == opcode::constant) {
      constexpr T value = from_bits<T>(nth<N>::op::value);
      uniform.value = value;
    }
  }

  template <class Uniforms, class Sections, class Accesses> struct entries;

  template <int... U, int... S, int... A>
  struct entries<std::integer_sequence<int, U...>, std::integer_sequence<int, S...>, std::integer_sequence<int, A...>> {
    __attribute__((flatten)) static void prologue(const launch& l, std::uint64_t* uniforms) {
      const tile nowhere{uniforms, 0, 0, 0, 0};
      const place at{l, nowhere};
      state m;
      ((m.streams[A] = {l.base(A), l.origins[A], 0, 0}), ...);
      (step<width::single, U>(m, at, typename nth<U>::inputs{}), ...);
      (save<U>(m, uniforms), ...);
    }

    // The tile has at least one row.
    __attribute__((flatten)) static void body(const launch& l, const tile& given) {
      const tile part = given;  // a local copy, which no store can alias
      place at{l, part, part.first_row, l.lengths()[0]};
      cursor<fused::accesses> rows;
      rows.start(l, l.step->row_loops, l.step->loops, l.origins, at.row);
      state m;
      ((m.streams[A] = {l.base(A), rows.offsets[A], l.strides(A)[0], rows.moves[A]}), ...);
      (restore<U>(m, part.uniforms), ...);
      while (true) {
        (run_section<S + 1>(section<S + 1>{}, reductions<S + 1>{}, all_accesses{}, m, at), ...);
        if (++at.row == part.end_row) break;
        [[maybe_unused]] const index_t* move = rows.next_move();
        ((m.streams[A].offset += move[A]), ...);
      }
    }

    static constexpr auto prologue_if_any() {
      if constexpr (((nth<U>::code != opcode::constant) || ...)) {
        return &prologue;
      } else {
        return &no_prologue;
      }
    }
  };

  template <int... N, int... A>
  static constexpr loop_code describe(std::integer_sequence<int, N...>, std::integer_sequence<int, A...>) {
    using own = entries<section<0>, std::make_integer_sequence<int, fused::sections[fused::size - 1]>, all_accesses>;
    int kept_rows = 0;
    int cost = 0;
    for (const opcode code : fused::codes) kept_rows += code == opcode::keep ? 1 : 0;
    for (const int each : {cost_of<nth<N>>(lanes)...}) cost += each;
    using last = nth<fused::size - 1>;
    const bool only_stores = fused::size == 2 && last::code == opcode::store && last::move == movement::contiguous;
    return {own::prologue_if_any(),
            &own::body,
            accumulators_for<Arch, nth<A>...>.data(),
            sizeof...(A),
            kept_rows,
            cost,
            only_stores,
            fused::large};
  }

 public:
  static constexpr loop_code code =
      describe(all_instructions{}, kernel::numbers<Id, kernel::any_section, opcode::partial, opcode::accumulate>{});
};

}  // namespace weft::detail::cpu_backend
