// What the planner fuses and shares, what `explain` shows of it, and what `verify` finds in a damaged plan.
#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "support/values.hpp"
#include "support/verify.hpp"

using namespace weft::literals;
using weft::fetch, weft::kernel_count, weft::keepdims;
namespace exec = weft::detail::exec;
namespace plan = weft::detail::plan;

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
// A gemm takes its epilogue and its operands' transposes.
static_assert(kernel_count(weft::nn::relu(weft::matmul(x, weft::transpose(w)) + b) + x) == 1);
// Dead code goes, and equal values are shared even between steps.
static_assert(kernel_count(weft::group(weft::matmul(x, w))) == 0);
static_assert(kernel_count(fetch(weft::matmul(x, w), weft::sequence(weft::no_op(), weft::matmul(x, w) + 1_k))) == 1);

constexpr auto deep = weft::unroll<12>(x, [](auto h, auto) { return weft::tanh(weft::matmul(h, w)); });

// A plan with a step of each kind that the back ends run, and with guards and a check.
constexpr auto flag = weft::placeholder<"flag", bool>;
constexpr auto logits = weft::matmul(x, w) + weft::gather(w, labels);
constexpr auto chosen = weft::cond(flag, weft::cumsum<1>(weft::nn::softmax(logits)), upstream);
constexpr auto varied = fetch(weft::reduce_sum<0>(chosen), weft::concat<1>(chosen, x),
                              weft::scatter_add(w, labels, chosen), weft::assert_less(x, 9_k));

// A copy of that plan, to be damaged.
struct editable_plan {
  plan::program_tables tables = weft::detail::program_of<decltype(varied)>::tables();
  std::vector<plan::step> steps{tables.steps.begin(), tables.steps.end()};
  std::vector<plan::access> accesses{tables.accesses.begin(), tables.accesses.end()};
  std::vector<plan::size> sizes{tables.sizes.begin(), tables.sizes.end()};
  std::vector<plan::buffer> buffers{tables.buffers.begin(), tables.buffers.end()};
  std::vector<plan::guard_entry> guards{tables.guards.begin(), tables.guards.end()};
  std::vector<plan::kernel_ir> kernel_irs{tables.kernel_irs.begin(), tables.kernel_irs.end()};
  std::vector<plan::instruction> instructions{tables.instructions.begin(), tables.instructions.end()};

  // These give the first that fits.
  template <class T> static T& first(std::vector<T>& entries, auto fits) {
    return entries.at(std::find_if(entries.begin(), entries.end(), fits) - entries.begin());
  }
  plan::step& step_of(plan::step_kind kind) {
    return first(steps, [&](const plan::step& s) { return s.kind == kind; });
  }
  plan::instruction& instruction_of(plan::opcode code) {
    return first(instructions, [&](const plan::instruction& i) { return i.code == code; });
  }
  plan::buffer& buffer_in(plan::storage where) {
    return first(buffers, [&](const plan::buffer& memory) { return memory.where == where; });
  }

  [[nodiscard]] std::string verify() const {
    plan::program_tables edited = tables;
    edited.steps = steps;
    edited.accesses = accesses;
    edited.sizes = sizes;
    edited.buffers = buffers;
    edited.guards = guards;
    edited.kernel_irs = kernel_irs;
    edited.instructions = instructions;
    return plan::verify(edited);
  }
};

void check_rejects(const char* words, auto damage) {
  editable_plan damaged;
  damage(damaged);
  CHECK(doctest::String(damaged.verify().c_str()) == doctest::Contains(words));
}

exec::arena_layout arena_at_bounds(const plan::program_tables& tables) {
  return exec::place_in_arena(tables, exec::size_class::nominal(tables).capacities(tables).begin(),
                              exec::execution_order(tables));
}

}  // namespace

