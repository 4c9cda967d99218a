// The kernel for a step with reductions. A thread group, from one thread to a whole block, makes all passes over a row.
#pragma once

#include <initializer_list>
#include <utility>
#include <weft/detail/cuda/combine_partials.hpp>
#include <weft/detail/cuda/evaluator.hpp>
#include <weft/detail/cuda/reduction_layout.hpp>

namespace weft::detail::cuda_backend {

template <class LoopNest> struct reduction_arguments {
  LoopNest loops;  // the access of an unfinished reduction points at its partial results
  reduction_layout layout;
};

template <class LoopNest> struct row_position : loop_position<LoopNest> {
  std::byte* slots = nullptr;  // for this vector, in the first slot
  index_t slot_bytes = 0;

  WEFT_DETAIL_DEVICE explicit row_position(const LoopNest& loop_arguments) : loop_position<LoopNest>(loop_arguments) {}

  [[nodiscard]] WEFT_DETAIL_DEVICE void* kept(int slot) const { return slots + slot * slot_bytes; }
};

// One thread's part in a thread group's rows. A group that has no row left still takes part in the block's barriers.
template <hash_t Id, class LoopNest> class row_worker {
 public:
  // `shared` is the first byte of shared memory that it may use.
  WEFT_DETAIL_DEVICE row_worker(ir_evaluator<Id>& evaluator, row_position<LoopNest>& position,
                                const reduction_layout& layout, index_t shared)
      : evaluator_(evaluator),
        position_(position),
        layout_(layout),
        group_{.size = layout.group_size,
               .thread_rank = thread_in_block() & (layout.group_size - 1),
               .exchange = shared_at<std::uint64_t>(shared)},
        memory_((layout.overflow != nullptr ? layout.overflow + block_index() * layout.block_bytes
                                            : shared_at<std::byte>(shared + thread_group::exchange_bytes)) +
                thread_in_block() * layout.vector_bytes) {
    position.slot_bytes = layout.slot_bytes;
    position.is_leader = group_.thread_rank == 0;
  }

  // The block's thread groups take the items from `first` on, and then those `stride` further.
  WEFT_DETAIL_DEVICE void run_items(index_t first, index_t stride, index_t end) {
    const int group_index = thread_in_block() / group_.size;
    for (; first < end; first += stride) run_item(first + group_index, first + group_index < end);
  }

 private:
  static constexpr plan::step_kind kind = kernel::with_id<Id>::kind;
  template <int N> using nth = kernel::nth<Id, N>;
  using accumulators = kernel::instructions_with<Id, kernel::any_section, opcode::accumulate>;
  using sections = std::make_integer_sequence<int, kernel_info_of<Id>::last_section>;

  WEFT_DETAIL_DEVICE void run_item(index_t item, bool exists) {
    piece_ = kind == plan::step_kind::rows ? 0 : layout_.pieces.divmod(item);
    if constexpr (kind == plan::step_kind::columns) {
      const index_t chunk = layout_.chunks.divmod(item);
      if (exists) clear_accumulators(accumulators{});
      for (index_t first = 0; first < layout_.rows_per_group; first += layout_.chunks.value) {
        run_row(item * layout_.rows_per_group + first + chunk, exists && first + chunk < layout_.rows_per_group,
                sections{});
      }
      if (exists) store_accumulators(chunk * layout_.results + item * layout_.row_length, accumulators{});
    } else {
      run_row(item, exists, sections{});
    }
  }

  template <class Visit> WEFT_DETAIL_DEVICE void for_each_vector(Visit visit) {
    const index_t end = min(layout_.vectors, (piece_ + 1) * layout_.piece_vectors);
    position_.slots = memory_;
    for (index_t vector = piece_ * layout_.piece_vectors + group_.thread_rank; vector < end; vector += group_.size) {
      position_.enter_vector(vector);
      visit();
      position_.slots += block_size() * layout_.vector_bytes;
    }
  }

  template <int... S> WEFT_DETAIL_DEVICE void run_row(index_t row, bool exists, std::integer_sequence<int, S...>) {
    position_.enter_row(row);
    (run_section<S + 1>(row, exists, kernel::instructions_with<Id, S + 1, opcode::reduce, opcode::partial>{}), ...);
  }

  template <int S, int... R>
  WEFT_DETAIL_DEVICE void run_section([[maybe_unused]] index_t row, bool exists, std::integer_sequence<int, R...>) {
    using instructions = kernel::instructions_in<Id, S>;
    if constexpr (S % 2 == 1) {
      using stores = kernel::instructions_with<Id, S, opcode::store>;
      if (exists) evaluator_.run(position_, kernel::instructions_without<Id, S, opcode::store>{});
      if constexpr (!std::is_same_v<stores, std::integer_sequence<int>>) {
        group_.barrier();  // all have read the row's values before any is overwritten
        if (exists) evaluator_.run(position_, stores{});
      }
    } else if constexpr (!std::is_same_v<instructions, std::integer_sequence<int>>) {
      (evaluator_.template value<R>().fill(identity_for<R>()), ...);
      if (exists) for_each_vector([&] { evaluator_.run(position_, instructions{}); });
      (finish_reduction<R>(row, exists), ...);
    }
  }

  template <int N> WEFT_DETAIL_DEVICE static typename nth<N>::value_type identity_for() {
    return identity_of<typename nth<N>::op, typename nth<N>::value_type>;
  }

  template <int N> [[nodiscard]] WEFT_DETAIL_DEVICE auto* partials_of() const {
    return position_.template base<typename nth<N>::value_type>(nth<N>::access) +
           position_.loops.accesses[nth<N>::access].origin;
  }

  template <int N>
  WEFT_DETAIL_DEVICE void finish_reduction([[maybe_unused]] index_t row, [[maybe_unused]] bool exists) {
    using reducer = typename nth<N>::op;
    auto& total = evaluator_.template value<N>().items[0];
    total = group_.template all_reduce<reducer>(total);
    if (nth<N>::code == opcode::reduce || layout_.parts == 1) total = reducer::finish(total, layout_.row_length);
    if constexpr (nth<N>::code == opcode::partial) {
      if (exists && position_.is_leader) partials_of<N>()[piece_ * layout_.results + row] = total.value;
    }
  }

  template <int N> [[nodiscard]] WEFT_DETAIL_DEVICE void* accumulator_of() const {
    return position_.kept(kernel_info_of<Id>::kept_rows + nth<N>::accumulator);
  }

  template <int... N> WEFT_DETAIL_DEVICE void clear_accumulators(std::integer_sequence<int, N...>) {
    for_each_vector([&] {
      (store_vector(accumulator_of<N>(), fragment<typename nth<N>::value_type, 1>{{identity_for<N>()}}), ...);
    });
  }

  template <int N> WEFT_DETAIL_DEVICE void store_accumulator(index_t first) {
    fragment<typename nth<N>::value_type, vector_width> totals;
    load_vector(totals, accumulator_of<N>());
    WEFT_DETAIL_UNROLL
    for (int i = 0; i < vector_width; ++i) {
      if (layout_.parts == 1) totals.items[i] = nth<N>::op::finish(totals[i], layout_.terms);
    }
    const index_t column = position_.template offset<movement::contiguous, 0, LoopNest::row_loops>(LoopNest::row_major);
    store<movement::contiguous>(partials_of<N>() + (first + column), totals, 1, position_.count);
  }

  template <int... N> WEFT_DETAIL_DEVICE void store_accumulators(index_t first, std::integer_sequence<int, N...>) {
    for_each_vector([&] { (store_accumulator<N>(first), ...); });
  }

  ir_evaluator<Id>& evaluator_;
  row_position<LoopNest>& position_;
  const reduction_layout& layout_;
  thread_group group_;
  std::byte* memory_;
  index_t piece_ = 0;
};

template <hash_t Id, class LoopNest>
WEFT_DETAIL_DEVICE void run_reduction(const reduction_arguments<LoopNest>& arguments) {
  ir_evaluator<Id> evaluator;
  row_position<LoopNest> position(arguments.loops);
  if (!evaluator.begin(position)) return;
  const index_t groups_per_block = block_size() / arguments.layout.group_size;
  row_worker<Id, LoopNest>(evaluator, position, arguments.layout, kernel_info_of<Id>::uniform_bytes)
      .run_items(block_index() * groups_per_block, block_count() * groups_per_block, arguments.layout.items);
}

template <hash_t Id, class LoopNest>
WEFT_DETAIL_LONG_KERNEL reduction_kernel(WEFT_DETAIL_ARGUMENTS reduction_arguments<LoopNest> arguments) {
  WEFT_DETAIL_ON_DEVICE(run_reduction<Id>(arguments);)
}

// `finishers` has a function for each reduction that is finished after the loops.
template <class LoopNest> void launch_reduction(void (*function)(reduction_arguments<LoopNest>),
                                                const kernel_info& info, const kernel::launch& launch,
                                                std::initializer_list<void (*)(device&, combine_arguments)> finishers) {
  reduction_arguments<LoopNest> arguments{LoopNest(launch, info), reduction_layout(launch, info)};
  const reduction_layout& layout = arguments.layout;
  const auto for_each_unfinished = [&](auto visit) {
    int number = 0;
    for (const instruction_info& instruction : info.instructions) {
      if (layout.parts == 1 || layout.results == 0 || !plan::traits_of(instruction.code).accumulates) continue;
      visit(instruction, launch.shared_scratch + layout.partials_offset(number), finishers.begin()[number]);
      ++number;
    }
  };
  for_each_unfinished([&](const instruction_info& instruction, std::byte* partials, auto) {
    arguments.loops.accesses[instruction.access].base = partials;
    arguments.loops.accesses[instruction.access].origin = 0;
  });
  launch_loops(function, layout.config, arguments, launch, info);
  for_each_unfinished([&](const instruction_info& instruction, const std::byte* partials, auto finish) {
    finish(*launch.device,
           {.guard = {},
            .to = launch.base(instruction.access) + launch.origins[instruction.access] * instruction.element_size,
            .from = partials,
            .parts = layout.parts,
            .results = layout.results,
            .terms = layout.terms,
            .width = 0});
  });
}

template <hash_t Id, class LoopNest,
          class Unfinished = kernel::instructions_with<Id, kernel::any_section, opcode::partial, opcode::accumulate>>
struct reduction_driver;

template <hash_t Id, class LoopNest, int... N> struct reduction_driver<Id, LoopNest, std::integer_sequence<int, N...>> {
  static void run(const void*, const kernel::launch& launch) {
    launch_reduction<LoopNest>(
        &reduction_kernel<Id, LoopNest>, kernel_info_of<Id>::value, launch,
        {&launch_combine<typename kernel::nth<Id, N>::op, typename kernel::nth<Id, N>::value_type>...});
  }
  static kernel::workspace need(const void*, const kernel::launch& launch) {
    return {.shared = reduction_layout::scratch_bytes(launch, kernel_info_of<Id>::value)};
  }
};

}  // namespace weft::detail::cuda_backend
