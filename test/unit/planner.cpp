#include <cstdint>
#include <string>

#include "support/values.hpp"

using namespace weft::literals;
using weft::fetch, weft::kernel_count, weft::keepdims;

namespace {

constexpr auto batch = weft::dim<"batch", weft::up_to<64>>;
constexpr auto x = weft::placeholder<"x", float, batch, 256>;
constexpr auto labels = weft::placeholder<"labels", std::int32_t, batch>;
constexpr auto w = weft::variable<"w", float, 256, 256>();
constexpr auto b = weft::variable<"b", float, 256>();
constexpr auto upstream = weft::placeholder<"upstream", float, batch, 256>;

constexpr auto centered = x - weft::reduce_mean<keepdims, 1>(x);
constexpr auto normalized =
    centered * weft::rsqrt(weft::reduce_mean<keepdims, 1>(centered * centered) + 1e-5_k) * (b + 1_k);

// Index maps cost no pass.
static_assert(kernel_count(weft::exp(weft::transpose(weft::tanh(x * 2_k) + x))) == 1);
static_assert(kernel_count(weft::strided_slice<weft::whole, weft::every<2>>(weft::exp(x) + b) * 2_k) == 1);
static_assert(kernel_count(weft::stack<1>(x + 1_k, weft::exp(x), x)) == 1);
// Siblings share a loop.
static_assert(kernel_count(fetch(weft::exp(x), weft::tanh(x), upstream + 1_k)) == 1);
static_assert(kernel_count(weft::train::adam().apply_gradients(
                  std::make_tuple(std::pair(weft::placeholder<"g", float, 256>, b)))) == 1);
// Reductions take their producers, and row-wise chains are one kernel.
static_assert(kernel_count(weft::reduce_mean(x * x)) == 1);
static_assert(kernel_count(fetch(weft::reduce_sum<0>(x * x), weft::reduce_max<0>(x))) == 1);
static_assert(kernel_count(normalized) == 1 && kernel_count(weft::argmax<1>(x)) == 1);
static_assert(kernel_count(weft::gradients(normalized * upstream, x, b)) == 1);
static_assert(kernel_count(weft::gradient(weft::nn::softmax(x) * upstream, x)) == 1);
static_assert(kernel_count(weft::nn::sparse_softmax_cross_entropy_with_logits(labels, x)) == 1);
static_assert(kernel_count(weft::gather(w, labels) + b) == 1);
// A product takes its epilogue and its operands' transposes.
static_assert(kernel_count(weft::nn::relu(weft::matmul(x, weft::transpose(w)) + b) + x) == 1);
// Dead code goes, and equal values are shared even between steps.
static_assert(kernel_count(weft::group(weft::matmul(x, w))) == 0);
static_assert(kernel_count(fetch(weft::matmul(x, w), weft::sequence(weft::no_op(), weft::matmul(x, w) + 1_k))) == 1);

constexpr auto deep = weft::unroll<12>(x, [](auto h, auto) { return weft::tanh(weft::matmul(h, w)); });

}  // namespace

TEST_CASE("a chain needs two temporaries and one recipe, however long it is") {
  using program = weft::detail::program_of<decltype(deep)>;
  CHECK(weft::detail::plan::place_in_arena(program::tables(), weft::detail::plan::execution_order(program::tables()))
            .bytes == 2 * 64 * 256 * 4);
  CHECK(program::tables().kernel_irs.size() == 1);
}

TEST_CASE("the planner runs at run time too, and temporaries that are alive together never overlap") {
  constexpr auto step = weft::train::adam().minimize(weft::reduce_mean(deep * normalized));
  const weft::detail::plan::planner planned(
      weft::detail::info_of<decltype(weft::detail::make<weft::detail::plan::fetch_op, void, weft::shape<>>(step))>);
  CHECK(planned.out.steps.size() == kernel_count(step));

  const auto tables = weft::detail::program_of<decltype(step)>::tables();
  const auto arena = weft::detail::plan::place_in_arena(tables, weft::detail::plan::execution_order(tables));
  const auto is_temporary = [&](int i) { return tables.buffers[i].where == weft::detail::plan::storage::arena; };
  int pairs = 0;
  for (int i = 0; i < arena.buffers.size(); ++i) {
    for (int j = 0; j < i; ++j) {
      const auto &p = arena.buffers[i], &q = arena.buffers[j];
      if (!is_temporary(i) || !is_temporary(j) || p.last < q.first || q.last < p.first) continue;
      ++pairs;
      CHECK((p.offset + p.bytes <= q.offset || q.offset + q.bytes <= p.offset));
    }
  }
  CHECK(pairs > 50);
}

TEST_CASE("the guess for a plan's size keeps growing with the depth") {
  const auto doubled = [](auto h, auto) { return h + h; };
  const int shallow = weft::detail::info_of<decltype(weft::unroll<16>(x, doubled))>.weight;
  const int deep = weft::detail::info_of<decltype(weft::unroll<32>(x, doubled))>.weight;
  CHECK(deep - shallow == 16 * 4);
}

TEST_CASE("an index numbers more keys than it has buckets") {
  weft::detail::hash_index index;
  int wrong = 0;
  for (int turn = 0; turn < 2; ++turn) {
    for (int i = 0; i < 10000; ++i) wrong += index.insert(weft::detail::mix(7, i)) == i ? 0 : 1;
  }
  CHECK(wrong == 0);
  CHECK(index.size() == 10000);
  CHECK(index.find(weft::detail::mix(8, 0)) == weft::detail::none);
}

TEST_CASE("explain lists kernels, bytes and flops") {
  CHECK(weft::explain(weft::nn::relu(weft::matmul(x, w) + b)) ==
        "1 kernel, arena of 0 bytes\n1. product 1 x [64, 256] by [256, 256]: matmul, add, relu; 394240 bytes, 8421376 "
        "flops\n");
}

TEST_CASE("a profiling session times each kernel") {
  tested_session session({.profile = true});
  session.run(x * 2_k, x = weft::tensor<float, batch, 256>(3));
  CHECK(session.profile(x * 2_k).find(" ns\n") != std::string::npos);
  CHECK_FAILS(tested_session{}.profile(x * 2_k), "without {.profile = true}");
}

TEST_CASE("to_dot keeps names as text") {
  constexpr auto odd = weft::placeholder<"a\"];\\N&lt;\n", float, batch>;
  CHECK(weft::to_dot(odd * 0.5_k) == R"(digraph weft {
  node [shape=box];
  n0 [label="placeholder a\"];\\N&amp;lt;\n\nfloat32[batch]"];
  n1 [label="0.5\nfloat32[]"];
  n2 [label="multiply\nfloat32[batch]"];
  n0 -> n2;
  n1 -> n2;
}
)");
}
