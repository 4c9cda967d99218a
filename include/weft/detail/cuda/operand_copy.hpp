// Copies a gemm's operand into a form that a library takes: evenly spaced matrices, perhaps of a wider type.
// Attention's heads need it, whose axes have two modes, and half floats that meet float32.
#pragma once

#include <weft/detail/cuda/gemm_operands.hpp>

namespace weft::detail::cuda_backend {

struct operand_copy_arguments {
  batched_operand from;
  void* to;
  matrix_axis inner, outer;  // of the copy
  index_t inner_length;
  fast_divisor vectors, lines;  // in a line, and in a matrix
  index_t count;                // of vectors
};

template <class From, class To> WEFT_DETAIL_DEVICE void copy_operand(const operand_copy_arguments& arguments) {
  const batched_operand& from = arguments.from;
  // Whether each vector lies in one run of neighbours.
  const bool has_runs =
      from.stride(arguments.inner) == 1 &&
      (from.counts[arguments.inner] == 1 || from.modes[from.firsts[arguments.inner]].length.value % vector_width == 0);
  for (index_t vector = block_index() * block_size() + thread_in_block(); vector < arguments.count;
       vector += block_count() * block_size()) {
    index_t batch = vector;
    const index_t first = arguments.vectors.divmod(batch) * vector_width;
    To* const to = static_cast<To*>(arguments.to) + (batch * arguments.inner_length + first);
    const index_t line = arguments.lines.divmod(batch);
    const From* const source =
        static_cast<const From*>(from.data) + (from.offset(batch_axis, batch) + from.offset(arguments.outer, line));
    const auto count = static_cast<int>(min<index_t>(arguments.inner_length - first, vector_width));
    fragment<From, vector_width> values;
    if (has_runs) {
      load<movement::contiguous>(values, source + from.offset(arguments.inner, first), 1, count);
    } else {
      WEFT_DETAIL_UNROLL
      for (int i = 0; i < vector_width; ++i)
        values.items[i] = i < count ? source[from.offset(arguments.inner, first + i)] : From{};
    }
    store<movement::contiguous>(to, values.template to<To>(), 1, count);
  }
}

template <dtype From, dtype To>
WEFT_DETAIL_KERNEL operand_copy_kernel(WEFT_DETAIL_ARGUMENTS operand_copy_arguments arguments) {
  WEFT_DETAIL_ON_DEVICE(copy_operand<cpp_type<From>, cpp_type<To>>(arguments);)
}

// To [batches, lines, inner_length], where the lines run along the axis `inner`.
template <class From, class To> void launch_copy(device& gpu, const batched_operand& from, matrix_axis inner,
                                                 index_t inner_length, index_t lines, index_t batches, To* to) {
  const auto vectors = divide_up<index_t>(inner_length, vector_width);
  operand_copy_arguments arguments{.from = from,
                                   .to = to,
                                   .inner = inner,
                                   .outer = inner == k_axis ? mn_axis : k_axis,
                                   .inner_length = inner_length,
                                   .vectors = fast_divisor::of(vectors),
                                   .lines = fast_divisor::of(lines),
                                   .count = vectors * lines * batches};
  constexpr dtype from_type = dtype_code<From>, to_type = dtype_code<To>;
  gpu.launch_kernel(&operand_copy_kernel<from_type, to_type>, launch_config::for_threads(arguments.count), arguments);
}

// Of an operand [batches, mn, k].
class operand_copy {
 public:
  operand_copy(const batched_operand& operand, const gemm_problem& shape, index_t mn)
      : operand_(operand), batches_(shape.batch), mn_(mn), k_(shape.k) {
    index_t span = 1;  // from its first element in memory to its last
    index_t repeats = 1;
    for (const matrix_axis axis : {k_axis, mn_axis, batch_axis}) {
      for (const axis_mode& mode : operand.modes_of(axis)) {
        span += (mode.length.value - 1) * max(mode.stride, -mode.stride);
        if (axis == batch_axis && mode.stride == 0) repeats *= mode.length.value;
      }
    }
    if (repeats == batches_) batches_ = repeats = 1;
    room_ = min(batches_ * mn_ * k_, span * repeats);
  }

  // The most elements that it takes. It does not shrink when a size grows.
  [[nodiscard]] index_t room() const { return round_up<index_t>(room_, 128); }

  // Not of overlapping windows, which would grow by the number of taps.
  [[nodiscard]] bool is_possible() const { return batches_ * mn_ * k_ <= room_; }

  template <class From, class To> batched_operand make(device& gpu, To* to) const {
    const bool along_k = k_ > 1 && (mn_ == 1 || operand_.stride(k_axis) == 1);
    launch_copy<From>(gpu, operand_, along_k ? k_axis : mn_axis, along_k ? k_ : mn_, along_k ? mn_ : k_, batches_, to);
    const index_t modes[] = {k_, along_k ? 1 : mn_, mn_, along_k ? k_ : 1, batches_, mn_ * k_};
    const auto axis = [&](int first) {
      return plan::operand_axis<index_t>{.table = modes, .first = first, .modes = 1};
    };
    batched_operand copy = batched_operand::of(axis(0), axis(2), axis(4));
    copy.data = to;
    return copy;
  }

 private:
  batched_operand operand_;
  index_t batches_, mn_, k_;
  index_t room_ = 0;
};

}  // namespace weft::detail::cuda_backend
