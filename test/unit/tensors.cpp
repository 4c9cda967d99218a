// Tensors, views and concrete expressions.
#include <pthread.h>
#ifdef __unix__
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <cstdint>
#include <cstdlib>
#include <utility>

#include "support/values.hpp"

using namespace weft::literals;
using weft::tensor, weft::tensor_view;

namespace {

constexpr auto batch = weft::dim<"batch", weft::up_to<100>>;

auto log_sum_exp(const tensor<float, 2>& x) {
  const auto m = weft::reduce_max(x);
  return m + weft::log(weft::reduce_sum(weft::exp(x - m)));
}

auto from_locals() {
  const auto large = counting(tensor<float, 1000>{});
  const float scale = 2;
  return weft::reduce_sum(large * scale + counting(tensor<float, 1000>{}));
}

// Each way of writing adds 4 to the first element, which the expression must not see.
template <int N> void check_snapshots() {
  using line = tensor<float, N>;
  const auto survives = [](auto write) {
    line w = counting(line{});
    tensor_view<float, N> earlier(w);
    const float* const address = w.data();
    const auto old = w * 1.0F;
    const auto live = earlier * 1.0F;
    write(w, earlier);
    return w.data() == address && flat(old) == flat(counting(line{})) && w(0) == 4 && flat(live) == flat(w);
  };
  INFO(N, " elements");
  CHECK(survives([](line& w, auto) { w += 4.0F; }));
  CHECK(survives([](line& w, auto) { w = 4.0F; }));
  CHECK(survives([](line& w, auto) { w(0) = 4; }));
  CHECK(survives([](line& w, auto) { *w.data() = 4; }));
  CHECK(survives([](line& w, auto) { std::fill(w.begin(), w.end(), 4.0F); }));
  CHECK(survives([](line& w, auto) { weft::session().run(weft::into(w, weft::fill<N>(4_k))); }));
  CHECK(survives([](line&, auto view) { view += 4.0F; }));
  CHECK(survives([](line&, auto view) { view(0) = 4; }));
  CHECK(survives([](line& w, auto) {
    const line other = w + 4.0F;
    w = other;
  }));
  CHECK(survives([](line& w, auto) {
    const auto next = w + 4.0F;
    w = next;
    w = next;
  }));
}

float threaded_work() {
  tensor<float, 256, 256> ones;
  ones = 1;
  return weft::eval(weft::matmul(ones, ones))(255, 255);
}

// It runs after the main thread's thread_local objects have ended.
const struct last_user {
  ~last_user() {
    if (threaded_work() != 256) std::_Exit(1);
  }
} at_exit;

}  // namespace

TEST_CASE("a tensor is a value") {
  tensor<float, 2, 100> a;
  a(1, 99) = 7;
  tensor<float, 2, 100> b = a;
  a(1, 99) = 8;
  CHECK(values{a(0, 0), a(1, 99), b(1, 99)} == values{0, 8, 7});
  const auto moved = std::move(b);
  CHECK_FAILS(weft::eval(b + moved), "moved away");
  b = a;
  CHECK(b(1, 99) == 8);
  static_assert(std::is_same_v<weft::shape_of<tensor<float, 2U, 3L>>, weft::shape<2, 3>>);
  static_assert(sizeof(tensor<float, 3>) <= 16 && sizeof(tensor<float, 2048, 2048>) <= 32);
}

TEST_CASE("bad sizes and indices throw") {
  using pairs = tensor<float, batch, 2>;
  using four = tensor<float, 4>;
  CHECK(pairs{{1, 2}, {3, 4}, {5, 6}}.extent(0) == 3);
  CHECK_FAILS((four{1, 2}), "axis 0 of [4] cannot have the size 2");
  CHECK_FAILS((pairs{{1, 2}, {3}}), "equally long");
  CHECK_FAILS(pairs(101), "its bound is 100");
  CHECK_FAILS(pairs(-1), "size -1");
  CHECK_FAILS(pairs(3)(3, 0), "index 3 is outside [0, 3)");
  CHECK_FAILS(static_cast<void>(pairs(3).extent(2)), "no axis 2");
  CHECK_FAILS(weft::eval(pairs(3) + pairs(1)), "its extent batch is 3");
  CHECK_FAILS(weft::eval(tensor<std::uint8_t, 1>{1} + 300), "300 does not fit");
}

TEST_CASE("an expression outlives its operands") {
  CHECK(flat(log_sum_exp({1, 2})) == values{2.3132617}.within(1e-6));
  CHECK(flat(from_locals()) == values{3 * 499500});
}

TEST_CASE("an expression keeps the value that its tensor had, and a view stays live") {
  check_snapshots<64>();
  check_snapshots<65>();
  tensor<float, batch> w(70);
  const auto before = w + 4.0F;
  w = counting(tensor<float, batch>(3));
  const auto after = w + 4.0F;
  w += 4.0F;
  CHECK(flat(before) == values(std::vector<double>(70, 4)));
  CHECK(flat(after) == values{4, 5, 6});
}

