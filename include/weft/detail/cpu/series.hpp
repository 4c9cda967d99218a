// The coefficients of the power series in elementary.hpp and power.hpp. Tables are Chebyshev interpolants.
#pragma once

#include <numbers>

namespace weft::detail::cpu_backend::series {

constexpr double factorial(int n) { return n == 0 ? 1 : n * factorial(n - 1); }

// (exp(x) - 1 - x) / x^2
struct exp {
  static constexpr double coefficient(int k) { return 1 / factorial(k + 2); }
};

// 2^x
struct exp2 {
  static constexpr double coefficient(int k) { return k == 0 ? 1 : coefficient(k - 1) * std::numbers::ln2 / k; }
};

// The next five are in powers of x^2.

// log((1 + x) / (1 - x)) / x
struct log {
  static constexpr double coefficient(int k) { return 2.0 / (2 * k + 1); }
};

// sin(x) / x
struct sin {
  static constexpr double coefficient(int k) { return (k % 2 == 0 ? 1 : -1) / factorial(2 * k + 1); }
};

struct cos {
  static constexpr double coefficient(int k) { return (k % 2 == 0 ? 1 : -1) / factorial(2 * k); }
};

// (tanh(x) - x) / x^3, for x up to `limit`.
struct tanh {
  static constexpr double limit = 0.625;
  static constexpr int terms = 12;
  static constexpr double coefficient(int k) {
    constexpr double table[terms] = {-0.3333333333333333,    0.13333333333333042,    -0.05396825396789636,
                                     0.02186948851898143,    -0.008863235102653483,  0.0035921217436959856,
                                     -0.0014557753532096296, 0.000589660360655267,   -0.00023758968852116995,
                                     9.256923588511999e-05,  -3.119892666773453e-05, 6.484104982405327e-06};
    return table[k];
  }
};

// erf(x) / x - 1, for x up to `limit`.
struct erf {
  static constexpr double limit = 0.875;
  static constexpr int terms = 12;
  static constexpr double coefficient(int k) {
    constexpr double table[terms] = {0.1283791670955126,      -0.3761263890318374,     0.11283791670954353,
                                     -0.026866170644942435,   0.005223977623057649,    -0.000854832684557381,
                                     0.00012055324557007753,  -1.4925387080457981e-05, 1.64566055934247e-06,
                                     -1.6289222096684304e-07, 1.4122659307705605e-08,  -8.665982390497677e-10};
    return table[k];
  }
};

// (1 + 2 x) exp(x^2) erfc(x), in powers of (x - center) / (x + center), for x from 0 to `limit`.
struct erfc {
  static constexpr double center = 3.75, limit = 28;
  static constexpr int terms = 23;
  static constexpr double coefficient(int k) {
    constexpr double table[terms] = {
        1.2375126308378275,     -0.1402405985855467,    0.003585415485463779,    0.08227673849011204,
        -0.10880393014171236,   0.09230432116153116,    -0.05869339859030941,    0.028362277400457724,
        -0.009746579553431873,  0.001755626017152004,   0.00029371366631088616,  -0.00029015496529570924,
        5.1648913469599865e-05, 2.2387259638230133e-05, -1.1442990926805438e-05, -9.801666755858578e-07,
        1.7481190468391965e-06, -4.815839621672849e-08, -2.5261465267715506e-07, 1.5996335215573707e-08,
        3.285083556233316e-08,  -8.782125734803521e-10, -2.4108215365422332e-09};
    return table[k];
  }
};

}  // namespace weft::detail::cpu_backend::series
