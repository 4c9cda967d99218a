// Products with weights of 16, 8 and 4 bits, against plain float64 loops. test/targets builds this for each
// instruction set.
#include <cstdint>
#include <numeric>
#include <random>

#include "support/plain.hpp"
#include "support/values.hpp"

using namespace weft::literals;
using weft::tensor;

namespace {

constexpr auto rows = weft::dim<"rows", weft::up_to<200>>;
constexpr bool on_cpu = std::is_same_v<tested_backend, weft::cpu>;

plain::array with_batch(plain::array x) {
  x.shape.insert(x.shape.begin(), 1);
  return x;
}

plain::array product(const auto& a, const auto& b) {
  return plain::matmul(with_batch(plain::from(a)), with_batch(plain::from(b)));
}

// Each 32 elements of a row to the nearest of so many steps on each side of 0.
tensor<double, rows, 75> rounded_in_groups(const tensor<float, rows, 75>& x, float steps) {
  tensor<double, rows, 75> rounded(x.extent(0));
  for (int i = 0; i < x.extent(0); ++i) {
    for (int j = 0; j < 75; ++j) {
      float largest = 1e-30F;
      for (int other = j / 32 * 32; other < std::min(j / 32 * 32 + 32, 75); ++other)
        largest = std::max(largest, std::abs(x(i, other)));
      const volatile float scaled = x(i, j) * (steps / largest);
      rounded(i, j) = std::nearbyint(scaled) * double{largest} / steps;
    }
  }
  return rounded;
}

template <class Tensor> Tensor any_bytes(Tensor x, unsigned seed) {
  std::mt19937 random(seed);
  for (auto& element : x) element = static_cast<typename Tensor::value_type>(random());
  return x;
}

template <weft::detail::name Name, class T, auto... Extents> constexpr auto named =
    weft::variable<Name, T, Extents...>(weft::zeros_initializer, weft::untrainable);

}  // namespace

TEST_CASE_TEMPLATE("a product of bytes is exact", Types, std::pair<std::uint8_t, std::int8_t>,
                   std::pair<std::int8_t, std::uint8_t>) {
  using Left = typename Types::first_type;
  using Right = typename Types::second_type;
  constexpr auto columns = weft::dim<"columns">;
  constexpr auto a = weft::placeholder<"a", Left, rows, 75>;
  constexpr auto b = weft::placeholder<"b", Right, 75, columns>;
  constexpr auto a_zero = weft::placeholder<"a_zero", Left, rows>;
  constexpr auto b_zero = weft::placeholder<"b_zero", Right, columns>;
  tested_session session;
  for (const auto& [m, n] : {std::pair(0, 3), {1, 64}, {2, 1}, {5, 131}, {9, 16}, {199, 70}}) {
    CAPTURE(m);
    auto left = any_bytes(tensor<Left, rows, 75>(m), 1);
    auto right = any_bytes(tensor<Right, 75, columns>(n), 2);
    for (int k = 0; k < 75 && m > 1; ++k)  // which a product of pairs of bytes would saturate
      left(1, k) = std::numeric_limits<Left>::max(), right(k, 0) = std::numeric_limits<Right>::min();
    const auto left_zero = any_bytes(tensor<Left, rows>(m), 3);
    const auto right_zero = any_bytes(tensor<Right, columns>(n), 4);
    const auto [raw, centred] =
        session.run(weft::fetch(weft::integer_matmul(a, b), weft::integer_matmul(a, b, a_zero, b_zero)), a = left,
                    b = right, a_zero = left_zero, b_zero = right_zero);
    int wrong = 0;
    for (int i = 0; i < m * n; ++i) {
      int raw_sum = 0, centred_sum = 0;
      for (int k = 0; k < 75; ++k) {
        raw_sum += left(i / n, k) * right(k, i % n);
        centred_sum += (left(i / n, k) - left_zero(i / n)) * (right(k, i % n) - right_zero(i % n));
      }
      wrong += raw(i / n, i % n) != raw_sum || centred(i / n, i % n) != centred_sum ? 1 : 0;
    }
    CHECK(raw.size() == m * n);
    CHECK(wrong == 0);
  }
}

