// Plans a contraction over labelled axes as a chain of batched gemms.
#pragma once

#include <initializer_list>
#include <weft/ops/linalg/detail/axis_labels.hpp>
#include <weft/ops/reduction/reduce.hpp>

namespace weft::detail {

// How one operand is contracted with the partial result of those before it.
struct contraction_step {
  shape_value full{};                       // the operand's shape, broadcast to the extents of its labels
  int repeats = 0;                          // a bit for each axis whose label stands earlier in the operand too
  int summed = 0;                           // a bit for each axis that nothing else needs
  permutation left_order = 0;               // takes the partial result to (batch, free, contracted)
  permutation right_order = 0;              // takes the operand to (batch, contracted, free)
  int batch_axes = 0, contracted_axes = 0;  // how many
};

template <int Operands> struct contraction_plan {
  bool extents_agree = true;
  bool ranks_fit = true;
  contraction_step steps[Operands]{};
  permutation output_order = 0;

  constexpr contraction_plan(const labelling<Operands>& labels, std::initializer_list<const shape_value*> shapes) {
    if (!labels.valid) return;
    match_extents(labels, shapes.begin());
    label_list partial;
    for (int input = 0; input < Operands && ranks_fit; ++input) add_operand(labels, input, partial);
    for (int i = 0; i < labels.output.count && ranks_fit; ++i)
      output_order |= place_axis(i, partial.find(labels.output.items[i]));
  }

 private:
  // Only the axes of an ellipsis broadcast.
  constexpr void match_extents(const labelling<Operands>& labels, const shape_value* const* shapes) {
    const extent* known[label_count]{};
    for (int input = 0; input < Operands; ++input) {
      for (int axis = 0; axis < shapes[input]->rank; ++axis) {
        const int label = labels.inputs[input].items[axis];
        const extent& length = shapes[input]->axes[axis];
        if (known[label] == nullptr || (is_ellipsis_label(label) && is_exactly(*known[label], 1)))
          known[label] = &length;
        if (is_ellipsis_label(label) && is_exactly(length, 1)) continue;
        extents_agree = extents_agree && compare_axes(*known[label], length) != equality::impossible;
        if (more_exact(*known[label], length) != *known[label]) known[label] = &length;
      }
    }
    for (int input = 0; input < Operands; ++input) {
      for (int axis = 0; axis < shapes[input]->rank; ++axis)
        steps[input].full.push(*known[labels.inputs[input].items[axis]]);
    }
  }

  constexpr void add_operand(const labelling<Operands>& labels, int input, label_list& partial) {
    const auto needed_later = [&](int label) {
      bool needed = labels.output.has(label);
      for (int later = input + 1; later < Operands; ++later) needed = needed || labels.inputs[later].has(label);
      return needed;
    };
    contraction_step& step = steps[input];
    label_list kept;
    for (int axis = 0; axis < labels.inputs[input].count; ++axis) {
      const int label = labels.inputs[input].items[axis];
      if (labels.inputs[input].find(label) != axis) step.repeats += 1 << axis;
      if (in_mask(step.repeats, axis) || !(partial.has(label) || needed_later(label))) {
        step.summed += 1 << axis;
      } else {
        kept.push(label);
      }
    }
    label_list batch, contracted, left_free, right_free;
    for (int i = 0; i < partial.count; ++i) {
      const int label = partial.items[i];
      (!kept.has(label) ? left_free : (needed_later(label) ? batch : contracted)).push(label);
    }
    for (int i = 0; i < kept.count; ++i) {
      if (!partial.has(kept.items[i])) right_free.push(kept.items[i]);
    }
    step.batch_axes = batch.count;
    step.contracted_axes = contracted.count;
    step.left_order = order_of(partial, concatenated({&batch, &left_free, &contracted}));
    step.right_order = order_of(kept, concatenated({&batch, &contracted, &right_free}));
    partial = concatenated({&batch, &left_free, &right_free});
    ranks_fit = partial.count <= max_rank;
  }

  static constexpr label_list concatenated(std::initializer_list<const label_list*> parts) {
    label_list all;
    for (const label_list* part : parts) {
      for (int i = 0; i < part->count; ++i) all.push(part->items[i]);
    }
    return all;
  }

  static constexpr permutation order_of(const label_list& from, const label_list& to) {
    permutation order = 0;
    for (int i = 0; i < to.count; ++i) order |= place_axis(i, from.find(to.items[i]));
    return order;
  }
};

}  // namespace weft::detail
