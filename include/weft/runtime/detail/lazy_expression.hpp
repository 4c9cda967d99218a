// Concrete expressions. Each holds its operands, and builds the same graph as a symbolic one on placeholders for them.
#pragma once

#include <concepts>
#include <tuple>
#include <utility>
#include <weft/detail/cpu/target.hpp>
#include <weft/ops/elementwise/arithmetic.hpp>
#include <weft/runtime/detail/held_operand.hpp>
#include <weft/runtime/tensor.hpp>

namespace weft::detail {

// The held_traits of a rule that is applied to held operands.
template <class Rule, class Positions, class... Held> struct application;

template <class Rule, int... I, class... Held> struct application<Rule, std::integer_sequence<int, I...>, Held...> {
  static constexpr int leaves_before(int position) {
    constexpr int counts[sizeof...(Held)] = {held_traits<Held>::leaves...};
    int sum = 0;
    for (int i = 0; i < position; ++i) sum += counts[i];
    return sum;
  }

  static constexpr int leaves = leaves_before(sizeof...(Held));

  template <int First, int Position> static constexpr auto operand() {
    return held_traits<mp::mp_at_c<mp::mp_list<Held...>, Position>>::template graph<First + leaves_before(Position)>();
  }

  template <int First> static constexpr auto graph() { return decltype(Rule::build(operand<First, I>()...)){}; }

  template <int First> using parameters =
      mp::mp_append<typename held_traits<Held>::template parameters<First + leaves_before(I)>...>;

  template <int First> static void list_inputs(const auto& held, exec::input* inputs, snapshot::reading* readings) {
    (held_traits<Held>::template list_inputs<First + leaves_before(I)>(std::get<I>(held.operands), inputs, readings),
     ...);
  }

  static long snapshot_holds(const auto& held, const snapshot* value) {
    long sum = 0;
    ((sum += held_traits<Held>::snapshot_holds(std::get<I>(held.operands), value)), ...);
    return sum;
  }
};

template <class Rule, class... Held> using application_of =
    application<Rule, std::make_integer_sequence<int, sizeof...(Held)>, Held...>;

// The type of a concrete expression.
template <class Rule, class... Held> struct lazy : concrete_tag, found_by_adl {
  using value_type = dtype_of<decltype(application_of<Rule, Held...>::template graph<0>())>;
  using shape_type = shape_of<decltype(application_of<Rule, Held...>::template graph<0>())>;

  std::tuple<Held...> operands;

  // A scalar expression evaluates when it is converted: `if (loss < 0.1f)`.
  template <class T, class Target = cpu_backend::native>
    requires(shape_type::rank == 0 && std::same_as<T, value_type>)
  operator T() const {  // NOLINT(google-explicit-constructor)
    tensor<T> result;
    assignment_hook<Target>::assign(result, *this);
    return *result.data();
  }
};

template <class Rule, class... Held> struct held_traits<lazy<Rule, Held...>> : application_of<Rule, Held...> {};

// An operand as an expression holds it. A number or a literal takes the type T.
template <class T, class A> auto hold(A&& a) {
  using plain = std::remove_cvref_t<A>;
  if constexpr (std::is_arithmetic_v<plain>) {
    elements<T, shape<>, inline_store<T, 1>> scalar;
    *scalar.store.data() = exact_cast<T>(a);
    return scalar;
  } else if constexpr (any_invalid<plain>) {
    return invalid{};
  } else if constexpr (symbolic<plain>) {
    return typed<T>(a);
  } else if constexpr (stored_tensor<plain>) {
    return held_elements(private_access::of(a));
  } else {
    return plain(static_cast<A&&>(a));
  }
}

template <class Rule, class... Held> auto make_lazy(Held... held) {
  if constexpr (any_invalid<decltype(application_of<Rule, Held...>::template graph<0>())>) {
    return invalid{};
  } else {
    return lazy<Rule, Held...>{{}, {}, std::tuple<Held...>(std::move(held)...)};
  }
}

template <class Rule, class... Held> application_of<Rule, Held...> application_for(Held...) { return {}; }

// The hook of graph/detail/call.hpp, for an operation with a concrete operand.
template <> struct lazy_call_hook<true> {
  // The node is built here, and not further down, so that few functions stand between an error and the user's line.
  template <class Rule, class Admitted, int... I, class... A>
  static auto call(std::integer_sequence<int, I...>, A&&... a) {
    constexpr auto applied =
        decltype(application_for<Rule>(hold<decltype(Admitted::template zero_for<I>())>(static_cast<A&&>(a))...)){};
    if constexpr (any_invalid<decltype(Rule::build(applied.template operand<0, I>()...))>) {
      return invalid{};
    } else {
      return make_lazy<Rule>(hold<decltype(Admitted::template zero_for<I>())>(static_cast<A&&>(a))...);
    }
  }
};

}  // namespace weft::detail