TEST_CASE("a dynamically quantized layer rounds its input to 256 levels, and its gradient does not") {
  constexpr auto x = weft::placeholder<"x", float, rows, 75>;
  constexpr auto y = weft::layers::dynamic_quantized_dense<20>(weft::scope<"layer">, x, weft::ones_initializer);
  constexpr auto codes = weft::placeholder<"codes", std::int8_t, 75, 20>;
  const auto kernel = any_bytes(tensor<std::int8_t, 75, 20>(), 1);
  tested_session session;
  session.run(weft::global_variables_initializer(y));
  session.run(
      weft::group(weft::assign(named<"layer/kernel", std::int8_t, 75, 20>, codes),
                  weft::assign(named<"layer/scale", float, 20>, weft::fill<20>(0.25_k)),
                  weft::assign(named<"layer/zero_point", std::int8_t, 20>, 3_k * weft::ones<std::int8_t, 20>())),
      codes = kernel);
  tensor<double, 75, 20> reals;
  std::transform(kernel.begin(), kernel.end(), reals.begin(), [](int code) { return (code - 3) * 0.25; });

  auto input = uniformly_filled(tensor<float, rows, 75>(7), 2, -1, 2);
  input(0, 0) = -2, input(6, 74) = 255.0F / 32 - 2;
  tensor<double, rows, 75> rounded(7);
  std::transform(input.begin(), input.end(), rounded.begin(), [](double v) { return std::nearbyint(v * 32) / 32; });
  auto expected = product(rounded, reals).items;
  for (double& sum : expected) ++sum;
  const auto [got, gradient] = session.run(weft::fetch(y, weft::gradient(weft::reduce_sum(y), x)), x = input);
  CHECK(flat(got) == values(expected, 1e-6));
  for (int k = 0; k < 75; ++k) CHECK(gradient(3, k) == std::accumulate(&reals(k, 0), &reals(k, 0) + 20, 0.0));
  CHECK(flat(session.run(y, x = tensor<float, rows, 75>(1))) == values(std::vector<double>(20, 1)));
}

TEST_CASE_TEMPLATE("a quantized matrix is near its floats, and multiplies as its elements do", Stored,
                   weft::quantized<8>, weft::quantized<4>) {
  constexpr int bits = Stored::bits;
  constexpr auto floats = weft::placeholder<"floats", float, 75, 53>;
  constexpr auto x = weft::placeholder<"x", float, rows, 75>;
  constexpr auto w = weft::variable<"w", Stored, 75, 53>(floats);
  constexpr auto y = weft::matmul(x, w);
  auto original = uniformly_filled(tensor<float, 75, 53>(), 1);
  for (int i = 0; i < 75; ++i)
    original(i, 0) = 0, original(i, 1) *= 1e-20F, original(i, 2) = i % 2 == 0 ? 1 : -1, original(i, 3) = 1;
  tested_session session;
  session.run(weft::global_variables_initializer(y), floats = original);
  const auto elements = session.run(weft::dequantize(w));

  const double step = 1.0 / ((1 << (bits - 1)) - 1);
  double squared_error = 0;
  for (std::size_t i = 0; i < elements.size(); ++i)
    squared_error += std::pow(elements.data()[i] - original.data()[i], 2);
  CHECK(std::sqrt(squared_error / 75 / 53) < step / std::sqrt(12));  // which is that of plain rounding
  CHECK(flat(elements) == flat(original).within(1.5 * step));
  CHECK(elements(5, 0) == 0);
  CHECK(std::abs(elements(5, 1) - original(5, 1)) < 1.5e-20 * step);

  for (const int m : {0, 1, 2, 3, 5, 70}) {
    CAPTURE(m);
    auto input = uniformly_filled(tensor<float, rows, 75>(m), 2, -3, 3);
    for (int j = 0; j < 75 && m > 2; ++j) input(1, j) = 0, input(2, j) = -3;  // the least and the greatest sums
    const auto [got, gradient] =
        session.run(weft::fetch(y, weft::gradient(weft::reduce_sum(weft::square(y)) * 0.5_k, x)), x = input);
    CHECK(flat(got) == values(product(rounded_in_groups(input, bits == 8 ? 32767 : 127), elements).items, 1e-5));
    CHECK(flat(gradient) == values(plain::matmul(with_batch(plain::from(got)),
                                                 plain::transpose(with_batch(plain::from(elements)), {0, 2, 1}))
                                       .items,
                                   1e-4));
    if (m != 2) continue;
    input(0, 40) = not_a_number, input(1, 74) = inf;
    const auto spoiled = std::get<0>(
        session.run(weft::fetch(y, weft::gradient(weft::reduce_sum(weft::square(y)) * 0.5_k, x)), x = input));
    CHECK(std::none_of(spoiled.begin(), spoiled.end(), [](float sum) { return std::isfinite(sum); }));
  }

  constexpr auto ids = weft::placeholder<"ids", std::int32_t, 2>;
  CHECK(flat(session.run(weft::dequantize(w, ids), ids = tensor<std::int32_t, 2>{52, 17})) ==
        values(plain::transpose(plain::take(plain::from(elements), 1, {52, 17}), {1, 0}).items));
  CHECK_FAILS(session.run(weft::dequantize(w, ids), ids = tensor<std::int32_t, 2>{0, 53}),
              "column 53 is outside [0, 53)");
}

