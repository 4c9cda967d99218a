// What all loops of a kernel share: its registers, how one instruction runs on them, and its prologue. After inlining,
// the IR's registers are the processor's.
#pragma once

#include <array>
#include <utility>
#include <weft/detail/cpu/accumulator.hpp>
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

template <class Arch, class... I>
WEFT_DETAIL_LOCAL inline constexpr std::array<accumulator_code, sizeof...(I)> accumulators_for{
    accumulator_functions<typename I::op, typename I::value_type, Arch>::code(I::access)...};

// Instructions and sections are named by number here, which keeps symbols short. If Staged, the loops are for
// block_driver.hpp.
template <class Arch, hash_t Id, bool Staged> struct kernel_evaluator {
  using fused = kernel::with_id<Id>;
  static constexpr int lanes = lanes_of<Arch>;
  // More streams than three keep memory busy by themselves, and lines that are fetched early would evict each other.
  static constexpr bool prefetches_pages = fused::sections[fused::size - 1] < 4 && !fused::segmented &&
                                           kernel::instructions_with<Id, 2, opcode::load>::size() <= 3;
  static constexpr bool has_groups = fused::kind == plan::step_kind::columns;
  // What is reduced across rows keeps the end of the row in a register. In memory, each row would wait for the last.
  static constexpr bool holds_tail = has_groups && fused::ragged && !fused::segmented;
  static constexpr bool may_take_turns = fused::fills_packs || fused::segmented || lanes < plan::common_pack;

  template <int N> using nth = kernel::nth<Id, N>;
  template <int N> using register_of = ir_register<typename nth<N>::result, Arch>;
  using uniforms = kernel::instructions_in<Id, 0>;
  using gathers = kernel::instructions_with<Id, kernel::any_section, opcode::gather, opcode::gather_row>;
  using all_sections = std::make_integer_sequence<int, fused::sections[fused::size - 1]>;  // each less 1
  using accumulations = kernel::instructions_with<Id, kernel::any_section, opcode::partial, opcode::accumulate>;
  using all_instructions = std::make_integer_sequence<int, fused::size>;
  using all_accesses = std::make_integer_sequence<int, fused::accesses>;

  // The kernel's registers, and where each access is.
  struct kernel_state : register_file<Arch, Id, all_instructions> {
    access_pointer accesses[fused::accesses + 1];
    plan::gather_axis<index_t> axes[gathers::size() + 1];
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
      constexpr bool large = Width == width::full && fused::large && !Staged &&
                             (I::code == opcode::store || I::prefetches || prefetches_pages);
      constexpr movement move =
          Staged && I::section != 0 ? staged_movement(I::code, I::move, fused::short_rows) : I::move;
      constexpr bool indexes_lanes = I::code == opcode::gather_row && Staged && fused::short_rows && I::section != 0;
      execute_access<Width, indexes_lanes ? opcode::gather : I::code, move, large>(
          result, state.accesses[I::access], at, I::prefetches, state.axes[I::gather],
          static_cast<ir_register<In, Arch>&>(state).value...);
    } else if constexpr (I::code == opcode::accumulate) {
      execute_accumulation<Width, op, may_take_turns>(result, state.accesses[I::access], at,
                                                      static_cast<ir_register<In, Arch>&>(state).value...);
    } else if constexpr (I::code != opcode::map) {
      execute<Width, I::code, op>(result, at, I::check, I::scratch_row,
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
    if ((at.tile.end_column - at.tile.first_column) % lanes == 0 || at.tile.way_mask != 0) return;
    const int count = tail_length(at.tile);
    (store<false>(reinterpret_cast<typename nth<N>::value_type*>(state.accesses[nth<N>::access].base) +
                      (at.group_start + at.tile.end_column - count),
                  static_cast<register_of<N>&>(state).value, count),
     ...);
  }

  // Whether the prologue hands the value of instruction N to the body.
  template <int N> static constexpr bool is_passed_on =
      nth<N>::code != opcode::constant && nth<N>::code != opcode::store;

  template <int N> WEFT_DETAIL_INLINE static void save([[maybe_unused]] const register_of<N>& uniform,
                                                       [[maybe_unused]] std::uint64_t* values) {
    if constexpr (is_passed_on<N>) values[N] = to_bits(uniform.value.first());
  }

  template <int N> WEFT_DETAIL_INLINE static void restore([[maybe_unused]] register_of<N>& uniform,
                                                          [[maybe_unused]] const std::uint64_t* values) {
    using T = typename nth<N>::value_type;
    if constexpr (is_passed_on<N>) {
      uniform.value = from_bits<T>(values[N]);
    } else if constexpr (nth<N>::code == opcode::constant) {
      constexpr T value = from_bits<T>(nth<N>::op::value);
      uniform.value = value;
    }
  }

  static constexpr bool binds = gathers::size() + accumulations::size() > 0;

  // Reads once what the loops would have to read again after each store. G are the gathers, and C the accumulations.
  template <int... G, int... C>
  WEFT_DETAIL_INLINE static void bind(std::integer_sequence<int, G...>, std::integer_sequence<int, C...>,
                                      [[maybe_unused]] kernel_state& state, [[maybe_unused]] const loop_position& at) {
    ((state.axes[nth<G>::gather] = at.launch.gather(nth<G>::gather)), ...);
    ((state.accesses[nth<C>::access].base = at.tile.accumulators[nth<C>::accumulator]), ...);
  }

  template <int... U, int... A>
  WEFT_DETAIL_INLINE static void run_uniforms(std::integer_sequence<int, U...>, std::integer_sequence<int, A...>,
                                              const kernel::launch& launch, std::uint64_t* values) {
    const kernel_tile no_tile{.uniforms = values, .first_row = 0, .end_row = 0, .first_column = 0, .end_column = 0};
    const loop_position at{.launch = launch, .tile = no_tile};
    kernel_state state;
    ((state.accesses[A] = {.base = launch.base(A), .offset = launch.origins[A], .stride = 0, .row_stride = 0}), ...);
    if constexpr (gathers::size() > 0) bind(gathers{}, std::integer_sequence<int>{}, state, at);
    (run_instruction<width::single, U>(state, at, typename nth<U>::inputs{}), ...);
    (save<U>(state, values), ...);
  }

  __attribute__((flatten)) static void prologue(const kernel::launch& launch, std::uint64_t* values) {
    run_uniforms(uniforms{}, all_accesses{}, launch, values);
  }

  template <int... N, int... C> static constexpr loop_code describe(decltype(loop_code::body) body,
                                                                    std::integer_sequence<int, N...>,
                                                                    std::integer_sequence<int, C...>) {
    int kept_rows = 0;
    int cost = 0;
    for (const opcode code : fused::codes) kept_rows += code == opcode::keep ? 1 : 0;
    for (const int instruction_cost : {cost_of<nth<N>>(lanes)...}) cost += instruction_cost;
    using last = nth<fused::size - 1>;
    const bool only_stores = fused::size == 2 && last::code == opcode::store && last::move == movement::contiguous;
    loop_code code{.prologue = &no_prologue,
                   .body = body,
                   .accumulators = accumulators_for<Arch, nth<C>...>.data(),
                   .accumulator_count = sizeof...(C),
                   .kept_rows = kept_rows,
                   .cost = cost,
                   .only_stores = only_stores,
                   .may_stream = fused::large};
    if constexpr (((nth<N>::section == 0 && nth<N>::code != opcode::constant) || ...)) code.prologue = &prologue;
    return code;
  }

  static constexpr loop_code code_with(decltype(loop_code::body) body) {
    return describe(body, all_instructions{}, accumulations{});
  }
};

}  // namespace weft::detail::cpu_backend
