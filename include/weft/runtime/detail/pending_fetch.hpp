// Fetches during their run: the memory for their values, and then their results.
#pragma once

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/ext/std/pair.hpp>
#include <boost/hana/ext/std/tuple.hpp>
#include <boost/hana/unpack.hpp>
#include <tuple>
#include <utility>
#include <weft/runtime/fetch.hpp>

namespace weft::detail {

template <class Target, class E>
void check_destination(const fetch_into<Target, E>& fetch, const exec::extent_values& extents) {
  destination_memory<std::remove_reference_t<Target>, E>::check(fetch.target, extents);
}

template <class F>
void check_destination([[maybe_unused]] const F& fetches, [[maybe_unused]] const exec::extent_values& extents) {
  if constexpr (has_destination<F>)
    boost::hana::unpack(fetches, [&](const auto&... item) { (check_destination(item, extents), ...); });
}

// What the engine calls to check the sizes of the caller's tensors and views before it runs anything.
template <class F> exec::destination_check check_of_destinations([[maybe_unused]] const F& fetches) {
  if constexpr (has_destination<F>) {
    return {[](const void* erased, const exec::extent_values& extents) {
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
  pending_value(const auto&, const exec::extent_values& extents) : value_(uninitialized(extents)) {}
  void list_outputs(exec::output*& next) { *next++ = {value_.data()}; }
  result_type result() { return std::move(value_); }

 private:
  static result_type uninitialized(const exec::extent_values& extents) {
    return private_access::uninitialized<result_type>(layout_in<Shape, Shape>(extents));
  }

  result_type value_;
};

template <class Result> class pending_nothing {
 public:
  pending_nothing(const auto&, const exec::extent_values&) {}
  static void list_outputs(exec::output*& next) { ++next; }
  static Result result() { return {}; }
};

template <class Target, class E> class pending_destination {
 public:
  pending_destination(const fetch_into<Target, E>& fetch, const exec::extent_values& extents)
      : memory_(const_cast<std::remove_reference_t<Target>&>(fetch.target), extents) {}
  void list_outputs(exec::output*& next) { *next++ = memory_.as_output(); }
  done result() {
    memory_.commit();
    return {};
  }

 private:
  destination_memory<std::remove_reference_t<Target>, E> memory_;
};

// Group is std::tuple or std::pair.
template <template <class...> class Group, class... Items> class pending_group {
  using items_type = boost::hana::basic_tuple<Items...>;  // it compiles much sooner than a std::tuple

 public:
  pending_group(const auto& fetches, [[maybe_unused]] const exec::extent_values& extents)
      : items_(boost::hana::unpack(fetches, [&](const auto&... item) { return items_type{Items(item, extents)...}; })) {
  }

  void list_outputs([[maybe_unused]] exec::output*& next) {
    boost::hana::unpack(items_, [&](Items&... item) { (item.list_outputs(next), ...); });
  }

  auto result() {
    return boost::hana::unpack(items_,
                               [](Items&... item) { return Group<decltype(item.result())...>{item.result()...}; });
  }

 private:
  items_type items_;
};

template <class F> struct pending_for {
  using node = decltype(as_node(F{}));
  using type = pending_value<dtype_of<node>, shape_of<node>>;
};

template <class F> using pending_fetch = typename pending_for<std::remove_cvref_t<F>>::type;

template <class Shape, hash_t Id> struct pending_for<expr<void, Shape, Id>>
    : std::type_identity<pending_nothing<done>> {};
template <> struct pending_for<invalid> : std::type_identity<pending_nothing<invalid>> {};
template <class Target, class E> struct pending_for<fetch_into<Target, E>>
    : std::type_identity<pending_destination<Target, E>> {};
template <class... F> struct pending_for<std::tuple<F...>>
    : std::type_identity<pending_group<std::tuple, pending_fetch<F>...>> {};
template <class A, class B> struct pending_for<std::pair<A, B>>
    : std::type_identity<pending_group<std::pair, pending_fetch<A>, pending_fetch<B>>> {};

}  // namespace weft::detail
