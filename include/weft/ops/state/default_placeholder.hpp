/// @file
/// Placeholders that need not be fed.
#pragma once

#include <weft/graph/detail/rewrite.hpp>
#include <weft/graph/detail/search.hpp>
#include <weft/graph/placeholder.hpp>
#include <weft/ops/control/group.hpp>
#include <weft/ops/shape/fill.hpp>

namespace weft {
namespace detail {

// An alias of the fallback. A run that feeds it uses a rewritten graph, with the plain placeholder in its place.
template <hash_t Placeholder> struct default_op {
  static constexpr operation describe() {
    return {.kind = op_kind::alias,
            .name = "placeholder",
            .tag = mix(hash_text("default"), Placeholder),
            .options = option::gradient_source,
            .traits = trait::has_default | trait::needs_session,
            .label = definition_of<Placeholder>::value.op->label,
            .key = Placeholder};
  }
};

template <class Placeholder> struct default_rule : rule {
  WEFT_DETAIL_NAMED("placeholder_with_default")
  template <class X> static constexpr auto build(auto, X x) {
    using declared = shape_of<Placeholder>;
    if constexpr (!broadcasts_to(value_of<shape_of<X>>, value_of<declared>)) {
      return diagnose<default_rule, diagnostic::broadcast, declared, shape_of<X>>();
    } else {
      constexpr hash_t id = Placeholder::id;
      return make<default_op<id>, dtype_of<X>, declared>(
          broadcast_unchecked<declared>(conform<default_rule, declared, true>(x)));
    }
  }
};

// The plain placeholder that a feed for x gives its value to.
template <class X> constexpr auto feed_target(X x) {
  if constexpr (has_default(info_of<X>)) {
    constexpr hash_t id = info_of<X>.op->key;
    return node_with<id>();
  } else {
    return x;
  }
}

// The rewrite that replaces the defaults of the placeholders Fed.
template <hash_t Root, hash_t... Fed> struct feed_defaults_policy {
  static constexpr hash_t root = Root;
  const flat_graph& graph;

  constexpr explicit feed_defaults_policy(flat_graph& flattened) : graph(flattened) {}

  [[nodiscard]] constexpr action decide(int n) const {
    const node_info& node = *graph.nodes[n].source;
    if ((node.traits & trait::has_default) == 0) return action::keep;
    return has_default(node) && ((node.op->key == Fed) || ...) ? action::replace : action::rebuild;
  }

  template <hash_t Id, int> static constexpr auto replacement() { return feed_target(node_with<Id>()); }
};

// The fetches as a run with these feeds computes them.
template <class... E, class... Fed> constexpr auto with_fed_defaults(mp::mp_list<E...> fetches, mp::mp_list<Fed...>) {
  if constexpr (any_invalid<E..., Fed...>) {
    return fetches;
  } else if constexpr (sizeof...(Fed) == 0 || !has_trait<trait::has_default, E...>) {
    return fetches;
  } else {
    constexpr hash_t root = decltype(group_of(fetches))::id;
    constexpr hash_t fed = decltype(rewrite<feed_defaults_policy<root, Fed::id...>>())::id;
    return inputs_with<fed>{};
  }
}

}  // namespace detail

/// A placeholder that has a fallback in the runs that do not feed it.
/// @tparam Name its name
/// @tparam T the element type
/// @tparam Extents the shape
/// @param fallback a literal, or a symbolic tensor that broadcasts to the shape
/// @return [Extents...]
/// @refuses a fallback of another element type, or one that does not broadcast
template <detail::name Name, element T, extent_argument auto... Extents, operand X>
constexpr auto placeholder_with_default(X fallback) {
  const auto plain = detail::make_placeholder<T>(detail::spell<Name>(), detail::declared_shape<Extents...>());
  return detail::call<detail::default_rule<std::remove_const_t<decltype(plain)>>>(plain, fallback);
}

}  // namespace weft
