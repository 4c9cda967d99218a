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
#include <weft/shape/dim.hpp>
#include <weft/shape/shape.hpp>
#include <weft/shape/refuse.hpp>
#include <weft/graph/fault.hpp>
#include <weft/graph/literal.hpp>
#include <weft/graph/call.hpp>
#include <weft/graph/placeholder.hpp>
#include <weft/graph/scope.hpp>
#include <weft/ops/reshape.hpp>
#include <weft/ops/map.hpp>
#include <weft/ops/cast.hpp>
#include <weft/ops/compare.hpp>
#include <weft/ops/arithmetic.hpp>
#include <weft/ops/fill.hpp>
#include <weft/ops/check.hpp>
#include <weft/ops/group.hpp>
#include <weft/ops/identity.hpp>
#include <weft/ops/assertions.hpp>
#include <weft/ops/assign.hpp>
#include <weft/ops/average.hpp>
#include <weft/ops/cotangents.hpp>
#include <weft/ops/loop_op.hpp>
#include <weft/ops/close_loop.hpp>
#include <weft/ops/extent_arithmetic.hpp>
#include <weft/ops/embed.hpp>
#include <weft/ops/transpose.hpp>
#include <weft/ops/matmul.hpp>
#include <weft/ops/concat.hpp>
#include <weft/ops/cond.hpp>
#include <weft/ops/constant_tensor.hpp>
#include <weft/ops/math.hpp>
#include <weft/ops/integer.hpp>
#include <weft/ops/sequence.hpp>
#include <weft/ops/take.hpp>
#include <weft/ops/random.hpp>
#include <weft/ops/initializers.hpp>
#include <weft/ops/routine.hpp>
#include <weft/ops/factoring.hpp>
#include <weft/ops/options.hpp>
#include <weft/ops/cumsum.hpp>
#include <weft/ops/cumprod.hpp>
#include <weft/ops/reduce.hpp>
#include <weft/ops/determinant.hpp>
#include <weft/ops/gather.hpp>
#include <weft/ops/slice.hpp>
#include <weft/ops/gather_nd.hpp>
#include <weft/ops/diagonal.hpp>
#include <weft/ops/statistics.hpp>
#include <weft/ops/linalg.hpp>
#include <weft/ops/scaled_initializers.hpp>
#include <weft/ops/variable.hpp>
#include <weft/ops/containers.hpp>
#include <weft/ops/control_dependencies.hpp>
#include <weft/ops/user_operation.hpp>
#include <weft/ops/custom_gradient.hpp>
#include <weft/ops/default_placeholder.hpp>
#include <weft/ops/edit_distance.hpp>
#include <weft/ops/labels.hpp>
#include <weft/ops/einsum.hpp>
#include <weft/ops/host_call.hpp>
#include <weft/ops/nest.hpp>
#include <weft/ops/loops.hpp>
#include <weft/ops/layer_loop.hpp>
#include <weft/ops/initialize.hpp>
#include <weft/ops/pad.hpp>
#include <weft/ops/pending_update.hpp>
#include <weft/ops/repeat.hpp>
#include <weft/ops/split.hpp>
#include <weft/ops/segments.hpp>
#include <weft/ops/sequences.hpp>
#include <weft/ops/sort.hpp>
#include <weft/ops/sparse.hpp>
#include <weft/ops/unroll.hpp>
#include <weft/ops/window.hpp>
#include <weft/autodiff/gradient.hpp>
#include <weft/autodiff/loop_gradient.hpp>
#include <weft/plan/program.hpp>
#include <weft/runtime/tensor.hpp>
#include <weft/runtime/fetch.hpp>
#include <weft/runtime/runnable.hpp>
#include <weft/runtime/lazy.hpp>
#include <weft/runtime/explain.hpp>
#include <weft/runtime/feed.hpp>
#include <weft/runtime/function.hpp>
#include <weft/runtime/host_function.hpp>
#include <weft/runtime/session.hpp>
#include <weft/runtime/function_entry.hpp>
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
#include <weft/train/target.hpp>
#include <weft/train/optimizer.hpp>
#include <weft/train/adam.hpp>
#include <weft/train/clipping.hpp>
#include <weft/train/loss_scale.hpp>
#include <weft/train/moving_average.hpp>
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
