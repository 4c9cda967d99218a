// The gradient of a loop is another loop, which runs the body's gradient over the iterations in the opposite order. The
// forward loop keeps what cannot be computed again (states, reads, draws) or would cost too much (matrix products).
#pragma once

#include <weft/autodiff/detail/backward_pass.hpp>
#include <weft/ops/control/detail/close_loop.hpp>
#include <weft/ops/linalg/matmul.hpp>

namespace weft::detail {

// A root whose gradient for each of its first Count inputs is the input Count places later.
template <int Count> struct seeded_op {
  static constexpr operation describe() {
    return {.kind = op_kind::alias, .name = "seeded", .tag = mix(hash_text("seeded"), Count), .differentiable = ~0U};
  }
  template <int I, class... X> static constexpr auto gradient(auto, auto, X...) {
    return mp::mp_at_c<mp::mp_list<X...>, Count + I % Count>{};
  }
};

template <class... X> constexpr auto seeded(mp::mp_list<X...>) {
  return make<seeded_op<sizeof...(X) / 2>, float, shape<>>(X{}...);
}

template <class X> using is_floating_node = mp::mp_bool<floating_element<dtype_of<X>>>;

// The zeros for an operand of a `repeat` that no gradient reaches. An optimizer leaves such a variable alone.
struct unreached_op {
  static constexpr operation describe() { return {.kind = op_kind::alias, .name = "unreached"}; }
};

constexpr bool is_unreached(const node_info& gradient) {
  const node_info* sum = &gradient;
  for (; sum->op->tag == described<add_op>::info.tag; sum = sum->inputs[0]) {
    if (sum->inputs[1]->op->tag != described<unreached_op>::info.tag) return false;
  }
  return sum->op->tag == described<unreached_op>::info.tag;
}

// Chooses the residuals: the nodes of the forward body whose values the forward loop keeps for the backward one. The
// rest are computed again.
class residual_search {
 public:
  constexpr residual_search(flat_graph& graph, const node_info& body, const node_info& parameters, int carried,
                            bool is_over_layers)
      : graph_(graph), forward_size_(graph.add(body) + 1), is_layer_residual_(forward_size_) {
    for (int k = 0; k < carried; ++k) carried_.insert(parameters.inputs[k]->id);
    for (const flat_node& node : graph.nodes) {
      is_straight_line_ =
          is_straight_line_ && node.kind != op_kind::cond && (node.source->op->options & option::binds_extent) == 0;
    }
    if (is_over_layers && is_straight_line_) find_layer_residuals();
  }

  [[nodiscard]] constexpr action decide(int n) const {
    const node_info& node = *graph_.nodes[n].source;
    if (node.type == dtype::nothing) {
      // The only checks that are reached are the gradient's own.
      return node.kind == op_kind::loop || node.kind == op_kind::check || (node.op->options & option::binds_extent) != 0
                 ? action::rebuild_values
                 : action::drop;
    }
    return is_residual(n, node) ? action::replace : action::rebuild_values;
  }

 private:
  // Those that cost little memory: statistics, and a gemm's operand that is a step away from another residual.
  constexpr void find_layer_residuals() {
    constexpr_vector<bool> is_activation(forward_size_);
    for (int n = 0; n < forward_size_; ++n) {
      const flat_node& node = graph_.nodes[n];
      is_activation[n] = carried_.find(node.source->id) != none;
      for (int k = 0; k < node.arity; ++k) is_activation[n] = is_activation[n] || is_activation[graph_.input(n, k)];
      is_layer_residual_[n] = is_activation[n] && node.kind == op_kind::reduce;
      for (int k = 0; node.kind == op_kind::contract && k < node.arity; ++k) {
        int operand = graph_.input(n, k);
        while (is_index_map(graph_.nodes[operand].kind) || graph_.nodes[operand].kind == op_kind::alias ||
               is_widening(*graph_.nodes[operand].source))
          operand = graph_.input(operand, 0);
        if (is_activation[operand] && (graph_.op(operand).options & option::cheap) != 0)
          is_layer_residual_[operand] = true;
      }
    }
  }

  [[nodiscard]] constexpr bool is_residual(int n, const node_info& node) const {
    if (node.kind == op_kind::placeholder) return carried_.find(node.id) != none;
    if (node.kind == op_kind::contract || (node.op->options & option::multiplies) != 0)
      return is_straight_line_ && n < forward_size_;
    if (n < forward_size_ && is_layer_residual_[n]) return true;
    if (node.kind != op_kind::result) return traits_of(node.kind).takes_token;
    return node.inputs[0]->kind == op_kind::call || (node.inputs[0]->op->options & option::impure) != 0;
  }

