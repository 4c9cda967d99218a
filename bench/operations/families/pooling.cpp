// Max pooling and average pooling, over windows that abut and that overlap.
#include "family.hpp"

void operations::add_cases(case_list& cases) {
  using weft::strides, weft::padding;
  constexpr auto max_2 = [](auto x) { return nn::max_pool<2>(x); };
  add(cases, "max_2", max_2, real<8, 56, 56, 64>);
  add_both(cases, "max_2", max_2, real<8, 56, 56, 64>);
  constexpr auto max_3 = [](auto x) { return nn::max_pool<3, strides<2>, padding<1>>(x); };
  add(cases, "max_3_stride_2", max_3, real<4, 112, 112, 64>);
  add_both(cases, "max_3_stride_2", max_3, real<4, 112, 112, 64>);
  add_gradient(cases, "max_3_stride_2", max_3, real<4, 112, 112, 64>);
  add_both(cases, "max_3_stride_2", max_3, real<8, 99, 99, 3>);
  add_both(
      cases, "max_3_stride_1", [](auto x) { return nn::max_pool<3, strides<1>, weft::same>(x); }, real<8, 28, 28, 192>);
  add_both(
      cases, "max_5_stride_1", [](auto x) { return nn::max_pool<5, strides<1>, weft::same>(x); }, real<4, 20, 20, 256>);
  add_both(cases, "max_3_stride_2", max_3, real<16, 2001, 40>);
  add_both(cases, "max_4", [](auto x) { return nn::max_pool<4>(x); }, real<8, 64, 64, 24>);

  constexpr auto avg_2 = [](auto x) { return nn::avg_pool<2>(x); };
  add(cases, "avg_2", avg_2, real<8, 56, 56, 64>);
  add_gradient(cases, "avg_2", avg_2, real<8, 56, 56, 64>);
  add_both(cases, "avg_2", avg_2, real<8, 99, 99, 3>);
  constexpr auto avg_3 = [](auto x) { return nn::avg_pool<3, strides<2>, padding<1>>(x); };
  add(cases, "avg_3_stride_2", avg_3, real<4, 112, 112, 64>);
  add_gradient(cases, "avg_3_stride_2", avg_3, real<4, 112, 112, 64>);
  add_both(cases, "avg_3_stride_2", avg_3, real<2, 15, 31, 31, 16>);
  constexpr auto blur = [](auto x) { return nn::avg_pool<3, strides<1>, weft::same>(x); };
  add(cases, "avg_3_stride_1", blur, real<8, 35, 35, 192>);
  add_gradient(cases, "avg_3_stride_1", blur, real<8, 35, 35, 192>);
  add_both(cases, "avg_3_stride_1", blur, real<8, 128, 128, 1>);
  add_both(cases, "avg_7", [](auto x) { return nn::avg_pool<7>(x); }, real<16, 7, 7, 1024>);
}
