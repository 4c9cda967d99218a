// Packs those B operands of a program's gemms that outlast a run: the weights of a frozen session, and what stays the
// same through a loop.
#pragma once

#include <utility>
#include <weft/detail/exec/stored_reads.hpp>
#include <weft/detail/support/owned.hpp>

namespace weft::detail::cpu_backend {

class WEFT_DETAIL_LOCAL operand_packer final : public exec::packed_operands {
 public:
  WEFT_DETAIL_COLD explicit operand_packer(const exec::compiled_program& program)
      : compiled_(program), program_(program.tables), kernels_(program.kernels) {}

  void set_order(const exec::execution_order& order) override {
    if (std::exchange(order_, &order) != &order) hold_tiled_weights();
  }

  // Other drivers than the macrokernel's read B itself.
  [[nodiscard]] WEFT_DETAIL_COLD bool replaces_operand(int number) const override {
    const plan::buffer* const source = b_operand(number);
    const plan::step& s = program_.steps[number];
    if (source == nullptr || !has_static_layout(s) || has_windows(s)) return false;
    const plan::gemm_axes<plan::size> axes = program_.sizes_of(s).operand_axes();
    if (axes.b_k.modes != 1 || axes.b_n.modes != 1) return false;
    const index_t k = axes.b_k.length(0).factor, n = axes.b_n.length(0).factor;
    const index_t k_stride = axes.b_k.stride(0).factor, n_stride = axes.b_n.stride(0).factor;
    return ((k_stride == n && n_stride == 1) || (k_stride == 1 && n_stride == k)) && n > plan::widest_pack &&
           k * n * size_of(source->type) >= min_replaced_bytes;
  }

  // A loop's operand is a weight if it lies in a variable: the whole of one, or a row of a stack.
  WEFT_DETAIL_COLD void find_weights(kernel::launch l, const exec::executor& owner,
                                     const exec::program_variables& variables, exec::variable_store& store,
                                     bool in_loop) override {
    const index_t* const origins = l.origins;
    auto lock = store.exclusive();
    weights_.truncate(0);
    for (int number = 0; number < length_of(program_.steps); ++number) {
      const plan::buffer* const source = b_operand(number);
      if (source == nullptr) continue;
      select_step(l, number, origins);
      exec::stored_variable* holder =
          source->where == plan::storage::variable ? &variables.stored(source->index) : nullptr;
      if (in_loop && source->where == plan::storage::feed) {
        store.variables.for_each(
            [&](hash_t, exec::stored_variable& v) { holder = offset_in(v, l) != none ? &v : holder; });
      }
      if (holder == nullptr || holder->declared.local || !holder->initialized || !has_static_layout(*l.step)) continue;
      // A large one that must stay as it is stored is read in place, as are embeddings that a last layer shares.
      if (l.gemm().k * l.gemm().n > kernel::min_streamed_weights && replaces_operand(number) &&
          exec::reads_as_stored(owner, l.accesses[l.step->loop_accesses + 1].buffer))
        continue;
      weights_.push({number, holder, layout_key(l)});
      for (fixed_operand& fixed : fixed_) fixed.is_weight = fixed.is_weight || fixed.step == number;
    }
    store_ = &store;
    lock.unlock();
    hold_tiled_weights();
  }

  void pack_weights(kernel::launch l, exec::variable_store& store, const std::byte** packed) override {
    const index_t* const origins = l.origins;
    for (const weight& w : weights_) {
      select_step(l, w.step, origins);
      const index_t offset = offset_in(*w.holder, l);  // a carried value may only start as a variable
      packed[w.step] = nullptr;
      if (offset == none || !has_whole_b(l)) continue;
      const hash_t key = mix(w.layout, static_cast<hash_t>(offset));
      const std::byte*& known = known_.obtain(mix(key, static_cast<hash_t>(w.step)));
      if (known == nullptr) known = shared_copy(l, store, w, offset);
      packed[w.step] = known;
    }
  }

