// Operations that move elements. Expected slices are Python's.
#include <cstdint>

#include "support/plain.hpp"
#include "support/values.hpp"

using namespace weft::literals;
using weft::whole, weft::between, weft::every, weft::shape, weft::strided_slice, weft::tensor;

namespace {
constexpr auto batch = weft::dim<"batch", weft::up_to<8>>;
constexpr auto length = weft::dim<"length", weft::up_to<8>>;
constexpr auto heads = weft::dim<"heads", 4>;
}  // namespace

TEST_CASE("shapes are proved at compile time") {
  constexpr auto x = weft::placeholder<"x", float, batch, length, 64>;
  static_assert(has_shape<shape<batch * length, 64>>(weft::reshape<-1, 64>(x)));
  static_assert(
      has_shape<shape<batch, length, heads, 16>>(weft::reshape<batch, -1, heads, 16>(weft::reshape<-1, 64>(x))));
  static_assert(has_shape<shape<weft::product<batch, 2>, length, 64>>(weft::concat<0>(x, x)));
  static_assert(has_shape<shape<heads>>(weft::zeros<float, 4>() + weft::zeros<float, heads>()));
  static_assert(has_shape<shape<5, 0>>(weft::reshape<5, -1>(weft::zeros<float, 3, 0>())));
  static_assert(has_shape<shape<1>>(weft::reshape<-1>(weft::zeros<float>())));
  static_assert(has_shape<shape<3, 1>>(weft::expand_dims<-1>(weft::squeeze(weft::zeros<float, 1, 3, 1>()))));
  static_assert(has_shape<shape<100000, 100000>>(weft::zeros<float, 100000, 1>() * weft::zeros<float, 100000>()));
  CHECK(flat(weft::extents(tensor<float, batch, 3>(5))) == values{5, 3});
}

TEST_CASE("what cannot be proved is checked on each run") {
  constexpr auto a = weft::placeholder<"a", float, batch>;
  constexpr auto b = weft::placeholder<"b", float, length>;
  tested_session session;
  const tensor<float, batch> one{5}, three{1, 2, 3}, four{1, 2, 3, 4};
  CHECK(flat(session.run(a * 2_k + b, a = three, b = three)) == values{3, 6, 9});
  CHECK_FAILS(session.run(a * 2_k + b, a = three, b = one),
              "weft: add: run-time extents must be equal: length = 1 against batch = 3");
  CHECK(flat(session.run(weft::transpose(weft::reshape<-1, 2>(a)), a = four)) == values{1, 3, 2, 4});
  CHECK_FAILS(session.run(weft::transpose(weft::reshape<-1, 2>(a)), a = three),
              "weft: reshape: element counts must be equal");
  CHECK(flat(session.run(weft::cast<float>(weft::range<batch>() * weft::extent_value(batch)), a = three)) ==
        values{0, 3, 6});
  CHECK(flat(session.run(a * 2_k + b, a = tensor<float, batch>(0), b = tensor<float, 0>{})) == values{});
  constexpr auto pair = weft::placeholder<"pair", float, 2>;
  CHECK_FAILS(session.run(pair, pair = three), "axis 0 of \"pair\" has the size 3");
}

TEST_CASE("transposes and reshapes in a chain") {
  const auto x = counting(tensor<float, 2, 3, 4, 5>{});
  plain::array wanted = plain::transpose(plain::from(x), {3, 1, 0, 2});
  CHECK(flat(weft::transpose<-1, 1, 0, 2>(x)) == values(wanted.items));
  wanted.shape = {4, 30};
  CHECK(flat(weft::transpose(weft::reshape<4, 30>(weft::transpose<3, 1, 0, 2>(x + 1)) - 1)) ==
        values(plain::transpose(wanted, {1, 0}).items));
  const auto m = counting(tensor<float, 2, 3>{});
  const auto t = counting(tensor<float, 3, 2>{});
  CHECK(flat(weft::reshape<6>(weft::transpose(m)) * 10 + weft::reshape<6>(weft::transpose(t))) ==
        values{0, 32, 14, 41, 23, 55});
}

