// The kernel for a step with reductions. A team of threads, from one to a whole block, makes all passes over a row.
#pragma once

#include <initializer_list>
#include <utility>
#include <weft/detail/cuda/machine.hpp>
#include <weft/detail/cuda/row_layout.hpp>
#include <weft/detail/cuda/totals.hpp>

namespace weft::detail::cuda_backend {

template <class Nest> struct row_arguments {
  Nest range;  // the access of an unfinished reduction points at its parts
  row_layout layout;
};

template <class Nest> struct row_place : place<Nest> {
  std::byte* own_memory = nullptr;  // for this quad, in the first slot
  index_t slot_bytes = 0;

  WEFT_DETAIL_DEVICE explicit row_place(const Nest& given) : place<Nest>(given) {}

  [[nodiscard]] WEFT_DETAIL_DEVICE void* kept(int slot) const { return own_memory + slot * slot_bytes; }
};

// A team that has no row left still takes part in the block's barriers.
template <hash_t Id, class Nest> class row_worker {
 public:
  // `shared` is the first byte of shared memory that it may use.
  WEFT_DETAIL_DEVICE row_worker(machine<Id>& own, row_place<Nest>& here, const row_layout& layout, index_t shared)
      : own_(own),
        here_(here),
        layout_(layout),
        team_{layout.team_size, thread_number() & (layout.team_size - 1), shared_at<std::uint64_t>(shared)},
        memory_((layout.overflow != nullptr ? layout.overflow + block_number() * layout.block_bytes
                                            : shared_at<std::byte>(shared + team::exchange_bytes)) +
                thread_number() * layout.quad_bytes) {
    here.slot_bytes = layout.slot_bytes;
    here.leads = team_.member == 0;
  }

  // The block's teams take the items from `first` on, and then those `stride` further.
  WEFT_DETAIL_DEVICE void run_items(index_t first, index_t stride, index_t end) {
    const int own_team = thread_number() / team_.size;
    for (; first < end; first += stride) run_item(first + own_team, first + own_team < end);
  }

 private:
  static constexpr plan::step_kind kind = kernel::with_id<Id>::kind;
  template <int N> using nth = kernel::nth<Id, N>;
  using accumulators = kernel::numbers<Id, kernel::any_section, opcode::accumulate, opcode::accumulate>;
  using sections = std::make_integer_sequence<int, facts_of<Id>::last_section>;

  WEFT_DETAIL_DEVICE void run_item(index_t item, bool exists) {
    piece_ = kind == plan::step_kind::rows ? 0 : layout_.pieces.split(item);
    if constexpr (kind == plan::step_kind::columns) {
      const index_t chunk = layout_.chunks.split(item);
      if (exists) clear_totals(accumulators{});
      for (index_t first = 0; first < layout_.group_rows; first += layout_.chunks.value) {
        run_row(item * layout_.group_rows + first + chunk, exists && first + chunk < layout_.group_rows, sections{});
      }
      if (exists) store_totals(chunk * layout_.results + item * layout_.row_length, accumulators{});
    } else {
      run_row(item, exists, sections{});
    }
  }

  template <class Visit> WEFT_DETAIL_DEVICE void for_own_quads(Visit visit) {
    const index_t end = min(layout_.quads, (piece_ + 1) * layout_.piece_quads);
    here_.own_memory = memory_;
    for (index_t quad = piece_ * layout_.piece_quads + team_.member; quad < end; quad += team_.size) {
      here_.enter_quad(quad);
      visit();
      here_.own_memory += thread_count() * layout_.quad_bytes;
    }
  }

  template <int... S> WEFT_DETAIL_DEVICE void run_row(index_t row, bool exists, std::integer_sequence<int, S...>) {
    here_.enter_row(row);
    (run_section<S + 1>(row, exists, kernel::numbers<Id, S + 1, opcode::reduce, opcode::partial>{}), ...);
  }

  template <int S, int... R>
  WEFT_DETAIL_DEVICE void run_section([[maybe_unused]] index_t row, bool exists, std::integer_sequence<int, R...>) {
    using all = kernel::numbers<Id, S>;
    if constexpr (S % 2 == 1) {
      using stores = kernel::numbers<Id, S, opcode::store, opcode::store>;
      if (exists) own_.run(here_, kernel::numbers<Id, S, opcode::constant, opcode::check>{});
      if constexpr (!std::is_same_v<stores, std::integer_sequence<int>>) {
        team_.meet();  // all have read the row's values before any is overwritten
        if (exists) own_.run(here_, stores{});
      }
    } else if constexpr (!std::is_same_v<all, std::integer_sequence<int>>) {
      (own_.template value<R>().fill(nothing<R>()), ...);
      if (exists) for_own_quads([&] { own_.run(here_, all{}); });
      (conclude<R>(row, exists), ...);
    }
  }

  template <int N> WEFT_DETAIL_DEVICE static typename nth<N>::value_type nothing() {
    return identity_of<typename nth<N>::op, typename nth<N>::value_type>;
  }

  template <int N> [[nodiscard]] WEFT_DETAIL_DEVICE auto* parts_of() const {
    return here_.template base<typename nth<N>::value_type>(nth<N>::slot) + here_.range.accesses[nth<N>::slot].origin;
  }

  template <int N> WEFT_DETAIL_DEVICE void conclude([[maybe_unused]] index_t row, [[maybe_unused]] bool exists) {
    using reducer = typename nth<N>::op;
    auto& total = own_.template value<N>().items[0];
    total = team_.template combined<reducer>(total);
    if (nth<N>::code == opcode::reduce || layout_.parts == 1) total = reducer::finish(total, layout_.row_length);
    if constexpr (nth<N>::code == opcode::partial) {
      if (exists && here_.leads) parts_of<N>()[piece_ * layout_.results + row] = total.value;
    }
  }

  template <int N> [[nodiscard]] WEFT_DETAIL_DEVICE void* totals_of() const {
    return here_.kept(facts_of<Id>::kept_rows + nth<N>::parameter);
  }

  template <int... N> WEFT_DETAIL_DEVICE void clear_totals(std::integer_sequence<int, N...>) {
    for_own_quads([&] { (store_whole(totals_of<N>(), lanes<typename nth<N>::value_type, 1>{{nothing<N>()}}), ...); });
  }

  template <int N> WEFT_DETAIL_DEVICE void store_total(index_t first) {
    lanes<typename nth<N>::value_type, quad_lanes> totals;
    load_whole(totals, totals_of<N>());
    WEFT_DETAIL_UNROLL
    for (int i = 0; i < quad_lanes; ++i) {
      if (layout_.parts == 1) totals.items[i] = nth<N>::op::finish(totals[i], layout_.terms);
    }
    const index_t column = here_.template offset<movement::contiguous, 0, Nest::row_loops>(Nest::row_major);
    store<movement::contiguous>(parts_of<N>() + (first + column), totals, 1, here_.count);
  }

  template <int... N> WEFT_DETAIL_DEVICE void store_totals(index_t first, std::integer_sequence<int, N...>) {
    for_own_quads([&] { (store_total<N>(first), ...); });
  }

  machine<Id>& own_;
  row_place<Nest>& here_;
  const row_layout& layout_;
  team team_;
  std::byte* memory_;
  index_t piece_ = 0;
};

template <hash_t Id, class Nest> WEFT_DETAIL_DEVICE void run_rows(const row_arguments<Nest>& given) {
  machine<Id> own;
  row_place<Nest> here(given.range);
  if (!own.begin(here)) return;
  const index_t teams = thread_count() / given.layout.team_size;
  row_worker<Id, Nest>(own, here, given.layout, facts_of<Id>::uniform_bytes)
      .run_items(block_number() * teams, block_count() * teams, given.layout.items);
}

template <hash_t Id, class Nest> WEFT_DETAIL_LONG_KERNEL reduce_rows(WEFT_DETAIL_ARGUMENTS row_arguments<Nest> given) {
  WEFT_DETAIL_ON_DEVICE(run_rows<Id>(given);)
}

// `finishers` has a function for each reduction that is finished after the loops.
template <class Nest> void start_rows(void (*kernel)(row_arguments<Nest>), const kernel_facts& facts, const launch& l,
                                      std::initializer_list<void (*)(device&, total_arguments)> finishers) {
  row_arguments<Nest> arguments{Nest(l, facts), row_layout(l, facts)};
  const row_layout& layout = arguments.layout;
  const auto for_each_in_parts = [&](auto visit) {
    int number = 0;
    for (const instruction_facts& i : facts.instructions) {
      if (layout.parts == 1 || layout.results == 0 || (i.code != opcode::partial && i.code != opcode::accumulate))
        continue;
      visit(i, l.shared_scratch + layout.partials_offset(number), finishers.begin()[number]);
      ++number;
    }
  };
  for_each_in_parts([&](const instruction_facts& i, std::byte* parts, auto) {
    arguments.range.accesses[i.slot].base = parts;
    arguments.range.accesses[i.slot].origin = 0;
  });
  start_loops(kernel, layout.size, arguments, l, facts);
  for_each_in_parts([&](const instruction_facts& i, const std::byte* parts, auto finish) {
    finish(*l.device, {{},
                       l.base(i.slot) + l.origins[i.slot] * i.element_size,
                       parts,
                       layout.parts,
                       layout.results,
                       layout.terms,
                       0});
  });
}

template <hash_t Id, class Nest,
          class Unfinished = kernel::numbers<Id, kernel::any_section, opcode::partial, opcode::accumulate>>
struct row_driver;

template <hash_t Id, class Nest, int... N> struct row_driver<Id, Nest, std::integer_sequence<int, N...>> {
  static void run(const void*, const launch& l) {
    start_rows<Nest>(&reduce_rows<Id, Nest>, facts_of<Id>::value, l,
                     {&start_totals<typename kernel::nth<Id, N>::op, typename kernel::nth<Id, N>::value_type>...});
  }
  static kernel::workspace need(const void*, const launch& l) {
    return {row_layout::scratch_bytes(l, facts_of<Id>::value)};
  }
};

}  // namespace weft::detail::cuda_backend
