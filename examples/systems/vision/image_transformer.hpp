// Predicts an image of a given class, block by block, with local attention in two dimensions (Parmar and others, 2018).
#pragma once

#include "../language/transformer.hpp"

namespace systems {

// For [batch, heads, rows, columns, cells, depth]: each block's cells, then those of the blocks to its left and above.
constexpr auto with_neighbours(auto x) {
  const auto padded = pad<0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0, 0>(x);
  return concat<4>(x, strided_slice<whole, whole, from<1>, until<-1>>(padded),
                   strided_slice<whole, whole, until<-1>, from<1>>(padded));
}

// For [batch, rows, columns, cells, width].
template <class Size, symbolic X> constexpr auto block_attention(auto prefix, X x) {
  constexpr int rows = dim_of<X, 1>, columns = dim_of<X, 2>, cells = dim_of<X, 3>;
  const auto in_heads = [=](auto name) {
    return transpose<0, 4, 1, 2, 3, 5>(
        reshape<dim_of<X, 0>, rows, columns, cells, Size::heads, -1>(layers::dense<Size::width>(prefix / name, x)));
  };
  const auto exists = matrix_transpose(with_neighbours(ones<bool, 1, 1, rows, columns, cells, 1>()));
  const auto earlier = concat<1>(nn::causal_mask<cells>(), ones<bool, cells, 2 * cells>());
  const auto mixed = nn::dot_product_attention(in_heads(scope<"query">), with_neighbours(in_heads(scope<"key">)),
                                               with_neighbours(in_heads(scope<"value">)), exists && earlier);
  return layers::dense<Size::width>(prefix / scope<"output">, reshape_like(transpose<0, 2, 3, 4, 1, 5>(mixed), x));
}

// From [batch, height, width, channels] to logits for the Size::levels of each. A row's channels lie side by side.
template <class Size, symbolic Pixels> constexpr auto image_transformer(Pixels pixels, auto classes, auto mode) {
  constexpr auto batch = dim_of<Pixels, 0>;
  constexpr int height = dim_of<Pixels, 1>, channels = dim_of<Pixels, 3>, across = dim_of<Pixels, 2> * channels;
  constexpr int tall = Size::block_height, wide = Size::block_width, width = Size::width;
  constexpr int rows = (height + tall - 1) / tall, columns = (across + wide - 1) / wide;
  const auto in_blocks = [](auto x) {
    return transpose<0, 1, 3, 2, 4, 5>(
        reshape<-1, rows, tall, columns, wide, width>(pad_to<2, columns * wide>(pad_to<1, rows * tall>(x))));
  };

  const auto ids = reshape<batch, height, across>(pixels + range<channels>() * constant<Size::levels>);
  const auto values = in_blocks(layers::embedding<Size::levels * channels, width>(scope<"levels">, ids));
  const auto places = in_blocks(get_variable<float, 1, height, 1, width>(scope<"rows">) +
                                get_variable<float, across, width>(scope<"columns">));
  const auto label =
      reshape<batch, 1, 1, 1, 1, width>(layers::embedding<Size::classes, width>(scope<"classes">, classes));
  const auto x = reshape_like(shifted_right(reshape<batch, -1, width>(values)), values) + places + label;

  const auto y = transformer_layers<Size>(
      reshape<batch, rows, columns, tall * wide, width>(x),
      [](auto prefix, auto h) { return block_attention<Size>(prefix, h); }, mode);
  const auto image =
      reshape<batch, rows * tall, columns * wide, width>(transpose<0, 1, 3, 2, 4, 5>(reshape_like(y, values)));
  const auto logits =
      layers::dense<Size::levels>(scope<"logits">, strided_slice<whole, until<height>, until<across>>(image));
  return reshape<batch, height, -1, channels, Size::levels>(logits);
}

}  // namespace systems
