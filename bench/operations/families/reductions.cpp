// Reductions over long, short, outer and middle axes.
#include "family.hpp"

void operations::add_cases(case_list& cases) {
  constexpr auto sum_last = [](auto x) { return weft::reduce_sum<-1>(x); };
  add(cases, "sum_last", sum_last, real<1024, 1024>);
  add(cases, "sum_last", sum_last, real<50000, 20>);
  add(cases, "sum_last", sum_last, real<300000, 3>);
  add(cases, "sum_last", sum_last, real<1000000>);
  constexpr auto sum_first = [](auto x) { return weft::reduce_sum<0>(x); };
  add(cases, "sum_first", sum_first, real<1024, 1024>);
  add(cases, "sum_first", sum_first, real<30000, 32>);
  add(cases, "sum_first", sum_first, real<100000, 10>);
  add(cases, "sum_first", sum_first, real<300000, 3>);
  add(cases, "sum_first", sum_first, real<3, 300000>);
  constexpr auto mean_middle = [](auto x) { return weft::reduce_mean<1>(x); };
  add(cases, "mean_middle", mean_middle, real<20000, 4, 8>);
  add_both(cases, "mean_middle", mean_middle, real<10000, 32, 3>);
  add(cases, "sum_channels", [](auto x) { return weft::reduce_sum<0, 2, 3>(x); }, real<64, 256, 7, 7>);

  add_both(cases, "max_last", [](auto x) { return weft::reduce_max<-1>(x); }, distinct<1000, 1000>);
  constexpr auto argmax_last = [](auto x) { return weft::argmax<-1>(x); };
  add(cases, "argmax_last", argmax_last, real<100000, 10>);
  add(cases, "argmax_first", [](auto x) { return weft::argmax<0>(x); }, real<1000, 1000>);
  add(cases, "any_last", [](auto x) { return weft::reduce_any<-1>(x); }, mask<1000, 4000>);
  add(cases, "norm", [](auto x) { return weft::norm<-1>(x); }, real<1000, 1000>);
  add(cases, "variance_first", [](auto x) { return weft::reduce_variance<0>(x); }, real<10000, 100>);
  add(cases, "softmax_middle", [](auto x) { return nn::softmax<1>(x); }, real<10000, 16, 4>);
}
