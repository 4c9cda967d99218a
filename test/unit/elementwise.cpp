// Expected values come from the standard library in float64, or from the definition.
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "support/values.hpp"

using namespace weft::literals;
using weft::tensor;

namespace {

constexpr auto length = weft::dim<"length", weft::up_to<4000>>;

// Ordinary values of many sizes, and every kind of special one.
template <class T> tensor<T, length> samples() {
  auto x = uniformly_filled(tensor<T, length>(3001), 1);
  for (int i = 0; i < 3001; ++i) x(i) *= static_cast<T>(std::pow(10.0, i % 7 - 4));
  int at = 0;
  for (const float special : {0.0F, -0.0F, 1.0F, -1.0F, 0.5F, 1.5F, 2.5F, -2.5F, 1e-20F, 1e-40F, 88.7F, 89.0F, 709.7F,
                              -200.0F, 1e30F, -1e30F, inf, -inf, not_a_number}) {
    x(at++ * 7) = special;
  }
  return x;
}

template <class T> void check_function(const std::string& name, const tensor<T, length>& got,
                                       double (*reference)(double), double ulps = 4) {
  const auto x = samples<T>();
  for (int i = 0; i < x.extent(0); ++i) {
    const auto wanted = static_cast<T>(reference(x(i)));
    const double slack = ulps * std::numeric_limits<T>::epsilon() * std::abs(wanted) + std::numeric_limits<T>::min();
    const bool close = got(i) == wanted || (std::isnan(wanted) && std::isnan(got(i))) ||
                       (std::isfinite(wanted) && std::abs(got(i) - wanted) <= slack);
    if (close) continue;
    FAIL_CHECK(name << "(" << x(i) << ") is " << got(i) << ", not " << wanted);
    break;
  }
  CHECK(got.size() == x.size());
}

}  // namespace

