// Layers over named dimensions. None of them knows the layout.
#pragma once

#include "placed.hpp"

namespace systems::mesh {

template <class In, class... Out, placed_tensor X> constexpr auto dense(auto own, X x) {
  return einsum<In>(x, weights<typename X::layout, In, Out...>(own));
}

template <class D, placed_tensor X> constexpr auto layer_norm(auto own, X x) {
  const auto centered = x - mean<D>(x);
  const auto scale = mesh::apply([](auto variance) { return rsqrt(variance + 1e-6_k); }, mean<D>(centered * centered));
  return centered * scale * weights<typename X::layout, D>(own / scope<"gamma">, ones_initializer) +
         weights<typename X::layout, D>(own / scope<"beta">, zeros_initializer);
}

template <class D> constexpr auto logsumexp(placed_tensor auto x) {
  const auto top = mesh::apply([](auto most) { return stop_gradient(most); }, max<D>(x));
  const auto total = sum<D>(mesh::apply([](auto y) { return exp(y); }, x - top));
  return mesh::apply([](auto y) { return log(y); }, total) + top;
}

// With z_loss, it also keeps the logits from drifting.
template <class Classes> constexpr auto cross_entropy(auto labels, auto logits, auto z_loss) {
  return mesh::apply([=](auto total, auto right) { return total - right + z_loss * square(total); },
                     logsumexp<Classes>(logits), sum<Classes>(logits * one_hot<Classes>(labels)));
}

// Names has the dimensions length, memory, model, heads and depth. may_see(query's position, key's) is the mask.
template <class Names, placed_tensor X> constexpr auto attention(auto own, X x, auto source, auto may_see) {
  using layout = typename X::layout;
  using memory = typename Names::memory;
  using heads = typename Names::heads;
  using depth = typename Names::depth;
  const auto in_heads = [=](auto name, auto y) { return dense<typename Names::model, heads, depth>(own / name, y); };
  const auto seen = renamed<typename Names::length, memory>(source);
  const auto logits = mesh::apply(
      [=](auto score, auto i, auto j) {
        return where(may_see(i, j), score * rsqrt(cast<float>(constant<depth::size>)), -1e9_k);
      },
      einsum<depth>(in_heads(scope<"query">, x), in_heads(scope<"key">, seen)), range<layout, typename Names::length>(),
      range<layout, memory>());
  const auto shares = mesh::apply([](auto y) { return exp(y); }, logits - logsumexp<memory>(logits));
  return einsum<heads, depth>(einsum<memory>(shares, in_heads(scope<"value">, seen)),
                              weights<layout, heads, depth, typename Names::model>(own / scope<"output">));
}

// Mesh TensorFlow's momentum, whose slot holds the rate too. Each device updates its slice.
template <class Layout, class... D> constexpr auto momentum_step(auto master, auto loss, auto rate, auto momentum) {
  const auto slot = get_variable_like(scope_of(master) / scope<"velocity">, master, zeros_initializer, untrainable);
  const auto velocity =
      mesh::apply([=](auto v, auto g) { return momentum * v + rate * g; }, imported<Layout, D...>(slot),
                  imported<Layout, D...>(gradient(exported(loss), master)));
  return group(mesh::assign(slot, velocity), mesh::assign(master, imported<Layout, D...>(master) - velocity));
}

}  // namespace systems::mesh
