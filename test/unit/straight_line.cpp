// Small static programs as straight-line code: the bits of the shared kernels, and all that a session promises.
#include <thread>

#include "support/allocations.hpp"
#include "support/values.hpp"

using namespace weft::literals;
using weft::scope;

namespace {

template <class Target, bool Specializes> struct retargeted;
template <class Arch, bool Threaded, bool Any, bool Specializes>
struct retargeted<weft::detail::cpu_backend::target<Arch, Threaded, Any>, Specializes> {
  using type = weft::detail::cpu_backend::target<Arch, Threaded, Specializes>;
};
using straight = retargeted<weft::detail::cpu_backend::native, true>::type;
using shared = retargeted<weft::detail::cpu_backend::native, false>::type;

template <class Fetch> constexpr bool is_one_function(const Fetch&) {
  return weft::detail::exec::back_end<straight>::is_straight_line<weft::detail::program_of<Fetch>>();
}

template <class Fetch> constexpr bool is_small(const Fetch&) {
  return weft::detail::program_of<Fetch>::summary.is_small;
}

// Two sessions with equal variables, one for each kind of code.
struct twins {
  weft::session<> ours, theirs;

  explicit twins(auto graph) {
    for (weft::session<>* session : {&ours, &theirs})
      session->run<shared>(
          weft::group(weft::global_variables_initializer(graph), weft::local_variables_initializer(graph)));
  }

  // Often enough for the program to become steady.
  void compare(auto value, auto effect, const auto&... feeds) {
    for (int run = 0; run < 4; ++run) {
      CAPTURE(run);
      const auto actual = std::get<0>(ours.run<straight>(weft::fetch(value, effect), feeds...));
      const auto expected = std::get<0>(theirs.run<shared>(weft::fetch(value, effect), feeds...));
      CHECK(flat(actual) == flat(expected).within(0));
    }
  }
};

constexpr auto three = weft::placeholder<"three", float, 3>;
constexpr auto total = weft::variable<"total", float, 3>(weft::zeros_initializer);
constexpr auto accumulate = weft::assign_add(total, three);
const weft::tensor<float, 3> one_two_three{1, 2, 3};

}  // namespace