TEST_CASE_TEMPLATE("slices follow Python", Line, tensor<float, 6>, tensor<float, batch>) {
  const Line x{0, 1, 2, 3, 4, 5};
  CHECK(flat(strided_slice<between<1, -1>>(x)) == values{1, 2, 3, 4});
  CHECK(flat(strided_slice<between<-100, 100, 4>>(x)) == values{0, 4});
  CHECK(flat(strided_slice<between<4, 0, -2>>(x)) == values{4, 2});
  CHECK(flat(strided_slice<weft::until<-4, -1>>(x)) == values{5, 4, 3});
  CHECK(flat(strided_slice<between<7, 2>>(x)) == values{});
  CHECK(flat(strided_slice<-2>(x)) == values{4});
  CHECK(flat(strided_slice<weft::from<1>>(x * x) - strided_slice<weft::until<-1>>(x * x)) == values{1, 3, 5, 7, 9});
  CHECK(flat(weft::slice<2, 3>(x)) == values{2, 3, 4});
}

TEST_CASE("slices of several axes") {
  const auto x = counting(tensor<float, 2, 3, 4>{});
  const auto part = strided_slice<weft::ellipsis, weft::newaxis, every<-2>>(strided_slice<whole, 1>(x));
  static_assert(std::is_same_v<weft::shape_of<decltype(part)>, shape<2, 1, 2>>);
  CHECK(flat(part) == values{7, 5, 19, 17});
  CHECK(flat(weft::slice<1, 0, 2, 1, 2, -1>(x)) == values{14, 15, 18, 19});
  CHECK(flat(strided_slice<between<1, 5>>(weft::reshape<-1>(weft::transpose(x)))) == values{12, 4, 16, 8});
  CHECK_FAILS(weft::eval(strided_slice<-3>(tensor<float, batch>(2))), "weft: slice: the slice needs more elements");
}

TEST_CASE("joining and parting") {
  const tensor<float, 2> a{1, 2}, b{3, 4}, c{5, 6};
  using two = tensor<float, 2>;
  const tensor<float, 3, 2> stacked = weft::parallel_stack(two{1, 4}, two{2, 5}, two{3, 6});
  CHECK(flat(stacked) == values{1, 4, 2, 5, 3, 6});
  CHECK(flat(weft::stack<-1>(a, b * 2, c)) == values{1, 6, 5, 2, 8, 6});
  const auto [first, second] = weft::unstack<1>(weft::parallel_stack(a, b, c));
  CHECK(flat(second * 10 + first) == values{21, 43, 65});
  const auto wide = counting(tensor<float, 2, length>(3));
  CHECK(flat(weft::concat<1>(wide, weft::expand_dims<1>(a), tensor<float, 2, 0>{}, -wide)) ==
        values{0, 1, 2, 1, 0, -1, -2, 3, 4, 5, 2, -3, -4, -5});
}

TEST_CASE("parallel_stack keeps the order of a hundred inputs") {
  constexpr auto x = weft::placeholder<"x", float, 100, 2>;
  constexpr auto stacked = weft::parallel_stack(
      weft::generate<100>([=](auto i) { return strided_slice<(decltype(i)::value * 37) % 100>(x); }));
  const auto got = tested_session{}.run(stacked, x = counting(tensor<float, 100, 2>{}));
  for (int i = 0; i < 100; ++i) CHECK(got(i, 1) == static_cast<float>(i * 37 % 100 * 2 + 1));
}

TEST_CASE("gather and one_hot") {
  const auto table = counting(tensor<double, 2, 3, 20>{});
  const tensor<std::int64_t, 2, 2> indices{{2, 0}, {2, 1}};
  CHECK(flat(weft::gather<1>(table, indices) + 0) == values(plain::take(plain::from(table), 1, {2, 0, 2, 1}).items));
  CHECK(flat(weft::gather<-1>(table, weft::transpose(indices))) ==
        values(plain::take(plain::from(table), 2, {2, 2, 0, 1}).items));
  CHECK(flat(weft::gather(weft::transpose(indices), 1)) == values{0, 1});
  CHECK(flat(weft::one_hot<3>(tensor<std::int32_t, 4>{2, -1, 0, 3})) == values{0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0});
  CHECK(flat(weft::reduce_sum(weft::one_hot<300>(tensor<std::uint8_t, 1>{4}))) == values{1});
  CHECK_FAILS(weft::eval(weft::gather(tensor<float, batch>(0), 0)), "index 0 is outside [0, 0)");
}