  WEFT_DETAIL_COLD void expect_fixed(hash_t placeholder) override {
    for (int number = 0; number < length_of(program_.steps); ++number) {
      const plan::buffer* const source = b_operand(number);
      if (source == nullptr || source->where != plan::storage::feed ||
          program_.placeholders[source->index].id != placeholder)
        continue;
      fixed_.push({number, &copies_.obtain(static_cast<hash_t>(number)), false});
    }
  }

  void pack_fixed(kernel::launch l, bool worthwhile, const std::byte** packed) override {
    const index_t* const origins = l.origins;
    for (const fixed_operand& fixed : fixed_) {
      if (fixed.is_weight) continue;
      select_step(l, fixed.step, origins);
      if (has_whole_b(l)) fixed.copy->reserve(packed_bytes(l, *b_operand(fixed.step)));
      const bool packs = worthwhile && l.gemm().n > 0 && has_whole_b(l);
      if (packs) kernels_[l.step->ir].pack(l, fixed.copy->data());
      packed[fixed.step] = packs ? fixed.copy->data() : nullptr;
    }
  }

 private:
  // A smaller weight has few whole pages to give back.
  static constexpr index_t min_replaced_bytes = index_t{32} << 10U;

  struct fixed_operand {
    int step;
    exec::scratch_memory* copy;
    bool is_weight;
  };

  struct weight {
    int step;
    exec::stored_variable* holder;
    hash_t layout;
    bool is_held = false;
  };

  // A gemm that takes its B in tiles reads the variable itself, and whether one does depends on the run's sizes.
  WEFT_DETAIL_COLD void hold_tiled_weights() {
    for (weight& w : weights_) {
      const plan::step& s = program_.steps[w.step];
      bool is_tiled = order_->group_of[program_.accesses[s.first_access + s.loop_accesses + 1].buffer] != none;
      for (const exec::stage& member : order_->stages)
        is_tiled = is_tiled || (member.step == w.step && member.tiling.kind == exec::tiling_kind::split_k);
      if (!is_tiled || std::exchange(w.is_held, true)) continue;
      const auto lock = store_->exclusive();
      w.holder->packed.hold(w.holder->memory.get(), w.holder->bytes);
    }
  }

  // Of the launch's B, or `none`.
  static index_t offset_in(const exec::stored_variable& v, const kernel::launch& l) {
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(l.base(l.step->loop_accesses + 1)) -
                                  reinterpret_cast<std::uintptr_t>(v.memory.get());
    return offset < static_cast<std::uintptr_t>(v.bytes) ? static_cast<index_t>(offset) : none;
  }

  // Forks and other programs share the copies. `offset` is that of B's buffer in the variable.
  WEFT_DETAIL_COLD const std::byte* shared_copy(const kernel::launch& l, exec::variable_store& store, const weight& w,
                                                index_t offset) const {
    const auto lock = store.exclusive();
    exec::packed_copies& copies = w.holder->packed;
    const std::byte*& copy = copies.matrices.obtain(mix(w.layout, static_cast<hash_t>(offset)));
    if (copy != nullptr) return copy;
    const plan::buffer& source = *b_operand(w.step);
    const index_t element = size_of(source.type), bytes = packed_bytes(l, source);
    const index_t whole = w.holder->bytes - offset;
    const index_t layer_bytes = source.count.symbols == 0 ? min(source.count.factor * element, whole) : whole;
    memory_block& block = copies.blocks.obtain(
        hash({w.layout, static_cast<hash_t>(layer_bytes), static_cast<hash_t>(offset % layer_bytes)}));
    if (!block) block = allocate(w.holder->bytes / layer_bytes * bytes);
    std::byte* const packed = block.get() + offset / layer_bytes * bytes;

    const int access = l.step->loop_accesses + 1;
    const exec::packed_copies::holder stored(copies, l.base(access), layer_bytes);
    const kernel::panel_layout layout = kernels_[l.step->ir].pack(l, packed);
    if (replaces_operand(w.step)) {
      copies.replace({.stored = l.base(access) + l.origins[access] * element,
                      .packed = packed,
                      .layout = layout,
                      .k_stride = l.operand_axes().b_k.stride(0),
                      .n_stride = l.operand_axes().b_n.stride(0),
                      .element_bytes = element});
    }
    return copy = packed;
  }

