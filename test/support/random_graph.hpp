// Builds a graph from a seed at compile time, and the same computation on plain arrays at run time. Every value has
// rank 3. Later nodes pick their operands among all earlier ones, so nodes are shared.
#pragma once

#include <cmath>
#include <cstdint>
#include <tuple>

#include "plain.hpp"
#include "values.hpp"
#include "verify.hpp"

namespace random_graph {

using namespace weft::literals;

// A node of the graph, and the value that it should have.
template <class E> struct twin {
  plain::array reference;
  static constexpr E graph{};
};

template <class E> twin<E> both(E, plain::array reference) { return {std::move(reference)}; }

// A pseudo-random number below `choices`, which is the same for the same seed and question.
constexpr int pick(unsigned seed, unsigned question, unsigned choices) {
  std::uint64_t x = (seed * 1000003ULL + question) * 0x9E3779B97F4A7C15ULL;
  x = (x ^ (x >> 31U)) * 0xD6E8FEB86659FD93ULL;
  return static_cast<int>((x >> 33U) % choices);
}

// Functions, because nvcc cannot read such an extent from a variable template at compile time.
template <class E, int Axis> constexpr auto axis() { return weft::detail::value_of<weft::shape_of<E>>.axes[Axis]; }
template <class E> constexpr auto elements() { return weft::detail::value_of<weft::shape_of<E>>.count(); }

template <auto... E> constexpr auto reshape_like(weft::shape<E...>, auto x) { return weft::reshape<E...>(x); }
template <auto... E> constexpr auto broadcast_like(weft::shape<E...>, auto x) { return weft::broadcast_to<E...>(x); }

// x, reshaped or averaged until it broadcasts to the shape of `like`.
template <int Axis = 0, class L, class X> auto adapt(const twin<L>& like, const twin<X>& x) {
  if constexpr (Axis == 3) {
    return x;
  } else if constexpr (Axis == 0 && elements<L>() == elements<X>()) {
    return both(reshape_like(weft::shape_of<L>{}, X{}), {like.reference.shape, x.reference.items});
  } else if constexpr (axis<L, Axis>() == axis<X, Axis>()) {
    return adapt<Axis + 1>(like, x);
  } else {
    return adapt<Axis + 1>(like, both(weft::reduce_mean<weft::keepdims, Axis>(X{}), plain::mean(x.reference, Axis)));
  }
}

// x, in the shape of `like`.
template <class L, class X> auto stretch(const twin<L>& like, const twin<X>& x) {
  const auto small = adapt(like, x);
  return both(broadcast_like(weft::shape_of<L>{}, small.graph),
              plain::zip(like.reference, small.reference, [](double, double b) { return b; }));
}

template <int Which, class A, class B> auto elementwise(const twin<A>& x, const twin<B>& y) {
  constexpr A a{};
  constexpr B b{};
  const auto zip = [&](auto f) { return plain::zip(x.reference, y.reference, f); };
  if constexpr (Which == 0) {
    return both(a - b * 0.5_k, zip([](double p, double q) { return p - q * 0.5; }));
  } else if constexpr (Which == 1) {
    return both(weft::tanh(a * b + a), zip([](double p, double q) { return std::tanh(p * q + p); }));
  } else if constexpr (Which == 2) {
    return both(weft::maximum(a, b + 0.125_k), zip([](double p, double q) { return std::max(p, q + 0.125); }));
  } else {
    return both(a / (weft::square(b) + 1_k), zip([](double p, double q) { return p / (q * q + 1); }));
  }
}

template <int Which, int Axis, class A> auto rearranged(const twin<A>& x) {
  constexpr A a{};
  const plain::array& r = x.reference;
  if constexpr (Which == 0) {
    return both(weft::transpose<(Axis + 1) % 3, Axis, (Axis + 2) % 3>(a),
                plain::transpose(r, {(Axis + 1) % 3, Axis, (Axis + 2) % 3}));
  } else if constexpr (Which == 1) {
    return both(weft::reshape<1, 1, -1>(a), {{1, 1, plain::count(r.shape)}, r.items});
  } else {
    constexpr int step = Which == 2 ? 2 : -1;
    plain::index kept;
    for (std::int64_t i = step > 0 ? 0 : r.shape[Axis] - 1; i >= 0 && i < r.shape[Axis]; i += step) kept.push_back(i);
    return both(weft::strided_slice<weft::every<Axis == 0 ? step : 1>, weft::every<Axis == 1 ? step : 1>,
                                    weft::every<Axis == 2 ? step : 1>>(a),
                plain::take(r, Axis, kept));
  }
}

template <int Which, int Axis, class A> auto reduced(const twin<A>& x) {
  constexpr A a{};
  const plain::array& r = x.reference;
  if constexpr (Which == 0) {
    return both(a - weft::reduce_max<weft::keepdims, Axis>(a), plain::zip(r, plain::max(r, Axis), std::minus<>()));
  } else if constexpr (Which == 1) {
    return both(weft::reduce_mean<weft::keepdims, Axis, (Axis + 2) % 3>(a),
                plain::mean(plain::mean(r, Axis), (Axis + 2) % 3));
  } else {
    const plain::array e = plain::map(r, [](double v) { return std::exp(v); });
    return both(weft::nn::softmax<Axis>(a), plain::zip(e, plain::sum(e, Axis), std::divides<>()));
  }
}

template <unsigned Seed, class A, class B> auto next_node(const twin<A>& x, const twin<B>& y) {
  constexpr int kind = pick(Seed, 2, 12), variant = pick(Seed, 3, 12), along = pick(Seed, 4, 3);
  constexpr bool small = bound_of(elements<A>()) < 1500 && bound_of(axis<A, 1>()) < 100;
  if constexpr (kind < 3) {
    return rearranged<variant % 4, along>(x);
  } else if constexpr (kind < 5) {
    return reduced<variant % 3, along>(x);
  } else if constexpr (kind == 5 && small) {
    const auto other = stretch(x, y);
    return both(weft::concat<along>(A{}, other.graph), plain::concat(x.reference, other.reference, along));
  } else if constexpr (kind == 6 && small) {
    const auto other = stretch(x, y);
    const plain::array product = plain::matmul(x.reference, plain::transpose(other.reference, {0, 2, 1}));
    return both(weft::tanh(weft::matmul(A{}, weft::matrix_transpose(other.graph)) * 0.25_k),
                plain::map(product, [](double v) { return std::tanh(v * 0.25); }));
  } else if constexpr (kind == 7 && is_static(axis<A, along>())) {
    constexpr std::int64_t last = bound_of(axis<A, along>()) - 1;
    constexpr auto indices =
        weft::stack(weft::cast<int>(weft::constant<last>), weft::cast<int>(0_k), weft::cast<int>(weft::constant<last>));
    return both(weft::gather<along>(A{}, indices), plain::take(x.reference, along, {last, 0, last}));
  } else {
    return elementwise<variant % 4>(x, adapt(x, y));
  }
}

// The first operand is one of the latest nodes, so that chains grow long.
template <unsigned Seed, int Steps, class... Nodes> auto grow(const Nodes&... nodes) {
  const auto pool = std::tie(nodes...);
  if constexpr (Steps == 0) {
    return std::make_tuple(nodes...);
  } else {
    constexpr unsigned seed = Seed * 100 + Steps;
    constexpr int first = sizeof...(Nodes) - 1 - pick(seed, 0, 3), second = pick(seed, 1, sizeof...(Nodes));
    return grow<Seed, Steps - 1>(nodes..., next_node<seed>(std::get<first>(pool), std::get<second>(pool)));
  }
}

template <class T, unsigned Seed> class trial {
  static constexpr int steps = 10;
  static constexpr auto batch = weft::dim<"batch", weft::up_to<6>>;
  static constexpr auto x = weft::placeholder<"x", T, batch, 3, 19>;
  static constexpr auto u = weft::variable<"u", T, 3, 19, 5>(weft::zeros_initializer);
  static constexpr auto v = weft::variable<"v", T, 5, 3, 19>(weft::zeros_initializer);
  static constexpr double tolerance = std::is_same_v<T, float> ? 2e-5 : 1e-12;

  struct leaves {
    plain::array x, u, v;
  };

  static auto build(const leaves& at) {
    const auto first = both(u, at.u);
    const auto second = both(v, at.v);
    const auto pool = grow<Seed, steps>(first, second, both(x, at.x));
    const auto& last = std::get<steps + 2>(pool);
    return std::make_tuple(elementwise<0>(last, adapt(last, std::get<steps + 1>(pool))),
                           std::get<3 + pick(Seed, 5, steps)>(pool),
                           stretch(first, std::get<pick(Seed, 6, steps + 3)>(pool)),
                           stretch(second, std::get<pick(Seed, 7, steps + 3)>(pool)));
  }

  static auto run_verified(tested_session& session, const auto& fetches, const auto&... feeds) {
    REQUIRE(plan_fault(fetches) == "");
    return session.run(fetches, feeds...);
  }

  static double reference_loss(const leaves& at) {
    const auto items = std::get<0>(build(at)).reference.items;
    return std::accumulate(items.begin(), items.end(), 0.0, [](double sum, double item) { return sum + item * item; });
  }

  // Along one direction, which tests every element of the gradient at once.
  static void check_gradient(const leaves& at, plain::array leaves::* leaf, const auto& gradient) {
    constexpr double step = 1e-7;
    const auto direction = uniformly_filled(gradient, Seed);
    leaves up = at, down = at;
    double slope = 0;
    for (std::size_t i = 0; i < direction.size(); ++i) {
      (up.*leaf).items[i] += step * direction.data()[i];
      (down.*leaf).items[i] -= step * direction.data()[i];
      slope += static_cast<double>(gradient.data()[i]) * direction.data()[i];
    }
    CHECK(values{slope} ==
          values{(reference_loss(up) - reference_loss(down)) / (2 * step)}.within(std::max(20 * tolerance, 2e-5)));
  }

 public:
  static void run() {
    CAPTURE(Seed);
    tested_session session({.threads = 2});
    const auto u_start = uniformly_filled(weft::tensor<T, 3, 19, 5>{}, Seed);
    const auto v_start = uniformly_filled(weft::tensor<T, 5, 3, 19>{}, Seed + 1);
    constexpr auto u_feed = weft::placeholder<"u_start", T, 3, 19, 5>;
    constexpr auto v_feed = weft::placeholder<"v_start", T, 5, 3, 19>;
    for (const int size : {5, 1, 6}) {
      CAPTURE(size);
      run_verified(session, weft::group(weft::assign(u, u_feed), weft::assign(v, v_feed)), u_feed = u_start,
                   v_feed = v_start);
      const auto fed = uniformly_filled(weft::tensor<T, batch, 3, 19>(size), Seed + 2);
      const leaves at{plain::from(fed), plain::from(u_start), plain::from(v_start)};
      const auto [result, middle, new_u, change] = build(at);
      const auto loss = weft::reduce_sum(weft::square(result.graph));
      const auto updates = weft::group(weft::assign(u, new_u.graph), weft::assign_add(v, change.graph));
      const auto [actual, actual_middle, dx, dv, _] = run_verified(
          session, weft::fetch(result.graph, middle.graph, weft::gradient(loss, x), weft::gradient(loss, v), updates),
          x = fed);
      const auto [actual_u, actual_v] = run_verified(session, weft::fetch(u, v));

      CHECK(plain::from(actual).shape == result.reference.shape);
      CHECK(flat(actual) == values(result.reference.items, tolerance));
      CHECK(flat(actual_middle) == values(middle.reference.items, tolerance));
      CHECK(flat(actual_u) == values(new_u.reference.items, tolerance));
      CHECK(flat(actual_v) == values(plain::zip(at.v, change.reference, std::plus<>()).items, tolerance));
      check_gradient(at, &leaves::x, dx);
      check_gradient(at, &leaves::v, dv);
    }
  }
};

}  // namespace random_graph