TEST_CASE("a chain needs two temporaries and one kernel IR, however long it is") {
  using program = weft::detail::program_of<decltype(deep)>;
  CHECK(arena_at_bounds(program::tables()).bytes == 2 * 64 * 256 * 4);
  CHECK(program::tables().kernel_irs.size() == 1);
}

TEST_CASE("large slots of a stack are filled four at a time, unless they are interleaved") {
  constexpr auto kernels_of_stack = [](auto parts, auto axis) {
    return kernel_count(std::apply([](auto... x) { return weft::stack<decltype(axis)::value>((x + 1_k)...); },
                                   weft::unstack<0>(parts)));
  };
  constexpr auto large = weft::placeholder<"large", float, 8, 70'000>;
  constexpr std::integral_constant<int, 0> first;
  static_assert(kernels_of_stack(large, first) == 2);
  static_assert(kernels_of_stack(large, std::integral_constant<int, 1>{}) == 1);
  static_assert(kernels_of_stack(weft::placeholder<"small", float, 8, 700>, first) == 1);
}

TEST_CASE("the planner runs at run time too, and temporaries that are alive together never overlap") {
  constexpr auto step = weft::train::adam().minimize(weft::reduce_mean(deep * normalized));
  const plan::planner planned(
      weft::detail::info_of<decltype(weft::detail::make<plan::fetch_op, void, weft::shape<>>(step))>);
  CHECK(planned.out.steps.size() == kernel_count(step));

  const auto tables = weft::detail::program_of<decltype(step)>::tables();
  const auto arena = arena_at_bounds(tables);
  const auto is_temporary = [&](int i) { return tables.buffers[i].where == plan::storage::arena; };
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

TEST_CASE("verify accepts the planner's own plans") {
  CHECK(editable_plan{}.verify() == "");
  CHECK(plan_fault(deep) == "");
  CHECK(plan_fault(normalized) == "");
}

TEST_CASE("the value of an effect in a branch is read only where it was written") {
  constexpr auto other = weft::placeholder<"other", bool>;
  constexpr auto written = weft::assign_add(b, b);
  // Each of the two is needed under a condition on the other.
  constexpr auto low = weft::reduce_min(weft::cumsum<0>(written));
  constexpr auto high = weft::reduce_max(written);
  constexpr auto inner = weft::cond(high > 1_k, low, weft::reduce_sum(x));
  constexpr auto shared = weft::cond(flag, weft::cond(low > 0_k, high, inner), 0_k) + weft::cond(other, inner, 0_k);
  CHECK(plan_fault(shared) == "");
  // As a loop's body keeps it for a gradient.
  constexpr auto residual = weft::detail::make<exec::unforced_op, float, weft::shape<256>>(written);
  CHECK(plan_fault(fetch(residual, weft::cond(flag, written, b))) == "");
  // And as the gradient's body is given it.
  constexpr auto again =
      weft::cumsum<1>(weft::detail::make<weft::detail::with_gaps_op, float, weft::shape<batch, 256>>(x));
  editable_plan backward{
      .tables =
          weft::detail::program_of<decltype(weft::cond(flag, again, 0_k) + weft::cond(other, again, 0_k))>::tables()};
  CHECK(backward.step_of(plan::step_kind::routine).guard != weft::detail::always);

  editable_plan widened{.tables = weft::detail::program_of<decltype(shared)>::tables()};
  widened.step_of(plan::step_kind::routine).guard = weft::detail::always;
  CHECK(doctest::String(widened.verify().c_str()) == doctest::Contains("before that is filled"));
}

TEST_CASE("verify finds a reference to an entry that does not exist") {
  using enum plan::step_kind;
  check_rejects("step 0, access 0: no such buffer",
                [](editable_plan& p) { p.accesses[0].buffer = plan::buffer_id{999}; });
  check_rejects("no such kernel", [](editable_plan& p) { p.steps[1].ir = plan::kernel_ir_id{-1}; });
  check_rejects("no such guard", [](editable_plan& p) { p.steps[1].guard = weft::detail::never; });
  check_rejects("no such sizes", [](editable_plan& p) { p.step_of(gemm).first_geometry = 1 << 20; });
  check_rejects("no such placeholder", [](editable_plan& p) { p.buffer_in(plan::storage::feed).index = 99; });
  check_rejects("no such run-time extent", [](editable_plan& p) { p.sizes[0].symbols = 7; });
  check_rejects("no such check", [](editable_plan& p) { p.instruction_of(plan::opcode::check).check = 1; });
  check_rejects("no such gather", [](editable_plan& p) { p.instruction_of(plan::opcode::gather_row).gather = 1; });
  check_rejects("no earlier guard", [](editable_plan& p) { p.guards[1].parent = weft::detail::guard_id{1}; });
}

TEST_CASE("verify finds a malformed kernel") {
  using enum plan::opcode;
  check_rejects("no earlier instruction", [](editable_plan& p) { p.instruction_of(map).inputs[0] = 50; });
  check_rejects("number of inputs", [](editable_plan& p) { p.instruction_of(store).arity = 0; });
  check_rejects("type is not its buffer's",
                [](editable_plan& p) { p.instruction_of(load).type = weft::detail::dtype::uint8; });
  check_rejects("section", [](editable_plan& p) { p.instruction_of(reduce).section = 1; });
  check_rejects("movement", [](editable_plan& p) { p.instruction_of(load).move = plan::movement::strided; });
  check_rejects("keeps its value", [](editable_plan& p) { p.instruction_of(recall).scratch_row = 5; });
  check_rejects("no place in this kind", [](editable_plan& p) { p.instruction_of(accumulate).code = partial; });
  check_rejects("no code for a tail", [](editable_plan& p) {
    const plan::step& s = p.step_of(plan::step_kind::rows);
    p.sizes[plan::length_position(s, 0)].factor -= 1;
    p.kernel_irs[s.ir].needs = 0;
  });
}

TEST_CASE("verify finds an access outside its buffer") {
  using enum plan::step_kind;
  check_rejects("0 to 126 of a buffer of 64",
                [](editable_plan& p) { p.sizes[plan::stride_position(p.step_of(rows), 0, 1)].factor += 1; });
  check_rejects("of a buffer of", [](editable_plan& p) { p.buffer_in(plan::storage::output).count.factor -= 1; });
  check_rejects("of a buffer of", [](editable_plan& p) {
    const plan::gemm_axes<plan::size> axes = p.tables.sizes_of(p.step_of(gemm)).operand_axes();
    p.sizes[axes.b_k.stride_position(0)].factor *= -1;
  });
  check_rejects("gemm's length", [](editable_plan& p) { p.sizes[plan::gemm_positions(p.step_of(gemm)).k].factor = 8; });
  // It fits at the bound, and only there.
  check_rejects("0 to 63 of a buffer of 2", [](editable_plan& p) {
    p.sizes[plan::length_position(p.step_of(rows), 1)] = {.factor = 64, .symbols = 0};
  });
}

TEST_CASE("verify finds memory that may be read before it is written") {
  using enum plan::step_kind;
  check_rejects("before that is filled", [](editable_plan& p) { p.step_of(routine).guard = weft::detail::always; });
  check_rejects("before that is filled", [](editable_plan& p) {
    std::swap(p.step_of(routine), p.step_of(columns));
    std::swap(p.step_of(routine).first_check, p.step_of(columns).first_check);
  });
  check_rejects("before that is filled", [](editable_plan& p) { p.guards[1].taken = p.guards[2].taken; });
  check_rejects("may not be filled", [](editable_plan& p) { p.step_of(columns).guard = p.step_of(routine).guard; });
  check_rejects("read-only", [](editable_plan& p) {
    plan::buffer& output = p.buffer_in(plan::storage::output);
    output.where = plan::storage::feed;
    output.index = 0;
  });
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