TEST_CASE_TEMPLATE("half floats multiply as their floats do: for any number of rows, in place and packed", Half,
                   weft::float16, weft::bfloat16) {
  constexpr int k = on_cpu ? 601 : 20, n = on_cpu ? 301 : 20;
  constexpr auto x = weft::placeholder<"x", float, rows, k>;
  constexpr auto w = weft::variable<"w", Half, k, n>();
  constexpr auto transposed = weft::variable<"transposed", Half, n, k>(weft::transpose(w));
  constexpr auto y = weft::fetch(weft::matmul(x, weft::cast<float>(w)),
                                 weft::matmul(x, weft::transpose(weft::cast<float>(transposed))) + 1_k);
  tested_session session;
  session.run(weft::global_variables_initializer(transposed));
  const auto before = session.run(w);
  const auto all = uniformly_filled(tensor<float, rows, k>(13), 1);
  const auto many = std::get<0>(session.run(y, x = all));
  CHECK(flat(many) == values(product(all, before).items, 1e-5));
  for (const bool frozen : {false, true}) {
    if (frozen) session.freeze();
    for (const int m : {1, 2, 5, 6, 13}) {
      CAPTURE(m);
      const auto [plain_order, other_order] = session.run(y, x = uniformly_filled(tensor<float, rows, k>(m), 1));
      const values wanted(std::vector<double>(many.data(), many.data() + m * n), on_cpu ? 0 : 1e-5);
      CHECK(flat(plain_order) == wanted);
      CHECK(values(plain::map(plain::from(other_order), [](double sum) { return sum - 1; }).items, 1e-6) == wanted);
    }
  }
  // Their packed copies have replaced them by now.
  const auto [first, second] = session.run(weft::fetch(w, transposed));
  CHECK(flat(first) == flat(before));
  CHECK(flat(second) == values(plain::transpose(plain::from(before), {1, 0}).items));
}

TEST_CASE_TEMPLATE("large embeddings are looked up, and multiplied in place", T, float, weft::bfloat16) {
  constexpr int words = on_cpu ? 20'011 : 21, width = 107;
  constexpr auto ids = weft::placeholder<"ids", std::int32_t, rows>;
  constexpr auto given = weft::placeholder<"given", T, words, width>;
  constexpr auto table = weft::variable<"table", T, words, width>(given);
  constexpr auto y =
      weft::matmul(weft::cast<float>(weft::gather(table, ids)), weft::transpose(weft::cast<float>(table)));
  const auto embeddings = uniformly_filled(tensor<T, words, width>(), 1);
  const plain::array all = plain::from(embeddings);
  tested_session session;
  session.run(weft::global_variables_initializer(y), given = embeddings);
  session.freeze();
  const auto got = session.run(y, ids = tensor<std::int32_t, rows>{7, words - 1});
  std::vector<double> wanted;
  for (const int id : {7, words - 1}) {
    for (auto row = all.items.begin(); row != all.items.end(); row += width)
      wanted.push_back(std::inner_product(row, row + width, all.items.begin() + std::ptrdiff_t{id} * width, 0.0));
  }
  CHECK(flat(got) == values(wanted, 1e-5));
}

TEST_CASE("int8 wraps around, keeps its sign, and converts") {
  constexpr auto x = weft::placeholder<"x", std::int8_t, rows>;
  tensor<std::int8_t, rows> numbers(37);
  for (int i = 0; i < 37; ++i) numbers(i) = static_cast<std::int8_t>(7 * i - 128);
  const auto [sum, quotient, shifted, least, real, back, dot] = tested_session().run(
      weft::fetch(x * x + x - 100_k, weft::floordiv(weft::abs(x), -3_k), weft::bitwise::right_shift(x, 2_k),
                  weft::reduce_min(x), x / 2_k, weft::cast<std::int8_t>(weft::cast<float>(x) * 3_k),
                  weft::matmul(weft::expand_dims<0>(x), weft::expand_dims<1>(x))),
      x = numbers);
  const auto wanted = [&](auto f) {
    return values(plain::map(plain::from(numbers), [&](double i) { return f(static_cast<int>(i)); }).items);
  };
  const auto wrapped = [](int i) { return (i % 256 + 384) % 256 - 128; };
  CHECK(flat(sum) == wanted([&](int i) { return wrapped(i * i + i - 100); }));
  CHECK(flat(quotient) == wanted([&](int i) { return std::floor(wrapped(std::abs(i)) / -3.0); }));
  CHECK(flat(shifted) == wanted([](int i) { return std::floor(i / 4.0); }));
  CHECK(flat(least) == values{-128});
  CHECK(flat(real) == wanted([](int i) { return i / 2.0; }));
  CHECK(flat(back) == wanted([&](int i) { return wrapped(3 * i); }));
  CHECK(dot(0, 0) == wrapped(std::inner_product(numbers.begin(), numbers.end(), numbers.begin(), 0)));
  CHECK_FAILS(tested_session().run(weft::gather(weft::range<200>(), x), x = numbers), "index -128");
}
