// A fused kernel as a type: a list of instructions over numbered registers, in sections. It mentions no node
// and no size, so equal layers, and equal parts of different programs, are one instantiation.
//
// A back end runs each map as Op::apply on packs of lanes. A pack has value_type, a constructor from one element, the
// arithmetic, comparison and bitwise operators, to<T>(), shifted_left(n) and shifted_right(n), and these functions:
// select, unless_zero, greatest, least, abs, fma, sqrt, floor, nearest_even, exp, expm1, log, log1p, tanh, erf, erfc,
// normal_cdf, sin, cos.
#pragma once

#include <boost/mp11/utility.hpp>
#include <utility>
#include <weft/detail/plan/program.hpp>

namespace weft::detail::kernel {

using plan::movement;
using plan::opcode;

template <int Number, class T> struct reg {
  using value_type = T;
  static constexpr int number = Number;
};

// Op is the operation or the reducer, or holds a constant's bits. plan::opcode says what Slot and Parameter mean.
template <int Section, opcode Code, class Op, movement Move, int Slot, int Parameter, class Result, class... Inputs>
struct instruction {
  using op = Op;
  using result = Result;
  using value_type = typename Result::value_type;
  using inputs = mp::mp_list<Inputs...>;
  static constexpr int section = Section;
  static constexpr opcode code = Code;
  static constexpr movement move = Move;
  static constexpr int slot = Slot;
  static constexpr int parameter = Parameter;
  static constexpr int access = Slot, check = Slot, scratch_row = Slot;
  static constexpr int accumulator = Parameter, gather = Parameter;
  static constexpr bool prefetches = Code == opcode::load && Parameter != 0;
  static constexpr dtype index_type = static_cast<dtype>(Code == opcode::scatter ? Parameter : 0);
};

template <plan::step_kind Kind, unsigned Needs, int Accesses, class... Instructions> struct fused : Instructions... {
  static constexpr plan::step_kind kind = Kind;
  static constexpr bool segmented = (Needs & plan::need::segments) != 0;
  static constexpr bool ragged = (Needs & plan::need::tails) != 0;
  static constexpr bool large = (Needs & plan::need::streaming) != 0;
  static constexpr bool windowed = (Needs & plan::need::windows) != 0;
  static constexpr int accesses = Accesses;
  static constexpr int size = sizeof...(Instructions);
  static constexpr opcode codes[sizeof...(Instructions)] = {Instructions::code...};
  static constexpr int sections[sizeof...(Instructions)] = {Instructions::section...};
};

// Like a node, a kernel is named by a hash. Each class that is instantiated with its whole type, as MP11's algorithms
// would, has a name of many kilobytes, and those make GCC twice as slow with -g.
template <hash_t Id> using with_id = registry::find<Id>;

template <int N, int Section, opcode Code, class Op, movement Move, int Slot, int Parameter, class T, class... Inputs>
instruction<Section, Code, Op, Move, Slot, Parameter, reg<N, T>, Inputs...> base_numbered(
    const instruction<Section, Code, Op, Move, Slot, Parameter, reg<N, T>, Inputs...>*);

template <hash_t Id, int N> struct numbered {
  using type = decltype(base_numbered<N>(static_cast<const with_id<Id>*>(nullptr)));
};

template <hash_t Id, int N> using nth = typename numbered<Id, N>::type;

inline constexpr int any_section = -1, all_but_uniforms = -2;

template <int Size> constexpr auto select_instructions(const int (&sections)[Size], const opcode (&codes)[Size],
                                                       int section, opcode first, opcode last) {
  static_vector<int, Size> found;
  for (int n = 0; n != Size; ++n) {
    const int own = sections[n];
    const bool in_section = section == any_section || own == section || (section == all_but_uniforms && own != 0);
    if (in_section && codes[n] >= first && codes[n] <= last) found.items[found.size++] = n;
  }
  return found;
}

// The instructions in a section whose codes lie in [First, Last].
template <hash_t Id, int Section, opcode First, opcode Last> struct selection {
  static constexpr auto found = select_instructions(with_id<Id>::sections, with_id<Id>::codes, Section, First, Last);

  template <int... I> static std::integer_sequence<int, found.items[I]...> list(std::integer_sequence<int, I...>);
};

// Their numbers, as a std::integer_sequence.
template <hash_t Id, int Section, opcode First = opcode::constant, opcode Last = opcode::result> using numbers =
    decltype(selection<Id, Section, First, Last>::list(
        std::make_integer_sequence<int, selection<Id, Section, First, Last>::found.size>{}));

using opcode_set = std::uint32_t;
template <opcode... Codes> inline constexpr opcode_set set_of =
    ((opcode_set{1} << static_cast<unsigned>(Codes)) | ... | 0U);

template <int Size> constexpr auto select_instructions(const int (&sections)[Size], const opcode (&codes)[Size],
                                                       int section, opcode_set wanted) {
  static_vector<int, Size> selected;
  for (int n = 0; n != Size; ++n) {
    const bool in_section =
        section == any_section || sections[n] == section || (section == all_but_uniforms && sections[n] != 0);
    if (in_section && (wanted >> static_cast<unsigned>(codes[n]) & 1U) != 0) selected.items[selected.size++] = n;
  }
  return selected;
}

template <hash_t Id, int Section, opcode_set Codes> struct set_selection {
  static constexpr auto selected = select_instructions(with_id<Id>::sections, with_id<Id>::codes, Section, Codes);

  template <int... I> static std::integer_sequence<int, selected.items[I]...> list(std::integer_sequence<int, I...>);
};

template <hash_t Id, int Section, opcode_set Codes> using selected_numbers =
    decltype(set_selection<Id, Section, Codes>::list(
        std::make_integer_sequence<int, set_selection<Id, Section, Codes>::selected.size>{}));

// The numbers of a section's instructions, as a std::integer_sequence: all, those with the codes, or those without.
template <hash_t Id, int Section> using instructions_in = selected_numbers<Id, Section, ~opcode_set{0}>;
template <hash_t Id, int Section, opcode... Codes> using instructions_with =
    selected_numbers<Id, Section, set_of<Codes...>>;
template <hash_t Id, int Section, opcode... Codes> using instructions_without =
    selected_numbers<Id, Section, ~set_of<Codes...>>;

template <hash_t Id, int N> typename nth<Id, N>::value_type type_of_only(std::integer_sequence<int, N>);

// Of the sums of a product's kernel.
template <hash_t Id> using gemm_type = decltype(type_of_only<Id>(instructions_with<Id, any_section, opcode::gemm>{}));

// One recipe of a program, as a constant of its own: nvcc copies all of a constant for each instantiation that reads
// it.
template <class Program, int Number> struct ir_constant {
  static constexpr plan::kernel_ir header = Program::kernel_irs.items[Number];
  static constexpr auto value = static_copy<header.count>(Program::instructions.items + header.first);
};

template <class IrConstant, int I> constexpr auto lift_register() {
  constexpr dtype type = IrConstant::value.items[I].type;
  return reg<I, decltype(zero_of<type>())>{};
}

template <class IrConstant, int I, int K> constexpr auto lift_input() {
  constexpr int input = IrConstant::value.items[I].in[K];
  return lift_register<IrConstant, input>();
}

template <opcode Code, hash_t Tag> constexpr auto lift_operation() {
  if constexpr (Code == opcode::constant) {
    return mp::mp_identity<std::integral_constant<hash_t, Tag>>{};
  } else if constexpr (Tag == 0) {
    return mp::mp_identity<void>{};
  } else {
    return mp::mp_identity<operation_with<Tag>>{};
  }
}

template <class IrConstant, int I, int... K> constexpr auto lift_instruction(std::integer_sequence<int, K...>) {
  constexpr plan::instruction own = IrConstant::value.items[I];
  constexpr opcode code = own.code;
  constexpr movement move = own.move;
  constexpr int section = own.section, slot = own.slot, parameter = own.parameter;
  constexpr hash_t tag = own.tag;
  return instruction<section, code, typename decltype(lift_operation<code, tag>())::type, move, slot, parameter,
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

// Returns the id of the kernel's type.
template <class Program, int Number> constexpr auto lift() {
  using own = ir_constant<Program, Number>;
  return lift_instructions<own>(std::make_integer_sequence<int, own::header.count>{});
}

}  // namespace weft::detail::kernel
