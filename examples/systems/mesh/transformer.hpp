// Transformers that are written once, and run under any layout.
#pragma once

#include "layers.hpp"

namespace systems::mesh {

// Names has attention's dimensions, batch, inner and vocabulary, and the number of `layers`.
template <class Names, class Layout> struct transformer {
  using batch = typename Names::batch;
  using length = typename Names::length;
  using model = typename Names::model;
  using inner = typename Names::inner;
  using vocabulary = typename Names::vocabulary;

  static constexpr auto embedded(auto own, symbolic auto ids) {
    return einsum<vocabulary>(one_hot<vocabulary>(imported<Layout, batch, length>(ids)),
                              weights<Layout, vocabulary, model>(own)) +
           weights<Layout, length, model>(own / scope<"places">);
  }

  // The id -1 has no embedding.
  static constexpr auto shifted(symbolic auto ids) {
    return strided_slice<whole, until<-1>>(pad<0, 0, 1, 0>(ids, -1_k));
  }

  static constexpr auto layers(auto scope_of_all, auto first, auto may_see, auto... encoded) {
    const auto last = unroll<Names::layers>(scope_of_all, first, [=](auto own, auto x) {
      const auto normalized = [=](auto name, auto y) { return layer_norm<model>(own / name, y); };
      const auto a = x + attention<Names>(own / scope<"self">, normalized(scope<"self">, x),
                                          normalized(scope<"self">, x), may_see);
      const auto b =
          (a + ... + attention<Names>(own / scope<"source">, normalized(scope<"source">, a), encoded, sees_all));
      const auto wide = dense<model, inner>(own / scope<"in">, normalized(scope<"in">, b));
      return b + dense<inner, model>(own / scope<"out">, mesh::apply([](auto y) { return nn::relu(y); }, wide));
    });
    return layer_norm<model>(scope_of_all, last);
  }

  static constexpr auto sees_all = [](auto i, auto j) { return i + j >= 0_k; };

  // [batch, length, vocabulary]. With no inputs, it is a language model.
  static constexpr auto logits(symbolic auto targets, symbolic auto... inputs) {
    const auto decoded = layers(scope<"decoder">, embedded(scope<"targets">, shifted(targets)), std::greater_equal(),
                                layers(scope<"encoder">, embedded(scope<"inputs">, inputs), sees_all)...);
    return exported(dense<model, vocabulary>(scope<"logits">, decoded));
  }

  // From [batch, height, width, channels] to logits for each level. A value sees the Window before it, and the class.
  template <int Window, class Classes, symbolic Pixels>
  static constexpr auto image_logits(Pixels pixels, symbolic auto classes) {
    const auto label = einsum<Classes>(one_hot<Classes>(imported<Layout, batch>(classes)),
                                       weights<Layout, Classes, model>(scope<"classes">));
    const auto x = embedded(scope<"targets">, shifted(weft::layers::flatten(pixels))) + label;
    const auto decoded = layers(scope<"decoder">, x, [](auto i, auto j) { return j <= i && i - j < constant<Window>; });
    return reshape<batch::size, dim_of<Pixels, 1>, dim_of<Pixels, 2>, dim_of<Pixels, 3>, vocabulary::size>(
        exported(dense<model, vocabulary>(scope<"logits">, decoded)));
  }
};

}  // namespace systems::mesh
