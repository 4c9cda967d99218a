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

// Hands over to the tensor or the view, whichever the call was given.
template <class Tensor, class E> class destination_memory<result_destination<Tensor>, E> {
  using view = typename result_destination<Tensor>::view;

 public:
  destination_memory(result_destination<Tensor>& destination, const exec::extent_values& extents) {
    if (destination.owning != nullptr) owning_.emplace(*destination.owning, extents);
    if (destination.viewed) viewed_.emplace(*destination.viewed, extents);
  }

  static void check(const result_destination<Tensor>& destination, const exec::extent_values& extents) {
    if (destination.owning != nullptr) destination_memory<Tensor, E>::check(*destination.owning, extents);
    if (destination.viewed) destination_memory<view, E>::check(*destination.viewed, extents);
  }

  exec::output as_output() {
    if (owning_) return owning_->as_output();
    return viewed_ ? viewed_->as_output() : exec::output{};
  }

  void commit() {
    if (owning_) owning_->commit();
  }

 private:
  std::optional<destination_memory<Tensor, E>> owning_;
  std::optional<destination_memory<view, E>> viewed_;
};

template <class E> using has_value = mp::mp_not<std::is_void<dtype_of<E>>>;

// The fetch for one of a run's nodes: an effect as it is, and a value into the destination of its number.
template <class Nodes, std::size_t Position> auto fetch_to([[maybe_unused]] const auto& destinations) {
  using node = mp::mp_at_c<Nodes, Position>;
  if constexpr (has_value<node>::value) {
    constexpr std::size_t number = mp::mp_count_if<mp::mp_take_c<Nodes, Position>, has_value>::value;
    return fetch_into<std::remove_cvref_t<decltype(std::get<number>(destinations))>, node>{
        std::get<number>(destinations)};
  } else {
    return node{};
  }
}

template <class... Tensors, class... E> constexpr bool results_match(mp::mp_list<Tensors...>, mp::mp_list<E...>) {
  if constexpr (sizeof...(Tensors) == sizeof...(E)) {
    return ((std::is_same_v<dtype_of<Tensors>, dtype_of<E>> && may_match<shape_of<Tensors>, shape_of<E>>()) && ...);
  } else {
    return false;
  }
}

template <class Backend> struct function_hook<session<Backend>> {
  using target = typename exec::session_traits<Backend>::native;
  using engine_pointer = std::shared_ptr<exec::engine>;

  static shared_session share(session<Backend>& from) {
    return {.shared_engine = private_access::shared_engine(from), .fork_engine = &fork};
  }

  // What a weft::function calls, which is null after a diagnostic. The argument only brings its type.
  template <class Target, class Fetch, class... Fed, class... Tensors, class... Views>
  static constexpr auto entry(function_code<std::tuple<result_destination<Tensors>...>, Views...> entry_point) {
    if constexpr (!fetch_argument<Fetch> || has_destination<Fetch>) {
      WEFT_DETAIL_REPORT("function: the fetches must be symbolic, or a tuple or pair of such", Fetch)
    } else if constexpr (mp::mp_contains<mp::mp_push_back<fetched_nodes<Fetch>, Fed...>, invalid>::value) {
      return entry_point;
    } else if constexpr (sizeof...(Fed) != sizeof...(Views) || !(is_node<Fed> && ...)) {
      WEFT_DETAIL_REPORT("function: needs one placeholder for each parameter, after the fetches",
                         mp::mp_list<tensor_for<Views>...>, Fed...)
    } else if constexpr (!results_match(mp::mp_list<Tensors...>{}, mp::mp_copy_if<fetched_nodes<Fetch>, has_value>{})) {
      WEFT_DETAIL_REPORT(
          "function: the fetches that have a value must have the results' element types and shapes; group(...) drops a "
          "value",
          mp::mp_list<Tensors...>, mp::mp_copy_if<fetched_nodes<Fetch>, has_value>)
    } else {
      using nodes = fetched_nodes<Fetch>;
      using positions = std::make_index_sequence<mp::mp_size<nodes>::value>;
      entry_point = {&runner<Target, nodes, positions, Fed...>::run,
                     &runner<Target, nodes, positions, Fed...>::prepare};
    }
    return entry_point;
  }

 private:
  template <class Target, class Nodes, class Positions, class... Fed> struct runner;

  template <class Target, class Nodes, std::size_t... Position, class... Fed>
  struct runner<Target, Nodes, std::index_sequence<Position...>, Fed...> {
    template <class Destinations, class... Views> static void run(const engine_pointer& shared_engine,
                                                                  [[maybe_unused]] const Destinations& destinations,
                                                                  const Views&... arguments) {
      private_access::session_on<session<Backend>>(shared_engine)
          .template run<Target>(std::make_tuple(fetch_to<Nodes, Position>(destinations)...), (Fed{} = arguments)...);
    }

    template <class... Views> static void prepare(const engine_pointer& shared_engine, const Views*... largest) {
      auto shared = private_access::session_on<session<Backend>>(shared_engine);
      if ((true && ... && (largest != nullptr)))
        return shared.template prepare<Target>(mp::mp_rename<Nodes, std::tuple>{}, (Fed{} = *largest)...);
      shared.template prepare_at_bounds<Target, Nodes>(fed_placeholders<decltype(Fed{} = *largest)...>{});
    }
  };

  static engine_pointer fork(const engine_pointer& parent, const fork_options& options) {
    auto child = private_access::session_on<session<Backend>>(parent).fork(options);
    return private_access::shared_engine(child);
  }
};

}  // namespace weft::detail