TEST_CASE("a program is small if its extents are static, it does little, and it has inputs") {
  constexpr auto batch = weft::dim<"batch", weft::up_to<2>>;
  CHECK(is_one_function(three + 1_k));
  CHECK(is_one_function(total * 2_k));
  CHECK(!is_small(weft::global_variables_initializer(total)));
  CHECK(!is_small(weft::placeholder<"rows", float, batch, 3> + 1_k));
  CHECK(!is_small(weft::placeholder<"long", float, 40'000> + 1_k));
  CHECK(!is_small(weft::matmul(weft::placeholder<"a", float, 64, 128>, weft::placeholder<"b", float, 128, 64>)));
}

TEST_CASE("products of awkward shapes agree with a plain loop") {
  const auto check = []<class T, int Batch, int M, int K, int N>(T, std::integer_sequence<int, Batch, M, K, N>) {
    constexpr auto a = weft::placeholder<"a", T, Batch, M, K>;
    constexpr auto b = weft::placeholder<"b", T, Batch, K, N>;
    const auto left = uniformly_filled(weft::tensor<T, Batch, M, K>{}, 1);
    const auto right = uniformly_filled(weft::tensor<T, Batch, K, N>{}, 2);
    std::vector<double> expected(std::size_t{Batch} * M * N);
    for (int at = 0; at < Batch * M * N; ++at) {
      for (int k = 0; k < K; ++k)
        expected[at] += double{left.data()[at / N * K + k]} * right.data()[(at / (M * N) * K + k) * N + at % N];
    }
    CHECK(is_one_function(weft::matmul(a, b)));
    CHECK(flat(weft::session<>().run<straight>(weft::matmul(a, b), a = left, b = right)) == values(expected, 1e-5));
  };
  check(0.0F, std::integer_sequence<int, 1, 1, 35, 403>{});
  check(0.0F, std::integer_sequence<int, 2, 13, 5, 70>{});
  check(0.0F, std::integer_sequence<int, 1, 5, 101, 1>{});
  check(0.0, std::integer_sequence<int, 1, 9, 7, 19>{});
}

TEST_CASE("transposed weights and single columns have the shared kernels' bits, whatever the number of rows") {
  constexpr auto w = weft::variable<"w", float, 19, 21>();
  constexpr auto column = weft::variable<"column", float, 19, 1>();
  constexpr auto model = [=](auto x) { return weft::matmul(weft::tanh(weft::matmul(x, weft::transpose(w))), column); };
  constexpr auto row = weft::placeholder<"row", float, 1, 21>;
  constexpr auto rows = weft::placeholder<"rows", float, weft::dim<"batch", weft::up_to<9>>, 21>;
  CHECK(is_one_function(model(row)));
  twins sessions(model(row));
  const auto many = uniformly_filled(weft::tensor<float, 9, 21>{}, 5);
  const auto expected = sessions.theirs.run<shared>(model(rows), rows = many);
  for (int at = 0; at < 9; ++at) {
    const weft::tensor_view<const float, 1, 21> one(many.data() + at * 21);
    CHECK(sessions.ours.run<straight>(model(row), row = one).data()[0] == expected.data()[at]);
  }
}

TEST_CASE("a recurrent cell has the shared kernels' bits, by sample and in a loop of either direction") {
  constexpr auto cell = weft::layers::gru_cell<7>(scope<"cell">);
  constexpr auto h = weft::variable<"h", float, 1, 7>(weft::zeros_initializer, weft::local);
  constexpr auto sample = weft::placeholder<"sample", float, 1, 2>;
  constexpr auto next = cell(sample, h).second;
  constexpr auto y = weft::layers::dense<1>(scope<"last">, next);
  CHECK(is_one_function(weft::fetch(y, weft::assign(h, next))));
  twins sessions(y);
  sessions.compare(y, weft::group(weft::assign(h, next)), sample = weft::tensor<float, 1, 2>{{0.5F, -1}});

  constexpr auto time = weft::dim<"time", weft::up_to<8>>;
  constexpr auto x = weft::placeholder<"x", float, 1, time, 2>;
  constexpr auto both = weft::nn::bidirectional_dynamic_rnn(cell, cell, x, weft::full_length, h, h);
  for (const int length : {5, 0, 1, 2, 8}) {
    CAPTURE(length);
    sessions.compare(both.first.first - both.first.second,
                     weft::group(weft::assign(h, both.second.first * both.second.second + 0.5_k)),
                     x = uniformly_filled(weft::tensor<float, 1, time, 2>(length), 3));
  }
}

TEST_CASE("windows, passes over rows, and steps that keep the shared code have the same bits") {
  constexpr auto x = weft::placeholder<"x", float, 2, 11, 3>;
  constexpr auto y = weft::nn::softmax(weft::layers::conv1d<21, 3, weft::dilations<2>, weft::valid>(scope<"conv">, x));
  constexpr auto step = weft::train::sgd(0.5_k).minimize(weft::reduce_sum(weft::square(y)));
  CHECK(is_small(weft::fetch(y, step)));
  twins(step).compare(y, step, x = uniformly_filled(weft::tensor<float, 2, 11, 3>{}, 4));
}

TEST_CASE("a small sum across rows is part of the one function") {
  constexpr auto x = weft::placeholder<"x", float, 2, 5, 19>;
  CHECK(is_one_function(weft::reduce_mean<1>(x)));
  twins(total).compare(weft::reduce_mean<1>(x), weft::no_op(),
                       x = uniformly_filled(weft::tensor<float, 2, 5, 19>{}, 5));
}

TEST_CASE("draws and branches go on as with the shared kernels") {
  constexpr auto noisy = three + weft::random::uniform<"noise", float, 3>();
  constexpr auto chosen = weft::cond(weft::reduce_sum(total) < 10_k, accumulate, total * 2_k);
  CHECK(is_one_function(noisy));
  twins sessions(total);
  sessions.compare(noisy, weft::no_op(), three = one_two_three);
  sessions.compare(chosen, weft::no_op(), three = one_two_three);
}

TEST_CASE("a failed check leaves the destination and later writes alone") {
  constexpr auto index = weft::placeholder<"index", int>;
  constexpr auto picked = weft::sequence(weft::assign_add(total, three * weft::gather(three, index)), total * 1_k);
  weft::session<> session;
  session.run<shared>(weft::global_variables_initializer(total));
  weft::tensor<float, 3> result;
  const auto run = [&](int at) {
    session.run<straight>(weft::into(result, picked), three = one_two_three, index = at);
  };
  CHECK(is_one_function(picked));
  for (const int at : {0, 1, 2}) run(at);
  CHECK_FAILS(run(3), "gather");
  CHECK(flat(result) == values{6, 12, 18});
  run(0);
  CHECK(flat(result) == values{7, 14, 21});
}

TEST_CASE("a steady program may write over its feed") {
  constexpr auto x = weft::placeholder<"x", float, 40>;
  weft::session<> session;
  weft::tensor<float, 40> elements = counting(weft::tensor<float, 40>{}), other;
  const auto reverse_into = [&](weft::tensor<float, 40>& to) {
    session.run<straight>(weft::into(to, weft::reverse<0>(x)), x = elements);
  };
  for (int run = 0; run < 3; ++run) reverse_into(other);
  reverse_into(elements);
  CHECK(flat(elements) == flat(other));
  CHECK(other.data()[0] == 39);
}

TEST_CASE("a steady program still obeys its session") {
  weft::session<> session;
  const auto run = [](weft::session<>& on) { return on.run<straight>(accumulate, three = one_two_three); };
  CHECK_FAILS(run(session), "has no value yet");
  session.run<shared>(weft::global_variables_initializer(total));
  for (int i = 0; i < 3; ++i) run(session);
  const long before = allocations_so_far();
  const auto fourth = run(session);
  CHECK(allocations_so_far() == before);
  CHECK(flat(fourth) == values{4, 8, 12});

  SUBCASE("that is frozen") {
    session.freeze();
    CHECK_FAILS(run(session), "frozen");
  }
  SUBCASE("that is in a host call") {
    session.bind<"again">([&] { run(session); });
    CHECK_FAILS(session.run<shared>(weft::host_call<"again">()), "cannot use the session");
  }
  SUBCASE("whose fork reads on another thread") {
    std::thread reader([fork = session.fork()]() mutable {
      for (int i = 0; i < 500; ++i) {
        const auto seen = fork.run<straight>(total * 1_k);
        REQUIRE(seen.data()[2] == 3 * seen.data()[0]);
      }
    });
    for (int i = 0; i < 500; ++i) run(session);
    reader.join();
    CHECK(flat(run(session)) == values{505, 1010, 1515});
  }
}

TEST_CASE("a profile times each step of a straight line") {
  weft::session<> session({.profile = true});
  CHECK_FAILS(session.run<straight>(accumulate, three = one_two_three), "has no value yet");
  session.run<shared>(weft::global_variables_initializer(total));
  for (int i = 0; i < 3; ++i) session.run<straight>(accumulate, three = one_two_three);
  CHECK(session.profile<straight>(accumulate).find(" ns") != std::string::npos);
}
