// Leaves for graphs that are built before their operands are known: a loop's body, a custom gradient.
#pragma once

#include <weft/graph/node.hpp>

namespace weft::detail {

template <hash_t Key> struct stand_in_op {
  static constexpr operation describe() {
    return {.what = role::placeholder,
            .name = "operand",
            .tag = mix(hash_text("stand_in"), Key),
            .options = option::source | option::stand_in,
            .label = "operand of an enclosing loop",
            .bits = Key};
  }
};

// The stand-in number Slot of a Family, with the type and shape of Like.
template <hash_t Family, int Slot, class Like> constexpr auto stand_in(Like) {
  constexpr hash_t key =
      (hash({Family, Slot, signature<stand_in_op<0>, dtype_of<Like>, shape_of<Like>>}) << 32U) | (Family & 0xFFFFFFFFU);
  return make<stand_in_op<key>, dtype_of<Like>, shape_of<Like>>();
}

constexpr bool is_stand_in(const record& node) { return (node.op->options & option::stand_in) != 0; }

constexpr bool is_stand_in_of(hash_t family, const record& node) {
  return is_stand_in(node) && (node.op->bits & 0xFFFFFFFFU) == (family & 0xFFFFFFFFU);
}

}  // namespace weft::detail