  // Null unless the step is a gemm with a batch of 1.
  [[nodiscard]] const plan::buffer* b_operand(int number) const {
    const plan::step& s = program_.steps[number];
    if (s.kind != plan::step_kind::gemm || program_.sizes_of(s).gemm().batch != plan::unit_size) return nullptr;
    if (compiled_.static_step(number) != nullptr || kernels_[s.ir].pack == nullptr)
      return nullptr;  // it reads B in place
    return &program_.buffers[program_.accesses[s.first_access + s.loop_accesses + 1].buffer];
  }

  [[nodiscard]] bool has_whole_b(const kernel::launch& l) const {
    return order_->group_of[l.accesses[l.step->loop_accesses + 1].buffer] == none;
  }

  void select_step(kernel::launch& l, int number, const index_t* origins) const {
    l.step = &program_.steps[number];
    l.accesses = &program_.accesses[l.step->first_access];
    l.origins = origins + l.step->first_access;
  }

  [[nodiscard]] bool has_windows(const plan::step& s) const {
    return (program_.kernel_irs[s.ir].needs & plan::need::windows) != 0;
  }

  [[nodiscard]] index_t packed_bytes(const kernel::launch& l, const plan::buffer& source) const {
    const index_t n = l.gemm().n;
    if (has_windows(*l.step)) {
      return kernel::window_header_bytes +
             divide_up<index_t>(l.gemm().k, 9) * 16 * round_up(n, kernel::max_panel_columns) * size_of(source.type);
    }
    return l.gemm().k * (is_half(source.type) ? round_up(n, kernel::max_panel_columns) : kernel::leading_dimension(n)) *
           size_of(source.type);
  }

  [[nodiscard]] bool has_static_layout(const plan::step& s) const {
    const plan::gemm_axes<plan::size> axes = program_.sizes_of(s).operand_axes();
    const plan::access& b = program_.accesses[s.first_access + s.loop_accesses + 1];
    std::uint64_t symbols = 0;
    for (const plan::operand_axis<plan::size>& axis : {axes.b_n, axes.b_k}) {
      for (int mode = 0; mode < axis.modes; ++mode) symbols |= axis.length(mode).symbols | axis.stride(mode).symbols;
    }
    for (const plan::size& term : program_.sizes.part(b.first_offset, b.offsets)) symbols |= term.symbols;
    return symbols == 0;
  }

  // Names B's layout and the back end's form.
  [[nodiscard]] hash_t layout_key(const kernel::launch& l) const {
    const plan::gemm_axes<index_t> axes = l.operand_axes();
    hash_t key = mix(reinterpret_cast<std::uintptr_t>(kernels_[l.step->ir].pack),
                     static_cast<hash_t>(l.origins[l.step->loop_accesses + 1]));
    for (const plan::operand_axis<index_t>& axis : {axes.b_n, axes.b_k}) {
      key = mix(key, static_cast<hash_t>(axis.modes));
      for (int mode = 0; mode < axis.modes; ++mode)
        key = hash({key, static_cast<hash_t>(axis.length(mode)), static_cast<hash_t>(axis.stride(mode))});
    }
    return key;
  }

  const exec::compiled_program& compiled_;
  plan::program_tables program_;
  list_view<kernel::compiled> kernels_;
  const exec::execution_order* order_ = nullptr;
  exec::variable_store* store_ = nullptr;  // once there are weights
  directory<exec::scratch_memory> copies_;
  constexpr_vector<fixed_operand> fixed_;
  constexpr_vector<weight> weights_;
  directory<const std::byte*> known_;  // the shared copies, to be found without the store's lock
};

}  // namespace weft::detail::cpu_backend
