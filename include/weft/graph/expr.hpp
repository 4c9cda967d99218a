/// @file
/// The type of a node of a graph, and how nodes are made and looked up.
#pragma once

#include <boost/mp11/algorithm.hpp>
#include <initializer_list>
#include <type_traits>
#include <weft/core/detail/diagnose.hpp>
#include <weft/detail/ir/node_info.hpp>
#include <weft/detail/support/registry.hpp>

namespace weft {
namespace detail {

namespace mp = boost::mp11;

template <class Target, class Value> struct feed {
  Value&& value;
};

}  // namespace detail

/// A symbolic tensor: a node of a graph. It is an empty object, which operations return and `auto` variables hold.
/// Equal definitions have one type, and so are one node.
/// @tparam T the element type, or `void` if the node only has effects
/// @tparam Shape a `shape`
/// @tparam Id a hash of the node's operation, element type, shape and inputs
template <class T, class Shape, detail::hash_t Id> struct expr {
  using value_type = T;                     ///< The element type.
  using shape_type = Shape;                 ///< The shape.
  static constexpr detail::hash_t id = Id;  ///< The hash that names the node's definition.

  /// Makes a feed for `session::run`, written `x = value`. Nothing is assigned.
  /// @param value a tensor, a view, a concrete expression, or a number for a scalar
  /// @return a feed, which holds a reference to `value`
  template <class Value>
    requires(!std::is_same_v<std::remove_cvref_t<Value>, expr>)
  [[nodiscard]] constexpr detail::feed<expr, Value> operator=(Value&& value) const {  // NOLINT(*-assign-operator)
    return {static_cast<Value&&>(value)};
  }
};

namespace detail {

template <class E> inline constexpr bool is_node = false;
template <class T, class Shape, hash_t Id> inline constexpr bool is_node<expr<T, Shape, Id>> = true;

// An operation type's description, computed once. It also registers the type under its tag.
template <class Op> struct described {
  using type = Op;
  static constexpr operation info = Op::describe();
  static_assert(sizeof(registry::define<info.tag, described>) > 0);
};

template <hash_t Tag> using operation_with = typename registry::find<Tag>::type;
template <hash_t Id> using definition_of = registry::find<Id>;

// What all nodes of one element type and shape have in common.
struct node_form {
  dtype type;
  const shape_value* shape;
  hash_t shape_id;
  bool empty;
};

template <class T, class Shape> inline constexpr node_form form_of{.type = dtype_code<T>,
                                                                   .shape = &shape_info<Shape>::value,
                                                                   .shape_id = shape_info<Shape>::id,
                                                                   .empty = shape_info<Shape>::empty};

// What a float32 node is computed from.
constexpr made_of source_of(const operation* op, const node_info* const* inputs, int arity) {
  const op_kind kind = op->kind;
  if (kind == op_kind::constant) return op->source;
  if (!traits_of(kind).derives_value || (op->traits & trait::has_default) != 0) return made_of::tensors;
  if (kind == op_kind::alias || kind == op_kind::depend) return inputs[0]->source;
  made_of result = made_of::tensors;  // unless an input is float32
  for (int i = 0; i != arity; ++i) {
    if (inputs[i]->type != dtype::float32) continue;
    const made_of input = inputs[i]->source;
    if (input == made_of::tensors) return input;
    if (result != made_of::rounded_integers && (result == made_of::tensors || input != made_of::exact_literals))
      result = input;
  }
  return result;
}

constexpr node_info make_node_info(hash_t id, const operation* op, const node_form* form,
                                   const node_info* const* inputs, int arity) {
  unsigned traits = op->traits;
  int level = op->level, tree_size = 1, heaviest = 0;
  for (int i = 0; i != arity; ++i) {
    const node_info* const input = inputs[i];
    traits |= input->traits;
    const int weight = input->weight;
    tree_size += weight;
    if (weight > heaviest) heaviest = weight;
    if (input->level > level) level = input->level;
  }
  return {.id = id,
          .op = op,
          .kind = op->kind,
          .type = form->type,
          .shape = form->shape,
          .shape_id = form->shape_id,
          .empty = form->empty,
          .arity = arity,
          .inputs = inputs,
          .traits = traits,
          .level = level,
          .weight = tree_size <= max_tree_weight ? tree_size : max(max_tree_weight, heaviest + 2 * arity),
          .source = form->type == dtype::float32 ? source_of(op, inputs, arity) : made_of::tensors};
}

// What the registry holds under a node's id. The node's own type has only the id, since types that held their inputs
// would grow exponentially with sharing.
template <class Node, class Op, class... Inputs> struct definition {
  using node_type = Node;
  using op = Op;
  using inputs = mp::mp_list<Inputs...>;
  static constexpr hash_t input_ids[sizeof...(Inputs) + 1] = {Inputs::id..., 0};
  static constexpr const node_info* input_infos[sizeof...(Inputs) + 1] = {&definition_of<Inputs::id>::value...,
                                                                          nullptr};
  static constexpr node_info value =
      make_node_info(Node::id, &described<Op>::info, &form_of<typename Node::value_type, typename Node::shape_type>,
                     input_infos, sizeof...(Inputs));
};

template <class Op, class T, class Shape> inline constexpr hash_t signature =
    hash({described<Op>::info.tag, static_cast<hash_t>(dtype_code<T>), shape_info<Shape>::id});

#ifdef __CUDACC__
// nvcc follows the spelling of typedefs and of template arguments through every ancestor. So the id is a function's
// local constant, and the type and extents are deduced anew.
template <class Op, class T, auto... E, class... Inputs> constexpr auto make_from_deduced(T*, shape<E...>, Inputs...) {
  constexpr hash_t id = hash({signature<Op, T, shape<E...>>, Inputs::id...});
  static_assert(sizeof(registry::define<id, definition<expr<T, shape<E...>, id>, Op, Inputs...>>) > 0);
  [[maybe_unused]] const node_info* linked_now =
      &definition_of<id>::value;  // to read it, nvcc would copy all ancestors
  return expr<T, shape<E...>, id>{};
}
#endif

// Defines the node with this operation, element type, shape and inputs. It checks nothing.
template <class Op, class T, class Shape, class... Inputs> constexpr auto make(Inputs...) {
#ifdef __CUDACC__
  return decltype(make_from_deduced<Op>(static_cast<T*>(nullptr), Shape{}, Inputs{}...)){};
#else
  constexpr hash_t id = hash({signature<Op, T, Shape>, Inputs::id...});
  static_assert(sizeof(registry::define<id, definition<expr<T, Shape, id>, Op, Inputs...>>) > 0);
  static_assert(definition_of<id>::value.id == id);  // linked now, so that nothing recurses deeply later
  return expr<T, Shape, id>{};
#endif
}

template <class E> inline constexpr const node_info& info_of = definition_of<E::id>::value;
template <class E> using op_of = typename definition_of<E::id>::op;

template <hash_t Id> constexpr auto node_with() { return typename definition_of<Id>::node_type{}; }

template <int I, class E> constexpr auto input_of(E) {
  constexpr hash_t id = definition_of<E::id>::input_ids[I];
  return typename definition_of<id>::node_type{};
}

// Not a fold expression, which Clang limits to 256 operands.
constexpr bool any_true(std::initializer_list<bool> flags) {
  for (const bool flag : flags) {
    if (flag) return true;
  }
  return false;
}

// Whether one of the nodes has one of the traits.
template <unsigned Traits, class... E> inline constexpr bool has_trait =
    any_true({((info_of<E>.traits & Traits) != 0)...});

template <class... E> inline constexpr bool any_invalid =
    any_true({std::is_same_v<std::remove_cvref_t<E>, invalid>...});

}  // namespace detail
}  // namespace weft
