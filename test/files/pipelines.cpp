// The `threads` preset runs this under ThreadSanitizer.
#include <algorithm>
#include <atomic>
#include <map>
#include <numeric>
#include <set>
#include <stdexcept>
#include <thread>
#include <weft/data.hpp>

#include "support/files.hpp"

using weft::tensor;
namespace data = weft::data;

namespace {

using numbers = std::vector<std::int64_t>;
constexpr auto batch = weft::dim<"batch", weft::up_to<2>>;

template <class T> std::vector<T> all_of(const data::dataset<T>& items) {
  std::vector<T> all;
  for (T& item : items) all.push_back(std::move(item));
  return all;
}

std::int64_t jitter(std::int64_t i, data::random& random) { return 1000 * i + random.integer(0, 1000); }

numbers joined(numbers first, const numbers& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

TEST_CASE("stages that choose elements") {
  const auto five = data::range(5);
  CHECK(all_of(five.map([](auto i) { return i * i; }).filter([](auto i) { return i % 2 == 0; })) == numbers{0, 4, 16});
  CHECK(all_of(five.skip(1).take(2).repeat(2)) == numbers{1, 2, 1, 2});
  CHECK(all_of(five.repeat().shard(3, 1).take(4)) == numbers{1, 4, 2, 0});
  CHECK(all_of(five.take(4).flat_map([](auto i) { return data::range(i % 3); })) == numbers{0, 0, 1});
  CHECK(
      all_of(five.scan(std::int64_t{10}, [](auto sum, auto i) { return std::pair(sum + i, sum); }).repeat(2).skip(3)) ==
      numbers{13, 16, 10, 10, 11, 13, 16});
  CHECK(all_of(data::zip(five, data::from_values<std::int64_t>({7, 8})).map([](auto a, auto b) { return a + b; })) ==
        numbers{7, 9});
  const auto counter = data::from_generator(
      [next = std::int64_t{0}]() mutable { return next < 2 ? std::optional(next++) : std::nullopt; });
  CHECK(all_of(counter.repeat(2)) == numbers{0, 1, 0, 1});
  for (const auto& nothing :
       {five.skip(9), five.take(0).repeat(), five.repeat(0), data::range(0).shuffle(3).prefetch()})
    CHECK(all_of(nothing).empty());
  CHECK_FAILS((void)five.shard(2, 2), "the index is 2, and must be at most 1");
  CHECK_FAILS((void)five.shuffle(0), "must be at least 1");
  CHECK_FAILS((void)five.batch<batch>(3), "must be at most 2");
}

TEST_CASE("batches, of which the last is short") {
  const auto items = data::from_tensor_slices(counting(tensor<float, 3, 2>()), tensor<std::int32_t, 3>{7, 8, 9});
  const auto batches = all_of(items.batch<batch>());
  static_assert(
      std::same_as<decltype(batches)::value_type, std::tuple<tensor<float, batch, 2>, tensor<std::int32_t, batch>>>);
  REQUIRE(batches.size() == 2);
  CHECK(flat(std::get<0>(batches[0])) == values{0, 1, 2, 3});
  CHECK(flat(std::get<1>(batches[1])) == values{9});
  CHECK(all_of(items.batch<2>(data::drop_remainder)).size() == 1);
  CHECK(all_of(items.batch<batch>(1)).size() == 3);
  CHECK_FAILS(data::from_tensor_slices(tensor<float, 3>(), tensor<float, 2>()), "equally many rows, and have [3, 2]");

  const auto mixed = items.map(
      [](const auto& row, std::int32_t label) { return std::tuple(row * 2, std::pair(label, std::to_string(label))); });
  const auto [doubled, rest] = *mixed.batch<batch>().begin();
  CHECK(flat(doubled) == values{0, 2, 4, 6});
  CHECK(flat(rest.first) == values{7, 8});
  CHECK(rest.second == std::vector<std::string>{"7", "8"});
}

TEST_CASE("elements of different sizes are padded only on request") {
  const auto ragged = data::range(2).map([](auto i) {
    tensor<float, rows, columns> ones(1 + i, 2 - i);
    std::fill(ones.begin(), ones.end(), 1);
    return ones;
  });
  CHECK(flat(*ragged.padded_batch<batch>().begin()) == values{1, 1, 0, 0, 1, 0, 1, 0});
  CHECK_FAILS(all_of(ragged.batch<batch>()), "the shapes [1, 2] and [2, 1]; use padded_batch");
}

TEST_CASE("a shuffle depends on the seed and the epoch alone") {
  const auto shuffled = data::range(50).shuffle(50, 7);
  const numbers first = all_of(shuffled), second = all_of(shuffled.epoch(1));
  CHECK(std::ranges::is_permutation(first, all_of(data::range(50))));
  CHECK(std::ranges::is_permutation(second, first));
  CHECK(first == all_of(data::range(50).prefetch().shuffle(50, 7)));
  CHECK(first != second);
  CHECK(first != all_of(data::range(50).shuffle(50, 8)));
  CHECK(second == all_of(data::range(50).shuffle(50, 7).repeat(2).skip(50)));
  for (std::int64_t at = 0; const auto item : data::range(50).shuffle(4)) CHECK(item < 4 + at++);

  std::map<numbers, int> orders;
  for (int epoch = 0; epoch < 6000; ++epoch) ++orders[all_of(data::range(3).shuffle(3).epoch(epoch))];
  CHECK(orders.size() == 6);
  for (const auto& order : orders) CHECK(std::abs(order.second - 1000) < 120);
}

TEST_CASE("each pass is the next epoch, also over a copy or a dataset that is built on it") {
  const auto build = [] { return data::range(30).shuffle(30).map(jitter, {.threads = 2}); };
  const auto items = build();
  const auto epoch = [&](int number) { return all_of(items.epoch(number)); };
  CHECK(epoch(0) != epoch(1));
  CHECK(all_of(items) == epoch(0));
  CHECK(all_of(data::dataset(items)) == epoch(1));
  CHECK(items.iterator().next() == epoch(2)[0]);
  CHECK(all_of(items.prefetch().skip(0)) == epoch(3));
  CHECK(all_of(items.repeat(2)) == joined(epoch(4), epoch(5)));
  CHECK(all_of(items) == epoch(6));
  CHECK(all_of(items.epoch(1).repeat(2)) == joined(epoch(1), epoch(1)));
  CHECK(all_of(build()) == epoch(0));

  std::vector<numbers> at_once(4);
  std::vector<std::thread> readers;
  readers.reserve(at_once.size());
  for (numbers& seen : at_once) readers.emplace_back([&] { seen = all_of(items); });
  for (std::thread& reader : readers) reader.join();
  CHECK(std::ranges::is_permutation(at_once, std::vector{epoch(7), epoch(8), epoch(9), epoch(10)}));
}

TEST_CASE("no epoch comes twice, and `epoch` gives each again") {
  const auto source = data::range(30);
  const auto part = [](std::int64_t) { return data::range(30).shuffle(30); };
  for (const auto& items : {source.shuffle(30, 1).repeat(3), source.map(jitter).repeat(2).repeat(2),
                            source.shuffle(30, 1).repeat().take(60).repeat().take(120), source.take(3).flat_map(part),
                            data::range(2).flat_map(part).repeat(2)}) {
    std::set<numbers> seen;
    for (int number = 0; number < 4; ++number) {
      const numbers all = all_of(items);
      CHECK(all == all_of(items.epoch(number)));
      for (auto first = all.begin(); first != all.end(); first += 30) CHECK(seen.emplace(first, first + 30).second);
    }
  }
}

TEST_CASE("a stage that is built anew goes on counting, unless it has a seed") {
  const auto source = data::range(6).flat_map([](std::int64_t i) { return data::range(i); });
  const auto training = [&] { return source.take(10).shuffle(10); };
  for (int number = 0; number < 3; ++number) {
    CHECK(all_of(source).size() == 15);
    CHECK(all_of(source.skip(10).shuffle(5)).size() == 5);
    CHECK(all_of(training()) == all_of(training().epoch(number)));
    CHECK(all_of(source.shuffle(15, 7)) == all_of(source.shuffle(15, 7).epoch(0)));
  }
}

TEST_CASE("the sides of a zip stay aligned, unless they are one stage built twice without a seed") {
  using side = data::dataset<std::int64_t>;
  const auto are_aligned = [](const side& augmented, const side& plain) {
    return all_of(data::zip(augmented, plain).filter([](auto a, auto b) { return a / 1000 != b; })).empty();
  };
  const auto source = data::range(30);
  const auto images = source.map(jitter).shuffle(30, 7), labels = source.shuffle(30, 7);
  for (int again = 0; again < 2; ++again) {
    CHECK(are_aligned(images, labels));
    CHECK(are_aligned(images.repeat(2), labels.repeat(3)));
    CHECK(are_aligned(labels.map(jitter), labels));
    CHECK(labels.iterator().next().has_value());
  }
  CHECK(!are_aligned(source.shuffle(30).map(jitter), source.shuffle(30)));
  for (const auto& [a, b] : data::zip(labels.map(jitter), labels.map(jitter)).epoch(0).take(3))
    CHECK((a != b && a / 1000 == b / 1000));
}

TEST_CASE("draws in a map are the same on any number of threads, and differ between stages and epochs") {
  const auto draw = [](std::int64_t i, data::random& random) { return i + random.integer(0, 1 << 30); };
  const numbers alone = all_of(data::range(100).map(draw, {.seed = 1}).repeat(2));
  for (const int threads : {1, 2, 5})
    CHECK(all_of(data::range(100).map(draw, {threads, 1}).repeat(2).prefetch(3)) == alone);
  CHECK(alone[0] != alone[100]);
  CHECK(alone[1] != alone[0] + 1);
  CHECK(*data::range(1).map(draw, {.seed = 1}).map(draw, {.seed = 1}).begin() != 2 * alone[0]);

  data::random random(1);
  double sum = 0, squares = 0;
  for (int i = 0; i < 10000; ++i) {
    sum += random.uniform(2, 4);
    squares += std::pow(random.normal(1, 3) - 1, 2);
  }
  CHECK(values{sum / 10000, squares / 10000} == values{3, 9}.within(0.04));
}

TEST_CASE("an error in a worker reaches the reader, after the elements before it") {
  const auto fail_at_seven = [](std::int64_t i) { return i == 7 ? throw std::range_error("seven") : i; };
  const auto same = [](std::int64_t i) { return i; };
  for (const auto& items : {data::range(99).map(fail_at_seven, {.threads = 4}).prefetch(),
                            data::range(99).map(fail_at_seven).map(same, {.threads = 4})}) {
    auto cursor = items.iterator();
    for (int i = 0; i < 7; ++i) CHECK(cursor.next() == i);
    for (int again = 0; again < 2; ++again) CHECK_THROWS_WITH_AS(cursor.next(), "seven", std::range_error);
  }
}

TEST_CASE("workers stay a bounded way ahead, and stop when the reader leaves") {
  std::atomic<int> calls = 0;
  CHECK(all_of(data::range(1000).map([&](std::int64_t) { return std::int64_t{calls++}; }).prefetch(3).take(2)) ==
        numbers{0, 1});
  CHECK(calls <= 5);
  const auto only_first = data::range(INT64_MAX).filter([](auto i) { return i == 0; });
  CHECK(all_of(only_first.prefetch().prefetch().take(1)) == numbers{0});
}
