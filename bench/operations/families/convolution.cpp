// Convolutions of each kind. Each operand's gradient is timed alone where it has a method of its own.
#include "family.hpp"

namespace {

using weft::strides, weft::padding, weft::dilations;

void add_each(operations::case_list& cases, const char* name, auto convolve, auto image, auto filter) {
  operations::add(cases, name, convolve, image, filter);
  operations::add_gradient(cases, name, convolve, image, fixed(filter));
  operations::add_gradient(cases, name, convolve, fixed(image), filter);
}

}  // namespace

void operations::add_cases(case_list& cases) {
  constexpr auto keep = [](auto x, auto w) { return nn::conv2d<weft::same>(x, w); };
  constexpr auto halve_3 = [](auto x, auto w) { return nn::conv2d<strides<2>, padding<1>>(x, w); };
  add_both(cases, "conv2d", keep, real<8, 28, 28, 64>, real<3, 3, 64, 64>);
  add_both(cases, "conv2d", keep, real<16, 64, 64, 3>, real<3, 3, 3, 32>);
  add_each(cases, "conv2d_stride_2", halve_3, real<8, 56, 56, 64>, real<3, 3, 64, 128>);
  add_each(
      cases, "conv2d_stem", [](auto x, auto w) { return nn::conv2d<strides<2>, padding<3>>(x, w); },
      real<4, 224, 224, 3>, real<7, 7, 3, 64>);
  add_both(
      cases, "conv2d_stride_3", [](auto x, auto w) { return nn::conv2d<strides<3>, padding<2>>(x, w); },
      real<3, 61, 47, 20>, real<5, 5, 20, 24>);
  add_both(
      cases, "conv1d_stride_4", [](auto x, auto w) { return nn::conv1d<strides<4>, padding<2>>(x, w); },
      real<4, 4000, 32>, real<8, 32, 64>);
  add_both(
      cases, "conv3d_stride_2", [](auto x, auto w) { return nn::conv3d<strides<2>, padding<1>>(x, w); },
      real<2, 16, 32, 32, 16>, real<3, 3, 3, 16, 32>);

  constexpr auto up = [](auto x, auto w) { return nn::conv2d_transpose<strides<2>, padding<1>>(x, w); };
  add_each(cases, "conv2d_transpose", up, real<8, 16, 16, 128>, real<4, 4, 64, 128>);
  add(cases, "conv2d_transpose", up, real<8, 28, 28, 64>, real<3, 3, 32, 64>);
  add_both(cases, "conv2d_transpose", up, real<16, 32, 32, 64>, real<4, 4, 3, 64>);

  constexpr auto depthwise = [](auto x, auto w) { return nn::depthwise_conv2d<weft::same>(x, w); };
  add_each(cases, "depthwise", depthwise, real<8, 56, 56, 128>, real<3, 3, 128, 1>);
  add_each(cases, "depthwise", depthwise, real<8, 14, 14, 512>, real<3, 3, 512, 1>);
  add(cases, "depthwise", depthwise, real<8, 28, 28, 120>, real<5, 5, 120, 1>);
  add(cases, "depthwise", depthwise, real<4, 56, 56, 96>, real<7, 7, 96, 1>);
  add_both(cases, "depthwise", depthwise, real<8, 14, 14, 384>, real<7, 7, 384, 1>);
  add_each(cases, "depthwise", depthwise, real<4, 56, 56, 32>, real<3, 3, 32, 2>);
  add_both(cases, "depthwise", depthwise, real<4, 32, 32, 16>, real<3, 3, 16, 8>);
  add_each(
      cases, "depthwise_stride_2", [](auto x, auto w) { return nn::depthwise_conv2d<strides<2>, padding<1>>(x, w); },
      real<4, 112, 112, 96>, real<3, 3, 96, 1>);
  add_both(
      cases, "depthwise_dilated", [](auto x, auto w) { return nn::depthwise_conv2d<dilations<2>, weft::same>(x, w); },
      real<3, 33, 45, 19>, real<3, 3, 19, 1>);
  add(
      cases, "depthwise_1d", [](auto x, auto w) { return nn::depthwise_conv1d<weft::same>(x, w); }, real<4, 500, 256>,
      real<31, 256, 1>);

  add_both(cases, "grouped", keep, real<4, 56, 56, 128>, real<3, 3, 4, 128>);
  add_both(cases, "grouped", keep, real<8, 14, 14, 512>, real<3, 3, 16, 512>);
  add_both(cases, "grouped", keep, real<4, 27, 27, 96>, real<5, 5, 48, 256>);
  add_both(cases, "grouped", keep, real<8, 28, 28, 272>, real<1, 1, 68, 272>);
  add_both(cases, "grouped_stride_2", halve_3, real<4, 56, 56, 256>, real<3, 3, 8, 256>);
  add_both(cases, "grouped_stride_2", halve_3, real<4, 28, 28, 192>, real<3, 3, 24, 192>);
}
