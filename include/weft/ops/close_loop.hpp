// Turns the graph that a loop's function built into a closed body. What is the same in every iteration is computed
// once, outside, and becomes an operand.
#pragma once

#include <weft/graph/clock.hpp>
#include <weft/graph/declaration.hpp>
#include <weft/graph/rewrite.hpp>
#include <weft/graph/substitute.hpp>
#include <weft/ops/group.hpp>
#include <weft/ops/loop_op.hpp>

namespace weft::detail {

class capture_search {
 public:
  constexpr capture_search(flat_graph& graph, const record& root, hash_t family)
      : graph_(graph), in_iteration_(graph.add(root) + 1), varies_(graph.size()) {
    for (int n = 0; n < graph.size(); ++n) {
      in_iteration_[n] = graph.nodes[n].source->id == start.id || any_input(n, in_iteration_);
      if (in_iteration_[n] && is_write(graph.nodes[n].what)) written_.insert(graph.op(n).variable->name_id);
    }
    // An extent may be used by nodes that come before its `take`.
    for (int known = -1; known < varying_extents_.size();) {
      known = varying_extents_.size();
      for (int n = 0; n < graph.size(); ++n) {
        if (!varies_[n]) examine(n, family);
      }
    }
  }

  [[nodiscard]] constexpr action decide(int n) const {
    const record& node = *graph_.nodes[n].source;
    if (has_default(node)) return action::replace;  // a feed could not reach it in the body
    const bool timed = (node.traits & trait::timed) != 0;
    // A check must not leave a branch that some iterations do not take.
    const bool stays = varies_[n] || (branches_ && in_iteration_[n] && (node.traits & trait::checks) != 0);
    if (stays) return node.what == role::read && !is_written(n) ? action::replace_timed : action::rebuild;
    if (node.type == dtype::nothing) return timed && !in_iteration_[n] ? action::drop : action::rebuild;
    const bool free = is_index_map(node.what) || (node.what >= role::constant && node.what <= role::extent_value);
    return free ? action::rebuild : action::replace;
  }

 private:
  constexpr void examine(int n, hash_t family) {
    const record& node = *graph_.nodes[n].source;
    varies_[n] = (is_stand_in_of(family, node) || any_input(n, varies_) || is_renewed(n) || has_varying_size(node)) &&
                 !has_default(node);
    if (!varies_[n]) return;
    branches_ = branches_ || node.what == role::cond;
    if ((node.op->options & option::binds) != 0) varying_extents_.push(node.op->where.symbols[0]->id);
  }

  [[nodiscard]] constexpr bool has_varying_size(const record& node) const {
    for (const hash_t dim : varying_extents_) {
      for (int axis = -1; axis < node.shape->rank; ++axis) {
        const extent& e = axis < 0 ? node.op->where : node.shape->axes[axis];
        for (int i = 0; i < e.degree; ++i) {
          if (depends_on(*e.symbols[i], dim)) return true;
        }
      }
    }
    return false;
  }

  [[nodiscard]] constexpr bool any_input(int n, const table<bool>& flags) const {
    for (int k = 0; k < graph_.nodes[n].arity; ++k) {
      if (flags[graph_.input(n, k)]) return true;
    }
    return false;
  }

  [[nodiscard]] constexpr bool is_written(int n) const { return written_.find(graph_.op(n).variable->name_id) != none; }

  [[nodiscard]] constexpr bool is_renewed(int n) const {
    const role what = graph_.nodes[n].what;
    if (first_value_input(what) == 0 || !in_iteration_[graph_.input(n, 0)]) return false;
    return what == role::read
               ? is_written(n)
               : what == role::random_key || is_write(what) || (graph_.op(n).options & option::fresh) != 0;
  }

  const flat_graph& graph_;
  table<bool> in_iteration_;  // is on the iteration's clock, and not held by a `let` around the loop
  table<bool> varies_;
  table<hash_t> varying_extents_;
  hash_index written_;
  bool branches_ = false;
};

template <hash_t Root, hash_t Family> struct closing : capture_search {
  static constexpr hash_t root = Root;
  constexpr explicit closing(flat_graph& graph) : capture_search(graph, definition_of<Root>::value, Family) {}

  template <hash_t Id, int Slot> static constexpr auto replacement() {
    constexpr hash_t family = mix(Family, 1);
    return stand_in<family, Slot>(node_with<Id>());
  }

  template <int Slot> static constexpr auto captured() {
    using node = decltype(replacements<closing>::template node<Slot>());
    if constexpr (replacements<closing>::template is_timed<Slot>) {
      return read_at<declaration_of<node>>(start);
    } else {
      return node{};
    }
  }

  template <int... Slot> static constexpr auto all_captured(std::integer_sequence<int, Slot...>) {
    return mp::mp_list<decltype(captured<Slot>())...>{};
  }
};

// The run-time extents of a body that it does not bind itself. As operands, they make the loop wait for their values.
template <hash_t Body> struct outer_extents {
  static constexpr table<hash_t> collect() {
    const flat_graph graph(definition_of<Body>::value);
    table<hash_t> bound, found;
    hash_index seen;
    const auto note = [&](const extent& e) {
      for (int i = 0; i < e.degree; ++i) {
        bool outer = e.symbols[i]->kind != symbol_kind::fixed;
        for (const hash_t dim : bound) outer = outer && !depends_on(*e.symbols[i], dim);
        if (outer && seen.insert(e.symbols[i]->id) == found.size()) found.push(e.symbols[i]->id);
      }
    };
    for (int n = 0; n < graph.size(); ++n) {
      if ((graph.op(n).options & option::binds) != 0) bound.push(graph.op(n).where.symbols[0]->id);
    }
    for (const flat_node& node : graph.nodes) {
      note(node.source->op->where);
      for (int axis = 0; axis < node.source->shape->rank; ++axis) note(node.source->shape->axes[axis]);
    }
    return found;
  }

  static constexpr frozen<hash_t, 255> value{collect()};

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
    return {.what = role::write,
            .name = "loop",
            .tag = mix(hash_text("loop write"), Declaration::info.id),
            .options = option::delegated,
            .traits = trait::writes | trait::needs_session,
            .label = Declaration::info.name,
            .variable = &Declaration::info};
  }
};

