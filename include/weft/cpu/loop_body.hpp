// The loops of one kernel over one tile.
#pragma once

#include <array>
#include <weft/cpu/cursor.hpp>
#include <weft/cpu/machine.hpp>

namespace weft::detail::host {

template <class Reducer, class T, class Arch> struct accumulation {
  template <class Update> WEFT_DETAIL_INLINE static void update(std::byte* totals, index_t count, Update next) {
    for (index_t i = 0; i < count; i += lanes_of<Arch>) {
      const auto n = static_cast<int>(smaller<index_t>(count - i, lanes_of<Arch>));
      T* at = reinterpret_cast<T*>(totals) + i;
      n == lanes_of<Arch> ? store<true>(at, next(at, i, n), n) : store<false>(at, next(at, i, n), n);
    }
  }

  static void clear(std::byte* totals, index_t count) {
    update(totals, count, [](const T*, index_t, int) { return identity_of<Reducer, T, Arch>(); });
  }

  static void merge(std::byte* totals, const std::byte* others, index_t count) {
    update(totals, count, [&](const T* own, index_t i, int n) {
      return Reducer::combine(load<Arch, false>(own, n), load<Arch, false>(reinterpret_cast<const T*>(others) + i, n));
    });
  }

  static void finish(std::byte* totals, index_t count, index_t terms) {
    update(totals, count, [&](const T* own, index_t, int n) { return Reducer::finish(load<Arch, false>(own, n), terms); });
  }
};

template <class I> using reduces_in_register = mp::mp_bool<I::code == opcode::reduce || I::code == opcode::partial>;
template <class I> using finishes_later = mp::mp_bool<I::code == opcode::partial || I::code == opcode::accumulate>;
template <class I> using keeps_a_row = mp::mp_bool<I::code == opcode::keep>;

template <class Arch, class Kernel> class loop_body {
  using instructions = typename Kernel::instructions;
  using sections = typename Kernel::sections;
  using state = machine<Arch, std::make_integer_sequence<int, Kernel::accesses>, instructions>;
  using walker = cursor<Kernel::accesses>;
  static constexpr int lanes = lanes_of<Arch>;
  static constexpr index_t block = 128 * lanes;  // each lane adds this many terms at a time, which bounds rounding errors

  template <width Width, class... I> WEFT_DETAIL_INLINE static void run(mp::mp_list<I...>, [[maybe_unused]] state& m, [[maybe_unused]] const place& at) {
    (execute<Arch, Width>(I{}, m, at), ...);
  }

  WEFT_DETAIL_INLINE static void run_columns(auto pass, state& m, place& at, index_t end) {
    for (; at.column + lanes <= end; at.column += lanes) run<width::full>(pass, m, at);
    if (at.column < end) {
      at.count = static_cast<int>(end - at.column);
      run<width::partial>(pass, m, at);
      at.column = end;
    }
  }

  template <class I> WEFT_DETAIL_INLINE static auto identity_for() { return identity_of<typename I::op, typename I::value_type, Arch>(); }

  template <class I> WEFT_DETAIL_INLINE static void conclude(state& m, const place& at, auto totals) {
    const auto total = across_lanes<typename I::op>(totals);
    if constexpr (I::code == opcode::reduce) {
      value_in<typename I::result>(m) = I::op::finish(total, at.part.end_column);
    } else {
      *reinterpret_cast<typename I::value_type*>(at.part.accumulators[I::parameter]) = total[0];
    }
  }

  template <class... R> struct outer_totals : cell<typename R::result, Arch>... {};

  template <class... R> WEFT_DETAIL_INLINE static void run_segment(auto pass, mp::mp_list<R...>, state& m, place& at, index_t end, [[maybe_unused]] auto& outer) {
    if constexpr (sizeof...(R) == 0) {
      run_columns(pass, m, at, end);
    } else {
      while (at.column < end) {
        ((value_in<typename R::result>(m) = identity_for<R>()), ...);
        run_columns(pass, m, at, smaller(end, at.column + block));
        ((value_in<typename R::result>(outer) = R::op::combine(value_in<typename R::result>(outer), value_in<typename R::result>(m))), ...);
      }
    }
  }

  template <class... R> WEFT_DETAIL_INLINE static void run_pass(auto pass, mp::mp_list<R...> reductions, state& m, place& at, const walker& rows) {
    outer_totals<R...> outer;
    ((value_in<typename R::result>(outer) = identity_for<R>()), ...);
    at.column = at.part.first_column;
    if constexpr (!Kernel::segmented) {
      run_segment(pass, reductions, m, at, at.part.end_column, outer);
    } else if (at.column < at.part.end_column) {
      const index_t length = at.step.lengths()[0];
      const index_t first = at.column == 0 ? 0 : at.column / length;
      walker segments(at.step, 1, at.step.step->row_loops, rows.offsets, first);
      for (at.segment_start = first * length; at.segment_start < at.part.end_column; at.segment_start += length) {
        m.point_at(segments.offsets);
        at.column = larger<index_t>(at.part.first_column - at.segment_start, 0);
        run_segment(pass, reductions, m, at, smaller(length, at.part.end_column - at.segment_start), outer);
        segments.advance();
      }
      m.point_at(rows.offsets);
    }
    (conclude<R>(m, at, value_in<typename R::result>(outer)), ...);
  }

  template <int Section> WEFT_DETAIL_INLINE static void run_row(state& m, place& at, const walker& rows) {
    if constexpr (Section < static_cast<int>(mp::mp_size<sections>::value)) {
      using section = mp::mp_at_c<sections, Section>;
      at.segment_start = at.column = 0;
      at.count = 1;
      if constexpr (Section % 2 == 1) {
        run<width::single>(section{}, m, at);
      } else {
        run_pass(section{}, mp::mp_copy_if<section, reduces_in_register>{}, m, at, rows);
      }
      run_row<Section + 1>(m, at, rows);
    }
  }

  template <class I> static constexpr bool is_passed_on = I::code != opcode::constant && I::code != opcode::store;

  template <class I> WEFT_DETAIL_INLINE static void save([[maybe_unused]] state& m, [[maybe_unused]] std::uint64_t* uniforms) {
    if constexpr (is_passed_on<I>) uniforms[I::result::number] = to_bits(value_in<typename I::result>(m)[0]);
  }

  template <class I> WEFT_DETAIL_INLINE static void restore([[maybe_unused]] state& m, [[maybe_unused]] const place& at) {
    if constexpr (is_passed_on<I>) {
      value_in<typename I::result>(m) = from_bits<typename I::value_type>(at.part.uniforms[I::result::number]);
    } else if constexpr (I::code == opcode::constant) {
      execute<Arch, width::single>(I{}, m, at);
    }
  }

  template <class... I> struct with_uniforms {
    static constexpr bool any_work = ((I::code != opcode::constant) || ...);

    __attribute__((flatten)) static void prologue(const launch& l, [[maybe_unused]] std::uint64_t* uniforms) {
      if constexpr (any_work) {
        const tile nowhere{uniforms, 0, 0, 0, 0};
        state m(l);
        m.point_at(l.origins);
        run<width::single>(mp::mp_list<I...>{}, m, {l, nowhere});
        (save<I>(m, uniforms), ...);
      }
    }

    // The tile has at least one row.
    __attribute__((flatten)) static void body(const launch& l, const tile& given) {
      const tile part = given;  // a local copy, which no store can alias
      state m(l);
      place at{l, part, part.first_row};
      (restore<I>(m, at), ...);
      for (walker rows(l, l.step->row_loops, l.step->loops, l.origins, at.row); at.row < part.end_row; ++at.row) {
        m.point_at(rows.offsets);
        run_row<1>(m, at, rows);
        rows.advance();
      }
    }
  };

  template <class... I> struct with_accumulators {
    template <class A> using of = accumulation<typename A::op, typename A::value_type, Arch>;
    static constexpr std::array<accumulator_code, sizeof...(I)> value{
        accumulator_code{I::slot, sizeof(typename I::value_type), &of<I>::clear, &of<I>::merge, &of<I>::finish}...};
  };

  template <class I> static constexpr int cost_of() {
    if constexpr (I::code == opcode::map) {
      return I::op::cheap ? 1 : 12;
    } else {
      return I::move == movement::strided || I::code == opcode::gather ? lanes : 2;
    }
  }

  template <class... I> static constexpr int total_cost(mp::mp_list<I...>) { return (0 + ... + cost_of<I>()); }

  using functions = mp::mp_apply<with_uniforms, mp::mp_first<sections>>;
  using accumulators = mp::mp_apply<with_accumulators, mp::mp_copy_if<instructions, finishes_later>>;

 public:
  static constexpr loop_code code{&functions::prologue,
                                  &functions::body,
                                  accumulators::value.data(),
                                  static_cast<int>(accumulators::value.size()),
                                  static_cast<int>(mp::mp_count_if<instructions, keeps_a_row>::value),
                                  total_cost(mp::mp_apply<mp::mp_append, mp::mp_rest<sections>>{})};
};

}  // namespace weft::detail::host
