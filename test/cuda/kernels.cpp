// Sizes at which the GPU's kernels take another path: warps, blocks, tiles, and memory that no longer fits in shared
// memory.
#include <cstdint>
#include <utility>

#include "programs.hpp"

using namespace programs;

TEST_CASE("rows, for thread groups from one thread to a block") {
  for (const auto& [rows, length] :
       {std::pair{0, 5}, {3, 0}, {600, 1}, {300, 3}, {70, 17}, {9, 128}, {5, 131}, {3, 1'025}, {2, 20'000}}) {
    CAPTURE(length);
    CHECK_AGREES(row_passes(rows, length));
  }
}

TEST_CASE("a row's value that its own kernel replaces") {
  for (const int length : {1, 100, 600}) CHECK_AGREES(replaced_row_values(length));
}

TEST_CASE("rows that are summed in pieces") {
  for (const auto& [rows, length] : {std::pair{2, 1}, {3, 16'385}, {1, 70'000}, {0, 40'000}})
    CHECK_AGREES(long_sums(rows, length));
}

TEST_CASE("sums across rows") {
  for (const auto& [rows, length] : {std::pair{0, 4}, {4, 0}, {1, 1}, {15, 600}, {37, 130}, {3'000, 3}}) {
    CAPTURE(rows);
    CHECK_AGREES(column_sums(rows, length));
  }
}

TEST_CASE("transposes in tiles, with ragged edges") {
  constexpr auto other = weft::dim<"other", weft::up_to<99>>;
  constexpr auto x = placeholder<"x", float, 3, few, other>;
  for (const auto& [rows, columns] : {std::pair{32, 32}, {33, 95}, {16, 17}, {100, 3}, {0, 20}}) {
    CHECK_AGREES(on_both(std::tuple(weft::transpose<0, 2, 1>(x) + 1_k, weft::transpose<2, 1, 0>(x)), 0,
                         x = noise<float, 3, few, other>(1, rows, columns)));
  }
}

TEST_CASE("gemms in one tile, in many, and with split-k") {
  for (const auto& [rows, k, columns] :
       {std::tuple{1, 1, 1}, {64, 16, 64}, {65, 33, 130}, {3, 0, 5}, {0, 4, 4}, {5, 3'001, 7}, {70, 600, 3}}) {
    CAPTURE(k);
    CHECK_AGREES(gemm(rows, k, columns));
  }
}

TEST_CASE("attention, a tile of queries at a time") {
  for (const auto& [batches, queries, keys] :
       {std::tuple{1, 1, 1}, {3, 37, 5}, {2, 130, 70}, {1, 3, 1'100}, {600, 1, 2}, {2, 4, 0}, {2, 0, 4}}) {
    CAPTURE(batches);
    CAPTURE(keys);
    CHECK_AGREES(attention::of(batches, queries, keys));
  }
}

TEST_CASE("sorts and running sums longer than a block") {
  for (const int length : {0, 1, 33, 600}) CHECK_AGREES(sorted(length));
}

TEST_CASE("a scatter adds repeated indices in the CPU's order") {
  constexpr auto rows = placeholder<"rows", float, 300, 131>;
  constexpr auto ids = placeholder<"ids", std::int32_t, 300>;
  CHECK_AGREES(on_both(std::tuple(weft::unsorted_segment_sum<19>(rows, ids)), 0, rows = noise<float, 300, 131>(1),
                       ids = uniformly_filled(tensor<std::int32_t, 300>(), 2, -2, 19)));
}

TEST_CASE("draws are the CPU's") {
  CHECK_AGREES(
      on_both(std::tuple(weft::random::uniform<"u", float, 1'001>(), weft::random::uniform<"d", double, 7, 5>(),
                         weft::random::uniform<"i", std::int32_t, 99>(0_k, 1000_k)),
              0));
  CHECK_AGREES(on_both(
      std::tuple(weft::random::normal<"n", float, 1'001>(), weft::random::truncated_normal<"t", float, 99>()), 1e-5));
}

TEST_CASE("many blocks read a scalar that their own kernel writes") {
  constexpr auto count = weft::variable<"count", float>(3_k);
  constexpr auto w = weft::variable<"w", float, 5'000>(weft::ones_initializer);
  constexpr auto step = weft::group(weft::assign(w, w + count * 2_k), weft::assign_add(count, 1_k));
  constexpr auto shift = weft::assign(w, w - weft::strided_slice<4999>(w));
  tested_session session;
  session.run(weft::global_variables_initializer(step));
  for (int run = 0; run < 3; ++run) session.run(step);
  CHECK(session.run(count) == 6);
  CHECK(flat(session.run(w)) == values(std::vector<double>(5'000, 1 + 6 + 8 + 10)));
  CHECK(flat(session.run(shift)) == values(std::vector<double>(5'000, 0)));
}