// The draws of a loop's body depend on where in the program the loop is.
struct loop_site_op {
  static constexpr operation describe() {
    return {.what = role::random_key, .name = "loop site", .options = option::site, .traits = trait::draws};
  }
};

template <bool Draws> constexpr auto site_operands() {
  if constexpr (Draws) {
    return list_of_nodes(make<loop_site_op, std::int64_t, shape<>>(start));
  } else {
    return mp::mp_list<>{};
  }
}

// Whether a body has moving statistics that it does not update itself.
constexpr bool leaves_updates(const record& body) {
  const flat_graph graph(body, trait::updates | trait::writes);
  hash_index written;
  for (int n = 0; n < graph.size(); ++n) {
    if (is_write(graph.nodes[n].what)) written.insert(graph.op(n).variable->id);
  }
  for (int n = 0; n < graph.size(); ++n) {
    const operation& op = graph.op(n);
    if ((op.traits & trait::updates) != 0 && (op.variable == nullptr || written.find(op.variable->id) == none))
      return true;
  }
  return false;
}

struct any_variable {
  static constexpr bool through_initializers = false;
  static constexpr bool keeps(const variable_info&) { return true; }
};

template <hash_t Family, int First, class... X, int... I>
constexpr auto stand_ins_for(mp::mp_list<X...>, std::integer_sequence<int, I...>) {
  return mp::mp_list<decltype(stand_in<Family, First + I>(X{}))...>{};
}

template <hash_t Family, int First = 0, class... X> constexpr auto stand_ins_for(mp::mp_list<X...> like) {
  return stand_ins_for<Family, First>(like, std::make_integer_sequence<int, sizeof...(X)>{});
}

// The loop; what runs it with its writes; and the closed forms of the nodes that were asked for.
template <class Loop, class Done, class Outputs> struct closed_loop {
  using loop = Loop;
  using done = Done;
  using outputs = Outputs;
};

template <class Op, class Outputs, class... Operands, class... Written>
constexpr auto place_loop(mp::mp_list<Operands...>, mp::mp_list<Written...>) {
  // The reads let gradients reach the variables that the body reads by itself.
  constexpr auto loop = make_effect<Op>(start, Operands{}..., read_at<Written>(start)...);
  using done = decltype(make_effect<group_op>(loop, make_effect<loop_write_op<Written>>(start, loop)...));
  return closed_loop<std::remove_const_t<decltype(loop)>, done, Outputs>{};
}

// The iterations follow the writes that the operands reach, so the reads that are taken out of them must too.
template <class Given, class... X> constexpr auto following(Given given, mp::mp_list<X...> captured) {
  if constexpr (has_trait<trait::writes, Given>) {
    return mp::mp_list<decltype(substitute(X{}, start, with_effects(start, given)))...>{};
  } else {
    return captured;
  }
}

// All arguments are mp_lists of nodes. Tests has one or none.
template <hash_t Family, int Level, int Scanned, auto Length, unsigned Flags, class StandIns, class Operands,
          class Next, class Outputs, class Tests>
constexpr auto close_loop(StandIns, Operands given, Next, Outputs, Tests) {
  constexpr int carried = mp::mp_size<Next>::value;
  constexpr int outputs = mp::mp_size<Outputs>::value;
  constexpr hash_t open = id_of_group(mp::mp_append<Next, Outputs, Tests>{});
  using policy = closing<open, Family>;
  using body = decltype(rewrite<policy>());
  constexpr hash_t body_id = body::id;
  using closed = inputs_with<body_id>;
  constexpr unsigned traits =
      record_of<body>.traits & ~trait::timed & ~(leaves_updates(record_of<body>) ? 0 : trait::updates);
  constexpr bool draws = (traits & trait::draws) != 0;

  using captured = decltype(following(group_of(given), policy::all_captured(replaced_slots<policy>{})));
  using extents =
      decltype(outer_extents<body_id>::nodes(std::make_integer_sequence<int, outer_extents<body_id>::value.size>{}));
  using site = decltype(site_operands<draws>());
  using fixed = mp::mp_append<captured, extents, site>;

  constexpr hash_t fixed_family = mix(Family, 1);
  constexpr hash_t stand_ins = id_of_group(mp::mp_append<StandIns, decltype(stand_ins_for<fixed_family>(fixed{}))>{});
  constexpr hash_t next = id_of_group(sublist<closed, 0, carried>{});
  constexpr hash_t effects = id_of_group(sublist<closed, 0, carried + outputs>{});
  constexpr hash_t test = mp::mp_empty<Tests>::value ? 0 : id_of_group(mp::mp_drop_c<closed, carried + outputs>{});
  constexpr unsigned flags = Flags | (draws ? loop_flag::draws : 0);
  using op = loop_op<stand_ins, next, effects, test, carried, Scanned, Length, flags, traits, Level + 1>;
  return place_loop<op, sublist<closed, carried, outputs>>(mp::mp_append<Operands, fixed>{},
                                                           select_variables<any_variable>(body{}));
}

}  // namespace weft::detail
