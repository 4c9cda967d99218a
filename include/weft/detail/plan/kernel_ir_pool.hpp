// Keeps one copy of each distinct kernel of a program.
#pragma once

#include <weft/detail/plan/ids.hpp>
#include <weft/detail/plan/sections.hpp>

namespace weft::detail::plan {

class kernel_ir_pool {
 public:
  constexpr_vector<kernel_ir> kernel_irs;
  constexpr_vector<instruction> instructions;

  // Steps that differ only in their numbers of loops, tails or streaming share a kernel that provides for them all.
  constexpr kernel_ir_id intern(kernel_ir header, const constexpr_vector<instruction>& draft) {
    header.id = hash_of(header, draft);
    const kernel_ir_id number{hashes_.insert(header.id)};
    if (number < kernel_irs.size()) {
      kernel_ir& known = kernel_irs[number];
      known.needs |= header.needs;
      known.row_loops = max(known.row_loops, header.row_loops);
      known.outer_loops = max(known.outer_loops, header.outer_loops);
      return number;
    }
    header.first = instructions.size();
    section_arranger(draft, instructions).run(header);
    header.count = instructions.size() - header.first;
    kernel_irs.push(header);
    return number;
  }

 private:
  // Small fields are packed as the digits of one number, because each call of `mix` costs compile time.
  static constexpr hash_t hash_of(const kernel_ir& header, const constexpr_vector<instruction>& draft) {
    constexpr hash_t base = 1021;
    const unsigned unshared = header.needs & (need::segments | need::windows | need::short_rows);
    hash_t id = mix(static_cast<hash_t>(header.kind) * base + unshared, static_cast<hash_t>(header.accesses));
    for (const instruction& i : draft) {
      const opcode code = i.code;
      hash_t digits =
          (static_cast<hash_t>(code) * base + static_cast<hash_t>(i.type)) * base + static_cast<hash_t>(i.level);
      for (int k = 0; k < i.arity; ++k) digits = digits * base + static_cast<hash_t>(i.inputs[k]);
      if (code == opcode::map || code == opcode::constant) {
        id = mix(mix(id, digits), i.tag | i.bits);
        continue;
      }
      // No opcode has more than one of the terms in each sum.
      const int number = i.access + i.check;
      digits = (digits * base + static_cast<hash_t>(i.move)) * base + static_cast<hash_t>(number);
      if (code != opcode::load && code != opcode::store) {
        const int immediate = i.gather + i.accumulator + i.ranks + static_cast<int>(i.index_type);
        id = mix(mix(id, i.tag | i.bits), static_cast<hash_t>(immediate));
      }
      id = mix(id, digits);
    }
    return id;
  }

  hash_index hashes_;
};

}  // namespace weft::detail::plan
