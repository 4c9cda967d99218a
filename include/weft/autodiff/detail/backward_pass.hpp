// Reverse mode on types: builds the adjoints that a tape lists, with one instantiation for each edge.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>
#include <weft/autodiff/detail/tape.hpp>
#include <weft/ops/control/cond.hpp>
#include <weft/ops/control/detail/cotangents.hpp>
#include <weft/ops/reduction/reduce.hpp>

namespace weft::detail {

template <hash_t Y, int Capacity>
inline constexpr static_tape<Capacity> tape_with_capacity{tape(definition_of<Y>::value)};

// The graph is walked again only if the guessed capacity was too small.
template <hash_t Y> struct tape_of {
  static constexpr int guess = 8 + definition_of<Y>::value.weight;
  static constexpr int capacity = max(guess, tape_with_capacity<Y, guess>.needed());
  static constexpr const auto& value = tape_with_capacity<Y, capacity>;
};

template <hash_t Y> struct tape_entries {
  using item_type = tape_entry;
  static constexpr auto value = static_copy<tape_of<Y>::value.entries.size>(tape_of<Y>::value.entries.items);
};

template <hash_t Y> struct tape_results {
  static constexpr auto value = static_copy<tape_of<Y>::value.results.size>(tape_of<Y>::value.results.items);

  // The entry that completes it, or `none`.
  static constexpr int adjoint_of(hash_t source) {
    return value.items[find_slot(value.items, value.size, source)].entry;
  }
};

// What the adjoint g of a node contributes to that of its input I, summed over the axes that were broadcast.
template <int I, class G, class Node, class Op, class... Inputs>
constexpr auto vector_jacobian_product(G g, definition<Node, Op, Inputs...>*) {
  using gradient = decltype(Op::template gradient<I>(g, Node{}, Inputs{}...));
  constexpr hash_t input = definition<Node, Op, Inputs...>::input_ids[I];
  using input_shape = typename definition_of<input>::node_type::shape_type;
  if constexpr (is_cotangents<gradient>) {
    return gradient{};
  } else if constexpr (std::is_same_v<typename gradient::shape_type, input_shape>) {
    return gradient{};  // as sum_to would give it, with an instantiation less
  } else {
    return sum_to<input_shape>(gradient{});
  }
}

constexpr auto accumulated(auto a, auto b) { return add_op::build(a, b); }

template <class... A, class... B> constexpr auto accumulated(cotangents<A...>, cotangents<B...>) {
  return cotangents<A..., B...>{};
}

// g where the branches of one path, from Inside up to Outside, are taken.
template <hash_t Y, int Inside, int Outside> constexpr auto leave_path(auto g, [[maybe_unused]] auto otherwise) {
  if constexpr (Inside == Outside) {
    return g;
  } else {
    constexpr tape_branch branch = tape_of<Y>::value.branches.items[Inside];
    constexpr hash_t predicate = branch.predicate;
    constexpr int parent = branch.parent;
    if constexpr (branch.taken) {
      return leave_path<Y, parent, Outside>(cond_op::build(node_with<predicate>(), g, otherwise), otherwise);
    } else {
      return leave_path<Y, parent, Outside>(cond_op::build(node_with<predicate>(), otherwise, g), otherwise);
    }
  }
}

// g where any path of the list Inside is taken, and zeros elsewhere.
template <hash_t Y, int Inside, int Outside, class G> constexpr auto leave_branches([[maybe_unused]] G g) {
  if constexpr (Inside == never) {
    return zeros_of<dtype_of<G>, shape_of<G>>();
  } else {
    constexpr int rest = tape_of<Y>::value.branches.items[Inside].otherwise;
    return leave_path<Y, Inside, Outside>(g, leave_branches<Y, rest, Outside>(g));
  }
}

template <hash_t Y, int Inside, int Outside, class... Key, class... G>
constexpr auto leave_branches(cotangents<cotangent<Key, G>...>) {
  return cotangents<cotangent<Key, decltype(leave_branches<Y, Inside, Outside>(G{}))>...>{};
}

// The sum that a tape entry stands for.
template <hash_t Y, int Entry> constexpr auto adjoint() {
  if constexpr (Entry == seed_entry) {
    using y = typename definition_of<Y>::node_type;
    return decltype(broadcast_unchecked<shape_of<y>>(typed<dtype_of<y>>(one))){};
  } else {
    constexpr tape_entry entry = item_of<tape_entries<Y>, Entry>();
    constexpr hash_t user = entry.user;
    constexpr int input = entry.input, user_adjoint = entry.user_adjoint, previous = entry.previous;
    using term = decltype(vector_jacobian_product<input>(adjoint<Y, user_adjoint>(),
                                                         static_cast<definition_of<user>*>(nullptr)));
    if constexpr (entry.inside != entry.outside) {
      constexpr int inside = entry.inside, outside = entry.outside;
      using guarded = decltype(leave_branches<Y, inside, outside>(term{}));
      if constexpr (previous == none) {
        return guarded{};
      } else {
        return decltype(accumulated(adjoint<Y, previous>(), guarded{})){};
      }
    } else if constexpr (previous == none) {
      return term{};
    } else {
      return decltype(accumulated(adjoint<Y, previous>(), term{})){};
    }
  }
}

// In tape order, so that depth never meets the limit on nested instantiation.
template <hash_t Y, int... Entry> constexpr auto sweep(std::integer_sequence<int, Entry...>) {
  constexpr std::size_t forced[] = {sizeof(adjoint<Y, Entry>())...};
  return forced[0] > 0;
}

template <hash_t Y> inline constexpr bool swept =
    sweep<Y>(std::make_integer_sequence<int, tape_entries<Y>::value.size>{});

template <class Y> constexpr bool has_gradient_for(hash_t source) {
  return tape_results<Y::id>::adjoint_of(source) != none;
}

// The gradient without y's effects.
template <class Y, class X> constexpr auto bare_gradient(Y, X) {
  constexpr hash_t y = Y::id;
  constexpr int entry = tape_results<y>::adjoint_of(source_id(info_of<X>));
  if constexpr (entry == none) {
    return zeros_of<dtype_of<X>, shape_of<X>>();
  } else {
    static_assert(swept<y>);
    return adjoint<y, entry>();
  }
}

}  // namespace weft::detail
