// A node's type names its definition by a hash. Nested types would grow exponentially with sharing.
#pragma once

#include <boost/mp11/algorithm.hpp>
#include <initializer_list>
#include <type_traits>
#include <weft/graph/record.hpp>
#include <weft/shape/refuse.hpp>
#include <weft/support/registry.hpp>

namespace weft {
namespace detail {

namespace mp = boost::mp11;

template <class Target, class Value> struct feed {
  Value&& value;
};

}  // namespace detail

// A symbolic tensor. T is void if the node only has effects.
template <class T, class Shape, detail::hash_t Id> struct expr {
  using value_type = T;
  using shape_type = Shape;
  static constexpr detail::hash_t id = Id;

  // `x = value` is a feed for session.run.
  template <class Value>
    requires(!std::is_same_v<std::remove_cvref_t<Value>, expr>)
  [[nodiscard]] constexpr detail::feed<expr, Value> operator=(Value&& value) const {  // NOLINT(*-assign-operator)
    return {static_cast<Value&&>(value)};
  }
};

namespace detail {

template <class E> inline constexpr bool is_node = false;
template <class T, class Shape, hash_t Id> inline constexpr bool is_node<expr<T, Shape, Id>> = true;

template <class Op> struct described {
  using type = Op;
  static constexpr operation info = Op::describe();
  static_assert(sizeof(registry::define<info.tag, described>) > 0);
};

template <hash_t Tag> using operation_with = typename registry::find<Tag>::type;
template <hash_t Id> using definition_of = registry::find<Id>;

constexpr made_of source_of(const record& self) {
  if (self.type != dtype::float32) return made_of::tensors;
  if (self.what == role::constant) return self.op->source;
  if (self.what < role::alias || has_default(self)) return made_of::tensors;
  if (self.what == role::alias || self.what == role::depend) return self.inputs[0]->source;
  int greatest = none;
  for (int i = 0; i < self.arity; ++i) {
    if (self.inputs[i]->type == dtype::float32) greatest = larger(greatest, static_cast<int>(self.inputs[i]->source));
  }
  return greatest == none ? made_of::tensors : static_cast<made_of>(greatest);
}

constexpr record link(record self) {
  self.source = source_of(self);
  self.traits = self.op->traits;
  self.level = self.op->level;
  for (int i = 0; i < self.arity; ++i) {
    const record& input = *self.inputs[i];
    self.traits |= input.traits;
    self.weight += input.weight;
    if (input.level > self.level) self.level = input.level;
  }
  if (self.weight > max_weight) self.weight = max_weight;
  return self;
}

template <class Self, class Op, class... Inputs> struct definition {
  using self = Self;
  using op = Op;
  using inputs = mp::mp_list<Inputs...>;
  static constexpr const record* linked[sizeof...(Inputs) + 1] = {&definition_of<Inputs::id>::value..., nullptr};
  static constexpr record value =
      link({Self::id, &described<Op>::info, described<Op>::info.what, dtype_code<typename Self::value_type>,
            &measured<typename Self::shape_type>::value, measured<typename Self::shape_type>::id,
            measured<typename Self::shape_type>::empty, sizeof...(Inputs), linked, 0, 0, 1});
};

template <class Op, class T, class Shape> inline constexpr hash_t signature =
    hash({described<Op>::info.tag, static_cast<hash_t>(dtype_code<T>), measured<Shape>::id});

// A function with a local constant, not a class with a member type: nvcc follows the spelling of typedefs and of
// template arguments through every ancestor.
template <class Op, class T, auto... E, class... Inputs> constexpr auto make_in(T*, shape<E...>, Inputs...) {
  constexpr hash_t id = hash({signature<Op, T, shape<E...>>, Inputs::id...});
  static_assert(sizeof(registry::define<id, definition<expr<T, shape<E...>, id>, Op, Inputs...>>) > 0);
  static_assert(definition_of<id>::value.id == id);  // linked now, so that nothing recurses deeply later
  return expr<T, shape<E...>, id>{};
}

// Deducing the type and extents anew drops their spelling, which would mention every earlier shape.
template <class Op, class T, class Shape, class... Inputs> constexpr auto make(Inputs...) {
  return decltype(make_in<Op>(static_cast<T*>(nullptr), Shape{}, Inputs{}...)){};
}

template <class E> inline constexpr const record& record_of = definition_of<E::id>::value;
template <class E> using op_of = typename definition_of<E::id>::op;

template <hash_t Id> constexpr auto node_with() { return typename definition_of<Id>::self{}; }

template <int I, class E> constexpr auto input_of(E) { return mp::mp_at_c<typename definition_of<E::id>::inputs, I>{}; }

// Not a fold expression, which Clang limits to 256 operands.
constexpr bool any_of(std::initializer_list<bool> flags) {
  for (const bool flag : flags) {
    if (flag) return true;
  }
  return false;
}

template <unsigned Traits, class... E> inline constexpr bool has_trait =
    any_of({((record_of<E>.traits & Traits) != 0)...});

template <class... E> inline constexpr bool any_invalid = any_of({std::is_same_v<std::remove_cvref_t<E>, invalid>...});

}  // namespace detail
}  // namespace weft
