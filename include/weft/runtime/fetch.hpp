/// @file
/// What a run is asked for, and what it returns.
#pragma once

#include <boost/mp11/algorithm.hpp>
#include <tuple>
#include <utility>
#include <weft/ops/control/group.hpp>
#include <weft/runtime/detail/destination.hpp>

namespace weft {

/// In the results of a run, the place of a fetch that has no value to return: an effect, or weft::into.
struct done {};

namespace detail {

// What `into` gives. Target is a reference to a tensor, or a view.
template <class Target, class E> struct fetch_into {
  Target target;
};

// The single fetches in a nest of tuples and pairs, in order, as an mp_list.
template <class F> struct flattened_fetches {
  using type = mp::mp_list<F>;
};

template <class F> using single_fetches = typename flattened_fetches<std::remove_cvref_t<F>>::type;

template <class... F> struct flattened_fetches<std::tuple<F...>> {
  using type = mp::mp_append<mp::mp_list<>, single_fetches<F>...>;
};
template <class A, class B> struct flattened_fetches<std::pair<A, B>> : flattened_fetches<std::tuple<A, B>> {};

template <class F> struct fetch_traits {
  static constexpr bool is_valid = symbolic<F>;
  static constexpr bool has_destination = false;
  static constexpr bool is_on_device = false;
};
template <class Target, class E> struct fetch_traits<fetch_into<Target, E>> {
  static constexpr bool is_valid = true;
  static constexpr bool has_destination = true;
  static constexpr bool is_on_device = on_device<Target>;
};

template <class F> struct node_for_fetch {
  using type = decltype(as_node(F{}));
};
template <class Target, class E> struct node_for_fetch<fetch_into<Target, E>> {
  using type = E;
};

template <class F> using is_single_fetch = mp::mp_bool<fetch_traits<F>::is_valid>;
template <class F> using is_fetch_into = mp::mp_bool<fetch_traits<F>::has_destination>;
template <class F> using is_fetch_to_device = mp::mp_bool<fetch_traits<F>::is_on_device>;
template <class F> using fetched_node = typename node_for_fetch<F>::type;

template <class F> using fetched_nodes = mp::mp_transform<fetched_node, single_fetches<F>>;
template <class F> inline constexpr bool has_destination = mp::mp_any_of<single_fetches<F>, is_fetch_into>::value;
template <class F> inline constexpr bool fetches_to_device =
    mp::mp_any_of<single_fetches<F>, is_fetch_to_device>::value;

}  // namespace detail

/// What a session can run: a symbolic expression, weft::into, or tuples and pairs of these, to any depth.
template <class F>
concept fetch_argument = boost::mp11::mp_all_of<detail::single_fetches<F>, detail::is_single_fetch>::value;

/// Groups several fetches for one run.
/// @param fetches symbolic expressions, weft::into, or tuples and pairs of these
/// @return a `std::tuple` of them. The results of the run have the same form.
template <fetch_argument... F> constexpr auto fetch(F... fetches) { return std::tuple<F...>(fetches...); }

/// A fetch whose value is written to the caller's memory. A failed run leaves that memory unchanged.
/// @param target a tensor, which takes the result's sizes, or a view, which must have them. Either may be on a GPU.
/// @param value the expression to fetch
/// @return a fetch, whose result is weft::done. The run throws weft::error if a view has other sizes.
/// @refuses a `const` target, a temporary tensor, another element type or shape
template <detail::any_array Target, symbolic E> constexpr auto into(Target&& target, [[maybe_unused]] E value) {
  using plain = std::remove_cvref_t<Target>;
  using node = decltype(detail::as_node(E{}));
  if constexpr (detail::any_invalid<Target, E>) {
    return detail::invalid{};
  } else if constexpr (std::is_const_v<std::remove_pointer_t<decltype(target.data())>> ||
                       (detail::owns_elements<plain> && !std::is_lvalue_reference_v<Target>)) {
    WEFT_DETAIL_DIAGNOSE("into: the destination must be a tensor or view that can be written, and no temporary tensor",
                         Target);
  } else if constexpr (!std::is_same_v<dtype_of<plain>, dtype_of<node>> ||
                       !detail::may_match<shape_of<plain>, shape_of<node>>()) {
    WEFT_DETAIL_DIAGNOSE("into: the destination must have the result's element type and shape", dtype_of<plain>,
                         shape_of<plain>, dtype_of<node>, shape_of<node>);
  } else {
    return detail::fetch_into<std::conditional_t<detail::owns_elements<plain>, plain&, plain>, node>{target};
  }
}

}  // namespace weft
