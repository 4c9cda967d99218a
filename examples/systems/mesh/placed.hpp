// Tensors over named dimensions, lowered to one process. A device is an index along two first axes, and computes only
// on its own slice. A collective is an operation along those axes.
#pragma once

#include "../vocabulary.hpp"
#include "layout.hpp"

namespace systems::mesh {

// `slices` is [mesh rows, mesh columns, each dimension's share...]. A mesh axis is 1 where its devices all agree.
template <class Layout, class Slices, class... D> struct placed {
  static_assert(Layout::template is_legal<D...>, "mesh: two dimensions of a tensor are split over one axis");
  using layout = Layout;
  using names = dimensions<D...>;
  static constexpr Slices slices{};
};

template <class Layout, class... D, symbolic Slices> constexpr auto as_placed(dimensions<D...>, Slices) {
  return placed<Layout, Slices, D...>{};
}

template <class Axis, int First, class... D> constexpr auto scattered(auto x) {
  if constexpr (Axis::template splits<D...> == 0) {
    return expand_dims<0>(x);
  } else {
    return stack<0>(split<First + Axis::template place<D...>, Axis::devices>(x));
  }
}

template <class Axis, int First, class... D> constexpr auto all_gathered(auto x) {
  if constexpr (Axis::template splits<D...> == 0) {
    return squeeze<0>(x);
  } else {
    return concat<First + Axis::template place<D...>>(unstack<0>(x));
  }
}

template <class Layout, class... D> constexpr auto imported(symbolic auto x) {
  const auto by_column = scattered<typename Layout::columns, 0, D...>(ensure_shape<D::size...>(x));
  return as_placed<Layout>(dimensions<D...>{}, scattered<typename Layout::rows, 1, D...>(by_column));
}

template <class Layout, class Slices, class... D> constexpr auto exported(placed<Layout, Slices, D...>) {
  return all_gathered<typename Layout::columns, 0, D...>(all_gathered<typename Layout::rows, 1, D...>(Slices{}));
}

// The slices with one axis for each Group, a list of dimensions. One that x lacks counts as 1.
template <class... Group, class Layout, class Slices, class... D> constexpr auto grouped(placed<Layout, Slices, D...>) {
  using own = dimensions<D...>;
  constexpr auto share = []<class... G>(dimensions<G...>) {
    return (1 * ... * (mp::mp_contains<own, G>::value ? Layout::template share<G> : 1));
  };
  return [=]<class... Ordered>(dimensions<Ordered...>) {
    return reshape<dim_of<Slices, 0>, dim_of<Slices, 1>, share(Group{})...>(
        transpose<0, 1, (2 + static_cast<int>(mp::mp_find<own, Ordered>::value))...>(Slices{}));
  }(mp::mp_set_intersection<mp::mp_append<Group...>, own>{});
}

// f on each device's slices, which broadcast by name.
template <class First, class... Rest> constexpr auto apply(auto f, First, Rest...) {
  return [=]<class... D>(dimensions<D...> all) {
    return as_placed<typename First::layout>(
        all, f(grouped<dimensions<D>...>(First{}), grouped<dimensions<D>...>(Rest{})...));
  }(mp::mp_set_union<typename First::names, typename Rest::names...>{});
}

template <class X>
concept placed_tensor = requires { X::slices; };

constexpr auto operator+(placed_tensor auto a, placed_tensor auto b) { return mesh::apply(std::plus(), a, b); }
constexpr auto operator-(placed_tensor auto a, placed_tensor auto b) { return mesh::apply(std::minus(), a, b); }
constexpr auto operator*(placed_tensor auto a, placed_tensor auto b) { return mesh::apply(std::multiplies(), a, b); }

// The all-reduce that completes each device's sum over some dimensions.
template <class Layout, class... D> constexpr auto all_reduced(auto x) {
  if constexpr (Layout::rows::template splits<D...> > 0 && Layout::columns::template splits<D...> > 0) {
    return reduce_sum<keepdims, 0, 1>(x);
  } else if constexpr (Layout::rows::template splits<D...> + Layout::columns::template splits<D...> > 0) {
    return reduce_sum<keepdims, Layout::columns::template splits<D...>>(x);
  } else {
    return x;
  }
}

template <class X, class D> inline constexpr int axis_for =
    2 + static_cast<int>(mp::mp_find<typename X::names, D>::value);

template <class... D, placed_tensor X> constexpr auto sum(X) {
  return as_placed<typename X::layout>(mp::mp_set_difference<typename X::names, dimensions<D...>>{},
                                       all_reduced<typename X::layout, D...>(reduce_sum<axis_for<X, D>...>(X::slices)));
}

template <class D, placed_tensor X> constexpr auto mean(X x) {
  return mesh::apply([](auto total) { return total / constant<D::size>; }, sum<D>(x));
}

template <class D, placed_tensor X> constexpr auto max(X) {
  using layout = typename X::layout;
  const auto own = reduce_max<axis_for<X, D>>(X::slices);
  if constexpr (layout::template share<D> == D::size) {
    return as_placed<layout>(mp::mp_remove<typename X::names, D>{}, own);
  } else {
    return as_placed<layout>(mp::mp_remove<typename X::names, D>{},
                             reduce_max<keepdims, layout::columns::template splits<D>>(own));
  }
}

// Sums the products over the dimensions D. The result has those that both keep, then the first's, then the second's.
template <class... D, placed_tensor A, placed_tensor B> constexpr auto einsum(A a, B b) {
  using layout = typename A::layout;
  using summed = dimensions<D...>;
  using shared = mp::mp_set_difference<mp::mp_set_intersection<typename A::names, typename B::names>, summed>;
  using left = mp::mp_set_difference<typename A::names, typename B::names>;
  using right = mp::mp_set_difference<typename B::names, typename A::names>;
  const auto y = all_reduced<layout, D...>(matmul(grouped<shared, left, summed>(a), grouped<shared, summed, right>(b)));
  return [=]<class... Kept>(dimensions<Kept...> kept) {
    static_assert(layout::template is_legal<D..., Kept...>, "mesh: einsum splits two dimensions over one axis");
    return as_placed<layout>(
        kept, reshape<dim_of<decltype(y), 0>, dim_of<decltype(y), 1>, layout::template share<Kept>...>(y));
  }(mp::mp_append<shared, left, right>{});
}

// The new name may have another layout, so the slices are gathered and dealt out again.
template <class From, class To, class Layout, class Slices, class... D>
constexpr auto renamed(placed<Layout, Slices, D...> x) {
  return imported<Layout, std::conditional_t<std::is_same_v<D, From>, To, D>...>(exported(x));
}

template <class Layout, class D> constexpr auto range() { return imported<Layout, D>(weft::range<D::size>()); }

template <class D, placed_tensor Ids> constexpr auto one_hot(Ids ids) {
  return mesh::apply([](auto id, auto i) { return cast<float>(id == i); }, ids, range<typename Ids::layout, D>());
}

// A variable is kept whole, so neither its first value nor a checkpoint depends on the layout.
template <class Layout, class... D> constexpr auto weights(auto own, auto... initializer) {
  return imported<Layout, D...>(get_variable<float, D::size...>(own, initializer...));
}

constexpr auto assign(symbolic auto master, placed_tensor auto value) { return weft::assign(master, exported(value)); }

// The value of x, with the effects too.
template <placed_tensor X> constexpr auto depend(X, auto... effects) {
  return as_placed<typename X::layout>(typename X::names{}, control_dependencies(effects...)(before(X::slices)));
}

}  // namespace systems::mesh
