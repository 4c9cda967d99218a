// Checks a function's first and second derivatives against central differences in float64.
#pragma once

#include "values.hpp"

// Unequal weights, so that no error can cancel in the sum.
template <class Y> constexpr auto weighted_sum(Y y) {
  const auto line = weft::reshape<-1>(y);
  constexpr auto count = weft::detail::count_of<weft::shape_of<Y>>();
  return weft::reduce_sum(line * (weft::range<count, double>() * weft::constant<0.17> - weft::constant<0.6>));
}

template <class X, class Tensor> void check_derivatives(X x, Tensor at, auto y) {
  constexpr double step = 1e-6;
  const auto value = weighted_sum(weft::square(y));
  const auto first = weft::gradient(value, x);
  const auto slope = weighted_sum(first);
  tested_session session;
  const auto evaluate = [&] { return session.run(weft::fetch(value, slope, first, weft::gradient(slope, x)), x = at); };
  const auto exact = evaluate();
  values first_wanted, second_wanted;
  for (double& element : at) {
    element += step;
    const auto up = evaluate();
    element -= 2 * step;
    const auto down = evaluate();
    element += step;
    first_wanted.items.push_back((double(std::get<0>(up)) - double(std::get<0>(down))) / (2 * step));
    second_wanted.items.push_back((double(std::get<1>(up)) - double(std::get<1>(down))) / (2 * step));
  }
  CHECK(flat(std::get<2>(exact)) == first_wanted.within(2e-6));
  CHECK(flat(std::get<3>(exact)) == second_wanted.within(2e-6));
}
