// State that a transformer keeps from one segment of a text to the next.
#pragma once

#include "../vocabulary.hpp"

namespace systems {

// Slots that are addressed by content. A segment is [Batch, length, width].
template <int Batch, int Slots, int KeyDepth, int ValueDepth> struct slot_memory {
  static constexpr auto prefix = scope<"memory">;
  static constexpr auto values =
      get_variable<float, Batch, Slots, ValueDepth>(prefix / scope<"values">, ones_initializer, local);
  static constexpr auto usage = get_variable<float, Batch, Slots>(prefix / scope<"usage">, ones_initializer, local);

  // Cosines, [Batch, length, Slots].
  static constexpr auto logits(auto x) {
    const auto length = [](auto v) { return sqrt(reduce_sum<keepdims, -1>(square(v)) + 1e-7_k); };
    const auto keys =
        layers::dense<KeyDepth>(prefix / scope<"key">, values, glorot_uniform_initializer, ones_initializer);
    const auto query =
        layers::dense<KeyDepth>(prefix / scope<"query">, x, glorot_uniform_initializer, ones_initializer);
    return matmul(query, matrix_transpose(keys)) / (length(query) * matrix_transpose(length(keys)) + 1e-7_k);
  }

  static constexpr auto read(auto x) { return matmul(nn::softmax(logits(x)), values); }

  // Prefers the slots that were little used.
  static constexpr auto write(auto x) {
    const auto aversion = sigmoid(layers::dense<1>(prefix / scope<"aversion">, x));
    const auto preference = logits(x) - aversion * expand_dims<1>(usage);
    const auto weights = nn::softmax(preference);
    const auto kept = 1_k - sigmoid(layers::dense<Slots>(prefix / scope<"erase">, x)) * weights;
    const auto added =
        expand_dims<3>(weights) * expand_dims<2>(nn::relu(layers::dense<ValueDepth>(prefix / scope<"add">, x)));
    const auto writes = group(assign(values, reduce_mean<1>(expand_dims<3>(kept) * expand_dims<1>(values) + added)),
                              assign(usage, 0.1_k * usage + 0.9_k * reduce_mean<1>(preference)));
    return cond(size(x) > 0_k, writes, no_op());  // an empty segment has no mean
  }

  // What the memory held before this segment was written to it.
  static constexpr auto read_and_write(auto x) { return control_dependencies(write(x))(before(read(x))); }

  static constexpr auto reset(auto rows) {
    return group(scatter_update(values, rows, zeros_like(gather(values, rows))),
                 scatter_update(usage, rows, zeros_like(gather(usage, rows))));
  }
};

// The previous segment and then this one, to attend to. A row whose segment number is 0 starts a text, after zeros.
template <symbolic X> constexpr auto with_previous_segment(auto prefix, X x, auto segment_numbers) {
  const auto previous = get_variable_like(prefix / scope<"previous">, x, zeros_initializer, local);
  const auto both = concat<1>(where(reshape<-1, 1, 1>(segment_numbers > 0_k), previous, 0_k), x);
  return control_dependencies(assign(previous, x))(before(both));
}

}  // namespace systems
