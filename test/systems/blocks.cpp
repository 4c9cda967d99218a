#include "systems/blocks/batch_norm.hpp"
#include "systems/blocks/experts.hpp"
#include "systems/blocks/gated_residual.hpp"
#include "systems/blocks/memory.hpp"
#include "systems/blocks/projections.hpp"
#include "systems/blocks/sparse_linear.hpp"
#include "systems/blocks/weight_norm.hpp"
#include "twins.hpp"

using namespace systems;
using namespace leaves;

const auto tf = twins_in("systems_blocks");

TEST_CASE("projections") {
  constexpr auto input = x<n, 3, 4>;
  tf.matches("projections", dense_per_head<2, 3>(scope<"heads">, input), affine<5>(scope<"affine">, input),
             batch_tiled_linear<2>(scope<"tiled">, input), orthogonal_linear<4>(scope<"orthogonal">, input),
             stack_controls<2, 3>(scope<"stack">, strided_slice<whole, 0>(input)));

  constexpr auto rotated = orthogonal_linear<4>(scope<"orthogonal">, ones<float, 1, 4>());
  CHECK(flat(initialized(rotated).run(norm(rotated))) == values{2}.within(1e-6));
}

TEST_CASE("sparse_tiled_linear") { tf.matches("sparse", sparse_tiled_linear<3, 3, 2>(scope<"s">, x<n, 4>, y<n, 5>)); }

TEST_CASE("norms_and_zero_gated_residual") {
  constexpr auto blocks = gated_blocks<2, 2>(scope<"b">, x<2, 2, 3, 4>);
  tf.values_match("gated", blocks);
  const auto images = random_tensor<2, 2, 3, 4>(1);
  CHECK(flat(initialized(blocks).run(blocks, x<2, 2, 3, 4> = images)) == flat(images));
}

TEST_CASE("batch_norm_by_hand") {
  constexpr auto normalized = batch_norm_by_hand(scope<"n">, x<2, 2, 2, 3>, p<>, 0.9_k).first;
  tf.matches("batch statistics", normalized);
  tf.matches("moving statistics", normalized);
  const auto step = [](auto images) {
    const auto [result, updates] = batch_norm_by_hand(scope<"n">, images, ones<bool>(), 0.9_k);
    return group(train::sgd(0.1_k).minimize(reduce_mean(exp(result))), updates);
  };
  tf.trains("batch norm step", step, x<3, 2, 2, 2, 3>);
}

TEST_CASE("weight_norm") {
  constexpr auto first = normalized_convolution<3>(scope<"a">, x<2, 4, 2>);
  constexpr auto keep = sequence_mask<4>(range<4, 0, -2>());
  constexpr auto second = normalized_dense<2>(scope<"b">, tanh(first), keep);
  tf.matches("weight norm", second);

  const auto batch = random_tensor<2, 4, 2>(1);
  constexpr auto kept = strided_slice<until<6>>(reshape<8, 2>(second));
  constexpr auto moments =
      joined(reduce_mean<0, 1>(first), reduce_mean<0>(kept), reduce_variance<0, 1>(first), reduce_variance<0>(kept));
  CHECK(flat(initialized(second, x<2, 4, 2> = batch).run(moments, x<2, 4, 2> = batch)) ==
        values{0, 0, 0, 0, 0, 1, 1, 1, 1, 1}.within(1e-5));
}

TEST_CASE("mixture_of_experts") {
  constexpr auto tokens = x<7, 3>;
  constexpr auto gating = noisy_top_k_gates<4, 2>(scope<"e">, tokens, y<7, 4>);
  constexpr auto kernels = expert_kernels<4, 3, 5>(scope<"e">);
  tf.matches("experts", gating, sparse_mixture<m>(tokens, gating.first, kernels),
             limited_mixture<2>(tokens, gating.first, kernels),
             without_padding<k>(tokens, p<7>, [](auto kept) { return layers::dense<3>(scope<"e/kept">, kept); }));
}

TEST_CASE("transformer_memory") {
  using memory = slot_memory<2, 4, 3, 5>;
  constexpr auto segment = x<2, 6, 10>;
  static_assert(has_shape<shape<2, 6, 4>>(memory::logits(segment)) && has_shape<shape<2, 6, 5>>(memory::read(segment)));
  static_assert(has_shape<shape<2, 4, 5>>(memory::values) && has_shape<shape<2, 4>>(memory::usage));
  constexpr auto one_segment = let(joined(memory::logits(segment), memory::read_and_write(segment)),
                                   [](auto seen) { return joined(seen, memory::values, memory::usage); });
  tf.values_match("memory",
                  sequence(group(assign(memory::values, y<2, 4, 5>), assign(memory::usage, z<2, 4>)), one_segment));

  using square_memory = slot_memory<2, 4, 5, 5>;
  constexpr auto step = square_memory::read_and_write(x<2, 3, 5>);
  auto session = initialized(step);
  CHECK(flat(session.run(sequence(square_memory::reset(range<1, 2>()), joined(reduce_sum<1, 2>(square_memory::values),
                                                                              reduce_sum<1>(square_memory::usage))))) ==
        values{20, 0, 4, 0});
  for (unsigned number = 0; number < 100; ++number) {
    const auto read = session.run(step, x<2, 3, 5> = random_tensor<2, 3, 5>(number));
    REQUIRE(std::ranges::all_of(read, [](float value) { return std::isfinite(value); }));
  }

  constexpr auto recent = with_previous_segment(scope<"recent">, x<2, 1, 1>, i<2>);
  auto cache = initialized(recent);
  const auto next = [&](float a, float b, const tensor<std::int32_t, 2>& numbers) {
    return flat(cache.run(recent, x<2, 1, 1> = tensor<float, 2, 1, 1>{{{a}}, {{b}}}, i<2> = numbers));
  };
  CHECK(next(1, 2, {0, 0}) == values{0, 1, 0, 2});
  CHECK(next(3, 4, {1, 0}) == values{1, 3, 0, 4});
}
