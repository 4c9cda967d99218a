// Parameters: the leaves of a graph that is built before its operands are known, such as a loop's body.
#pragma once

#include <weft/graph/expr.hpp>

namespace weft::detail {

// The tag hashes the word "stand_in", on which node ids, and so seeded draws, depend.
template <hash_t Key> struct parameter_op {
  static constexpr operation describe() {
    return {.kind = op_kind::placeholder,
            .name = "operand",
            .tag = mix(hash_text("stand_in"), Key),
            .options = option::gradient_source | option::parameter,
            .label = "operand of an enclosing loop",
            .key = Key};
  }
};

// A family is the parameters of one body. The low half of each one's key is that of the family's hash.
inline constexpr hash_t family_bits = 0xFFFFFFFFU;

// The parameter number Slot of a Family, with the element type and shape of Like.
template <hash_t Family, int Slot, class Like> constexpr auto make_parameter(Like) {
  constexpr hash_t key = (hash({Family, Slot, signature<parameter_op<0>, dtype_of<Like>, shape_of<Like>>}) << 32U) |
                         (Family & family_bits);
  return make<parameter_op<key>, dtype_of<Like>, shape_of<Like>>();
}

constexpr bool is_parameter(const node_info& node) { return (node.op->options & option::parameter) != 0; }

constexpr bool is_parameter_of(hash_t family, const node_info& node) {
  return is_parameter(node) && (node.op->key & family_bits) == (family & family_bits);
}

}  // namespace weft::detail