#ifdef __unix__
TEST_CASE("tensors work in the child of a process that has used threads") {
  REQUIRE(threaded_work() == 256);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(threaded_work() == 256 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(threaded_work() == 256);
}
#endif

TEST_CASE("assignment reads the right side first") {
  float memory[] = {1, 2, 3, 4};
  tensor_view<float, 2, 2> a(memory);
  a += weft::transpose(a);
  CHECK(flat(a) == values{2, 5, 5, 8});
  a = tensor<float, 2, 2>{{1, 2}, {3, 4}};
  a = weft::matmul(a, a);
  CHECK(flat(a) == values{7, 10, 15, 22});

  tensor<float, 4> v{1, 4, 9, 16};
  tensor_view<float, 3>(v.data() + 1) -= tensor_view<float, 3>(v.data());
  CHECK(flat(v) == values{1, 3, 5, 7});

  tensor<float, 3> w{10, 20, 30};
  tensor_view<float, 3> all(w);
  all = weft::gather(all, tensor<std::int32_t, 3>{2, 0, 1});
  CHECK(flat(w) == values{30, 10, 20});

  auto large = counting(tensor<float, 100>{});
  large = large * 2 + weft::strided_slice<weft::every<-1>>(large);
  large /= 2;
  CHECK(values{large(0), large(99)} == values{49.5, 99});
}

TEST_CASE("a failed assignment changes nothing") {
  auto target = counting(tensor<float, batch>(3));
  const auto table = counting(tensor<float, 200>{}) + 10;
  CHECK_FAILS(target = weft::gather(table, tensor<std::int32_t, batch>{1, 2, 200}),
              "weft: gather: index 200 is outside [0, 200)");
  CHECK_FAILS(target = weft::gather(table, tensor<std::int32_t, batch>{-1}), "index -1");
  CHECK(flat(target) == values{0, 1, 2});
  target = weft::gather(table, tensor<std::int32_t, batch>{5});
  CHECK(flat(target) == values{15});
  tensor_view<float, batch> view(target);
  CHECK_FAILS(view = counting(tensor<float, batch>(2)), "the result has the sizes [2]");
}

TEST_CASE("a view needs no alignment and touches no neighbour") {
  double buffer[] = {9, 9, 9, 1, 2, 3, 9, 9};
  tensor_view<double, 3>(buffer + 3) += tensor<double, 3>{10, 20, 30};
  CHECK(flat(tensor_view<double, 8>(buffer)) == values{9, 9, 9, 11, 22, 33, 9, 9});
}

TEST_CASE("scalars fill, convert and compare") {
  tensor<std::int32_t, batch, 2> t(2);
  t = 7;
  CHECK(flat(t) == values{7, 7, 7, 7});
  const tensor<float> half = 0.5F;
  CHECK(bool(half < 1));
  CHECK(float(half * 3 - 1_k) == 0.5F);
}

TEST_CASE("results with derived extents are operands again") {
  constexpr auto length = weft::dim<"length", weft::up_to<5>>;
  const auto rows = weft::eval(weft::reshape<-1>(counting(tensor<float, batch, length>(2, 3))));
  const auto joined = weft::eval(weft::concat<0>(rows, tensor<float, 1>{9}));
  CHECK(flat(joined * 2) == values{0, 2, 4, 6, 8, 10, 18});
}

TEST_CASE("fuse shares values and takes gradients") {
  const auto doubled = weft::fuse([](auto x) { return weft::unroll<40>(x, [](auto y, auto) { return y + y; }); });
  const auto slope = weft::fuse([](auto a, auto b) { return weft::gradient(a * a * b, a); });
  const tensor<float, 2> x{1, 2};
  CHECK(flat(doubled(x)) == values{0x1p40, 0x1p41});
  CHECK(flat(slope(x + 1, x) + x) == values{5, 14});
  CHECK(flat(slope(x, 3.0F)) == values{6, 12});
}

TEST_CASE("large tensors do not live on the stack") {
  float total = 0;
  pthread_attr_t attributes;
  pthread_t thread{};
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::size_t{1} << 20U);
  const auto work = [](void* result) -> void* {
    const tensor<float, 2048, 2048> ones = weft::ones<float, 2048, 2048>();
    *static_cast<float*>(result) = weft::eval(weft::reduce_sum(ones));
    return nullptr;
  };
  REQUIRE(pthread_create(&thread, &attributes, work, &total) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  CHECK(total == 4194304);
}

TEST_CASE("a literal may be a NaN or an infinity") {
  using limits = std::numeric_limits<double>;
  const weft::tensor<float, 2> x{1, -1};
  const auto marked =
      weft::eval(weft::where(x > 0, weft::constant<limits::quiet_NaN()>, x * weft::constant<limits::infinity()>));
  CHECK(std::isnan(marked(0)));
  CHECK(marked(1) == -limits::infinity());
}
