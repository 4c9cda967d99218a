// The members that tensors and views share, and the hook through which an expression is assigned to one.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <weft/core/detail/diagnose.hpp>
#include <weft/runtime/detail/elements.hpp>

namespace weft::detail {

// Hook: decltype(target_for(evaluating<X>{})) is the instruction set of this source file, once runtime/lazy.hpp has
// added its overload. It has no alias, since a compiler would remember an answer from before that.
template <class X> struct evaluating {};
struct no_target {};
no_target target_for(const auto&);

// Hook: evaluates an expression into a tensor or a view. runtime/lazy.hpp specializes it for every real target.
template <class Target> struct assignment_hook {
  template <class Destination, class Source> static void assign(Destination&, Source&&) {
    WEFT_DETAIL_REPORT("assignment: to compute, fill or convert a tensor, include <weft/weft.hpp>", Destination, Source)
  }
};

// Derived gives data(). The comment of weft::tensor describes these members to users.
template <class Derived, class Shape> class array_interface : public concrete_tag {
 public:
  using shape_type = Shape;
  static constexpr int rank = Shape::rank;

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(sizes().count()); }

  // A negative axis counts from the end.
  [[nodiscard]] std::int64_t extent(int axis) const { return sizes().checked_extent(axis); }

  // An index outside its axis throws.
  template <std::integral... I>
    requires(sizeof...(I) == rank)
  decltype(auto) operator()(I... index) {
    return derived().data()[sizes().offset({static_cast<index_t>(index)...})];
  }

  template <std::integral... I>
    requires(sizeof...(I) == rank)
  decltype(auto) operator()(I... index) const {
    return derived().data()[sizes().offset({static_cast<index_t>(index)...})];
  }

  auto begin() { return derived().data(); }
  auto end() { return derived().data() + size(); }
  [[nodiscard]] auto begin() const { return derived().data(); }
  [[nodiscard]] auto end() const { return derived().data() + size(); }

#define WEFT_DETAIL_COMPOUND(symbol)                                                                               \
  template <operand X, class Target = decltype(target_for(evaluating<X>{}))> Derived& operator symbol##=(X && x) { \
    assignment_hook<Target>::assign(derived(), derived() symbol static_cast<X&&>(x));                              \
    return derived();                                                                                              \
  }
  WEFT_DETAIL_COMPOUND(+)
  WEFT_DETAIL_COMPOUND(-)
  WEFT_DETAIL_COMPOUND(*)
  WEFT_DETAIL_COMPOUND(/)
#undef WEFT_DETAIL_COMPOUND

 private:
  friend Derived;
  array_interface() = default;

  Derived& derived() { return static_cast<Derived&>(*this); }
  [[nodiscard]] const Derived& derived() const { return static_cast<const Derived&>(*this); }
  [[nodiscard]] const layout<Shape>& sizes() const { return private_access::of(derived()).sizes; }
};

}  // namespace weft::detail
