// A fused kernel as a type: a list of instructions over numbered registers, in sections. It mentions no node
// and no size, so equal layers, and equal parts of different programs, are one instantiation.
//
// A back end runs each map as Op::apply on packs of lanes. A pack has value_type, a constructor from one element, the
// arithmetic, comparison and bitwise operators, to<T>(), shifted_left(n) and shifted_right(n), and these functions:
// select, unless_zero, greatest, least, abs, fma, sqrt, floor, nearest_even, exp, expm1, log, log1p, tanh, erf, erfc,
// normal_cdf, sin, cos, left_shifted, right_shifted. For some element types it may have power, truncated_quotient and
// truncated_remainder. Where it has not, the operation's apply_scalar runs on each lane.
#pragma once

#include <boost/mp11/utility.hpp>
#include <cstdint>
#include <utility>
#include <weft/detail/plan/program.hpp>

namespace weft::detail::kernel {

using plan::movement;
using plan::opcode;

// The value of the instruction with that number.
template <int Number, class T> struct reg {
  using value_type = T;
  static constexpr int number = Number;
};

// The fields of a plan::instruction that only some opcodes have.
template <int Access, int Gather, int Accumulator, int Check, int ScratchRow, bool Prefetches, dtype IndexType>
struct immediates {
  static constexpr int access = Access;
  static constexpr int gather = Gather;
  static constexpr int accumulator = Accumulator;
  static constexpr int check = Check;
  static constexpr int scratch_row = ScratchRow;
  static constexpr bool prefetches = Prefetches;
  static constexpr dtype index_type = IndexType;
};

// Of a gemm's operands and of its accumulator.
template <class Left, class Right> struct product_types {
  using left = Left;
  using right = Right;
  using sum = widened<Right>;
};

// A plan::instruction as a type. Op is the operation or the reducer, a constant's bits as a std::integral_constant, a
// gemm's product_types, or void.
template <int Section, opcode Code, class Op, movement Move, class Immediates, class Result, class... Inputs>
struct instruction {
  using op = Op;
  using result = Result;
  using value_type = typename Result::value_type;
  using inputs = mp::mp_list<Inputs...>;
  static constexpr int section = Section;
  static constexpr opcode code = Code;
  static constexpr movement move = Move;
  static constexpr int access = Immediates::access;
  static constexpr int gather = Immediates::gather;
  static constexpr int accumulator = Immediates::accumulator;
  static constexpr int check = Immediates::check;
  static constexpr int scratch_row = Immediates::scratch_row;
  static constexpr bool prefetches = Immediates::prefetches;
  static constexpr dtype index_type = Immediates::index_type;
};

// It derives from its instructions so that overload resolution can find one by its number.
template <plan::step_kind Kind, unsigned Needs, int Accesses, class... Instructions> struct fused : Instructions... {
  static constexpr plan::step_kind kind = Kind;
  static constexpr bool segmented = (Needs & plan::need::segments) != 0;
  static constexpr bool ragged = (Needs & plan::need::tails) != 0;
  static constexpr bool large = (Needs & plan::need::streaming) != 0;
  static constexpr bool windowed = (Needs & plan::need::windows) != 0;
  static constexpr bool fills_packs = (Needs & plan::need::whole_packs) != 0;
  static constexpr bool staged = (Needs & plan::need::staging) != 0;
  static constexpr bool short_rows = (Needs & plan::need::short_rows) != 0;
  static constexpr int accesses = Accesses;
  static constexpr int size = sizeof...(Instructions);
  static constexpr opcode codes[sizeof...(Instructions)] = {Instructions::code...};
  static constexpr int sections[sizeof...(Instructions)] = {Instructions::section...};
};

// Like a node, a kernel is named by a hash. Each class that is instantiated with its whole type, as MP11's algorithms
// would, has a name of many kilobytes, and those make GCC twice as slow with -g.
template <hash_t Id> using with_id = registry::find<Id>;

template <int N, int Section, opcode Code, class Op, movement Move, class Immediates, class T, class... Inputs>
instruction<Section, Code, Op, Move, Immediates, reg<N, T>, Inputs...> base_numbered(
    const instruction<Section, Code, Op, Move, Immediates, reg<N, T>, Inputs...>*);

template <hash_t Id, int N> struct numbered {
  using type = decltype(base_numbered<N>(static_cast<const with_id<Id>*>(nullptr)));
};

// Instruction N of a kernel.
template <hash_t Id, int N> using nth = typename numbered<Id, N>::type;

// In place of a section's number.
inline constexpr int any_section = -1, all_but_uniforms = -2;

using opcode_set = std::uint32_t;  // a bit for each
template <opcode... Codes> inline constexpr opcode_set set_of =
    ((opcode_set{1} << static_cast<unsigned>(Codes)) | ... | 0U);

template <int Size> constexpr auto select_instructions(const int (&sections)[Size], const opcode (&codes)[Size],
                                                       int section, opcode_set wanted) {
  static_vector<int, Size> selected;
  for (int n = 0; n != Size; ++n) {
    const bool in_section = section == any_section || sections[n] == section ||
                            (section == all_but_uniforms && sections[n] != plan::uniform_section);
    if (in_section && (wanted >> static_cast<unsigned>(codes[n]) & 1U) != 0) selected.items[selected.size++] = n;
  }
  return selected;
}

template <hash_t Id, int Section, opcode_set Codes> struct selection {
  static constexpr auto selected = select_instructions(with_id<Id>::sections, with_id<Id>::codes, Section, Codes);

  template <int... I> static std::integer_sequence<int, selected.items[I]...> list(std::integer_sequence<int, I...>);
};

template <hash_t Id, int Section, opcode_set Codes> using selected_numbers =
    decltype(selection<Id, Section, Codes>::list(
        std::make_integer_sequence<int, selection<Id, Section, Codes>::selected.size>{}));

// The numbers of a section's instructions, as a std::integer_sequence: all, those with the codes, or those without.
template <hash_t Id, int Section> using instructions_in = selected_numbers<Id, Section, ~opcode_set{0}>;
template <hash_t Id, int Section, opcode... Codes> using instructions_with =
    selected_numbers<Id, Section, set_of<Codes...>>;
template <hash_t Id, int Section, opcode... Codes> using instructions_without =
    selected_numbers<Id, Section, ~set_of<Codes...>>;

template <hash_t Id, int N> typename nth<Id, N>::op op_of_only(std::integer_sequence<int, N>);

// The product_types of a gemm kernel, and the element type of its accumulator.
template <hash_t Id> using gemm_types = decltype(op_of_only<Id>(instructions_with<Id, any_section, opcode::gemm>{}));
template <hash_t Id> using gemm_type = typename gemm_types<Id>::sum;

// One kernel IR of a program, as a constant of its own: nvcc copies all of a constant for each instantiation that reads
// it.
template <class Program, int Number> struct ir_constant {
  static constexpr plan::kernel_ir header = Program::kernel_irs.items[Number];
  static constexpr auto value = static_copy<header.count>(Program::instructions.items + header.first);
};

// These lift a kernel IR from values to types. Each template argument passes through a local, for nvcc.
template <class IrConstant, int I> constexpr auto lift_register() {
  constexpr dtype type = IrConstant::value.items[I].type;
  return reg<I, cpp_type<type>>{};
}

template <class IrConstant, int I, int K> constexpr auto lift_input() {
  constexpr int input = IrConstant::value.items[I].inputs[K];
  return lift_register<IrConstant, input>();
}

template <opcode Code, hash_t Tag, std::uint64_t Bits> constexpr auto lift_operation() {
  if constexpr (Code == opcode::constant) {
    return mp::mp_identity<std::integral_constant<std::uint64_t, Bits>>{};
  } else if constexpr (Code == opcode::gemm) {
    constexpr dtype left = plan::operand_types::of(Bits).left, right = plan::operand_types::of(Bits).right;
    return mp::mp_identity<product_types<cpp_type<left>, cpp_type<right>>>{};
  } else if constexpr (Tag == 0) {
    return mp::mp_identity<void>{};
  } else {
    return mp::mp_identity<operation_with<Tag>>{};
  }
}

template <class IrConstant, int I, int... K> constexpr auto lift_instruction(std::integer_sequence<int, K...>) {
  constexpr plan::instruction value = IrConstant::value.items[I];
  constexpr opcode code = value.code;
  constexpr movement move = value.move;
  constexpr hash_t tag = value.tag;
  constexpr std::uint64_t bits = value.bits;
  constexpr int section = value.section, access = value.access, gather_number = value.gather;
  constexpr int accumulator_number = value.accumulator, check_number = value.check, scratch_row = value.scratch_row;
  constexpr bool prefetches = value.prefetches;
  constexpr dtype index_type = value.index_type;
  return instruction<
      section, code, typename decltype(lift_operation<code, tag, bits>())::type, move,
      immediates<access, gather_number, accumulator_number, check_number, scratch_row, prefetches, index_type>,
      decltype(lift_register<IrConstant, I>()), decltype(lift_input<IrConstant, I, K>())...>{};
}

template <class IrConstant, int... I> constexpr auto lift_instructions(std::integer_sequence<int, I...>) {
  constexpr plan::step_kind kind = IrConstant::header.kind;
  constexpr unsigned needs = IrConstant::header.needs;
  constexpr int accesses = IrConstant::header.accesses;
  constexpr hash_t id = mix(IrConstant::header.id, needs);
  using type = fused<kind, needs, accesses,
                     decltype(lift_instruction<IrConstant, I>(
                         std::make_integer_sequence<int, IrConstant::value.items[I].arity>{}))...>;
  static_assert(sizeof(registry::define<id, type>) > 0);
  return std::integral_constant<hash_t, id>{};
}

// Registers the type of one of a program's kernels, and returns its id.
template <class Program, int Number> constexpr auto lift() {
  using ir = ir_constant<Program, Number>;
  return lift_instructions<ir>(std::make_integer_sequence<int, ir::header.count>{});
}

}  // namespace weft::detail::kernel