  const flat_graph& graph_;
  int forward_size_;  // the forward body's nodes come first
  constexpr_vector<bool> is_layer_residual_;
  hash_index carried_;
  bool is_straight_line_ = true;  // every node runs in every iteration, with one shape
};

// A residual that exists only in the iterations that took one of several branches. The planner keeps what reads it to
// those, as it does for the effect that made it.
struct with_gaps_op : passes_gradient {
  static constexpr operation describe() {
    return {.kind = op_kind::reshape,
            .name = "with_gaps",
            .options = option::keeps_sizes,
            .traits = trait::has_gaps,
            .differentiable = 1};
  }
};

// Whether the residual comes from an effect, and several branches of the body share it.
constexpr bool has_gaps(const node_info& body, const node_info& residual) {
  if ((residual.traits & trait::keeps_to_branches) == 0 || traits_of(residual.kind).is_leaf) return false;
  const flat_graph graph(body);
  guard_table guards;
  const effect_guards effects(graph, guards);
  const int n = graph.find(residual.kind == op_kind::result ? residual.inputs[0]->id : residual.id);
  return n != none && effects.of[n] != never && guards[effects.of[n]].otherwise != never;
}

// The rewrite that puts a parameter of the backward body in place of each residual.
template <hash_t Root, hash_t Body, hash_t Parameters, int Carried, bool IsOverLayers> struct residual_policy
    : residual_search {
  static constexpr hash_t root = Root;
  static constexpr hash_t family = mix(Root, 1);

  constexpr explicit residual_policy(flat_graph& graph)
      : residual_search(graph, definition_of<Body>::value, definition_of<Parameters>::value, Carried, IsOverLayers) {}

  template <hash_t Id, int Slot> static constexpr auto replacement() {
    using parameter = decltype(make_parameter<family, Slot>(node_with<Id>()));
    if constexpr (has_gaps(definition_of<Body>::value, definition_of<Id>::value)) {
      return make<with_gaps_op, dtype_of<parameter>, shape_of<parameter>>(parameter{});
    } else {
      return parameter{};
    }
  }

  template <int... Slot> static constexpr auto residuals(std::integer_sequence<int, Slot...>) {
    return mp::mp_list<decltype(replacements<residual_policy>::template node<Slot>())...>{};
  }
};

struct binding_filter {
  static constexpr unsigned traits = trait::checks;
  static constexpr bool keeps(const node_info& node) { return (node.op->options & option::binds_extent) != 0; }
};

// Whether y has a gradient for the source x.
template <class Y, class X> constexpr bool reaches() {
  if constexpr (has_gradient_for<Y>(source_id(info_of<X>))) {
    return !is_unreached(info_of<decltype(bare_gradient(Y{}, X{}))>);
  } else {
    return false;
  }
}

// transpose(a) * b, for matrices. Summed over the iterations, it is one product of all their rows. That
// keeps a and b of every iteration, which `recompute` asks not to.
constexpr bool is_product_of_rows(const node_info& node) {
  return (node.traits & trait::recomputes) == 0 && node.kind == op_kind::contract && node.shape->rank == 2 &&
         node.inputs[0]->kind == op_kind::transpose && node.inputs[0]->op->permutation != identity_permutation(2);
}

template <class A, class B> constexpr auto product_of_rows(A a, B b) {
  return matmul_rule::build(matrix_transpose_rule::build(merge_axes<0, 2>(a)), merge_axes<0, 2>(b));
}

// The backward loop, and the forward body's sources by where their gradients are found:
//   States    carried values: the last value of a carried gradient
//   Sums      fixed operands: the last value of a carried total
//   Rows      scanned operands: the history of one of RowGradients
//   Products  fixed operands for which is_product_of_rows holds: one matrix product after the loop
// After those of the Rows, RowGradients has the left factors of the Products, and then the right ones.
template <class Loop, class States, class Sums, class Rows, class Products, class RowGradients> struct backward_loop {
  using loop = Loop;
  using states = States;
  using sums = Sums;
  using rows = Rows;
  using products = Products;
  using row_gradients = RowGradients;
};

// Builds the backward loop, from the cotangents of the forward loop's results.
template <class Loop, class Cotangents> struct loop_reversal {
  using op = op_of<Loop>;
  using parameters = inputs_with<op::parameters>;
  using operands = mp::mp_rest<inputs_with<Loop::id>>;
  // After the operands come reads of the variables that the body reads by itself.
  template <class Read> static constexpr auto read_in_body() {
    using variable = declaration_of<Read>;
    if constexpr (is_stack(variable::info)) {
      using layer = decltype(layer_of<variable>());
      return read_at<std::conditional_t<belongs_to_layer<layer, typename op::layer_scope>(), layer, variable>>(
          start_token);
    } else {
      return Read{};
    }
  }
  template <class Read> using in_body = decltype(read_in_body<Read>());
  using outer_reads = mp::mp_drop_c<operands, op::operands>;
  using body_reads = mp::mp_transform<in_body, outer_reads>;
  using layer_reads = mp::mp_set_difference<body_reads, outer_reads>;
  using sources = mp::mp_append<parameters, body_reads>;
  static constexpr int first_fixed = op::carried + op::scanned;

  template <class Entry> using is_history = mp::mp_bool<Entry::key::kind == result_kind::history>;
  template <class Entry> using stacked_node = decltype(node_with<Entry::key::key>());
  template <class Entry> using gradient_in = typename Entry::node;
  template <class X> using next_of = mp::mp_at<inputs_with<op::next>, mp::mp_find<parameters, X>>;
  template <class X> using zeros_for = decltype(zeros_of<widened<dtype_of<X>>, shape_of<X>>());
  template <class X> using history = decltype(history_of(Loop{}, X{}));
  template <class X> using last_gradient =
      decltype(cotangent_for<result_op<result_kind::last, mp::mp_find<parameters, X>::value>, dtype_of<X>, shape_of<X>>(
          Cotangents{}));

  // The gradients of Y. As a quoted metafunction, whether it has one for X.
  template <class Y> struct body_gradients {
    template <class X> using fn = mp::mp_bool<reaches<Y, X>()>;
    template <class X> using gradient = decltype(bare_gradient(Y{}, X{}));
    template <class X> using is_product = mp::mp_bool<is_product_of_rows(info_of<gradient<X>>)>;
    template <class X> using left_factor = decltype(input_of<0>(input_of<0>(gradient<X>{})));
    template <class X> using right_factor = decltype(input_of<1>(gradient<X>{}));
    template <class X, class Sum> using added = decltype(add_op::build(Sum{}, widen(gradient<X>{})));
  };

  template <class Op, class... X> static constexpr auto loop_on(mp::mp_list<X...>) {
    return make_effect<Op>(weft::no_op(), X{}...);
  }

  static constexpr auto build() {
    constexpr hash_t family = mix(described<op>::info.tag, 2);

    // Differentiate one iteration, with a parameter as the seed of each of its outputs.
    using states = mp::mp_copy_if<sublist<parameters, 0, op::carried>, is_floating_node>;
    using stacked = mp::mp_copy_if<mp::mp_rename<Cotangents, mp::mp_list>, is_history>;
    using outputs = mp::mp_append<mp::mp_transform<next_of, states>, mp::mp_transform<stacked_node, stacked>>;
    using seeds = decltype(parameters_for<family>(outputs{}));
    using body = body_gradients<decltype(seeded(mp::mp_append<outputs, seeds>{}))>;

    // Sort the sources by how their gradients are gathered over the iterations.
    constexpr bool counted = op::test != 0 || (op::flags & loop_flag::counted) != 0;
    constexpr hash_t forward = op::effects, forward_parameters = op::parameters;
    using bindings = decltype(find_nodes<binding_filter>(node_with<forward>()));
    using fixed = mp::mp_copy_if_q<mp::mp_set_difference<mp::mp_drop_c<sources, first_fixed>, layer_reads>, body>;
    using products = std::conditional_t<counted || !mp::mp_empty<bindings>::value, mp::mp_list<>,
                                        mp::mp_copy_if<fixed, body::template is_product>>;
    using sums = mp::mp_set_difference<fixed, products>;
    using rows = mp::mp_copy_if_q<mp::mp_append<sublist<parameters, op::carried, op::scanned>, layer_reads>, body>;
    constexpr int essential = mp::mp_size<states>::value;
    constexpr int carried = essential + int{mp::mp_size<sums>::value};
    constexpr int seed_count = mp::mp_size<seeds>::value;
    using totals = decltype(parameters_for<family, seed_count>(mp::mp_transform<zeros_for, sums>{}));

    // Close the backward body over the residuals.
    constexpr int forward_carried = op::carried;
    constexpr bool is_over_layers = op::is_over_layers;
    constexpr hash_t open_body = id_of_group(
        mp::mp_append<
            mp::mp_transform<body::template gradient, states>, mp::mp_transform<body::template added, sums, totals>,
            mp::mp_transform<body::template gradient, rows>, mp::mp_transform<body::template left_factor, products>,
            mp::mp_transform<body::template right_factor, products>, bindings>{});
    using policy = residual_policy<open_body, forward, forward_parameters, forward_carried, is_over_layers>;
    constexpr hash_t effects = decltype(rewrite<policy>())::id;
    using residuals = decltype(policy::residuals(replaced_slots<policy>{}));

    // The parameters and the operands, each in the order carried, scanned, fixed.
    using count =
        std::conditional_t<counted,
                           mp::mp_list<decltype(make<result_op<result_kind::count, 0>, std::int64_t, shape<>>(Loop{}))>,
                           mp::mp_list<>>;
    constexpr hash_t residual_family = policy::family;
    constexpr hash_t backward_parameters =
        id_of_group(mp::mp_append<mp::mp_take_c<seeds, essential>, totals, mp::mp_drop_c<seeds, essential>,
                                  decltype(parameters_for<residual_family>(residuals{})),
                                  mp::mp_drop_c<parameters, forward_carried>,
                                  decltype(parameters_for<family, seed_count + carried>(count{}))>{});
    using backward_operands =
        mp::mp_append<mp::mp_transform<last_gradient, states>, mp::mp_transform<zeros_for, sums>,
                      mp::mp_transform<gradient_in, stacked>, mp::mp_transform<history, residuals>,
                      sublist<operands, forward_carried, op::operands - forward_carried>, count>;
    constexpr hash_t next = id_of_group(sublist<inputs_with<effects>, 0, carried>{});
    constexpr int scanned = seed_count - essential + int{mp::mp_size<residuals>::value} + op::scanned;
    constexpr auto length = op::length;
    constexpr unsigned flags = (~op::flags & loop_flag::reverse) | (counted ? loop_flag::counted : 0) |
                               (is_over_layers ? loop_flag::over_layers : 0);
    using backward_op = loop_op<backward_parameters, next, effects, 0, essential, scanned, length, flags, 0, 0>;
    return backward_loop<decltype(loop_on<backward_op>(backward_operands{})), states, sums, rows, products,
                         mp::mp_drop_c<inputs_with<effects>, carried>>{};
  }
};

// The gradient for the loop's operand I. All operands share one backward loop.
template <class... Entries> struct loop_gradient_hook<cotangents<Entries...>> {
  template <int I, class Loop> static constexpr auto build(Loop) {
    using reversal = loop_reversal<Loop, cotangents<Entries...>>;
    using source = mp::mp_at_c<typename reversal::sources, I>;
    using operand = mp::mp_at_c<typename reversal::operands, I>;
    if constexpr ((op_of<Loop>::flags & loop_flag::unbounded) != 0) {
      WEFT_DETAIL_REPORT("gradient: a while_loop needs a bound on its iterations for this, as in while_loop<100>(...)",
                         Loop)
      return zeros_of<dtype_of<operand>, shape_of<operand>>();
    } else {
      using backward = decltype(reversal::build());
      constexpr int states = mp::mp_size<typename backward::states>::value;
      if constexpr (mp::mp_contains<typename backward::states, source>::value) {
        constexpr int k = mp::mp_find<typename backward::states, source>::value;
        return last_value<k>(typename backward::loop{});
      } else if constexpr (mp::mp_contains<typename backward::sums, source>::value) {
        constexpr int k = states + int{mp::mp_find<typename backward::sums, source>::value};
        return narrow<dtype_of<operand>>(last_value<k>(typename backward::loop{}));
      } else if constexpr (mp::mp_contains<typename backward::rows, source>::value) {
        using row = mp::mp_at<typename backward::row_gradients, mp::mp_find<typename backward::rows, source>>;
        return history_of(typename backward::loop{}, row{});
      } else if constexpr (mp::mp_contains<typename backward::products, source>::value) {
        constexpr std::size_t left =
            mp::mp_size<typename backward::rows>::value + mp::mp_find<typename backward::products, source>::value;
        constexpr std::size_t right = left + mp::mp_size<typename backward::products>::value;
        return product_of_rows(
            history_of(typename backward::loop{}, mp::mp_at_c<typename backward::row_gradients, left>{}),
            history_of(typename backward::loop{}, mp::mp_at_c<typename backward::row_gradients, right>{}));
      } else if constexpr (std::is_void_v<typename op_of<Loop>::layer_scope>) {
        return zeros_of<dtype_of<operand>, shape_of<operand>>();
      } else {
        return make<unreached_op, dtype_of<operand>, shape_of<operand>>(
            zeros_of<dtype_of<operand>, shape_of<operand>>());
      }
    }
  }
};

}  // namespace weft::detail
