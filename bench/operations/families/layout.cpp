// Transposes, reversals, slices, tiles, pads and concatenations.
#include "family.hpp"

void operations::add_cases(case_list& cases) {
  using weft::every, weft::whole;
  constexpr auto pixels = as<std::uint8_t>(ids<256, 8, 224, 224, 3>);

  constexpr auto reverse = [](auto x) { return weft::reverse<-1>(x); };
  add(cases, "reverse_last", reverse, real<1024, 1024>);
  add(cases, "reverse_last", reverse, as<std::uint8_t>(ids<256, 1000, 1000>));
  add(cases, "reverse_last", reverse, real<500, 500, 3>);
  add(cases, "mirror_image", [](auto x) { return weft::reverse<1>(x); }, real<500, 500, 3>);

  constexpr auto transpose = [](auto x) { return weft::matrix_transpose(x); };
  add(cases, "transpose", transpose, real<1024, 1024>);
  add(cases, "transpose", transpose, as<double>(real<999, 500>));
  add(cases, "transpose", transpose, as<weft::float16>(real<1000, 1000>));
  add(cases, "transpose", transpose, real<50000, 4, 4>);
  constexpr auto channels_last = [](auto x) { return weft::transpose<0, 2, 3, 1>(x); };
  add(cases, "channels_last", channels_last, real<8, 3, 224, 224>);
  add(cases, "channels_last", channels_last, real<4, 64, 56, 56>);
  constexpr auto channels_first = [](auto x) { return weft::transpose<0, 3, 1, 2>(x); };
  add(cases, "channels_first", channels_first, real<8, 224, 224, 3>);
  add(cases, "channels_first", channels_first, pixels);
  add(cases, "swap_middle", [](auto x) { return weft::transpose<0, 2, 1, 3>(x); }, real<8, 128, 12, 64>);

  constexpr auto every_second = [](auto x) { return weft::strided_slice<whole, every<2>>(x); };
  add(cases, "every_second", every_second, real<1000, 1000>);
  add_gradient(cases, "every_second", every_second, real<1000, 1000>);
  add(cases, "one_channel", [](auto x) { return weft::strided_slice<whole, 1>(x); }, real<300000, 3>);

  constexpr auto tile = [](auto x) { return weft::tile<1, 4>(x); };
  add(cases, "tile_last", tile, real<100000, 2>);
  add_gradient(cases, "tile_last", tile, real<100000, 2>);
  add(cases, "pad_last", [](auto x) { return weft::pad<0, 0, 0, 1>(x); }, real<200000, 3>);
  add(cases, "pad_image", [](auto x) { return weft::pad<0, 0, 1, 1, 1, 1>(x); }, real<64, 128, 128>);
  constexpr auto reflect = [](auto x) { return weft::pad<weft::reflect, 0, 0, 2, 2, 2, 2>(x); };
  add(cases, "pad_reflecting", reflect, real<64, 128, 128>);
  add_gradient(cases, "pad_reflecting", reflect, real<64, 128, 128>);

  constexpr auto concat = [](auto a, auto b) { return weft::concat<1>(a, b); };
  add(cases, "concat_last", concat, real<200000, 3>, real<200000, 2>);
  add(cases, "concat_last", concat, real<1000, 500>, real<1000, 301>);
  add(cases, "concat_last", concat, mask<1000, 1500>, mask<1000, 1001>);
  add(cases, "stack_last", [](auto a, auto b) { return weft::stack<1>(a, b); }, real<500000>, real<500000>);
  add(cases, "lower_triangle", [](auto x) { return weft::matrix_band_part<-1, 0>(x); }, real<1000, 1000>);
}
