// The programs of a loop, and its signature. They are the same for every back end.
#pragma once

#include <array>
#include <utility>
#include <weft/detail/exec/loop_signature.hpp>
#include <weft/detail/kernel/instruction.hpp>
#include <weft/ops/control/group.hpp>
#include <weft/ops/control/identity.hpp>

namespace weft::detail::exec {

// A value that is fetched without running the effects that it reaches. The body's own effects say which run.
struct unforced_op {
  static constexpr operation describe() {
    return {.kind = op_kind::alias, .name = "unforced", .options = option::drops_effects};
  }
};

// Results are the operations of those results that the program uses.
template <class Loop, class... Results> struct WEFT_DETAIL_LOCAL planned_loop {
  using op = Loop;
  static constexpr bool is_repeat = Loop::is_over_layers;

  template <class X> static constexpr auto unforced(X x) { return make<unforced_op, dtype_of<X>, shape_of<X>>(x); }

  template <class Result> static constexpr auto row() {
    if constexpr (Result::kind == result_kind::history) {
      return unforced(node_with<Result::key>());
    } else {
      return weft::no_op();
    }
  }

  template <int K> static constexpr auto next() {
    if constexpr (K < Loop::essential || (std::is_same_v<Results, result_op<result_kind::last, K>> || ...)) {
      return unforced(input_of<K>(node_with<Loop::next>()));
    } else {
      return weft::no_op();
    }
  }

  template <int... K> static constexpr auto plan_body(std::integer_sequence<int, K...>) {
    return plan::program_for(
        mp::mp_list<decltype(next<K>())..., decltype(row<Results>())..., decltype(node_with<Loop::effects>())>{});
  }

  static constexpr auto body() { return plan_body(std::make_integer_sequence<int, Loop::carried>{}); }

  // Whether it may join a tile group. A small body has constant sizes, which a tile would change.
  static constexpr bool is_tileable() {
    if constexpr (!is_repeat) {
      return false;
    } else if constexpr (any_invalid<decltype(body())>) {
      return false;
    } else {
      return !decltype(body())::summary.is_small;
    }
  }

  // Only if Loop::test is not 0.
  static constexpr auto test() { return plan::program_for(inputs_with<Loop::test>{}); }

  static plan::program_tables body_tables() {
    if constexpr (any_invalid<decltype(body())>) {
      return {};
    } else {
      return decltype(body())::tables();
    }
  }

  template <class Result> static constexpr loop_result describe() {
    if constexpr (Result::kind == result_kind::count) {
      return {.kind = Result::kind, .carried = 0, .type = dtype::int64, .shape = &shape_info<shape<>>::value};
    } else if constexpr (Result::kind == result_kind::history) {
      constexpr const node_info* node = &definition_of<Result::key>::value;
      return {.kind = Result::kind, .carried = 0, .type = node->type, .shape = node->shape};
    } else {
      constexpr const node_info* state = definition_of<Loop::parameters>::value.inputs[Result::key];
      return {
          .kind = Result::kind, .carried = static_cast<int>(Result::key), .type = state->type, .shape = state->shape};
    }
  }

  static constexpr std::array<loop_operand, Loop::operands> operands = [] {
    std::array<loop_operand, Loop::operands> all{};
    for (int k = 0; k < Loop::operands; ++k) {
      const node_info& parameter = *definition_of<Loop::parameters>::value.inputs[k];
      all[k] = {.parameter = parameter.id, .type = parameter.type, .shape = parameter.shape};
    }
    return all;
  }();
  static constexpr std::array<loop_result, sizeof...(Results)> results{describe<Results>()...};
  static constexpr extent length = extent_of(Loop::length);

  static constexpr loop_signature signature{.body = &body_tables,
                                            .operands = operands,
                                            .results = results,
                                            .carried = Loop::carried,
                                            .essential = Loop::essential,
                                            .scanned = Loop::scanned,
                                            .length = &length,
                                            .flags = Loop::flags,
                                            .layer_scope = Loop::layers};
};

// The kernel IR of a loop's step is the loop, then its results.
template <hash_t Id, int... N> constexpr auto planned_loop_for(std::integer_sequence<int, N...>) {
  return mp::mp_identity<planned_loop<typename kernel::nth<Id, 0>::op, typename kernel::nth<Id, N + 1>::op...>>{};
}

template <hash_t Id> using planned_loop_of =
    typename decltype(planned_loop_for<Id>(std::make_integer_sequence<int, kernel::with_id<Id>::size - 1>{}))::type;

}  // namespace weft::detail::exec
