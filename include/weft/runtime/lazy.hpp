// Concrete expressions. Each holds its operands, builds the same graph as a symbolic one on stand-in leaves, and feeds
// the operands to that graph's program.
#pragma once

#include <array>
#include <concepts>
#include <limits>
#include <tuple>
#include <utility>
#include <weft/detail/cpu/target.hpp>
#include <weft/detail/exec/engine.hpp>
#include <weft/ops/control/group.hpp>
#include <weft/ops/control/identity.hpp>
#include <weft/ops/elementwise/arithmetic.hpp>
#include <weft/runtime/detail/destination.hpp>
#include <weft/runtime/detail/runnable.hpp>

namespace weft {
namespace detail {

template <class X> cpu_backend::native target_for(evaluating<X>);

template <int Slot> struct operand_op {
  static constexpr operation describe() {
    return {
        .kind = op_kind::placeholder, .name = "operand", .tag = mix(hash_text("operand"), Slot), .label = "operand"};
  }
};

// A tensor knows the size of an axis such as batch * length, but not its factors, so the product becomes one symbol.
template <auto Extent> constexpr auto as_one_symbol() {
  if constexpr (unnamed(extent_of(Extent)).degree > 1) {
    return derived_dim<symbol_kind::sum, Extent, 0>::is::dim;
  } else {
    return Extent;
  }
}

template <auto... E> constexpr auto operand_shape(shape<E...>) { return declared_shape<as_one_symbol<E>()...>(); }

// A tensor on the heap, as an expression holds it. A small tensor is copied, and a view stays a view.
template <class T, class Shape> struct shared_elements {
  using shape_type = Shape;

  [[no_unique_address]] layout<Shape> sizes;
  std::shared_ptr<snapshot> value;
};

template <class T, class Shape> auto held_elements(const elements<T, Shape, heap_store<T>>& given) {
  return shared_elements<T, Shape>{given.sizes,
                                   given.store.owner() != nullptr ? given.store.owner()->share() : nullptr};
}
template <class Elements> Elements held_elements(const Elements& given) { return given; }

// How each kind of held operand appears in the graph: its number of leaves, its node when its first leaf is numbered
// First, its inputs, and how often it holds a snapshot. This one is for literals and for nodes that need no session.
template <class Held> struct held_traits {
  static constexpr int leaves = 0;
  template <int> static constexpr auto graph() { return Held{}; }
  template <int> using parameters = mp::mp_list<>;
  template <int> static void list_inputs(const Held&, input*, snapshot::reading*) {}
  static long count(const Held&, const snapshot*) { return 0; }
};

template <class T, class Shape> struct held_leaf {
  static constexpr int leaves = 1;
  template <int First> static constexpr auto graph() {
    return make<operand_op<First>, T, decltype(operand_shape(Shape{}))>();
  }
  template <int First> using parameters = mp::mp_list<decltype(graph<First>())>;
};

template <class T, class Shape, class Store> struct held_traits<elements<T, Shape, Store>> : held_leaf<T, Shape> {
  template <int First>
  static void list_inputs(const elements<T, Shape, Store>& held, input* inputs, snapshot::reading*) {
    inputs[First] = input_for<decltype(held_traits::template graph<First>())>(held.sizes, held.readable());
  }
  static long count(const elements<T, Shape, Store>&, const snapshot*) { return 0; }
};

template <class T, class Shape> struct held_traits<shared_elements<T, Shape>> : held_leaf<T, Shape> {
  template <int First>
  static void list_inputs(const shared_elements<T, Shape>& held, input* inputs, snapshot::reading* readings) {
    if (!held.value && held.sizes.count() > 0) refuse_moved_tensor();
    inputs[First] = input_for<decltype(held_traits::template graph<First>())>(
        held.sizes, held.value ? readings[First].begin(*held.value) : nullptr);
  }
  static long count(const shared_elements<T, Shape>& held, const snapshot* wanted) {
    return held.value.get() == wanted ? 1 : 0;
  }
};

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

  template <int First> static void list_inputs(const auto& held, input* inputs, snapshot::reading* readings) {
    (held_traits<Held>::template list_inputs<First + leaves_before(I)>(std::get<I>(held.operands), inputs, readings),
     ...);
  }

