// Host calls, printing, containers, assertions, defaults and the user's own operations.
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/values.hpp"

using namespace weft::literals;
using weft::scope, weft::sequence, weft::tensor, weft::tensor_view;

namespace {

constexpr auto batch = weft::dim<"batch", weft::up_to<8>>;
constexpr auto xs = weft::placeholder<"xs", float, batch>;
constexpr auto v = weft::variable<"v", float>(1_k);
const tensor<float, batch> given{1, 2, 3};

struct hypotenuse {
  static constexpr const char* name = "hypotenuse";
  WEFT_HOST_DEVICE static auto apply(auto a, auto b) { return std::hypot(a, b); }
  static constexpr auto gradient(auto g, auto y, auto a, auto b) { return std::tuple(g * a / y, g * b / y); }
};

}  // namespace

TEST_CASE("host calls run once, in order, and only in the taken branch") {
  tested_session session;
  session.run(weft::global_variables_initializer(v));
  std::vector<float> heard;
  session.bind<"env">([&](tensor_view<const float, batch> x, float scale) {
    heard.push_back(scale);
    return tensor<float, 2>{x(0) * scale, static_cast<float>(x.size())};
  });
  session.bind<"log">([&](float x) { heard.push_back(x); });
  constexpr auto reply = weft::host_call<"env", float, 2>(xs, v);
  CHECK(flat(session.run(sequence(weft::host_call<"log">(9_k), weft::assign(v, 5_k), reply + reply), xs = given)) ==
        values{10, 6});
  session.run(weft::map_fn([](auto x) { return weft::cond(x != 2_k, weft::host_call<"log">(x), weft::no_op()); }, xs),
              xs = given);
  CHECK(heard == std::vector<float>{9, 5, 1, 3});

  CHECK_FAILS(session.run(weft::host_call<"absent">()), "no function is bound to \"absent\"");
  CHECK_FAILS(session.run(weft::host_call<"env", float, 3>(xs, v), xs = given), "returned float32[2], not float32[3]");
  CHECK_FAILS(session.run(weft::host_call<"log">(xs), xs = given), "takes float32[], not float32[3]");
  CHECK_FAILS(session.run(weft::host_call<"log">(v, v)), "takes 1 operands, not 2");
  session.bind<"log">([&](float) { session.run(v); });
  CHECK_FAILS(session.run(weft::host_call<"log">(v)), "cannot use the session that is running it");
  session.bind<"log">([](float) { throw std::range_error("own"); });
  CHECK_THROWS_AS(session.run(weft::group(weft::assign(v, 0_k), weft::host_call<"log">(v))), std::range_error);
  CHECK(session.run(v) == 5);
}

TEST_CASE("what reads the value of an effect that two conds share runs only if the effect does") {
  constexpr auto p = weft::placeholder<"p", bool>;
  constexpr auto q = weft::placeholder<"q", bool>;
  constexpr auto stride = weft::variable<"stride", float>(4_k);
  constexpr auto count = weft::assign_add(v, 1_k);
  constexpr auto rest = weft::cond(
      count > 2_k, weft::while_loop([](auto n) { return n > 0_k; }, [=](auto n) { return n - stride; }, count),
      stride * 10_k);
  constexpr auto twice = weft::cond(p, rest, 0_k) + weft::cond(q, rest, 0_k);
  tested_session session;
  session.run(weft::global_variables_initializer(v));
  CHECK(session.run(twice, p = false, q = false) == 0);  // reading `stride` would throw
  session.run(weft::assign(stride, 4_k));
  values seen;
  for (const int bits : {1, 2, 0, 3, 3}) seen.items.push_back(session.run(twice, p = bits >= 2, q = bits % 2 == 1));
  CHECK(seen == values{40, 3 - 4, 0, 2 * (4 - 4), 2 * (5 - 8)});
}

