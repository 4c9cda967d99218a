// A fused kernel as a type: a list of sections, each a list of instructions over numbered registers. It mentions no node
// and no size, so equal layers, and equal parts of different programs, are one instantiation.
//
// A back end runs each map as Op::apply on packs of lanes. A pack has value_type, a constructor from one element, the
// arithmetic, comparison and bitwise operators, to<T>(), shifted_left(n) and shifted_right(n), and these functions:
// select, unless_zero, greatest, least, abs, fma, sqrt, floor, nearest_even, exp, expm1, log, log1p, tanh, erf, sin, cos.
#pragma once

#include <boost/mp11/algorithm.hpp>
#include <utility>
#include <weft/plan/program.hpp>

namespace weft::detail::kernel {

using plan::movement;
using plan::opcode;

template <int Number, class T> struct reg {
  using value_type = T;
  static constexpr int number = Number;
};

// Op is the operation or the reducer, or holds a constant's bits. plan::opcode says what Slot and Parameter mean.
template <opcode Code, class Op, movement Move, int Slot, int Parameter, class Result, class... Inputs> struct instruction {
  using op = Op;
  using result = Result;
  using value_type = typename Result::value_type;
  using inputs = mp::mp_list<Inputs...>;
  static constexpr opcode code = Code;
  static constexpr movement move = Move;
  static constexpr int slot = Slot;
  static constexpr int parameter = Parameter;
};

template <plan::step_kind Kind, bool Segmented, int Accesses, class... Sections> struct fused {
  using sections = mp::mp_list<Sections...>;
  using instructions = mp::mp_append<Sections...>;
  static constexpr plan::step_kind kind = Kind;
  static constexpr bool segmented = Segmented;
  static constexpr int accesses = Accesses;
};

// One recipe of a program, as a constant of its own: nvcc copies all of a constant for each instantiation that reads it.
template <class Program, int Number> struct listing {
  static constexpr plan::recipe header = Program::recipes.items[Number];
  static constexpr auto value = [] {
    frozen<plan::instruction, header.count> own;
    for (; own.size < header.count; ++own.size) own.items[own.size] = Program::instructions.items[header.first + own.size];
    return own;
  }();

  static constexpr int start_of(int section) {
    int first = 0;
    while (first < value.size && value.items[first].section < section) ++first;
    return first;
  }
};

template <class Listing, int I> constexpr auto lift_register() {
  constexpr dtype type = Listing::value.items[I].type;
  return reg<I, decltype(zero_of<type>())>{};
}

template <class Listing, int I, int K> constexpr auto lift_input() {
  constexpr int input = Listing::value.items[I].in[K];
  return lift_register<Listing, input>();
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

template <class Listing, int First, int Offset, int... K> constexpr auto lift_instruction(std::integer_sequence<int, K...>) {
  constexpr int at = First + Offset;
  constexpr plan::instruction own = Listing::value.items[at];
  constexpr opcode code = own.code;
  constexpr movement move = own.move;
  constexpr int slot = own.slot, parameter = own.parameter;
  constexpr hash_t tag = own.tag;
  return instruction<code, typename decltype(lift_operation<code, tag>())::type, move, slot, parameter,
                     decltype(lift_register<Listing, at>()), decltype(lift_input<Listing, at, K>())...>{};
}

template <class Listing, int First, int... Offset> constexpr auto lift_instructions(std::integer_sequence<int, Offset...>) {
  return mp::mp_list<decltype(lift_instruction<Listing, First, Offset>(
      std::make_integer_sequence<int, Listing::value.items[First + Offset].arity>{}))...>{};
}

template <class Listing, int Section> constexpr auto lift_section() {
  constexpr int first = Listing::start_of(Section);
  constexpr int count = Listing::start_of(Section + 1) - first;
  return lift_instructions<Listing, first>(std::make_integer_sequence<int, count>{});
}

template <class Listing, int... Section> constexpr auto lift_sections(std::integer_sequence<int, Section...>) {
  constexpr plan::step_kind kind = Listing::header.kind;
  constexpr bool segmented = Listing::header.segmented;
  constexpr int accesses = Listing::header.accesses;
  return fused<kind, segmented, accesses, decltype(lift_section<Listing, Section>())...>{};
}

template <class Program, int Number> constexpr auto lift() {
  using own = listing<Program, Number>;
  constexpr int sections = own::value.items[own::value.size - 1].section + 1;
  return lift_sections<own>(std::make_integer_sequence<int, sections>{});
}

}  // namespace weft::detail::kernel