#define CHECK_FUNCTION(function, formula) \
  check_function<T>(#function, weft::function(samples<T>()), [](double x) { return formula; })

TEST_CASE_TEMPLATE("functions are within four units in the last place", T, float, double) {
  CHECK_FUNCTION(exp, std::exp(x));
  CHECK_FUNCTION(expm1, std::expm1(x));
  CHECK_FUNCTION(log, std::log(x));
  CHECK_FUNCTION(log1p, std::log1p(x));
  CHECK_FUNCTION(sqrt, std::sqrt(x));
  CHECK_FUNCTION(rsqrt, 1 / std::sqrt(x));
  CHECK_FUNCTION(tanh, std::tanh(x));
  CHECK_FUNCTION(sigmoid, 1 / (1 + std::exp(-x)));
  CHECK_FUNCTION(erf, std::erf(x));
  CHECK_FUNCTION(erfc, std::erfc(x));
  CHECK_FUNCTION(sin, std::sin(x));
  CHECK_FUNCTION(cos, std::cos(x));
  CHECK_FUNCTION(tan, std::tan(x));
  CHECK_FUNCTION(asin, std::asin(x));
  CHECK_FUNCTION(acos, std::acos(x));
  CHECK_FUNCTION(atan, std::atan(x));
  CHECK_FUNCTION(sinh, std::sinh(x));
  CHECK_FUNCTION(cosh, std::cosh(x));
  CHECK_FUNCTION(asinh, std::asinh(x));
  CHECK_FUNCTION(acosh, std::acosh(x));
  CHECK_FUNCTION(atanh, std::atanh(x));
  CHECK_FUNCTION(floor, std::floor(x));
  CHECK_FUNCTION(ceil, std::ceil(x));
  CHECK_FUNCTION(round, std::nearbyint(x));
  CHECK_FUNCTION(sign, x > 0 ? 1 : (x < 0 ? -1 : x));
  CHECK_FUNCTION(nn::softplus, x > 40 ? x : std::log1p(std::exp(x)));
  check_function<T>("pow", weft::pow(weft::abs(samples<T>()), 1.5),
                    [](double x) { return std::pow(std::abs(x), 1.5); });
}

TEST_CASE_TEMPLATE("pow has the special values of std::pow, and whole powers are exact", T, float, double) {
  const std::vector<T> numbers{0,  -0.0F, 1,    -1,    0.5F,   -0.5F, 2,   -2,   3,
                               -3, 7,     1.5F, -2.5F, 1e-40F, 1e30F, inf, -inf, not_a_number};
  const auto count = static_cast<int>(numbers.size());
  tensor<T, length> a(count * count), b(count * count);
  for (int i = 0; i < count * count; ++i) a(i) = numbers[i / count], b(i) = numbers[i % count];
  const tensor<T, length> down = weft::pow(a, b), across = weft::pow(b, a);
  for (int i = 0; i < count * count; ++i) {
    CAPTURE(a(i));
    CAPTURE(b(i));
    const T wanted = std::pow(a(i), b(i));
    const bool is_exact = !std::isfinite(wanted) || (std::abs(wanted) < 1e7 && wanted == std::floor(wanted));
    CHECK(values{down(i)} ==
          values({wanted},
                 is_exact && std::is_same_v<tested_backend, weft::cpu> ? 0 : 4 * std::numeric_limits<T>::epsilon()));
    CHECK((std::isnan(wanted) || std::signbit(down(i)) == std::signbit(wanted)));
    CHECK(values{down(i)} == values{across(i % count * count + i / count)});
  }
}

TEST_CASE("erfc and gelu keep their digits through the whole tail") {
  const tensor<float, 4000> x = weft::range<4000, float>() * 0.00421_k - 4_k;
  const tensor<float, 4000> erfc = weft::erfc(x), gelu = weft::nn::gelu(-x);
  double worst_erfc = 0, worst_gelu = 0;
  for (int i = 0; i < 4000; ++i) {
    const double at = x(i);
    if (at < 9) worst_erfc = std::max(worst_erfc, std::abs(erfc(i) / std::erfc(at) - 1));
    worst_gelu =
        std::max(worst_gelu, std::abs(gelu(i) / (-at * std::erfc(at / std::sqrt(2.0)) / 2) - 1) / (4 + at * at / 4));
  }
  CHECK(worst_erfc < 4 * std::numeric_limits<float>::epsilon());
  CHECK(worst_gelu < std::numeric_limits<float>::epsilon());
  CHECK(flat(weft::nn::gelu(tensor<float, length>{-inf, -1e30F, 0, inf, not_a_number})) ==
        values{0, 0, 0, inf, not_a_number});
}

TEST_CASE("extremes") {
  CHECK(flat(weft::exp(tensor<float, length>{-inf, -200, -88.5, 89, inf, not_a_number})) ==
        values{0, 0, 0, inf, inf, not_a_number});
  CHECK(flat(weft::tanh(tensor<float, length>{50, -inf, 1e-20F})) == values{1, -1, 1e-20F});
  CHECK(bool(weft::reduce_all(weft::tanh(weft::range<300001, float>() * 1e-5_k + 7_k) <= tensor<float>(1))));
  const float silu = weft::eval(weft::nn::silu(tensor<float>(-200)));
  CHECK((silu == 0 && std::signbit(silu)));
}

TEST_CASE("the body and the tail of a loop agree on NaN") {
  for (int n = 1; n <= 33; ++n) {
    tensor<float, length> x(n);
    x = not_a_number;
    CHECK(flat(weft::nn::relu(x)) == flat(x));
    CHECK(flat(weft::minimum(1, weft::maximum(x, 0))) == flat(x));
    for (int at = 0; at < n; ++at) {
      x = -1;
      x(at) = not_a_number;
      CHECK(flat(weft::reduce_max(x)) == values{not_a_number});
    }
  }
}

TEST_CASE("fusion does not contract a product into a sum") {
  const auto x = uniformly_filled(tensor<float, 100>{}, 2);
  const tensor<float, 100> product = x * 1.1F;
  CHECK(bool(weft::reduce_all(x * 1.1F - product == 0)));
}

TEST_CASE_TEMPLATE("comparisons and selection", T, float, double, std::int32_t, std::int64_t, std::uint8_t) {
  constexpr T low = std::numeric_limits<T>::lowest(), high = std::numeric_limits<T>::max();
  const auto a = uniformly_filled(tensor<T, 37>{}, 3, 0, 4);
  auto b = uniformly_filled(tensor<T, 37>{}, 4, 0, 4);
  b(0) = low, b(1) = high, b(2) = a(2), b(36) = a(36);
  const auto bit = [](auto condition, int weight) { return weft::cast<std::int32_t>(condition) * weight; };
  values bits, chosen;
  for (int i = 0; i < 37; ++i) {
    bits.items.push_back((a(i) < b(i) ? 1 : 0) + (a(i) <= b(i) ? 2 : 0) + (a(i) == b(i) ? 4 : 0) +
                         (a(i) != b(i) ? 8 : 0));
    chosen.items.push_back(static_cast<double>(std::max(a(i), b(i))));
  }
  CHECK(flat(bit(a < b, 1) + bit(b >= a, 2) + bit(a == b, 4) + bit(a != b, 8)) == bits);
  CHECK(flat(weft::where(a > b, a, weft::maximum(a, b))) == chosen);
}

TEST_CASE("logic, and NaN in comparisons") {
  const tensor<bool, 4> a{false, false, true, true}, b{false, true, false, true};
  CHECK(flat(weft::stack(a && b, a || b, weft::logical_xor(a, b), !a)) ==
        values{0, 0, 0, 1, 0, 1, 1, 1, 0, 1, 1, 0, 1, 1, 0, 0});
  const tensor<float, 3> x{1, inf, not_a_number};
  CHECK(flat(weft::stack(weft::is_nan(x), weft::is_inf(x), weft::is_finite(x), x != 1, x <= 1)) ==
        values{0, 0, 1, 0, 1, 0, 1, 0, 0, 0, 1, 1, 1, 0, 0});
}

TEST_CASE("integers wrap, and divide as reals") {
  CHECK(flat(tensor<std::uint8_t, 2>{200, 3} * 2 - 7) == values{137, 255});
  CHECK(flat(tensor<std::int32_t, 1>{2147483647} + 1) == values{-2147483648.0});
  CHECK(weft::eval(-tensor<std::int64_t, 1>{3037000499} * 3037000499_k + 9007199254740993_k)(0) ==
        -3037000499LL * 3037000499LL + 9007199254740993LL);
  const auto quotient = tensor<std::int32_t, 2>{7, -7} / 2;
  static_assert(std::is_same_v<weft::dtype_of<decltype(quotient)>, double>);
  CHECK(flat(quotient) == values{3.5, -3.5});
}

TEST_CASE("casts") {
  const tensor<float, 6> x{1.9F, -1.9F, 0, 300, 1e20F, not_a_number};
  CHECK(flat(weft::cast<std::int32_t>(x)) == values{1, -1, 0, 300, -0x1p31, -0x1p31});
  CHECK(flat(weft::cast<std::int64_t>(weft::cast<double>(x))) == values{1, -1, 0, 300, -0x1p63, -0x1p63});
  CHECK(flat(weft::cast<bool>(x)) == values{1, 1, 0, 1, 1, 1});
  CHECK(flat(weft::cast<std::uint8_t>(weft::range<40>() * 10_k - 1_k)).items[39] == 389 % 256);
  CHECK(flat(weft::cast<float>(counting(tensor<std::uint8_t, 255>{}))) == flat(counting(tensor<float, 255>{})));
}

TEST_CASE("broadcasting") {
  const tensor<float, 2, 1> column{{10}, {20}};
  const tensor<float, 3> row{1, 2, 3};
  CHECK(flat(column + row) == values{11, 12, 13, 21, 22, 23});
  CHECK(flat(weft::where(row > 1, column, row)) == values{1, 10, 10, 1, 20, 20});
  CHECK(flat(weft::clip_by_value(weft::add_n(row, row, row), 4, 8)) == values{4, 6, 8});
}

static_assert(decltype(0.1_k)::value == 0.1 && decltype(1e-310_k)::value == 1e-310 && decltype(0x1.8p3_k)::value == 12);
static_assert(decltype(1.7976931348623157e308_k)::value == std::numeric_limits<double>::max());
static_assert(decltype(0.30000000000000004441_k)::value == 0.1 + 0.2 &&
              decltype(9007199254740993.0_k)::value == 0x1p53);
static_assert(decltype(1'000_k)::value == 1000 && decltype(0xFF_k)::value == 255 && decltype(0b11_k)::value == 3 &&
              decltype(010_k)::value == 8);
static_assert(decltype(-(1_k - 0.25_k) / 3_k)::value == -0.25 && decltype(weft::constant<1.0 / 3>)::value == 1.0 / 3);

TEST_CASE("the hard activations, and the logarithm of a probability near 1") {
  const tensor<float, 4> x{-4, -1.5F, 1.5F, 4};
  CHECK(flat(weft::nn::hard_sigmoid(x)) == values{0, 0.25, 0.75, 1}.within(1e-7));
  CHECK(flat(weft::nn::hard_swish(x)) == values{0, -0.375, 1.125, 4}.within(1e-7));
  const tensor<float, 2, 2> logits{{0, -30}, {5, 5}};
  CHECK(flat(weft::nn::log_softmax(logits) * tensor<float, 2, 1>{{1e13F}, {1}}) ==
        values{-1e13 * std::exp(-30), -3e14, -std::log(2), -std::log(2)}.within(1e-6));
}

TEST_CASE("truncated division is that of C++") {
  const tensor<std::int32_t, 6> a{7, -7, 7, -7, 6, INT32_MIN}, b{2, 2, -2, -2, -3, 3};
  CHECK(flat(weft::truncatediv(a, b)) == values{3, -3, -3, 3, -2, -715827882});
  CHECK(flat(weft::truncatemod(a, b)) == values{1, -1, 1, -1, 0, -2});
  CHECK_FAILS(weft::eval(weft::truncatediv(a, b - b)), "division by 0");
  const tensor<double, 3> x{-7.5, 7.5, -1e-20};
  CHECK(flat(weft::truncatediv(x, -2)) == values{3, -3, 0});
  CHECK(flat(weft::truncatemod(x, 2)) == values{-1.5, 1.5, -1e-20});
}