  static long count(const auto& held, const snapshot* wanted) {
    long sum = 0;
    ((sum += held_traits<Held>::count(std::get<I>(held.operands), wanted)), ...);
    return sum;
  }
};

template <class Rule, class... Held> using application_of =
    application<Rule, std::make_integer_sequence<int, sizeof...(Held)>, Held...>;

template <class Rule, class... Held> struct lazy : concrete_tag, found_by_adl {
  using value_type = dtype_of<decltype(application_of<Rule, Held...>::template graph<0>())>;
  using shape_type = shape_of<decltype(application_of<Rule, Held...>::template graph<0>())>;

  std::tuple<Held...> operands;

  // A scalar expression evaluates when it is converted: `if (loss < 0.1f)`.
  template <class T, class Target = cpu_backend::native>
    requires(shape_type::rank == 0 && std::same_as<T, value_type>)
  operator T() const {  // NOLINT(google-explicit-constructor)

    tensor<T> result;
    evaluate_into<Target>(result, *this);
    return *result.data();
  }
};

template <class Rule, class... Held> struct held_traits<lazy<Rule, Held...>> : application_of<Rule, Held...> {};

// An operand as an expression holds it. A number or a literal takes the type T.
template <class T, class A> auto hold(A&& a) {
  using plain = std::remove_cvref_t<A>;
  if constexpr (std::is_arithmetic_v<plain>) {
    elements<T, shape<>, inline_store<T, 1>> scalar;
    *scalar.store.data() = exactly<T>(a);
    return scalar;
  } else if constexpr (any_invalid<plain>) {
    return invalid{};
  } else if constexpr (symbolic<plain>) {
    return typed<T>(a);
  } else if constexpr (stored_tensor<plain>) {
    return held_elements(inside::of(a));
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

// The node is built here, and not further down, so that few functions stand between an error and the user's line.
template <class Rule, class Admitted, int... I, class... A> auto defer(std::integer_sequence<int, I...>, A&&... a) {
  constexpr auto applied =
      decltype(application_for<Rule>(hold<decltype(Admitted::template zero_for<I>())>(static_cast<A&&>(a))...)){};
  if constexpr (any_invalid<decltype(Rule::build(applied.template operand<0, I>()...))>) {
    return invalid{};
  } else {
    return make_lazy<Rule>(hold<decltype(Admitted::template zero_for<I>())>(static_cast<A&&>(a))...);
  }
}

// The thread's engine. It ends before the globals do, whose destructors then get one for each run.
class concrete_engine {
 public:
  concrete_engine() : brief_(ended ? new engine({}) : nullptr) {}

  engine* operator->() { return brief_ ? &*brief_ : &of_this_thread(); }

 private:
  static engine& of_this_thread() {
    struct lasting {
      engine kept{session_options{}};
      ~lasting() { ended = true; }
    };
    thread_local lasting own;
    return own.kept;
  }

  static inline thread_local bool ended = false;
  owned<engine> brief_;
};

// Calls run(extents, finish), where finish(output) runs the program. Held must not change in between.
template <class Target, class Held, class Run> auto run_held(const Held& held, Run run) {
  using traits = held_traits<Held>;
  using graph = decltype(traits::template graph<0>());
  using program = decltype(runnable_program(mp::mp_list<graph>{}, typename traits::template parameters<0>{}));
  if constexpr (any_invalid<program>) {
    return invalid{};
  } else {
    std::array<input, traits::leaves> inputs;
    std::array<snapshot::reading, traits::leaves> readings;
    traits::template list_inputs<0>(held, inputs.data(), readings.data());
    return concrete_engine()->run(compiled_for<Target, program>::value, inputs,
                                  [&](const extent_values& extents, auto finish) {
                                    return run(extents, [&](output result) { finish(list_view<output>(&result, 1)); });
                                  });
  }
}

struct eval_rule : rule {
  WEFT_DETAIL_NAMED("eval")
  template <class X> static constexpr auto build(X x) {
    if constexpr (has_trait<trait::needs_session, X>) {
      WEFT_DETAIL_DIAGNOSE("eval: a placeholder or a variable needs session.run", X);
    } else {
      return x;
    }
  }
};

// The first operand is the destination. Its sizes matter only when a scalar fills it.
struct store_rule : rule {
  WEFT_DETAIL_NAMED("assignment")
  template <class To, class X> static constexpr auto build(To, X x) {
    if constexpr (shape_of<X>::rank == 0) {
      return spread_to<shape_of<To>>(x);
    } else if constexpr (!may_match<shape_of<To>, shape_of<X>>()) {
      return diagnose<store_rule, diagnostic::unequal_shapes, shape_of<To>, shape_of<X>>();
    } else {
      return x;
    }
  }
};

template <class Target, class Destination, class Source> void evaluate_into(Destination& destination, Source&& source) {
  using T = dtype_of<Destination>;
  using checked = decltype(call<store_rule>(destination, source));
  if constexpr (!any_invalid<checked>) {
    const auto store = [&](const auto& held) {
      using traits = held_traits<std::remove_cvref_t<decltype(held)>>;
      using graph = decltype(traits::template graph<0>());
      if (tensor_memory* const owner = inside::of(destination).store.owner())
        owner->before_assignment([&](const snapshot* present) { return traits::count(held, present); });
      run_held<Target>(held, [&](const extent_values& extents, auto finish) {
        callers_memory<Destination, graph> memory(destination, extents);
        finish(memory.where());
        memory.commit();
      });
    };
    if constexpr (shape_of<decltype(hold<T>(source))>::rank == 0 && shape_of<Destination>::rank > 0) {
      store(call<store_rule>(destination, static_cast<Source&&>(source)));
    } else {
      store(hold<T>(static_cast<Source&&>(source)));
    }
  }
}

template <int Position> struct parameter_name {
  static constexpr const char* chars = "parameter";
  static constexpr hash_t id = mix(hash_text(chars), Position);
};

template <class Function> struct fused_rule {
  template <int Position, class X> static constexpr auto parameter(X x) {
    if constexpr (is_node<X>) {
      return watch_op<parameter_name<Position>>::build(x);
    } else {
      return x;
    }
  }

  template <int... I, class... X> static constexpr auto applied(std::integer_sequence<int, I...>, X... x) {
    using result = std::remove_cvref_t<decltype(std::declval<const Function&>()(parameter<I>(x)...))>;
    if constexpr (!symbolic<result>) {
      WEFT_DETAIL_DIAGNOSE("fuse: the function must return one tensor, made from its parameters and literals", result);
    } else {
      return as_node(result{});
    }
  }

  template <class... X> static constexpr auto build(X... x) {
    return applied(std::make_integer_sequence<int, sizeof...(X)>{}, x...);
  }
};

template <class Function> struct fused_function {
  template <class A> static auto held(A&& a) {
    using plain = std::remove_cvref_t<A>;
    if constexpr (symbolic<plain>) {
      return a;
    } else if constexpr (std::is_arithmetic_v<plain>) {
      static_assert(element<plain>, "weft: fuse: a plain number must have one of weft's element types");
      return hold<plain>(a);
    } else {
      return hold<void>(static_cast<A&&>(a));
    }
  }

  template <operand... A> constexpr auto operator()(A&&... a) const {
    if constexpr (any_invalid<A...>) {
      return invalid{};
    } else if constexpr ((symbolic<A> && ...)) {
      return fused_rule<Function>::build(a...);
    } else if constexpr (any_of({facts(summary_of<A>{}).needs_session...})) {
      WEFT_DETAIL_DIAGNOSE("fuse: a concrete operand cannot meet a placeholder or a variable; feed it to a placeholder",
                           summary_of<A>...);
    } else {
      return make_lazy<fused_rule<Function>>(held(static_cast<A&&>(a))...);
    }
  }
};

}  // namespace detail

// The value of a concrete expression, or of a symbolic one without placeholders and variables, as a tensor.
template <tensor_operand X, class Target = detail::cpu_backend::native> auto eval(const X& x) {
  using checked = decltype(detail::call<detail::eval_rule>(x));
  if constexpr (detail::any_invalid<checked>) {
    return detail::invalid{};
  } else {
    return detail::run_held<Target>(detail::hold<dtype_of<X>>(x),
                                    [](const detail::extent_values& extents, auto finish) {
                                      auto result = detail::fresh_tensor<checked>(extents);
                                      finish(detail::output{result.data()});
                                      return result;
                                    });
  }
}

// A generic function as one operation. Inside it the parameters are symbolic, so a value that is used twice is computed
// once, and `gradient` can be taken with respect to a parameter.
template <class Function> constexpr auto fuse(Function) { return detail::fused_function<Function>{}; }

}  // namespace weft
