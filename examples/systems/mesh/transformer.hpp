// Transformers that are written once, and run under any layout.
#pragma once

#include <weft/mesh.hpp>

#include "../vocabulary.hpp"

namespace systems {

// Names has the dimensions below, and the number of `layers`. Memory is as long as length: it is the keys' name for it.
template <class Names, class Layout> struct mesh_transformer {
  static constexpr auto batch = Names::batch;
  static constexpr auto length = Names::length;
  static constexpr auto memory = Names::memory;
  static constexpr auto vocabulary = Names::vocabulary;
  static constexpr auto model = Names::model;
  static constexpr auto inner = Names::inner;
  static constexpr auto heads = Names::heads;
  static constexpr auto depth = Names::depth;

  template <auto In, auto Out> static constexpr auto linear(auto prefix, auto x) {
    return mesh::layers::dense<In, Out>(prefix, x, mesh::layers::fan_in_initializer, no_bias);
  }

  static constexpr auto attention(auto prefix, auto x, auto source, auto... masks) {
    const auto in_heads = [=](auto name, auto y) { return linear<model, mesh::dims<heads, depth>>(prefix / name, y); };
    const auto seen = mesh::rename_dimension<length, memory>(source);
    const auto mixed = mesh::dot_product_attention<memory, depth>(
        in_heads(scope<"query">, x), in_heads(scope<"key">, seen), in_heads(scope<"value">, seen), masks...);
    return linear<mesh::dims<heads, depth>, model>(prefix / scope<"output">, mixed);
  }

  // `masks` is a tuple, for the attention to the layers' own positions.
  static constexpr auto stack(auto parent, auto first, auto masks, auto... encoded) {
    const auto last = unroll<Names::layers>(parent, first, [=](auto prefix, auto x) {
      const auto normalized = [=](auto name, auto y) { return mesh::layers::layer_norm<model>(prefix / name, y); };
      const auto seen = normalized(scope<"self">, x);
      const auto a =
          x + std::apply([=](auto... mask) { return attention(prefix / scope<"self">, seen, seen, mask...); }, masks);
      const auto b = (a + ... + attention(prefix / scope<"source">, normalized(scope<"source">, a), encoded));
      const auto wide = mesh::relu(linear<model, inner>(prefix / scope<"in">, normalized(scope<"in">, b)));
      return b + linear<inner, model>(prefix / scope<"out">, wide);
    });
    return mesh::layers::layer_norm<model>(parent, last);
  }

  static constexpr auto words(auto prefix, auto ids) {
    return mesh::gather<vocabulary>(mesh::get_variable<Layout, float, vocabulary, model>(prefix), ids);
  }

  static constexpr auto placed(auto prefix, auto x) {
    return x + mesh::get_variable<Layout, float, length, model>(prefix / scope<"places">);
  }

  // Each position has the target before it.
  static constexpr auto earlier_words(auto targets) {
    return placed(scope<"targets">, mesh::shift<length, 1>(words(scope<"targets">, targets)));
  }

  // From ids over batch and length. With no inputs, it is a language model.
  static constexpr auto logits(auto targets, auto... inputs) {
    const auto decoded =
        stack(scope<"decoder">, earlier_words(targets), std::tuple(mesh::causal_mask<Layout, length, memory>()),
              stack(scope<"encoder">, placed(scope<"inputs">, words(scope<"inputs">, inputs)), std::tuple())...);
    return linear<model, vocabulary>(scope<"logits">, decoded);
  }

  // The length runs over an image's values. Each sees the Window before it, and the class.
  template <int Window, auto Classes> static constexpr auto image_logits(auto levels, auto classes) {
    const auto label =
        mesh::gather<Classes>(mesh::get_variable<Layout, float, Classes, model>(scope<"classes">), classes);
    const auto decoded = stack(scope<"decoder">, earlier_words(levels) + label,
                               std::tuple(mesh::causal_mask<Layout, length, memory, Window>()));
    return linear<model, vocabulary>(scope<"logits">, decoded);
  }

  static constexpr auto loss(auto targets, auto predicted) {
    return mesh::export_tensor(
        mesh::reduce_mean(mesh::softmax_cross_entropy_with_logits<vocabulary>(targets, predicted)));
  }
};

}  // namespace systems
