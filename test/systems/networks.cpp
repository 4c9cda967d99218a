#include "systems/language/bytenet.hpp"
#include "systems/language/transformer.hpp"
#include "systems/statistics/gene_expression.hpp"
#include "systems/vision/image_transformer.hpp"
#include "systems/vision/slicenet.hpp"
#include "systems/vision/visual_questions.hpp"
#include "systems/vision/xception.hpp"
#include "twins.hpp"

using namespace systems;
using namespace leaves;

const auto language = twins_in("systems_language");
const auto vision = twins_in("systems_vision");

template <int Words, int Depth = 1> struct tiny {
  static constexpr int words = Words, levels = Words, depth = Depth, width = 4, heads = 2, inner = 3;
  static constexpr int classes = 3, block_height = 4, block_width = 8, blocks = 1, dilations = 2, longest = 100,
                       outputs = 10;
  static constexpr auto dropout = 0.1_k;
};

struct tiny_xception {
  static constexpr int width = 2, entry_blocks = 1, middle_blocks = 1, classes = 9;
};

TEST_CASE("transformer_decoder_and_image_transformer") {
  language.values_match("decoder", transformer_decoder<tiny<7, 2>>(i<n, m>, inference));
  vision.values_match("image transformer", image_transformer<tiny<2>>(i<3, 7, 7, 3>, j<3>, inference));
  static_assert(has_shape<shape<3, 7, 7, 3, 256>>(image_transformer<tiny<256>>(i<3, 7, 7, 3>, j<3>, training)));
}

TEST_CASE("bytenet_slicenet_xception_and_gene_expression") {
  constexpr auto translation = bytenet<tiny<9>>(i<3, m, 1, 1>, j<3, k, 1, 1>, inference);
  language.values_match("bytenet", translation);

  vision.values_match("slicenet", slicenet<tiny<6>>(x<3, 5, 5, 3>, i<3, 5, 1, 1>, inference));
  static_assert(has_shape<shape<3, 5, 1, 1, 258>>(slicenet<tiny<258>>(x<3, 5, 5, 3>, i<3, 5, 1, 1>, training)));

  constexpr auto side = dim<"side", up_to<256>>;
  constexpr auto classes = xception<tiny_xception>(x<3, side, side, 3>, inference);
  static_assert(has_shape<shape<3, 1, 1, 1, 9>>(classes));
  vision.values_match("xception", classes);
  const recorded_case large("systems_vision", "large xception", 1e-4);
  const auto pattern = large.tensor_like(x<3, 4, 4, 3>, "x");
  large.expect(
      "result/0",
      restored_weights::prepared(large, classes).run(classes, x<3, side, side, 3> = tile<1, 64, 64, 1>(pattern)));

  constexpr auto log_rates = gene_expression<tiny<5>>(i<3, 192, 1, 1>, inference);
  static_assert(has_shape<shape<3, 6, 1, 10>>(log_rates));
  vision.values_match("genes", log_rates, poisson_loss(y<3, 6, 1, 10>, log_rates));
}

TEST_CASE("visual_questions_and_knowledge_triples") {
  vision.matches("questions", glimpses<4, 2>(scope<"g">, x<n, m, 3>, y<n, 2>),
                 relevant_facts<4>(scope<"f">, i<n, k, 3>, y<n, 2>));
}