TEST_CASE("a gradient takes nothing from a shared effect that did not run, in a loop or outside") {
  constexpr auto total = weft::variable<"total", float, 1, 1>(weft::ones_initializer);
  constexpr auto weight = weft::variable<"weight", float, 1, 1>(weft::ones_initializer);
  constexpr auto x = weft::placeholder<"x", float>;
  // At 2 neither branch is taken, and the quotient is not finite.
  constexpr auto term = [=](auto at) {
    const auto shared = weft::reduce_sum(weft::matmul(weft::assign_add(total, total) / (at - 2_k), weight));
    return weft::cond(at < 2_k, shared, 0_k) + weft::cond(at > 2_k, shared * 10_k, 0_k);
  };
  tested_session session;
  session.run(weft::global_variables_initializer(total, weight));
  values slopes;
  for (const float at : given) slopes.items.push_back(session.run(weft::gradient(term(x), weight), x = at)(0, 0));
  CHECK(slopes == values{-2, 0, 40});
  CHECK(flat(session.run(weft::gradient(weft::map_fn(term, xs), weight), xs = given)) == values{-8 + 160});
}

TEST_CASE("print writes its message as text, and shortens long axes") {
  tested_session session;
  std::vector<std::string> lines;
  session.print_to([&](std::string_view line) { lines.emplace_back(line); });
  session.run(sequence(weft::print<"100%s {} ">(xs * -0.5_k, weft::range<-9, 0>()),
                       weft::print(weft::eye<bool, 2>(), weft::cast<weft::float16>(0.25_k))),
              xs = given);
  CHECK(lines == std::vector<std::string>{"100%s {} [-0.5 -1 -1.5] [-9 -8 -7 ... -3 -2 -1]",
                                          "[[true false] [false true]] 0.25"});
}

TEST_CASE("a queue is first in, first out, around its end") {
  constexpr auto queue = weft::fifo_queue<float, 4>(scope<"queue">);
  tested_session session;
  session.run(weft::global_variables_initializer(queue.dequeue()));
  CHECK_FAILS(session.run(queue.dequeue()), "dequeue: 1 items are wanted, and the queue holds 0");
  session.run(queue.enqueue_many(xs), xs = given);
  CHECK(flat(session.run(queue.dequeue_many<2>())) == values{1, 2});
  session.run(queue.enqueue_many(xs * 10_k), xs = given);
  CHECK_FAILS(session.run(queue.enqueue(7_k)), "enqueue: the queue would hold 5 items, and its capacity is 4");
  CHECK(session.run(sequence(queue.dequeue(), queue.enqueue(7_k), queue.size())) == 4);
  CHECK(flat(session.run(weft::map_fn([=](auto) { return queue.dequeue(); }, weft::range<4>()))) ==
        values{10, 20, 30, 7});
}

TEST_CASE("a growing buffer gives the rows that are filled") {
  constexpr auto buffer = weft::growing_buffer<std::int32_t, 3, 2>(scope<"buffer">, weft::local);
  constexpr auto rows = buffer.values<batch>();
  constexpr auto item = weft::range<2>();
  tested_session session;
  session.run(weft::local_variables_initializer(rows));
  CHECK(session.run(rows).size() == 0);
  CHECK(flat(session.run(sequence(buffer.append(item), buffer.append(item + 2_k), buffer.append(9_k), rows))) ==
        values{0, 1, 2, 3, 9, 9});
  CHECK_FAILS(session.run(buffer.append(item)), "append: the buffer would hold 4 items");
  CHECK(flat(session.run(sequence(buffer.clear(), buffer.append(item), rows))) == values{0, 1});
}

TEST_CASE("assertions") {
  const auto run = [](auto effect) { tested_session{}.run(effect, xs = given); };
  CHECK_NOTHROW(
      run(weft::group(weft::assert_positive(xs), weft::assert_non_negative(xs - 1_k), weft::assert_negative(-xs),
                      weft::assert_non_positive(1_k - xs), weft::assert_near(xs, xs * 1.000001_k),
                      weft::assert_that(xs > 0_k), weft::assert_rank<1>(xs), weft::assert_rank_at_least<1>(xs))));
  CHECK_FAILS(run(weft::assert_positive(xs - 1_k)), "0 > 0 does not hold");
  CHECK_FAILS(run(weft::assert_near(xs, xs + 0.5_k)), "assert_near: 1 is not near 1.5");
  CHECK_FAILS(run(weft::assert_that<"too {} large">(xs < 2_k, xs)), "assert_that: too {} large: found 2");
  CHECK_FAILS(run(weft::check_numerics<"logits">(1_k / (xs - 2_k))), "check_numerics: logits: found inf");
  CHECK_FAILS(run(weft::check_numerics(weft::sqrt(-xs))), "nan");
  CHECK_FAILS(run(weft::ensure_shape<4>(xs)), "ensure_shape: run-time extents must be equal");
}

