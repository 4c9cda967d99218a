// The side of a weft::function that knows the graph: a plain function that calls session.run.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <weft/runtime/function.hpp>
#include <weft/runtime/session.hpp>

namespace weft::detail {

template <class Tensor, class E> class callers_memory<outlet<Tensor>, E> {
  using view = typename outlet<Tensor>::view;

 public:
  callers_memory(outlet<Tensor>& to, const extent_values& extents) {
    if (to.whole != nullptr) whole_.emplace(*to.whole, extents);
    if (to.part) part_.emplace(*to.part, extents);
  }

  static void check(const outlet<Tensor>& to, const extent_values& extents) {
    if (to.whole != nullptr) callers_memory<Tensor, E>::check(*to.whole, extents);
    if (to.part) callers_memory<view, E>::check(*to.part, extents);
  }

  output where() {
    if (whole_) return whole_->where();
    return part_ ? part_->where() : output{};
  }

  void commit() {
    if (whole_) whole_->commit();
  }

 private:
  std::optional<callers_memory<Tensor, E>> whole_;
  std::optional<callers_memory<view, E>> part_;
};

template <class E> using has_value = mp::mp_not<std::is_void<dtype_of<E>>>;

// The fetch for one of a run's nodes: an effect as it is, and a value into the outlet of its number.
template <class Nodes, std::size_t Position> auto fetch_to([[maybe_unused]] const auto& outlets) {
  using node = mp::mp_at_c<Nodes, Position>;
  if constexpr (has_value<node>::value) {
    constexpr std::size_t number = mp::mp_count_if<mp::mp_take_c<Nodes, Position>, has_value>::value;
    return routed<std::remove_cvref_t<decltype(std::get<number>(outlets))>, node>{std::get<number>(outlets)};
  } else {
    return node{};
  }
}

template <class... Tensors, class... E> constexpr bool gives(mp::mp_list<Tensors...>, mp::mp_list<E...>) {
  if constexpr (sizeof...(Tensors) == sizeof...(E)) {
    return ((std::is_same_v<dtype_of<Tensors>, dtype_of<E>> && may_match<shape_of<Tensors>, shape_of<E>>()) && ...);
  } else {
    return false;
  }
}

template <class Backend> struct function_maker<session<Backend>> {
  using target = typename session_traits<Backend>::native;
  using shared = std::shared_ptr<engine>;

  static session_share share(session<Backend>& from) { return {inside::shared_engine(from), &fork}; }

  // The argument only brings the type of the result.
  template <class Target, class Fetch, class... Fed, class... Tensors, class... Views> static constexpr auto entry(
      std::type_identity<void (*)(const shared&, const std::tuple<outlet<Tensors>...>&, const Views&...)>) {
    void (*made)(const shared&, const std::tuple<outlet<Tensors>...>&, const Views&...) = nullptr;
    if constexpr (!fetch_argument<Fetch> || has_destination<Fetch>) {
      WEFT_DETAIL_REPORT("function: the fetches must be symbolic, or a tuple or pair of such", Fetch)
    } else if constexpr (mp::mp_contains<mp::mp_push_back<fetched_nodes<Fetch>, Fed...>, invalid>::value) {
      return made;
    } else if constexpr (sizeof...(Fed) != sizeof...(Views) || !(is_node<Fed> && ...)) {
      WEFT_DETAIL_REPORT("function: needs one placeholder for each parameter, after the fetches",
                         mp::mp_list<tensor_for<Views>...>, Fed...)
    } else if constexpr (!gives(mp::mp_list<Tensors...>{}, mp::mp_copy_if<fetched_nodes<Fetch>, has_value>{})) {
      WEFT_DETAIL_REPORT(
          "function: the fetches that have a value must have the results' element types and shapes; group(...) drops a "
          "value",
          mp::mp_list<Tensors...>, mp::mp_copy_if<fetched_nodes<Fetch>, has_value>)
    } else {
      using nodes = fetched_nodes<Fetch>;
      using positions = std::make_index_sequence<mp::mp_size<nodes>::value>;
      made = &runner<Target, nodes, positions, Fed...>::run;
    }
    return made;
  }

 private:
  template <class Target, class Nodes, class Positions, class... Fed> struct runner;

  template <class Target, class Nodes, std::size_t... Position, class... Fed>
  struct runner<Target, Nodes, std::index_sequence<Position...>, Fed...> {
    template <class Outlets, class... Views>
    static void run(const shared& own, [[maybe_unused]] const Outlets& outlets, const Views&... arguments) {
      inside::session_on<session<Backend>>(own).template run<Target>(
          std::make_tuple(fetch_to<Nodes, Position>(outlets)...), (Fed{} = arguments)...);
    }
  };

  static shared fork(const shared& parent, const fork_options& options) {
    auto forked = inside::session_on<session<Backend>>(parent).fork(options);
    return inside::shared_engine(forked);
  }
};

}  // namespace weft::detail
