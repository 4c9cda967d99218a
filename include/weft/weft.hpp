// All of the core. docs/reference.md lists what is in it.
#pragma once

// <complex.h> defines I, which Boost and weft use as a name.
#pragma push_macro("I")
#undef I

#ifdef __CUDACC__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 177, 550  // nvcc calls a graph unused when only its type is
#endif

// Each header comes before those that include it, since a compile error begins with the chain of includes.
// clang-format off
#include <weft/core/dim.hpp>
#include <weft/core/shape.hpp>
#include <weft/core/detail/diagnose.hpp>
#include <weft/graph/detail/diagnostic.hpp>
#include <weft/graph/literal.hpp>
#include <weft/graph/detail/call.hpp>
#include <weft/graph/placeholder.hpp>
#include <weft/graph/scope.hpp>
#include <weft/ops/shape/reshape.hpp>
#include <weft/ops/elementwise/detail/map.hpp>
#include <weft/ops/elementwise/cast.hpp>
#include <weft/ops/elementwise/compare.hpp>
#include <weft/ops/elementwise/literal_arithmetic.hpp>
#include <weft/ops/elementwise/arithmetic.hpp>
#include <weft/ops/shape/fill.hpp>
#include <weft/ops/control/check.hpp>
#include <weft/ops/control/group.hpp>
#include <weft/ops/control/identity.hpp>
#include <weft/ops/control/assertions.hpp>
#include <weft/ops/state/assign.hpp>
#include <weft/ops/reduction/detail/average.hpp>
#include <weft/ops/control/detail/cotangents.hpp>
#include <weft/ops/control/detail/loop_op.hpp>
#include <weft/ops/control/detail/close_loop.hpp>
#include <weft/graph/detail/extent_arithmetic.hpp>
#include <weft/ops/shape/detail/interior_pad.hpp>
#include <weft/ops/shape/transpose.hpp>
#include <weft/ops/linalg/matmul.hpp>
#include <weft/ops/shape/concat.hpp>
#include <weft/ops/control/cond.hpp>
#include <weft/ops/shape/constant_tensor.hpp>
#include <weft/ops/shape/extents.hpp>
#include <weft/ops/elementwise/math.hpp>
#include <weft/ops/elementwise/power.hpp>
#include <weft/ops/elementwise/integer.hpp>
#include <weft/ops/elementwise/bitwise.hpp>
#include <weft/ops/control/sequence.hpp>
#include <weft/ops/shape/take.hpp>
#include <weft/ops/state/detail/random_bits.hpp>
#include <weft/ops/state/random.hpp>
#include <weft/ops/state/initializers.hpp>
#include <weft/graph/detail/routine.hpp>
#include <weft/ops/linalg/detail/dense_matrix.hpp>
#include <weft/graph/options.hpp>
#include <weft/ops/reduction/cumsum.hpp>
#include <weft/ops/reduction/cumprod.hpp>
#include <weft/ops/reduction/reduce.hpp>
#include <weft/ops/indexing/gather.hpp>
#include <weft/ops/shape/slice.hpp>
#include <weft/ops/indexing/gather_nd.hpp>
#include <weft/ops/indexing/scatter_nd.hpp>
#include <weft/ops/shape/diagonal.hpp>
#include <weft/ops/reduction/statistics.hpp>
#include <weft/ops/linalg/detail/matrix_routine.hpp>
#include <weft/ops/linalg/detail/matrix_algebra.hpp>
#include <weft/ops/linalg/inverse.hpp>
#include <weft/ops/linalg/lu.hpp>
#include <weft/ops/linalg/determinant.hpp>
#include <weft/ops/linalg/linalg.hpp>
#include <weft/ops/state/scaled_initializers.hpp>
#include <weft/ops/state/variable.hpp>
#include <weft/ops/state/collections.hpp>
#include <weft/ops/state/containers.hpp>
#include <weft/ops/control/control_dependencies.hpp>
#include <weft/ops/elementwise/user_operation.hpp>
#include <weft/ops/control/custom_gradient.hpp>
#include <weft/ops/state/default_placeholder.hpp>
#include <weft/ops/reduction/edit_distance.hpp>
#include <weft/ops/linalg/detail/axis_labels.hpp>
#include <weft/ops/linalg/detail/contraction_plan.hpp>
#include <weft/ops/linalg/einsum.hpp>
#include <weft/ops/control/host_call.hpp>
#include <weft/ops/control/nest.hpp>
#include <weft/ops/control/detail/loop_builder.hpp>
#include <weft/ops/control/loops.hpp>
#include <weft/ops/control/while_loop.hpp>
#include <weft/ops/control/detail/layer_loop.hpp>
#include <weft/ops/state/initialize.hpp>
#include <weft/ops/shape/pad.hpp>
#include <weft/ops/shape/tile.hpp>
#include <weft/ops/shape/reverse.hpp>
#include <weft/ops/state/pending_update.hpp>
#include <weft/ops/control/repeat.hpp>
#include <weft/ops/shape/split.hpp>
#include <weft/ops/indexing/segments.hpp>
#include <weft/ops/indexing/compaction.hpp>
#include <weft/ops/shape/sequences.hpp>
#include <weft/ops/indexing/sort.hpp>
#include <weft/ops/indexing/sparse.hpp>
#include <weft/ops/control/unroll.hpp>
#include <weft/ops/shape/window.hpp>
#include <weft/autodiff/gradient.hpp>
#include <weft/autodiff/detail/loop_gradient.hpp>
#include <weft/detail/plan/program.hpp>
#include <weft/runtime/tensor.hpp>
#include <weft/runtime/fetch.hpp>
#include <weft/runtime/detail/runnable.hpp>
#include <weft/runtime/lazy.hpp>
#include <weft/runtime/explain.hpp>
#include <weft/runtime/detail/feed.hpp>
#include <weft/runtime/function.hpp>
#include <weft/runtime/detail/host_function.hpp>
#include <weft/runtime/session.hpp>
#include <weft/runtime/detail/function_entry.hpp>
#include <weft/runtime/to_dot.hpp>
#include <weft/runtime/view_of.hpp>
#include <weft/nn/activations.hpp>
#include <weft/nn/softmax.hpp>
#include <weft/nn/attention.hpp>
#include <weft/nn/convolution.hpp>
#include <weft/nn/mode.hpp>
#include <weft/nn/dropout.hpp>
#include <weft/nn/losses.hpp>
#include <weft/nn/normalization.hpp>
#include <weft/nn/pooling.hpp>
#include <weft/nn/rnn.hpp>
#include <weft/random/distributions.hpp>
#include <weft/layers/layer.hpp>
#include <weft/layers/dense.hpp>
#include <weft/layers/attention.hpp>
#include <weft/layers/cells.hpp>
#include <weft/layers/convolution.hpp>
#include <weft/layers/normalization.hpp>
#include <weft/train/detail/sparse_gradient.hpp>
#include <weft/train/detail/update_target.hpp>
#include <weft/train/optimizer.hpp>
#include <weft/train/adam.hpp>
#include <weft/train/clipping.hpp>
#include <weft/train/loss_scale.hpp>
#include <weft/train/moving_average.hpp>
#include <weft/train/regularizers.hpp>
#include <weft/train/rmsprop.hpp>
#include <weft/train/schedules.hpp>
#include <weft/train/sgd.hpp>
#include <weft/metrics/streaming.hpp>
#include <weft/metrics/classification.hpp>
#include <weft/metrics/sequences.hpp>
// clang-format on

#ifdef __CUDACC__
#pragma nv_diagnostic pop
#endif

#pragma pop_macro("I")
