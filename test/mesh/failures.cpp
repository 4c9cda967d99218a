// What goes wrong on one of three ranks throws on all, changes nothing, and leaves the job able to go on.
#include <weft/mesh.hpp>

#include "ranks.hpp"
#include "support/values.hpp"

using namespace weft;

namespace {

constexpr auto batch = dim<"batch", up_to<4>>;
constexpr auto ids = placeholder<"ids", std::int32_t, batch>;
constexpr auto more = placeholder<"more", float, batch>;
constexpr auto number = placeholder<"number", std::int32_t>;
constexpr auto table = variable<"table", float, 3>(ones_initializer);
constexpr auto count = variable<"count", std::int32_t>(zeros_initializer);
constexpr auto other = variable<"other", std::int32_t>(zeros_initializer);

tested_session started() {
  tested_session session;
  session.run(variables_initializer(table, count, other));
  return session;
}

int on_rank(int rank, int there, int elsewhere) { return this_rank() == rank ? there : elsewhere; }

}  // namespace

TEST_CASE("a bad batch on one rank updates none") {
  constexpr auto loss = reduce_sum(gather(table, ids) * more);
  constexpr auto step = train::sgd(1_k).apply_gradients(mesh::all_reduce_mean(train::compute_gradients(loss), number));
  auto session = started();
  tensor<float> result(7);
  const auto run = [&](int id, int length, int weight) {
    tensor<float, batch> factors(length);
    for (float& factor : factors) factor = 1;
    session.run(fetch(into(result, loss), step), ids = tensor<std::int32_t, 1>{id}, more = factors, number = weight);
  };
  CHECK_FAILS(run(on_rank(1, 3, 0), 1, 1), this_rank() == 1 ? "index 3 is outside" : "[0, 3) (on rank 1)");
  CHECK_FAILS(run(0, on_rank(2, 2, 1), 1), "batch");
  CHECK_FAILS(run(on_rank(0, 0, -this_rank()), 1, 1), this_rank() == 2 ? "index -2" : "index -1");
  CHECK_FAILS(run(0, 1, on_rank(0, -1, 1)), "the weight -1");
  CHECK(flat(session.run(table)) == values{1, 1, 1});
  CHECK(float{result} == 7);
  run(0, 1, 0);
  CHECK(flat(session.run(table)) == values{1, 1, 1});
  run(0, 1, 1);
  CHECK(flat(session.run(table)) == values{0, 1, 1});

  if (this_rank() == 2) session = tested_session();
  CHECK_FAILS(run(0, 1, 1), "\"table\" has no value yet");
}

TEST_CASE("all ranks keep the writes before a failed check, and no others") {
  auto session = started();
  constexpr auto first = assign_add(count, mesh::all_reduce_sum(number));
  CHECK_FAILS(session.run(sequence(first, assert_less(number, 5_k), assign_add(other, 1_k)), number = on_rank(0, 9, 1)),
              "9 < 5");
  CHECK(flat(session.run(stack(count, other))) == values{11, 0});

  // One of the writes runs before the other's check, and is undone.
  constexpr auto both =
      group(sequence(first, assert_less(number, 5_k)), sequence(assign_add(other, 1_k), assert_greater(number, -5_k)));
  for (const int bad : {9, -9}) {
    CHECK_FAILS(session.run(both, number = on_rank(1, bad, 1)), "does not hold");
    const auto all = session.run(mesh::all_gather<3>(stack(count, other)));
    for (int i = 2; i < 6; ++i) CHECK(all.data()[i] == all.data()[i % 2]);
  }
}

TEST_CASE("an exception from a host call reaches all") {
  tested_session session;
  session.bind<"read">([] { return this_rank() == 2 ? throw std::out_of_range("no more data") : 1.0F; });
  CHECK_THROWS_WITH(session.run(mesh::all_reduce_sum(host_call<"read", float>())), doctest::Contains("no more data"));
}

TEST_CASE("ranks that part ways are told so") {
  auto session = started();
  constexpr auto sum = mesh::all_reduce_sum(number);
  constexpr auto branch = cond(number > 0_k, sum, number);
  CHECK(int{session.run(branch, number = 2)} == 6);
  CHECK(int{session.run(branch, number = 0)} == 0);
  CHECK_FAILS(session.run(branch, number = on_rank(1, 0, 2)), "not in step");
  CHECK_FAILS(this_rank() == 0 ? session.run(sum, number = 1) : session.run(branch, number = 1), "not in step");
  CHECK_FAILS(this_rank() == 0 ? the_world().barrier() : void(session.run(sum, number = 1)), "not in step");

  constexpr auto loop = map_fn([](auto id) { return mesh::all_reduce_sum(gather(table, id)); }, ids);
  CHECK_FAILS(session.run(loop, ids = tensor<std::int32_t, batch>(on_rank(2, 3, 2))), "not in step");
  CHECK_FAILS(session.run(loop, ids = tensor<std::int32_t, 2>{0, on_rank(1, 4, 0)}), "index 4");
  CHECK(flat(session.run(loop, ids = tensor<std::int32_t, 2>{0, 1})) == values{3, 3});
  CHECK(explain(loop).find(". collective of all ranks: all_reduce_sum; 4 bytes") != std::string::npos);
}

TEST_CASE("a layout needs its number of ranks, and one seed and stream") {
  constexpr auto side = dim<"side", 6>;
  const auto noise = [&]<int Ranks>(mesh::axis<Ranks>) {
    return mesh::export_tensor(mesh::random_uniform<mesh::layout<mesh::axis<Ranks, side>>, float, side>(scope<"n">));
  };
  CHECK_FAILS(tested_session().run(noise(mesh::axis<2>())), "the mesh needs 2 ranks, but the job has 3");
  CHECK_FAILS(tested_session({.stream = static_cast<std::uint64_t>(this_rank())}).run(noise(mesh::axis<3>())),
              "seed and stream");
  CHECK_FAILS(started().run(mesh::broadcast<3>(count)), "there is no rank 3");
  CHECK_FAILS(mesh::world(), "one world at a time");
}