TEST_CASE("a bad index, length or size throws, and names its operation") {
  const tensor<float, 2, 3> m{{1, 2, 3}, {2, 4, 6}};
  using ids = tensor<std::int32_t, 2>;
  using pair = tensor<std::int64_t, 1, 2>;
  const tensor<float, 1> one{1};
  CHECK_FAILS(flat(weft::gather_nd(m, pair{{0, 3}})), "gather_nd: index 3 is outside [0, 3)");
  CHECK_FAILS(flat(weft::scatter_nd<2, 3>(pair{{-1, 0}}, one)), "scatter_nd: index -1 is outside [0, 2)");
  CHECK_FAILS(flat(weft::tensor_scatter_update(m, pair{{2, 0}}, one)), "tensor_scatter_update: index 2");
  CHECK_FAILS(flat(weft::batch_gather(m, tensor<std::int32_t, 2, 1>{{3}, {0}})), "batch_gather: index 3");
  CHECK_FAILS(flat(weft::dynamic_slice<1, 2>(m, 2)), "dynamic_slice: index 3");
  CHECK_FAILS(flat(weft::unsorted_segment_sum<2>(m, ids{0, 2})),
              "unsorted_segment_sum: segment 2 is not below the count 2");
  CHECK_FAILS(flat(weft::segment_sum<2>(m, ids{1, 0})),
              "segment_sum: the segments must start at 0 or more and never fall, but 0 follows 1");
  CHECK_FAILS(flat(std::get<0>(weft::dynamic_partition<2>(m, ids{0, -1})).first), "dynamic_partition: partition -1");
  CHECK_FAILS(flat(std::get<1>(weft::dynamic_partition<2>(m, ids{0, 2})).second), "dynamic_partition: partition 2");
  CHECK_FAILS(flat(weft::reverse_sequence(m, ids{4, 0})), "reverse_sequence: length 4 is outside [0, 3]");
  CHECK_FAILS(flat(weft::sparse_tensor_dense_matmul(weft::sparse_tensor<2, 2>(pair{{0, 2}}, one), m)),
              "sparse_tensor_dense_matmul: index 2");
  CHECK_FAILS(flat(weft::floordiv(ids{1, 2}, ids{1, 0})), "floordiv: integer division by 0");
  CHECK_FAILS(flat(ids{1, 2} % 0), "floormod: integer division by 0");
  CHECK_FAILS(flat(weft::pow(ids{1, 2}, -1)), "pow: an integer has no negative power");
  CHECK_FAILS(flat(weft::matrix_inverse(weft::slice<0, 0, 2, 2>(m))), "matrix_inverse: the matrix is not invertible");
  CHECK_FAILS(flat(weft::linalg::lu(weft::slice<0, 0, 2, 2>(m)).first), "lu: the matrix is not invertible");
  CHECK_FAILS(flat(weft::top_k<4>(given).first), "top_k: the run-time extent has too few elements");
  CHECK_FAILS(flat(std::get<0>(weft::split<0, 2>(given))), "element counts must be equal");
  CHECK_FAILS(flat(std::get<0>(weft::split<0, weft::sizes<-1, 4>>(given))), "split: the run-time extent has too few");
  CHECK_FAILS(flat(std::get<0>(weft::split<0, weft::sizes<1, 1>>(given))), "split: run-time extents must be equal");

  constexpr auto outputs =
      weft::nn::dynamic_rnn(weft::layers::basic_rnn_cell<1>(scope<"cell">), weft::ones<float, 1, 2, 1>(),
                            weft::fill<1>(weft::cast<std::int32_t>(3_k)))
          .first;
  CHECK_FAILS(tested_session{}.run(sequence(weft::global_variables_initializer(outputs), outputs)),
              "dynamic_rnn: length 3 is outside [0, 2]");
  CHECK_FAILS(
      tested_session{}.run(weft::nn::dropout(scope<"drop">, xs, weft::reduce_min(xs), weft::training), xs = given),
      "dropout: the rate 1 is outside");
  constexpr auto area = weft::metrics::auc(scope<"auc">, xs > 1_k, xs).second;
  CHECK_FAILS(tested_session{}.run(sequence(weft::local_variables_initializer(area), area), xs = given),
              "metrics::auc: the prediction 2 is outside");
}

