// Reverse mode on types: one instantiation for each edge. A gradient is an ordinary graph, so it has gradients too.
#pragma once

#include <tuple>
#include <utility>
#include <weft/autodiff/detail/tape.hpp>
#include <weft/ops/control/cond.hpp>
#include <weft/ops/control/detail/cotangents.hpp>
#include <weft/ops/reduction/reduce.hpp>

namespace weft {
namespace detail {

template <hash_t Y, int Capacity> inline constexpr frozen_tape<Capacity> tape_attempt{tape(definition_of<Y>::value)};

// The graph is walked again only if the guessed capacity was too small.
template <hash_t Y> struct tape_of {
  static constexpr int guess = 8 + definition_of<Y>::value.weight;
  static constexpr int capacity = max(guess, tape_attempt<Y, guess>.needed());
  static constexpr const auto& value = tape_attempt<Y, capacity>;
};

template <hash_t Y> struct tape_entries {
  using item_type = tape_entry;
  static constexpr auto value = static_copy<tape_of<Y>::value.entries.size>(tape_of<Y>::value.entries.items);
};

template <hash_t Y> struct tape_results {
  static constexpr auto value = static_copy<tape_of<Y>::value.results.size>(tape_of<Y>::value.results.items);

  static constexpr int sum_for(hash_t source) {
    constexpr auto slots = static_cast<hash_t>(value.size);
    for (hash_t slot = source % slots; value.items[slot].sum != none; slot = (slot + 1) % slots) {
      if (value.items[slot].source == source) return value.items[slot].sum;
    }
    return none;
  }
};

template <int I, class G, class Self, class Op, class... Inputs>
constexpr auto pull(G g, definition<Self, Op, Inputs...>*) {
  using gradient = decltype(Op::template gradient<I>(g, Self{}, Inputs{}...));
  constexpr hash_t input = definition<Self, Op, Inputs...>::input_ids[I];
  using input_shape = typename definition_of<input>::self::shape_type;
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

template <hash_t Y, int Inside, int Outside, class G> constexpr auto leave_branches(G g) {
  if constexpr (Inside == Outside) {
    return g;
  } else {
    constexpr tape_branch branch = tape_of<Y>::value.branches.items[Inside];
    constexpr hash_t predicate = branch.predicate;
    constexpr int parent = branch.parent;
    constexpr auto nothing = zeros_of<dtype_of<G>, shape_of<G>>();
    if constexpr (branch.taken) {
      return leave_branches<Y, parent, Outside>(cond_op::build(node_with<predicate>(), g, nothing));
    } else {
      return leave_branches<Y, parent, Outside>(cond_op::build(node_with<predicate>(), nothing, g));
    }
  }
}

template <hash_t Y, int Inside, int Outside, class... Key, class... G>
constexpr auto leave_branches(cotangents<cotangent<Key, G>...>) {
  return cotangents<cotangent<Key, decltype(leave_branches<Y, Inside, Outside>(G{}))>...>{};
}

template <hash_t Y, int Entry> constexpr auto running_sum() {
  if constexpr (Entry == seed_entry) {
    using y = typename definition_of<Y>::self;
    return decltype(spread_to<shape_of<y>>(typed<dtype_of<y>>(one))){};
  } else {
    constexpr tape_entry entry = item_of<tape_entries<Y>, Entry>();
    constexpr hash_t user = entry.user;
    constexpr int input = entry.input, user_sum = entry.user_sum, earlier = entry.earlier;
    using term = decltype(pull<input>(running_sum<Y, user_sum>(), static_cast<definition_of<user>*>(nullptr)));
    if constexpr (entry.inside != entry.outside) {
      constexpr int inside = entry.inside, outside = entry.outside;
      using guarded = decltype(leave_branches<Y, inside, outside>(term{}));
      if constexpr (earlier == none) {
        return guarded{};
      } else {
        return decltype(accumulated(running_sum<Y, earlier>(), guarded{})){};
      }
    } else if constexpr (earlier == none) {
      return term{};
    } else {
      return decltype(accumulated(running_sum<Y, earlier>(), term{})){};
    }
  }
}

// In tape order, so that depth never meets the limit on nested instantiation.
template <hash_t Y, int... Entry> constexpr auto sweep(std::integer_sequence<int, Entry...>) {
  constexpr std::size_t forced[] = {sizeof(running_sum<Y, Entry>())...};
  return forced[0] > 0;
}

template <hash_t Y> inline constexpr bool swept =
    sweep<Y>(std::make_integer_sequence<int, tape_entries<Y>::value.size>{});

// A gradient keeps y, for its effects and its variables. Only y says which effects run, because the gradient mentions
// forward nodes whichever branch they lie in.
struct gradient_of_op : passes_gradient {
  static constexpr operation describe() {
    return {.kind = op_kind::alias, .name = "gradient", .options = option::silent, .differentiable = 1};
  }
};

template <class Y> constexpr bool has_gradient_for(hash_t source) {
  return tape_results<Y::id>::sum_for(source) != none;
}

template <class Y, class X> constexpr auto bare_gradient(Y, X) {
  constexpr hash_t y = Y::id;
  constexpr int sum = tape_results<y>::sum_for(source_id(info_of<X>));
  if constexpr (sum == none) {
    return zeros_of<dtype_of<X>, shape_of<X>>();
  } else {
    static_assert(swept<y>);
    return running_sum<y, sum>();
  }
}

struct gradient_rule : rule {
  WEFT_DETAIL_NAMED("gradient")
  static constexpr domain accepts = domain::floating;
  static constexpr bool widens = false;
  static constexpr int auxiliary = 1;
  static constexpr domain auxiliary_accepts = domain::floating;

  template <class Y, class X> static constexpr auto build(Y y, X x) {
    if constexpr ((info_of<X>.op->options & option::source) == 0) {
      WEFT_DETAIL_DIAGNOSE("gradient: x must be a placeholder, a variable, or a value marked with watch<\"name\">(x)",
                           X);
    } else {
      return make<gradient_of_op, dtype_of<X>, shape_of<X>>(bare_gradient(y, x), y);
    }
  }
};

}  // namespace detail

// The gradient of the sum of y's elements with respect to x; zeros if y does not depend on x.
template <tensor_operand Y, tensor_operand X> constexpr auto gradient(const Y& y, const X& x) {
  if constexpr (!detail::any_invalid<Y, X> && (concrete<Y> || concrete<X>)) {
    WEFT_DETAIL_DIAGNOSE("gradient: takes symbolic tensors; for concrete ones, call it inside fuse", Y, X);
  } else {
    return detail::call<detail::gradient_rule>(y, x);
  }
}

// A std::tuple with the gradient for each x.
template <symbolic Y, symbolic... X> constexpr auto gradients([[maybe_unused]] Y y, X... x) {
  return std::make_tuple(weft::gradient(y, x)...);
}

template <symbolic Y, symbolic... X> constexpr auto gradients(Y y, std::tuple<X...>) {
  return weft::gradients(y, X{}...);
}

}  // namespace weft
