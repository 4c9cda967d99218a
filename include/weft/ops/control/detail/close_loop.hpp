// Closure conversion for loops: turns a traced body into one that refers only to its parameters. What is the same in
// every iteration is computed once, outside, and becomes an operand.
#pragma once

#include <weft/graph/detail/declaration.hpp>
#include <weft/graph/detail/effect_token.hpp>
#include <weft/graph/detail/rewrite.hpp>
#include <weft/graph/detail/stack.hpp>
#include <weft/graph/detail/substitute.hpp>
#include <weft/ops/control/detail/loop_invariants.hpp>
#include <weft/ops/control/detail/loop_op.hpp>
#include <weft/ops/control/group.hpp>

namespace weft::detail {

// The kind of a loop. Name words its errors. Layers is the scope of a `repeat`'s block, or void. Extended is a loop to
// whose closed body this one adds, or void.
template <class Name, auto Length, unsigned Flags, class Layers = void, class Extended = void> struct loop_form : Name {
  static constexpr auto length = Length;
  static constexpr unsigned flags = Flags;
  using layers = Layers;
  using extended = Extended;
};

template <class Form> using invariance_for =
    std::conditional_t<std::is_void_v<typename Form::layers>, loop_invariance, repeat_invariance>;

// The rewrite that replaces each hoisted node by a parameter.
template <hash_t Root, hash_t Family, class Form> struct hoisting_policy : invariance_for<Form> {
  using scope = typename Form::layers;
  static constexpr hash_t root = Root;

  static constexpr open_body body() {
    open_body open{&definition_of<Root>::value, Family};
    if constexpr (!std::is_void_v<scope>) open.scope = scope::chars;
    if constexpr (!std::is_void_v<typename Form::extended>)
      open.closed = &definition_of<Form::extended::effects>::value;
    return open;
  }

  constexpr explicit hoisting_policy(flat_graph& graph) : invariance_for<Form>(graph, body()) {}

  template <class X> static constexpr bool reads_layer() {
    if constexpr (is_variable_node<X>()) {
      return belongs_to_layer<declaration_of<X>, scope>();
    } else {
      return false;
    }
  }

  template <hash_t Id, int Slot> static constexpr auto replacement() {
    using node = decltype(node_with<Id>());
    if constexpr (reads_layer<node>()) {
      return layer_operand<declaration_of<node>>();
    } else {
      constexpr hash_t family = mix(Family, 1);
      return make_parameter<family, Slot>(node{});
    }
  }

  template <int Slot> static constexpr auto captured() {
    using node = decltype(replacements<hoisting_policy>::template node<Slot>());
    constexpr hash_t id = node::id;
    if constexpr (replacements<hoisting_policy>::template keeps_effects<Slot>) {
      using variable = decltype(seen_from_outside<declaration_of<node>, scope>());
      return list_of_nodes(replacement<id, Slot>(), read_at<variable>(start_token));
    } else {
      return list_of_nodes(replacement<id, Slot>(), node{});
    }
  }

  // A capture is the mp_list of a parameter and the operand that it stands for.
  template <int... Slot> static constexpr auto all_captured(std::integer_sequence<int, Slot...>) {
    return mp::mp_unique<mp::mp_list<decltype(captured<Slot>())...>>{};
  }
};

template <class Capture> using captured_parameter = mp::mp_first<Capture>;
template <class Capture> using captured_operand = mp::mp_second<Capture>;
template <class Capture> using is_layer_operand =
    mp::mp_bool<info_of<captured_parameter<Capture>>.op->variable != nullptr>;

// The run-time extents of a body that it does not bind itself. As operands, they make the loop wait for their values.
template <hash_t Body> struct outer_extents {
  static constexpr constexpr_vector<hash_t> collect(const node_info& body) {
    const flat_graph graph(body);
    constexpr_vector<hash_t> bound, outer_ids;
    hash_index seen;
    const auto add_outer = [&](const extent& length) {
      for (int i = 0; i < length.degree; ++i) {
        bool outer = length.symbols[i]->kind != symbol_kind::fixed;
        for (const hash_t dim : bound) outer = outer && !depends_on(*length.symbols[i], dim);
        if (outer && seen.insert(length.symbols[i]->id) == outer_ids.size()) outer_ids.push(length.symbols[i]->id);
      }
    };
    for (int n = 0; n < graph.size(); ++n) {
      if ((graph.op(n).options & option::binds_extent) != 0) bound.push(graph.op(n).named_extent.symbols[0]->id);
    }
    for (const flat_node& node : graph.nodes) {
      add_outer(node.source->op->named_extent);
      for (int axis = 0; axis < node.source->shape->rank; ++axis) add_outer(node.source->shape->axes[axis]);
    }
    return outer_ids;
  }

  static constexpr int max_extents = 255;
  static constexpr static_vector<hash_t, max_extents> value{collect(definition_of<Body>::value)};

  template <int I> static constexpr auto node() {
    constexpr hash_t id = value.items[I];
    constexpr auto dim = registry::find<id>::dim;
    return extent_as<std::int64_t, dim>();
  }

  template <int... I> static constexpr auto nodes(std::integer_sequence<int, I...>) {
    return mp::mp_list<decltype(node<I>())...>{};
  }
};

// Stands for the body's writes to one variable in the order of the graph around the loop.
template <class Declaration> struct loop_write_op {
  static constexpr operation describe() {
    return {.kind = op_kind::write,
            .name = "loop",
            .tag = mix(hash_text("loop write"), Declaration::info.id),
            .options = option::done_by_loop,
            .traits = trait::writes | trait::needs_session,
            .label = Declaration::info.name,
            .variable = &Declaration::info};
  }
};

// The draws of a loop's body depend on where in the program the loop is.
struct loop_site_op {
  static constexpr operation describe() {
    return {.kind = op_kind::random_key, .name = "loop site", .options = option::site_only, .traits = trait::draws};
  }
};

template <bool Draws> constexpr auto site_operands() {
  if constexpr (Draws) {
    return list_of_nodes(make<loop_site_op, std::int64_t, shape<>>(start_token));
  } else {
    return mp::mp_list<>{};
  }
}

constexpr bool can_fail(const node_info& body) {
  const flat_graph graph(body, trait::checks);
  for (const flat_node& node : graph.nodes) {
    if (may_fail(*node.source)) return true;
  }
  return false;
}

// Whether a body has moving statistics that it does not update itself. Those of a `repeat`'s layers do not count, since
// it passes them on.
constexpr bool has_pending_updates(const node_info& body, const char* scope) {
  const flat_graph graph(body, trait::has_pending_update | trait::writes);
  hash_index written;
  for (int n = 0; n < graph.size(); ++n) {
    if (is_write(graph.nodes[n].kind)) written.insert(graph.op(n).variable->id);
  }
  for (int n = 0; n < graph.size(); ++n) {
    const operation& op = graph.op(n);
    if ((op.traits & trait::has_pending_update) == 0) continue;
    if (op.variable == nullptr) return true;
    if (written.find(op.variable->id) == none && !range_of_layer(op.variable->name, scope)) return true;
  }
  return false;
}

struct any_variable {
  static constexpr bool through_initializers = false;
  static constexpr bool keeps(const variable_info&) { return true; }
};

template <hash_t Family, int First, class... X, int... I>
constexpr auto parameters_for(mp::mp_list<X...>, std::integer_sequence<int, I...>) {
  return mp::mp_list<decltype(make_parameter<Family, First + I>(X{}))...>{};
}

// A parameter with the type and shape of each node, numbered from First.
template <hash_t Family, int First = 0, class... X> constexpr auto parameters_for(mp::mp_list<X...> like) {
  return parameters_for<Family, First>(like, std::make_integer_sequence<int, sizeof...(X)>{});
}

// `loop` is the node itself, `done` the effect that runs it with its writes, and `outputs` the closed forms of the
// outputs.
template <class Loop, class Done, class Outputs> struct closed_loop {
  using loop = Loop;
  using done = Done;
  using outputs = Outputs;
};

template <class Scope, class... Declarations> constexpr auto outer_declarations(mp::mp_list<Declarations...>) {
  return mp::mp_list<decltype(seen_from_outside<Declarations, Scope>())...>{};
}

template <class Op, class Outputs, class... Operands, class... Written>
constexpr auto make_loop_node(mp::mp_list<Operands...>, mp::mp_list<Written...>) {
  // The body accesses the variables that it writes directly. These reads let gradients reach them.
  constexpr auto loop = make_effect<Op>(start_token, Operands{}..., read_at<Written>(start_token)...);
  using done = decltype(make_effect<group_op>(loop, make_effect<loop_write_op<Written>>(start_token, loop)...));
  return closed_loop<std::remove_const_t<decltype(loop)>, done, Outputs>{};
}

// The iterations follow the writes that the operands reach, so hoisted reads must follow them too. The layers of a
// `repeat` follow only what they use.
template <class Form, class Explicit, class... X>
constexpr auto after_operand_writes(Explicit explicit_operands, mp::mp_list<X...> captured) {
  if constexpr (std::is_void_v<typename Form::layers> && has_trait<trait::writes, Explicit>) {
    return mp::mp_list<decltype(substitute(X{}, start_token, with_effects(start_token, explicit_operands)))...>{};
  } else {
    return captured;
  }
}

template <class Form> constexpr int essential_values(int carried) {
  if constexpr (std::is_void_v<typename Form::extended>) {
    return carried;
  } else {
    return Form::extended::essential;
  }
}

// All arguments are mp_lists of nodes. Parameters and Operands correspond, in the order of loop_op. Next has a node for
// each carried one, and Tests has one or none.
template <class Form, hash_t Family, int Level, int Scanned, class Parameters, class Operands, class Next,
          class Outputs, class Tests>
constexpr auto close_loop(Parameters, Operands explicit_operands, Next, Outputs, Tests) {
  using scope = typename Form::layers;
  constexpr int carried = mp::mp_size<Next>::value;
  constexpr int outputs = mp::mp_size<Outputs>::value;
  constexpr hash_t open = id_of_group(mp::mp_append<Next, Outputs, Tests>{});
  using policy = hoisting_policy<open, Family, Form>;
  using body = decltype(rewrite<policy>());
  constexpr hash_t body_id = body::id;
  using closed = inputs_with<body_id>;
  constexpr unsigned traits =
      info_of<body>.traits & ~trait::uses_token &
      ~(has_pending_updates(info_of<body>, policy::body().scope) ? 0 : trait::has_pending_update);
  constexpr bool draws = (traits & trait::draws) != 0;

  using captures = decltype(policy::all_captured(replaced_slots<policy>{}));
  using stacks = mp::mp_copy_if<captures, is_layer_operand>;
  using hoisted = mp::mp_remove_if<captures, is_layer_operand>;
  using extents =
      decltype(outer_extents<body_id>::nodes(std::make_integer_sequence<int, outer_extents<body_id>::value.size>{}));
  using implicit_operands = mp::mp_append<extents, decltype(site_operands<draws>())>;
  constexpr hash_t fixed_family = mix(Family, 1);
  constexpr int slots = replacements<policy>::value.size;
  constexpr int first_fixed = carried + Scanned;
  constexpr hash_t parameters =
      id_of_group(mp::mp_append<mp::mp_take_c<Parameters, first_fixed>, mp::mp_transform<captured_parameter, stacks>,
                                mp::mp_drop_c<Parameters, first_fixed>, mp::mp_transform<captured_parameter, hoisted>,
                                decltype(parameters_for<fixed_family, slots>(implicit_operands{}))>{});
  using operands = mp::mp_append<mp::mp_take_c<Operands, first_fixed>, mp::mp_transform<captured_operand, stacks>,
                                 mp::mp_drop_c<Operands, first_fixed>,
                                 decltype(after_operand_writes<Form>(group_of(explicit_operands),
                                                                     mp::mp_transform<captured_operand, hoisted>{})),
                                 implicit_operands>;

  constexpr hash_t next = id_of_group(sublist<closed, 0, carried>{});
  constexpr hash_t effects = id_of_group(sublist<closed, 0, carried + outputs>{});
  constexpr hash_t test = mp::mp_empty<Tests>::value ? 0 : id_of_group(mp::mp_drop_c<closed, carried + outputs>{});
  // Without this flag, two such loops would need a copy of all that the first writes, in case the second fails.
  constexpr bool safe = !std::is_void_v<scope> && (traits & trait::writes) != 0 && !can_fail(info_of<body>);
  constexpr unsigned flags = Form::flags | (draws ? loop_flag::draws : 0) | (safe ? loop_flag::safe : 0);
  constexpr int essential = essential_values<Form>(carried), scanned = Scanned + int{mp::mp_size<stacks>::value};
  constexpr auto length = Form::length;
  using op = loop_op<parameters, next, effects, test, essential, scanned, length, flags, traits, Level + 1, scope>;
  return make_loop_node<op, sublist<closed, carried, outputs>>(
      operands{}, outer_declarations<scope>(select_variables<any_variable>(body{})));
}

}  // namespace weft::detail