TEST_CASE("a placeholder with a default") {
  constexpr auto scale = weft::placeholder_with_default<"scale", float>(v * 2_k);
  constexpr auto shift = weft::placeholder_with_default<"shift", float, batch>(10_k);
  constexpr auto y = weft::map_fn([=](auto x) { return x * scale; }, xs) + shift;
  tested_session session;
  CHECK(flat(session.run(y, xs = given, scale = 3.0F, shift = given)) == values{4, 8, 12});
  session.run(weft::global_variables_initializer(y));
  CHECK(flat(session.run(y, xs = given)) == values{12, 14, 16});
  CHECK(session.run(weft::gradient(y, scale), xs = given, shift = given) == 6);
  session.run(weft::map_fn([=](auto) { return weft::assign_add(v, scale); }, xs), xs = given, scale = 3.0F);
  CHECK(session.run(v) == 10);
}

TEST_CASE("the user's own operations and gradients") {
  CHECK(flat(weft::elementwise<hypotenuse>(tensor<float, 2>{3, 0}, 4)) == values{5, 4});
  constexpr auto y = weft::elementwise<hypotenuse>(xs, v * 4_k);
  tested_session session;
  session.run(weft::global_variables_initializer(v));
  const auto [by_x, by_v] = session.run(weft::gradients(y, xs, v), xs = tensor<float, batch>{3, 0});
  CHECK(flat(by_x) == values{0.6, 0}.within(1e-6));
  CHECK(flat(by_v) == values{7.2}.within(1e-6));

  constexpr auto straight_through = weft::custom_gradient(
      [](auto x, auto) { return weft::round(x); },
      [](auto g, auto value, auto x, auto scale) { return std::tuple(g * scale * x, g * value); });
  constexpr auto rounded = sequence(weft::assign(v, 2_k), straight_through(xs * 0.4_k, v));
  const auto [value, first, by_scale, second] =
      session.run(weft::fetch(rounded, weft::gradient(rounded, xs), weft::gradient(rounded, v),
                              weft::gradient(weft::gradient(rounded, xs), xs)),
                  xs = given);
  CHECK(flat(value) == values{0, 1, 1});
  CHECK(flat(first) == values{0.32, 0.64, 0.96}.within(1e-6));
  CHECK(by_scale == 2);
  CHECK(flat(second) == values{0.32, 0.32, 0.32}.within(1e-6));
}

TEST_CASE("a destination of the wrong size fails a run with a take before its writes") {
  constexpr auto kept = weft::dim<"kept", weft::up_to<3>>;
  constexpr auto count = weft::placeholder<"count", std::int32_t>;
  constexpr auto runs = weft::variable<"runs", float>(0_k);
  constexpr auto taken = weft::take<0, kept>(weft::range<3, float>(), count);
  constexpr auto perhaps = weft::cond(count > 1_k, taken, weft::zeros<float, kept>());
  constexpr auto counted = weft::assign_add(runs, 1_k);
  tested_session session;
  session.run(weft::global_variables_initializer(runs));
  float memory[] = {9, 9};
  const weft::tensor_view<float, kept> two(memory, 2);
  weft::tensor<float, 2> fixed;
  const auto run = [&](auto destination, int number) {
    session.run(weft::fetch(counted, destination), count = number);
  };
  CHECK_FAILS(run(weft::into(two, taken), 3), "the result has the sizes [3]");
  CHECK_FAILS(run(weft::into(fixed, taken), 1), "cannot have the size 1");
  CHECK_FAILS(run(weft::into(two, perhaps), 1), "the result has the sizes [0]");
  CHECK(values{session.run(runs), memory[0], memory[1]} == values{0, 9, 9});
  run(weft::into(two, perhaps), 2);
  CHECK(values{session.run(runs), memory[0], memory[1]} == values{1, 0, 1});
}
