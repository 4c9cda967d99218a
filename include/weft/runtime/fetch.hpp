// What a run is asked for, and what it returns.
#pragma once

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/unpack.hpp>
#include <tuple>
#include <utility>
#include <weft/ops/control/group.hpp>
#include <weft/runtime/detail/destination.hpp>

namespace weft {

// In the results of a run, the place of a fetch that has no value to return.
struct done {};

namespace detail {

// Target is a reference to a tensor, or a view.
template <class Target, class E> struct routed {
  Target target;
};

template <class F> struct fetch_traits {
  static constexpr bool valid = symbolic<F>;
  template <class G = F> using nodes = mp::mp_list<decltype(as_node(G{}))>;
};
template <class Target, class E> struct fetch_traits<routed<Target, E>> {
  static constexpr bool valid = true;
  template <class = void> using nodes = mp::mp_list<E>;
};
template <class... F> struct fetch_traits<std::tuple<F...>> {
  static constexpr bool valid = !any_of({!fetch_traits<std::remove_cvref_t<F>>::valid...});
  template <class Empty = mp::mp_list<>> using nodes =
      mp::mp_append<Empty, typename fetch_traits<std::remove_cvref_t<F>>::template nodes<>...>;
};

template <class A, class B> struct fetch_traits<std::pair<A, B>> : fetch_traits<std::tuple<A, B>> {};

}  // namespace detail

// A symbolic expression, `into(...)`, or a tuple or pair of fetches.
template <class F>
concept fetch_argument = detail::fetch_traits<std::remove_cvref_t<F>>::valid;

namespace detail {

template <class F> inline constexpr bool fetches_to_device = false;
template <class Target, class E> inline constexpr bool fetches_to_device<routed<Target, E>> = on_device<Target>;
template <class... F> inline constexpr bool fetches_to_device<std::tuple<F...>> =
    any_of({fetches_to_device<std::remove_cvref_t<F>>...});
template <class A, class B> inline constexpr bool fetches_to_device<std::pair<A, B>> =
    fetches_to_device<std::tuple<A, B>>;

template <class F> using fetched_nodes = typename fetch_traits<std::remove_cvref_t<F>>::template nodes<>;

template <class F> inline constexpr bool has_destination = false;
template <class Target, class E> inline constexpr bool has_destination<routed<Target, E>> = true;
template <class... F> inline constexpr bool has_destination<std::tuple<F...>> =
    any_of({has_destination<std::remove_cvref_t<F>>...});
template <class A, class B> inline constexpr bool has_destination<std::pair<A, B>> = has_destination<std::tuple<A, B>>;

template <class Target, class E> void check_destination(const routed<Target, E>& fetch, const extent_values& extents) {
  callers_memory<std::remove_reference_t<Target>, E>::check(fetch.target, extents);
}

template <class F>
void check_destination([[maybe_unused]] const F& fetches, [[maybe_unused]] const extent_values& extents) {
  if constexpr (has_destination<F>)
    std::apply([&](const auto&... each) { (check_destination(each, extents), ...); }, fetches);
}

template <class F> destination_check check_of_destinations([[maybe_unused]] const F& fetches) {
  if constexpr (has_destination<F>) {
    return {[](const void* erased, const extent_values& extents) {
              check_destination(*static_cast<const F*>(erased), extents);
            },
            &fetches};
  } else {
    return {};
  }
}

// A fetch during its run. It lists where its nodes' values go, and afterwards gives its result. These classes name no
// node, so fetches whose results have equal types share their code.
template <class T, class Shape> class pending_value {
  using result_type = typename tensor_with<T, Shape>::type;

 public:
  pending_value(const auto&, const extent_values& extents) : value_(fresh(extents)) {}
  void list(output*& next) { *next++ = {value_.data()}; }
  result_type result() { return std::move(value_); }

 private:
  static result_type fresh(const extent_values& extents) {
    return inside::uninitialized<result_type>(layout_in<Shape, Shape>(extents));
  }

  result_type value_;
};

template <class Result> class pending_nothing {
 public:
  pending_nothing(const auto&, const extent_values&) {}
  static void list(output*& next) { ++next; }
  static Result result() { return {}; }
};

template <class Target, class E> class pending_destination {
 public:
  pending_destination(const routed<Target, E>& fetch, const extent_values& extents)
      : memory_(const_cast<std::remove_reference_t<Target>&>(fetch.target), extents) {}
  void list(output*& next) { *next++ = memory_.where(); }
  done result() {
    memory_.commit();
    return {};
  }

 private:
  callers_memory<std::remove_reference_t<Target>, E> memory_;
};

// Group is std::tuple or std::pair.
template <template <class...> class Group, class... Items> class pending_group {
 public:
  pending_group(const auto& fetches, const extent_values& extents)
      : pending_group(fetches, extents, std::index_sequence_for<Items...>{}) {}

  void list([[maybe_unused]] output*& next) {
    boost::hana::unpack(items_, [&](Items&... item) { (item.list(next), ...); });
  }

  auto result() {
    return boost::hana::unpack(items_,
                               [](Items&... item) { return Group<decltype(item.result())...>{item.result()...}; });
  }

 private:
  template <class Fetches, std::size_t... I>
  pending_group([[maybe_unused]] const Fetches& fetches, [[maybe_unused]] const extent_values& extents,
                std::index_sequence<I...>)
      : items_{Items(std::get<I>(fetches), extents)...} {}

  boost::hana::basic_tuple<Items...> items_;  // it compiles much sooner than a std::tuple
};

template <class F> struct pending_for {
  using node = decltype(as_node(F{}));
  using type = pending_value<dtype_of<node>, shape_of<node>>;
};

template <class F> using pending = typename pending_for<std::remove_cvref_t<F>>::type;

template <class Shape, hash_t Id> struct pending_for<expr<void, Shape, Id>>
    : std::type_identity<pending_nothing<done>> {};
template <> struct pending_for<invalid> : std::type_identity<pending_nothing<invalid>> {};
template <class Target, class E> struct pending_for<routed<Target, E>>
    : std::type_identity<pending_destination<Target, E>> {};
template <class... F> struct pending_for<std::tuple<F...>>
    : std::type_identity<pending_group<std::tuple, pending<F>...>> {};
template <class A, class B> struct pending_for<std::pair<A, B>>
    : std::type_identity<pending_group<std::pair, pending<A>, pending<B>>> {};

}  // namespace detail

// Several fetches for one run, whose results are a std::tuple of the same form.
template <fetch_argument... F> constexpr auto fetch(F... fetches) { return std::tuple<F...>(fetches...); }

// A fetch whose value is written to the caller's tensor or view. A failed run leaves that memory unchanged.
template <detail::any_array Target, symbolic E> constexpr auto into(Target&& target, E) {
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
    return detail::routed<std::conditional_t<detail::owns_elements<plain>, plain&, plain>, node>{target};
  }
}

}  // namespace weft
