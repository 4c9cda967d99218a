// How a file in families/ writes its cases: `add(cases, "name", function, inputs...)`. The Python file beside it has
// PyTorch's form under that name, which serves all shapes.
#pragma once

#include <cstdint>
#include <cstring>
#include <tuple>
#include <type_traits>
#include <utility>

#include "library.hpp"

namespace operations {

using namespace weft::literals;
namespace nn = weft::nn;

template <class T, bool Differentiated, int... E> struct input {
  const char* values;  // a key of FILLS in arrays.py
  int bound = 0;
};

template <int... E> inline constexpr input<float, true, E...> real{"normal"};
template <int... E> inline constexpr input<float, true, E...> positive{"positive"};
template <int... E> inline constexpr input<float, true, E...> probabilities{"probabilities"};
template <int... E> inline constexpr input<float, true, E...> near_one{"near_one"};
template <int... E> inline constexpr input<float, true, E...> distinct{"distinct"};
template <int... E> inline constexpr input<float, true, E...> invertible{"invertible"};
template <int Bound, int... E> inline constexpr input<std::int32_t, false, E...> ids{"ids", Bound};
template <int Bound, int... E> inline constexpr input<std::int32_t, false, E...> sorted_ids{"sorted_ids", Bound};
template <int... E> inline constexpr input<bool, false, E...> mask{"mask"};

// The input, without a gradient.
template <class T, int... E> constexpr auto fixed(input<T, true, E...> x) { return input<T, false, E...>{x.values}; }

// The input, with another element type.
template <class To, class T, bool Differentiated, int... E> constexpr auto as(input<T, Differentiated, E...> x) {
  return input<To, Differentiated && !std::is_integral_v<To>, E...>{x.values, x.bound};
}

namespace detail {

template <class T> inline constexpr const char* type_name = nullptr;
template <> inline constexpr const char* type_name<float> = "float32";
template <> inline constexpr const char* type_name<double> = "float64";
template <> inline constexpr const char* type_name<weft::float16> = "float16";
template <> inline constexpr const char* type_name<weft::bfloat16> = "bfloat16";
template <> inline constexpr const char* type_name<std::int32_t> = "int32";
template <> inline constexpr const char* type_name<std::int64_t> = "int64";
template <> inline constexpr const char* type_name<std::uint8_t> = "uint8";
template <> inline constexpr const char* type_name<bool> = "bool";

template <std::size_t I> inline constexpr char letter[2] = {static_cast<char>('a' + I), 0};

template <std::size_t I, class T, bool Differentiated, int... E>
constexpr auto placeholder_for(input<T, Differentiated, E...>) {
  return weft::placeholder<letter<I>, T, E...>;
}

template <std::size_t I, class T, auto... E, auto Id>
constexpr auto placeholder_for(weft::expr<T, weft::shape<E...>, Id>) {
  return weft::placeholder<letter<I>, T, E...>;
}

template <std::size_t First, class... X> constexpr auto placeholders_for(std::tuple<X...>) {
  return []<std::size_t... I>(std::index_sequence<I...>) {
    return std::make_tuple(placeholder_for<First + I>(X{})...);
  }(std::index_sequence_for<X...>{});
}

template <class T, bool Differentiated, int... E> array_description describe(input<T, Differentiated, E...> x) {
  return {type_name<T>, {E...}, x.values, x.bound, Differentiated};
}

template <class T, auto... E, auto Id>
array_description describe(weft::expr<T, weft::shape<E...>, Id>, const char* values = "", bool differentiated = false) {
  return {type_name<T>, {E...}, values, 0, differentiated};
}

template <class T, auto... E, auto Id> auto view_for(weft::expr<T, weft::shape<E...>, Id>, const void* elements) {
  return weft::tensor_view<const T, E...>(static_cast<const T*>(elements));
}

// A nest of tuples and pairs, as one tuple.
template <class X> constexpr auto flattened(X x) {
  if constexpr (weft::symbolic<X>) {
    return std::make_tuple(x);
  } else {
    return std::apply([](auto... part) { return std::tuple_cat(flattened(part)...); }, x);
  }
}

template <bool Kept, class X> constexpr auto only_if([[maybe_unused]] X x) {
  if constexpr (Kept) {
    return flattened(x);
  } else {
    return std::tuple<>();
  }
}

template <class... Y> constexpr auto real_ones(std::tuple<Y...>) {
  return std::tuple_cat(only_if<!std::is_integral_v<typename Y::value_type>>(Y{})...);
}

// y, whose gradient is the seed itself. A product with the seed would add a kernel that PyTorch does not run.
inline constexpr auto seeded =
    weft::custom_gradient([](auto y, auto) { return y; },
                          [](auto, auto, auto, auto seed) { return std::make_tuple(seed, weft::zeros_like(seed)); });

template <class... Y, class... Seed> constexpr auto objective(std::tuple<Y...>, std::tuple<Seed...>) {
  return (weft::reduce_sum(seeded(Y{}, Seed{})) + ...);
}

template <class... Tensors> void copy_out(const std::tuple<Tensors...>& tensors, void* const* arrays) {
  std::apply([&](const auto&... t) { (std::memcpy(*arrays++, t.data(), t.size() * sizeof(*t.data())), ...); }, tensors);
}

template <class Variables, std::size_t First> void initialize(weft::session<>& session, void* const* arrays) {
  if constexpr (std::tuple_size_v<Variables> != 0) {
    session.run(std::apply([](auto... v) { return weft::global_variables_initializer(v...); }, Variables{}));
    copy_out(session.run(Variables{}), arrays + First);
    session.freeze();
  }
}

// The variables lie between the inputs and the seeds.
template <class Outputs, class Fed, std::size_t Inputs, std::size_t Variables>
void run(weft::session<>& session, [[maybe_unused]] void* const* arrays, void* const* outputs) {
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    const auto results = session.run(
        Outputs{}, (std::get<I>(Fed{}) = view_for(std::get<I>(Fed{}), arrays[I < Inputs ? I : I + Variables]))...);
    if (outputs != nullptr) copy_out(results, outputs);
  }(std::make_index_sequence<std::tuple_size_v<Fed>>{});
}

template <class T, bool Differentiated, int... E> constexpr bool has_gradient(input<T, Differentiated, E...>) {
  return Differentiated;
}

template <computed What, class... Inputs, class... X, class... Y, class... V>
void add_case(case_list& cases, const char* name, std::tuple<X...> x, std::tuple<Y...> y, std::tuple<V...> variables,
              Inputs... inputs) {
  constexpr auto seeds = placeholders_for<sizeof...(X)>(only_if < What != computed::value > (real_ones(decltype(y){})));
  const auto gradients = [&] {
    if constexpr (What == computed::value) {
      return std::tuple<>();
    } else {
      return weft::gradients(objective(real_ones(y), seeds),
                             std::tuple_cat(only_if<has_gradient(Inputs{})>(X{})..., variables));
    }
  }();
  using outputs = decltype(std::tuple_cat(only_if < What != computed::gradient > (y), gradients));
  const auto describe_all = [](auto... node) { return std::vector<array_description>{describe(node, "normal")...}; };
  cases.push_back({.name = name,
                   .what = What,
                   .inputs = {describe(inputs)..., describe(V{}, "variable", true)...},
                   .seeds = std::apply(describe_all, seeds),
                   .outputs = std::apply(describe_all, outputs{}),
                   .initialize = &initialize<std::tuple<V...>, sizeof...(X)>,
                   .run = &run<outputs, decltype(std::tuple_cat(x, seeds)), sizeof...(X), sizeof...(V)>});
}

template <computed What, class... Inputs>
void add(case_list& cases, const char* name, auto function, Inputs... inputs) {
  const auto x = placeholders_for<0>(std::tuple<Inputs...>{});
  const auto y = flattened(std::apply(function, x));
  const auto variables = std::apply([](auto... result) { return weft::trainable_variables(result...); }, y);
  add_case<What>(cases, name, x, y, variables, inputs...);
}

}  // namespace detail

// Times the function's results.
void add(case_list& cases, const char* name, auto function, auto... inputs) {
  detail::add<computed::value>(cases, name, function, inputs...);
}

// Times the results together with the gradients of the variables and of the real inputs that are not `fixed`.
void add_both(case_list& cases, const char* name, auto function, auto... inputs) {
  detail::add<computed::value_and_gradient>(cases, name, function, inputs...);
}

// Times those gradients alone. PyTorch keeps what its forward pass saved, so this suits gradients that need no result.
void add_gradient(case_list& cases, const char* name, auto function, auto... inputs) {
  detail::add<computed::gradient>(cases, name, function, inputs...);
}

}  // namespace operations
