// A kernel's code for block_driver.hpp. Short rows get loops of their own, in which each lane of a pack has another
// row: what is done once for each row then fills packs too, and a reduction needs no shuffles.
#pragma once

#include <utility>
#include <weft/detail/cpu/block_driver.hpp>
#include <weft/detail/cpu/loop_body.hpp>

namespace weft::detail::cpu_backend {

// Reduces the terms of a short row in the order of row_accumulator and reduce_lanes, so both give the same bits.
template <class Reducer, class T, class Arch>
WEFT_DETAIL_NOINLINE pack<T, Arch> reduce_terms(pack<T, Arch>* terms, index_t length) {
  if (length == 0) return identity_of<Reducer, T, Arch>();
  for (index_t distance = plan::widest_pack / 2; distance >= lanes_of<Arch>; distance /= 2) {
    for (; length > distance; --length)
      terms[length - 1 - distance] = Reducer::combine(terms[length - 1 - distance], terms[length - 1]);
  }
  for (index_t distance = 1; distance < length; distance *= 2) {
    for (index_t i = 0; i + distance < length; i += 2 * distance)
      terms[i] = Reducer::combine(terms[i], terms[i + distance]);
  }
  return terms[0];
}

template <class Arch, hash_t Id> class block_body {
  using evaluator = kernel_evaluator<Arch, Id, true>;
  using fused = kernel::with_id<Id>;
  using kernel_state = typename evaluator::kernel_state;
  static constexpr int lanes = lanes_of<Arch>;

  template <int N> using nth = kernel::nth<Id, N>;
  template <int N> using register_of = ir_register<typename nth<N>::result, Arch>;

  // Blocks are padded to whole packs, but a gather or a function of plain numbers must not see the padding.
  template <int N> static constexpr bool skips_padding =
      nth<N>::code == opcode::gather || nth<N>::code == opcode::gather_row ||
      (nth<N>::code == opcode::map && !evaluator::template ignores_width<N>(typename nth<N>::inputs{}));
  template <int N> static constexpr width width_of = skips_padding<N> ? width::partial : width::full;

  template <int N> struct terms_of {
    using reducer = typename nth<N>::op;
    using T = typename nth<N>::value_type;
    pack<T, Arch> terms[plan::widest_pack];
  };
  template <int... R> struct all_terms : terms_of<R>... {};

  // Runs section S on a pack of rows. N are its instructions, R the reductions among them, and A all accesses.
  template <int S, int... N, int... R, int... A>
  WEFT_DETAIL_INLINE static void run_section(std::integer_sequence<int, N...>, std::integer_sequence<int, R...>,
                                             std::integer_sequence<int, A...>, [[maybe_unused]] kernel_state& state,
                                             [[maybe_unused]] loop_position& at, [[maybe_unused]] index_t length) {
    if constexpr (S % 2 == 1) {
      (evaluator::template run_instruction<width_of<N>, N>(state, at, typename nth<N>::inputs{}), ...);
    } else {
      [[maybe_unused]] all_terms<R...> all;
      [[maybe_unused]] const index_t offsets[] = {state.accesses[A].offset..., 0};
      for (index_t i = 0; i < length; ++i) {
        at.segment_start = i * lanes - at.column;  // where values are kept
        ((static_cast<register_of<R>&>(state).value =
              identity_of<typename terms_of<R>::reducer, typename terms_of<R>::T, Arch>()),
         ...);
        (evaluator::template run_instruction<width_of<N>, N>(state, at, typename nth<N>::inputs{}), ...);
        ((static_cast<terms_of<R>&>(all).terms[i] = static_cast<register_of<R>&>(state).value), ...);
        ((state.accesses[A].offset += state.accesses[A].row_stride), ...);
      }
      ((state.accesses[A].offset = offsets[A]), ...);
      ((static_cast<register_of<R>&>(state).value = terms_of<R>::reducer::finish(
            reduce_terms<typename terms_of<R>::reducer>(static_cast<terms_of<R>&>(all).terms, length), length)),
       ...);
    }
  }

  // U are the instructions of section 0.
  template <class Uniforms, class Sections, class Accesses> struct across_rows;

  template <int... U, int... S, int... A>
  struct across_rows<std::integer_sequence<int, U...>, std::integer_sequence<int, S...>,
                     std::integer_sequence<int, A...>> {
    // The block is transposed: each of its columns is one of the kernel's rows.
    __attribute__((flatten)) static void body(const kernel::launch& launch, const kernel_tile& block) {
      const index_t length = block.end_row, rows = block.end_column;
      kernel_tile tile = block;
      tile.end_column = plan::widest_pack * plan::widest_pack;  // the room for kept values
      loop_position at{.launch = launch, .tile = tile};
      kernel_state state;
      ((state.accesses[A] = {.base = launch.base(A),
                             .offset = launch.origins[A],
                             .stride = launch.strides(A)[0],
                             .row_stride = launch.strides(A)[1]}),
       ...);
      if constexpr (evaluator::binds)
        evaluator::bind(typename evaluator::gathers{}, std::integer_sequence<int>{}, state, at);
      (evaluator::template restore<U>(state, tile.uniforms), ...);
      for (; at.column < rows; at.column += lanes) {
        at.count = static_cast<int>(min<index_t>(rows - at.column, lanes));
        (run_section<S + 1>(kernel::instructions_in<Id, S + 1>{},
                            kernel::instructions_with<Id, S + 1, opcode::reduce>{}, std::integer_sequence<int, A...>{},
                            state, at, length),
         ...);
      }
    }
  };

  template <class I> static constexpr void note_access([[maybe_unused]] block_code& described) {
    if constexpr (I::section != 0 && (fused::short_rows || I::move == movement::strided)) {
      constexpr int size = sizeof(typename I::value_type);
      described.accesses[I::access] = {.copy = &strided_copy<size, Arch>::run,
                                       .element_size = size,
                                       .once_for_each_row = I::move == movement::fixed};
    }
  }

  // M are the loads and the stores.
  template <int... M> static constexpr block_code describe(std::integer_sequence<int, M...>) {
    block_code described{.loops = {},
                         .accesses = {},
                         .across_rows = fused::short_rows,
                         .only_copies = fused::size == 2 && sizeof...(M) == 2 && fused::sections[0] != 0};
    if constexpr (fused::short_rows) {
      using loops =
          across_rows<typename evaluator::uniforms, typename evaluator::all_sections, typename evaluator::all_accesses>;
      described.loops = evaluator::code_with(&loops::body);
    } else {
      described.loops = loop_body<Arch, Id, true>::code;
    }
    (note_access<nth<M>>(described), ...);
    return described;
  }

 public:
  WEFT_DETAIL_LOCAL static constexpr block_code code =
      describe(kernel::instructions_with<Id, kernel::any_section, opcode::load, opcode::store>{});
};

}  // namespace weft::detail::cpu_backend
