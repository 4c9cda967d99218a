// Packs short sequences into rows of one length, so that little of a batch is padding.
#pragma once

#include "../vocabulary.hpp"

namespace systems {

// From ids of [examples, longest], padded with 0, to (ids, segments, positions), each [Rows, Length]. An example starts
// a new row if it does not fit. Segments count from 1 in each row.
template <int Rows, int Length, symbolic Ids> constexpr auto packed(Ids ids) {
  const auto is_token = cast<std::int32_t>(ids != 0_k);
  const auto lengths = reduce_sum<1>(is_token);
  const auto place = [](auto last, auto length) {
    const auto [row, end, segment] = last;
    const auto fits = end + length <= constant<Length>;
    return std::tuple(where(fits, row, row + 1_k), where(fits, end, 0_k) + length, where(fits, segment, 0_k) + 1_k);
  };
  constexpr auto none = zeros<std::int32_t>();
  const auto [rows, ends, segments] = scan(place, lengths, std::tuple(none, none, none));

  const auto positions = cumsum<1, exclusive>(is_token);
  const auto cells = where(ids != 0_k, expand_dims<1>(rows * constant<Length> + ends - lengths) + positions, -1_k);
  const auto checked =
      control_dependencies(assert_that<"an example is longer than a row">(lengths <= constant<Length>, lengths),
                           assert_that<"the examples need more rows">(rows < constant<Rows>, rows))(cells);
  const auto placed = [=](auto x) { return reshape<Rows, Length>(unsorted_segment_sum<Rows * Length>(x, checked)); };
  return std::tuple(placed(ids), placed(expand_dims<1>(segments) * is_token), placed(positions));
}

}  // namespace systems
