// Effect tokens. Whatever depends on when it runs (a read, a write, a check, a draw) takes one as its first input.
// Nodes are built on `start_token`; ordering a node after some effects replaces its token by one that has them as
// inputs.
#pragma once

#include <weft/graph/expr.hpp>

namespace weft::detail {

// Identity tells tokens apart. Step counts from 1 in a sequence, and is 0 elsewhere.
// The tag hashes the word "clock", on which node ids, and so seeded draws, depend.
template <hash_t Identity, int Step = 0, unsigned Options = 0> struct effect_token_op {
  static constexpr operation describe() {
    return {.kind = op_kind::effect_token,
            .name = "effect token",
            .tag = hash({hash_text("clock"), Identity, Step, Options}),
            .options = Options,
            .traits = trait::uses_token,
            .sequence_step = Step};
  }
};

// A node without a value.
template <class Op> constexpr auto make_effect(auto... inputs) { return make<Op, void, shape<>>(inputs...); }

inline constexpr auto start_token = make_effect<effect_token_op<0>>();
inline constexpr auto initializer_token = make_effect<effect_token_op<0, 0, option::initializer>>(start_token);

}  // namespace weft::detail
