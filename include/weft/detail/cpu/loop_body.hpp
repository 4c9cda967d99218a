// Turns a kernel's IR into loops over one tile. After inlining, the IR's registers are the processor's. Compilers
// optimize each level of inlined functions anew, so there are only three levels: the body, a section and an
// instruction.
#pragma once

#include <array>
#include <utility>
#include <weft/detail/cpu/accumulator.hpp>
#include <weft/detail/cpu/cursor.hpp>
#include <weft/detail/cpu/instructions.hpp>

namespace weft::detail::cpu_backend {

template <class Register, class Arch> struct ir_register {
  pack<typename Register::value_type, Arch> value;
};

template <class Arch, hash_t Id, class Numbers> struct register_file;
template <class Arch, hash_t Id, int... N> struct register_file<Arch, Id, std::integer_sequence<int, N...>>
    : ir_register<typename kernel::nth<Id, N>::result, Arch>... {};

// Roughly, in vector instructions.
template <class I> constexpr int cost_of(int lanes) {
  if constexpr (I::section == 0) {
    return 0;
  } else if constexpr (I::code == opcode::map) {
    return I::op::cheap ? 1 : 12;
  } else {
    return I::move == movement::strided || I::code == opcode::gather ? lanes : 2;
  }
}

// How an access moves from lane to lane once its block is staged.
constexpr movement staged_movement(opcode code, movement planned, bool across_rows) {
  if (code != opcode::load && code != opcode::store) return across_rows ? movement::strided : planned;
  return across_rows || planned == movement::strided ? movement::contiguous : planned;
}

template <class Arch, class... I> inline constexpr std::array<accumulator_code, sizeof...(I)> accumulators_for{
    accumulator_functions<typename I::op, typename I::value_type, Arch>::code(I::access)...};

// Instructions and sections are named by number here, which keeps symbols short. If Staged, the body is for
// block_driver.hpp.
template <class Arch, hash_t Id, bool Staged = false> class loop_body {
  template <class, hash_t> friend class block_body;

  using fused = kernel::with_id<Id>;
  static constexpr int lanes = lanes_of<Arch>;
  static constexpr index_t block_length = 256 * index_t{lanes};  // summed at a time, which bounds rounding errors
  static constexpr bool passes_once = fused::sections[fused::size - 1] < 4 && !fused::segmented;
  static constexpr bool has_groups = fused::kind == plan::step_kind::columns;
  // What is reduced across rows keeps the end of the row in a register. In memory, each row would wait for the last.
  static constexpr bool holds_tail = has_groups && fused::ragged && !fused::segmented;

  template <int N> using nth = kernel::nth<Id, N>;
  template <int N> using register_of = ir_register<typename nth<N>::result, Arch>;
  template <int S> using section = kernel::instructions_in<Id, S>;
  template <int S> using reductions = kernel::instructions_with<Id, S, opcode::reduce, opcode::partial>;
  using accumulations = kernel::instructions_with<Id, kernel::any_section, opcode::partial, opcode::accumulate>;
  using all_instructions = std::make_integer_sequence<int, fused::size>;
  using all_accesses = std::make_integer_sequence<int, fused::accesses>;

  // The kernel's registers, and where each access is.
  struct kernel_state : register_file<Arch, Id, all_instructions> {
    access_pointer accesses[fused::accesses + 1];
  };

  // Runs instruction N.
  template <width Width, int N, class... In>
  WEFT_DETAIL_INLINE static void run_instruction(kernel_state& state, [[maybe_unused]] const loop_position& at,
                                                 mp::mp_list<In...>) {
    using I = nth<N>;
    using op = typename I::op;
    using T = typename I::value_type;
    auto& result = static_cast<register_of<N>&>(state).value;
    if constexpr (I::code == opcode::constant) {
      constexpr T value = from_bits<T>(op::value);
      result = value;
    } else if constexpr (plan::uses_access(I::code)) {
      constexpr bool large =
          Width == width::full && fused::large && !Staged && (I::code == opcode::store || I::prefetches || passes_once);
      constexpr movement move =
          Staged && I::section != 0 ? staged_movement(I::code, I::move, fused::short_rows) : I::move;
      execute_access<Width, I::code, move, large>(result, state.accesses[I::access], at, I::prefetches, I::gather,
                                                  static_cast<ir_register<In, Arch>&>(state).value...);
    } else if constexpr (Width == width::held) {
      result = op::combine(result, static_cast<ir_register<In, Arch>&>(state).value...);
    } else if constexpr (I::code != opcode::map) {
      execute<Width, I::code, op>(result, at, I::check, I::scratch_row, I::accumulator,
                                  static_cast<ir_register<In, Arch>&>(state).value...);
    } else if constexpr ((half_precision<typename In::value_type> || ...) && !op::converts) {
      result =
          apply_widened<op, Width, T, Arch>(at.count, widen_pack(static_cast<ir_register<In, Arch>&>(state).value)...);
    } else if constexpr (takes_packs<op, pack<typename In::value_type, Arch>...>) {
      result = op::apply(static_cast<ir_register<In, Arch>&>(state).value...);
    } else {
      result = apply_scalar_function<op, Width, T, Arch>(at.count, static_cast<ir_register<In, Arch>&>(state).value...);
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
  template <int N> static constexpr bool moves_words =
      (nth<N>::code == opcode::load || nth<N>::code == opcode::store) && nth<N>::move == movement::contiguous &&
      sizeof(typename nth<N>::value_type) >= 4;
  template <int N, bool Static> static constexpr width tail_width =
      ignores_width<N>(typename nth<N>::inputs{})        ? width::full
      : holds_tail && nth<N>::code == opcode::accumulate ? width::held
      : Static && moves_words<N>                         ? width::known
                                                         : width::partial;

  // Of a row that has a tail, and is one segment. It is the same for all rows, and so is the mask made from it.
  WEFT_DETAIL_INLINE static int tail_length(const kernel_tile& tile) {
    return static_cast<int>((tile.end_column - tile.first_column - 1) & (lanes - 1)) + 1;
  }

  template <int... N>
  WEFT_DETAIL_INLINE static void begin_group(std::integer_sequence<int, N...>, kernel_state& state) {
    ((static_cast<register_of<N>&>(state).value =
          identity_of<typename nth<N>::op, typename nth<N>::value_type, Arch>()),
     ...);
  }

  template <int... N> WEFT_DETAIL_INLINE static void end_group(std::integer_sequence<int, N...>, kernel_state& state,
                                                               const loop_position& at) {
    if ((at.tile.end_column - at.tile.first_column) % lanes == 0) return;
    const int count = tail_length(at.tile);
    (store<false>(reinterpret_cast<typename nth<N>::value_type*>(at.tile.accumulators[nth<N>::accumulator]) +
                      (at.group_start + at.tile.end_column - count),
                  static_cast<register_of<N>&>(state).value, count),
     ...);
  }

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
      (run_instruction<width::single, N>(state, at, typename nth<N>::inputs{}), ...);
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
        if constexpr (fused::fills_packs || lanes < plan::common_pack) {
          for (; at.column <= limit - lanes; at.column += lanes) {
            (run_instruction<width::full, N>(state, at, typename nth<N>::inputs{}), ...);
            (static_cast<accumulator_of<R>&>(accumulators).alternate(static_cast<register_of<R>&>(state).value), ...);
          }
        }
        if constexpr (fused::ragged) {
          if (at.column < limit) {
            at.count = fused::segmented ? static_cast<int>(limit - at.column) : tail_length(at.tile);
            (run_instruction<tail_width<N, Static && !fused::segmented>, N>(state, at, typename nth<N>::inputs{}), ...);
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

  // Whether the prologue hands the value of instruction N to the body.
  template <int N> static constexpr bool is_passed_on =
      nth<N>::code != opcode::constant && nth<N>::code != opcode::store;

  template <int N> WEFT_DETAIL_INLINE static void save([[maybe_unused]] const register_of<N>& uniform,
                                                       [[maybe_unused]] std::uint64_t* uniforms) {
    if constexpr (is_passed_on<N>) uniforms[N] = to_bits(uniform.value.first());
  }

  template <int N> WEFT_DETAIL_INLINE static void restore([[maybe_unused]] register_of<N>& uniform,
                                                          [[maybe_unused]] const std::uint64_t* uniforms) {
    using T = typename nth<N>::value_type;
    if constexpr (is_passed_on<N>) {
      uniform.value = from_bits<T>(uniforms[N]);
    } else if constexpr (nth<N>::code == opcode::constant) {
      constexpr T value = from_bits<T>(nth<N>::op::value);
      uniform.value = value;
    }
  }

  // The kernel's two functions. U are the instructions of section 0.
  template <class Uniforms, class Sections, class Accesses> struct entry_points;

  template <int... U, int... S, int... A>
  struct entry_points<std::integer_sequence<int, U...>, std::integer_sequence<int, S...>,
                      std::integer_sequence<int, A...>> {
    __attribute__((flatten)) static void prologue(const kernel::launch& launch, std::uint64_t* uniforms) {
      const kernel_tile no_tile{.uniforms = uniforms, .first_row = 0, .end_row = 0, .first_column = 0, .end_column = 0};
      const loop_position at{.launch = launch, .tile = no_tile};
      kernel_state state;
      ((state.accesses[A] = {.base = launch.base(A), .offset = launch.origins[A], .stride = 0, .row_stride = 0}), ...);
      (run_instruction<width::single, U>(state, at, typename nth<U>::inputs{}), ...);
      (save<U>(state, uniforms), ...);
    }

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
      (restore<U>(state, tile.uniforms), ...);
      if constexpr (holds_tail) begin_group(accumulations{}, state);
      index_t group_end = has_groups ? tile.first_row + tile.group_rows : tile.end_row;
      while (true) {
        (run_section<S + 1, false>(section<S + 1>{}, reductions<S + 1>{}, all_accesses{}, state, at), ...);
        if (++at.row == group_end) {
          if constexpr (holds_tail) end_group(accumulations{}, state, at);
          if (!has_groups || at.row == tile.end_row) break;
          if constexpr (holds_tail) begin_group(accumulations{}, state);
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
      (run_instruction<width::single, U>(state, at, typename nth<U>::inputs{}), ...);
      if constexpr (holds_tail) begin_group(accumulations{}, state);
      for (; at.row < tile.end_row; ++at.row) {
        ((state.accesses[A].offset = Step::template offset<A>(at.row)), ...);
        if constexpr (has_groups) at.group_start = at.row / tile.group_rows * tile.end_column;
        (run_section<S + 1, true>(section<S + 1>{}, reductions<S + 1>{}, all_accesses{}, state, at), ...);
        if constexpr (holds_tail) {
          if ((at.row + 1) % tile.group_rows != 0) continue;
          end_group(accumulations{}, state, at);
          begin_group(accumulations{}, state);
        }
      }
    }

    // block_body.hpp has the loops for short rows.
    static constexpr decltype(loop_code::body) body_if_any() {
      if constexpr (fused::short_rows) {
        return nullptr;
      } else {
        return &body;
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

  using functions =
      entry_points<section<0>, std::make_integer_sequence<int, fused::sections[fused::size - 1]>, all_accesses>;

  template <int... N, int... A>
  static constexpr loop_code describe(std::integer_sequence<int, N...>, std::integer_sequence<int, A...>) {
    int kept_rows = 0;
    int cost = 0;
    for (const opcode code : fused::codes) kept_rows += code == opcode::keep ? 1 : 0;
    for (const int instruction_cost : {cost_of<nth<N>>(lanes)...}) cost += instruction_cost;
    using last = nth<fused::size - 1>;
    const bool only_stores = fused::size == 2 && last::code == opcode::store && last::move == movement::contiguous;
    return {.prologue = functions::prologue_if_any(),
            .body = functions::body_if_any(),
            .accumulators = accumulators_for<Arch, nth<A>...>.data(),
            .accumulator_count = sizeof...(A),
            .kept_rows = kept_rows,
            .cost = cost,
            .only_stores = only_stores,
            .may_stream = fused::large};
  }

 public:
  // The prologue and all rows of a static_step, inline.
  template <class Step> WEFT_DETAIL_INLINE static void run_static(const kernel::launch& launch, const kernel_tile& tile,
                                                                  std::byte* const* bases) {
    functions::template run_static<Step>(launch, tile, bases);
  }

  static constexpr loop_code code = describe(all_instructions{}, accumulations{});
};

}  // namespace weft::detail::cpu_backend
