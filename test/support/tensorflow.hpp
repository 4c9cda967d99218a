// Compares graphs with what test/tensorflow/record.py wrote. Placeholders and variables take their values by name.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "recorded_case.hpp"
#include "values.hpp"

struct recorded_case : recorded_arrays {
  using recorded_arrays::expect;
  using recorded_arrays::recorded_arrays;

  template <class E> [[nodiscard]] auto tensor_like(E, const std::string& key) const {
    const recorded_array& recording = at(key);
    const auto sizes =
        weft::detail::layout<weft::shape_of<E>>::from_axes([&](int axis) { return recording.sizes.at(axis); });
    auto result = weft::detail::private_access::uninitialized<weft::detail::tensor_for<E>>(sizes);
    REQUIRE(result.size() == recording.items.size());
    for (std::size_t i = 0; i < result.size(); ++i)
      result.data()[i] = static_cast<weft::dtype_of<E>>(recording.items[i]);
    return result;
  }

  template <class Tensor> void expect(const std::string& key, const Tensor& t) const {
    recorded_array found{{}, {t.begin(), t.end()}};
    for (int axis = 0; axis < Tensor::rank; ++axis) found.sizes.push_back(t.extent(axis));
    expect(key, found);
  }
};

namespace leaves {

template <auto... E> inline constexpr auto x = weft::placeholder<"x", float, E...>;
template <auto... E> inline constexpr auto y = weft::placeholder<"y", float, E...>;
template <auto... E> inline constexpr auto z = weft::placeholder<"z", float, E...>;
template <auto... E> inline constexpr auto i = weft::placeholder<"i", std::int32_t, E...>;
template <auto... E> inline constexpr auto j = weft::placeholder<"j", std::int32_t, E...>;
template <auto... E> inline constexpr auto p = weft::placeholder<"p", bool, E...>;
template <auto... E> inline constexpr auto q = weft::placeholder<"q", bool, E...>;

// Run-time extents, whose bounds are above every size in the files.
inline constexpr auto n = weft::dim<"n", weft::up_to<9>>;
inline constexpr auto m = weft::dim<"m", weft::up_to<10>>;
inline constexpr auto k = weft::dim<"k", weft::up_to<11>>;

}  // namespace leaves

struct placeholder_filter {
  static constexpr unsigned traits = weft::detail::trait::needs_session;
  static constexpr bool keeps(const weft::detail::node_info& node) {
    return node.kind == weft::detail::op_kind::placeholder;
  }
};

template <class Leaf> constexpr const char* leaf_name = weft::detail::info_of<Leaf>.op->label;

template <class... E> using list_of = boost::mp11::mp_list<E...>;

// Initializes a graph's variables, and then assigns those that were recorded.
struct assigned_weights {
  template <class V> static constexpr auto source_for(V) {
    constexpr auto id = V::id;
    return weft::detail::make_parameter<id, 0>(V{});
  }

  template <class... V> static void load(const recorded_case& recording, tested_session& session, std::tuple<V...>) {
    [[maybe_unused]] const auto value = [&](auto variable, const auto& first) {
      const std::string name(weft::name_of(variable));
      return recording.has(name) ? recording.tensor_like(variable, name) : first;
    };
    std::apply(
        [&](const auto&... first) {
          session.run(weft::group(weft::assign(V{}, source_for(V{}))...), (source_for(V{}) = value(V{}, first))...);
        },
        session.run(std::tuple<V...>{}));
  }

  template <class Graph> static tested_session prepared([[maybe_unused]] const recorded_case& recording, Graph graph) {
    tested_session session;
    if constexpr (std::tuple_size_v<decltype(weft::variables(graph))> > 0) {
      session.run(weft::group(weft::global_variables_initializer(graph), weft::local_variables_initializer(graph)));
      load(recording, session, weft::global_variables(graph));
    }
    return session;
  }
};

template <class Weights = assigned_weights> class tensorflow_file {
 public:
  explicit tensorflow_file(const char* file, double tolerance = 2e-5) : file_(file), tolerance_(tolerance) {}

  // The results, and the gradient for every real placeholder and trainable variable.
  void matches(const char* name, auto... results) const {
    compare<true>(name, weft::detail::nodes_in<decltype(results)...>());
  }

  void values_match(const char* name, auto... results) const {
    compare<false>(name, weft::detail::nodes_in<decltype(results)...>());
  }

  // Runs step(rows...) in a loop over the rows of the sequences, and compares the variables.
  void trains(const char* name, auto step, auto... sequences) const {
    const recorded_case recording(file_, name, tolerance_);
    const auto loop =
        weft::map_fn([=](auto rows) { return weft::group(std::apply(step, rows)); }, std::make_tuple(sequences...));
    tested_session session = assigned_weights::prepared(recording, loop);
    session.run(loop, (sequences = recording.tensor_like(sequences, leaf_name<decltype(sequences)>))...);
    int compared = 0;
    const auto compare_variable = [&](auto variable, const auto& value) {
      const std::string key = "after/" + std::string(weft::name_of(variable));
      if (recording.has(key)) recording.expect(key, value), ++compared;
    };
    const auto after = session.run(weft::variables(loop));
    weft::map_structure([&](auto variable, const auto& value) { return compare_variable(variable, value), 0; },
                        weft::variables(loop), after);
    CHECK(compared > 0);
  }

 private:
  template <int K, class Y> static constexpr auto weighted(Y y) {
    if constexpr (std::floating_point<weft::dtype_of<Y>>) {
      const auto position = weft::cast<float>(weft::detail::positions_in<weft::shape_of<Y>>());
      return weft::reduce_sum(weft::cast<float>(y) * weft::sin(position + weft::constant<K + 1>));
    } else {
      return weft::zeros<float>();
    }
  }

  template <class X> using is_real = std::is_same<weft::dtype_of<X>, float>;

  template <bool Gradients, class... Y> void compare(const char* name, list_of<Y...>) const {
    using fed = decltype(weft::detail::find_nodes<placeholder_filter>(weft::detail::group_all(Y{}...)));
    using trained = boost::mp11::mp_rename<decltype(weft::trainable_variables(Y{}...)), boost::mp11::mp_list>;
    using sources =
        std::conditional_t<Gradients, boost::mp11::mp_append<boost::mp11::mp_copy_if<fed, is_real>, trained>,
                           list_of<>>;
    run(recorded_case(file_, name, tolerance_), list_of<Y...>{}, std::make_integer_sequence<int, sizeof...(Y)>{}, fed{},
        sources{});
  }

  template <class... Y, int... K, class... Fed, class... Sources>
  static void run(const recorded_case& recording, list_of<Y...>, std::integer_sequence<int, K...>, list_of<Fed...>,
                  list_of<Sources...>) {
    const auto gradients = weft::gradients(weft::add_n(weighted<K>(Y{})...), Sources{}...);
    const auto [results, slopes] = Weights::prepared(recording, weft::fetch(Y{}...))
                                       .run(weft::fetch(weft::fetch(Y{}...), gradients),
                                            (Fed{} = recording.tensor_like(Fed{}, leaf_name<Fed>))...);
    (recording.expect("result/" + std::to_string(K), std::get<K>(results)), ...);
    recording.expect_results(sizeof...(Y));
    std::apply(
        [&](const auto&... slope) { (recording.expect(std::string("gradient/") + leaf_name<Sources>, slope), ...); },
        slopes);
  }

  const char* file_;
  double tolerance_;
};
