// Turns a kernel's IR into loops over one tile. Compilers optimize each level of inlined functions anew, so there are
// only three levels: the body, a section and an instruction.
#pragma once

#include <utility>
#include <weft/detail/cpu/cursor.hpp>
#include <weft/detail/cpu/kernel_evaluator.hpp>

namespace weft::detail::cpu_backend {

template <class Arch, hash_t Id, bool Staged = false> class loop_body {
  using evaluator = kernel_evaluator<Arch, Id, Staged>;
  using fused = kernel::with_id<Id>;
  using kernel_state = typename evaluator::kernel_state;
  using all_accesses = typename evaluator::all_accesses;
  using accumulations = typename evaluator::accumulations;
  static constexpr int lanes = lanes_of<Arch>;
  static constexpr index_t block_length = 256 * index_t{lanes};  // summed at a time, which bounds rounding errors
  static constexpr bool has_groups = evaluator::has_groups, holds_tail = evaluator::holds_tail;
  static constexpr int max_unrolled = 5;  // instructions in a pass. Beside so few, the loop's own would count.

  template <int N> using nth = kernel::nth<Id, N>;
  template <int N> using register_of = ir_register<typename nth<N>::result, Arch>;
  template <int S> using section = kernel::instructions_in<Id, S>;
  template <int S> using reductions = kernel::instructions_with<Id, S, opcode::reduce, opcode::partial>;

  template <int N> struct accumulator_of : row_accumulator<typename nth<N>::op, typename nth<N>::value_type, Arch> {};
  template <int... R> struct accumulators_of : accumulator_of<R>... {};

  // Runs section S on one row: once if S is odd, and otherwise as a pass over the columns. N are its instructions, R
  // the reductions among them, and A all accesses. If Static, the row's length is a constant.
  template <int S, bool Static, int... N, int... R, int... A>
  WEFT_DETAIL_INLINE static void run_section(std::integer_sequence<int, N...>, std::integer_sequence<int, R...>,
                                             std::integer_sequence<int, A...>, [[maybe_unused]] kernel_state& state,
                                             loop_position& at) {
    at.segment_start = 0;
    if constexpr (S % 2 == 1) {
      at.column = 0;
      (evaluator::template run_instruction<width::single, N>(state, at, typename nth<N>::inputs{}), ...);
    } else {
      [[maybe_unused]] accumulators_of<R...> accumulators;
      [[maybe_unused]] access_cursor<fused::segmented ? fused::accesses : 0> segments;
      [[maybe_unused]] const index_t row_offsets[] = {state.accesses[A].offset..., 0};
      at.column = at.tile.first_column;
      index_t end = at.tile.end_column;
      if constexpr (fused::segmented) {
        if (at.column < end) {
          const index_t first = at.column == 0 ? 0 : at.column / at.segment_length;
          segments.start(at.launch, 1, at.launch.step->row_loops, row_offsets, first);
          ((state.accesses[A].offset = segments.offsets[A]), ...);
          at.segment_start = first * at.segment_length;
          at.column -= at.segment_start;
          end = min(at.segment_length, end - at.segment_start);
        }
      }
      while (true) {
        const index_t limit = sizeof...(R) == 0 ? end : min(end, at.column + block_length);
        (static_cast<accumulator_of<R>&>(accumulators).begin_block(static_cast<register_of<R>&>(state).value), ...);
        if constexpr (fused::large && fused::fills_packs && !Staged && sizeof...(N) <= max_unrolled) {
          for (; at.column <= limit - 2 * lanes; at.column += lanes) {
            (evaluator::template run_instruction<width::full, N>(state, at, typename nth<N>::inputs{}), ...);
            (static_cast<accumulator_of<R>&>(accumulators).alternate(static_cast<register_of<R>&>(state).value), ...);
            at.column += lanes;
            (evaluator::template run_instruction<width::full, N>(state, at, typename nth<N>::inputs{}), ...);
            (static_cast<accumulator_of<R>&>(accumulators).alternate(static_cast<register_of<R>&>(state).value), ...);
          }
        }
        if constexpr (fused::fills_packs || lanes < plan::common_pack) {
          for (; at.column <= limit - lanes; at.column += lanes) {
            (evaluator::template run_instruction<width::full, N>(state, at, typename nth<N>::inputs{}), ...);
            (static_cast<accumulator_of<R>&>(accumulators).alternate(static_cast<register_of<R>&>(state).value), ...);
          }
        }
        if constexpr (fused::ragged) {
          if (at.column < limit) {
            at.count = fused::segmented ? static_cast<int>(limit - at.column) : evaluator::tail_length(at.tile);
            (evaluator::template run_instruction<evaluator::template tail_width<N, Static && !fused::segmented>, N>(
                 state, at, typename nth<N>::inputs{}),
             ...);
            at.column = limit;
          }
        }
        (static_cast<accumulator_of<R>&>(accumulators).end_block(static_cast<register_of<R>&>(state).value), ...);
        if (sizeof...(R) > 0 && limit < end) continue;
        if constexpr (fused::segmented) {
          at.segment_start += at.segment_length;
          if (at.segment_start < at.tile.end_column) {
            [[maybe_unused]] const index_t* deltas = segments.next_deltas();
            ((state.accesses[A].offset += deltas[A]), ...);
            at.column = 0;
            end = min(at.segment_length, at.tile.end_column - at.segment_start);
            continue;
          }
          ((state.accesses[A].offset = row_offsets[A]), ...);
        }
        break;
      }
      (static_cast<accumulator_of<R>&>(accumulators)
           .template finish<nth<R>::code>(static_cast<register_of<R>&>(state).value, at, nth<R>::accumulator),
       ...);
      at.count = 1;
    }
  }

  // U are the instructions of section 0.
  template <class Uniforms, class Sections, class Accesses> struct entry_points;

  template <int... U, int... S, int... A>
  struct entry_points<std::integer_sequence<int, U...>, std::integer_sequence<int, S...>,
                      std::integer_sequence<int, A...>> {
    // The tile has at least one row.
    __attribute__((flatten)) static void body(const kernel::launch& launch, const kernel_tile& callers_tile) {
      const kernel_tile tile = callers_tile;  // a local copy, which no store can alias
      loop_position at{.launch = launch, .tile = tile, .row = tile.first_row, .segment_length = launch.lengths()[0]};
      access_cursor<fused::accesses> rows;
      rows.start(launch, launch.step->row_loops, launch.step->loops, launch.origins, at.row);
      kernel_state state;
      ((state.accesses[A] = {.base = launch.base(A),
                             .offset = rows.offsets[A],
                             .stride = launch.strides(A)[0],
                             .row_stride = rows.deltas[A]}),
       ...);
      if constexpr (evaluator::binds) evaluator::bind(typename evaluator::gathers{}, accumulations{}, state, at);
      (evaluator::template restore<U>(state, tile.uniforms), ...);
      if constexpr (holds_tail) evaluator::begin_group(accumulations{}, state);
      index_t group_end = has_groups ? tile.first_row + tile.group_rows : tile.end_row;
      while (true) {
        (run_section<S + 1, false>(section<S + 1>{}, reductions<S + 1>{}, all_accesses{}, state, at), ...);
        if (++at.row == group_end) {
          if constexpr (holds_tail) evaluator::end_group(accumulations{}, state, at);
          if (!has_groups || at.row == tile.end_row) break;
          if constexpr (holds_tail) evaluator::begin_group(accumulations{}, state);
          group_end += tile.group_rows;
          at.group_start += tile.end_column;
        }
        [[maybe_unused]] const index_t* deltas = rows.next_deltas();
        ((state.accesses[A].offset += deltas[A]), ...);
      }
    }

    template <class Step> WEFT_DETAIL_INLINE static void run_static(const kernel::launch& launch,
                                                                    const kernel_tile& tile,
                                                                    [[maybe_unused]] std::byte* const* bases) {
      loop_position at{.launch = launch, .tile = tile, .segment_length = Step::sizes.length(0)};
      kernel_state state;
      ((state.accesses[A] = {.base = bases[A],
                             .offset = Step::template offset<A>(0),
                             .stride = Step::sizes.stride(A, 0),
                             .row_stride = 0}),
       ...);
      if constexpr (evaluator::binds) evaluator::bind(typename evaluator::gathers{}, accumulations{}, state, at);
      (evaluator::template run_instruction<width::single, U>(state, at, typename nth<U>::inputs{}), ...);
      if constexpr (holds_tail) evaluator::begin_group(accumulations{}, state);
      for (; at.row < tile.end_row; ++at.row) {
        ((state.accesses[A].offset = Step::template offset<A>(at.row)), ...);
        if constexpr (has_groups) at.group_start = at.row / tile.group_rows * tile.end_column;
        (run_section<S + 1, true>(section<S + 1>{}, reductions<S + 1>{}, all_accesses{}, state, at), ...);
        if constexpr (holds_tail) {
          if ((at.row + 1) % tile.group_rows != 0) continue;
          evaluator::end_group(accumulations{}, state, at);
          evaluator::begin_group(accumulations{}, state);
        }
      }
    }
  };

  using functions = entry_points<section<0>, typename evaluator::all_sections, all_accesses>;

 public:
  // The prologue and all rows of a static_step, inline.
  template <class Step> WEFT_DETAIL_INLINE static void run_static(const kernel::launch& launch, const kernel_tile& tile,
                                                                  std::byte* const* bases) {
    functions::template run_static<Step>(launch, tile, bases);
  }

  WEFT_DETAIL_LOCAL static constexpr loop_code code = evaluator::code_with(&functions::body);
};

}  // namespace weft::detail::cpu_backend
