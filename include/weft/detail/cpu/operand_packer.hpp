// The right operands of a program's products that outlast a run, in the form that the back end multiplies by: the
// weights of a frozen session, and what stays the same through a loop.
#pragma once

#include <weft/detail/exec/compiled_program.hpp>
#include <weft/detail/exec/program_variables.hpp>
#include <weft/detail/support/owned.hpp>

namespace weft::detail {

class operand_packer final : public packed_operands {
 public:
  WEFT_DETAIL_COLD explicit operand_packer(const compiled_program& program)
      : program_(program.tables), kernels_(program.kernels) {}

  // A loop's operand is a weight if it lies in a variable: the whole of one, or a row of a stack.
  WEFT_DETAIL_COLD void find_weights(kernel::launch l, const program_variables& variables, variable_store& store,
                                     bool in_loop) override {
    const index_t* const origins = l.origins;
    const auto lock = store.exclusive();
    weights_.truncate(0);
    for (int number = 0; number < length_of(program_.steps); ++number) {
      const plan::buffer* const source = right_operand(number);
      if (source == nullptr) continue;
      aim(l, number, origins);
      stored_variable* holder = source->where == plan::storage::variable ? &variables.stored(source->index) : nullptr;
      if (in_loop && source->where == plan::storage::feed) {
        store.variables.for_each([&](hash_t, stored_variable& v) { holder = offset_in(v, l) != none ? &v : holder; });
      }
      hash_t layout = 0;
      if (holder == nullptr || holder->declared.local || !holder->initialized || !has_static_layout(l, layout))
        continue;
      weights_.push({number, holder, layout});
      for (fixed_operand& own : fixed_) own.is_weight = own.is_weight || own.step == number;
    }
  }

  void pack_weights(kernel::launch l, variable_store& store, const std::byte** packed) override {
    const index_t* const origins = l.origins;
    for (const weight& own : weights_) {
      aim(l, own.step, origins);
      const index_t offset = offset_in(*own.holder, l);  // a carried value may only start as a variable
      packed[own.step] = nullptr;
      if (offset == none) continue;
      const hash_t key = mix(own.layout, static_cast<hash_t>(offset));
      const std::byte*& known = known_.obtain(mix(key, static_cast<hash_t>(own.step)));
      if (known == nullptr) known = shared_copy(l, store, own, key);
      packed[own.step] = known;
    }
  }

  WEFT_DETAIL_COLD void expect_fixed(hash_t placeholder, const index_t* bounds) override {
    for (int number = 0; number < length_of(program_.steps); ++number) {
      const plan::buffer* const source = right_operand(number);
      if (source == nullptr || source->where != plan::storage::feed ||
          program_.placeholders[source->index].id != placeholder)
        continue;
      memory_block& copy = copies_.obtain(static_cast<hash_t>(number));
      copy = allocate(packed_bytes({&program_.steps[number], bounds}, *source));
      fixed_.push({number, copy.get(), false});
    }
  }

  void pack_fixed(kernel::launch l, bool worthwhile, const std::byte** packed) const override {
    const index_t* const origins = l.origins;
    for (const fixed_operand& own : fixed_) {
      if (own.is_weight) continue;
      aim(l, own.step, origins);
      const bool packs = worthwhile && l.geometry()[3] > 0;
      if (packs) kernels_[l.step->ir].pack(l, own.copy);
      packed[own.step] = packs ? own.copy : nullptr;
    }
  }

  static owned<packed_operands> make(const compiled_program& program) {
    return owned<packed_operands>(new operand_packer(program));
  }

 private:
  struct fixed_operand {
    int step;
    std::byte* copy;
    bool is_weight;
  };

  struct weight {
    int step;
    stored_variable* holder;
    hash_t layout;
  };

  // Of the launch's right operand, or `none`.
  static index_t offset_in(const stored_variable& v, const kernel::launch& l) {
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(l.base(l.step->loop_accesses + 1)) -
                                  reinterpret_cast<std::uintptr_t>(v.memory.get());
    return offset < static_cast<std::uintptr_t>(v.bytes) ? static_cast<index_t>(offset) : none;
  }

  // Forks and other programs share the copies.
  WEFT_DETAIL_COLD const std::byte* shared_copy(const kernel::launch& l, variable_store& store, const weight& own,
                                                hash_t key) const {
    const auto lock = store.exclusive();
    memory_block& copy = own.holder->packed.obtain(key);
    if (!copy) {
      copy = allocate(packed_bytes(l, *right_operand(own.step)));
      kernels_[l.step->ir].pack(l, copy.get());
    }
    return copy.get();
  }

  // Null unless the step is a product of one matrix.
  [[nodiscard]] const plan::buffer* right_operand(int number) const {
    const plan::step& s = program_.steps[number];
    if (s.kind != plan::step_kind::gemm || program_.sizes[s.first_geometry] != plan::unit_size) return nullptr;
    return &program_.buffers[program_.accesses[s.first_access + s.loop_accesses + 1].buffer];
  }

  void aim(kernel::launch& l, int number, const index_t* origins) const {
    l.step = &program_.steps[number];
    l.accesses = &program_.accesses[l.step->first_access];
    l.origins = origins + l.step->first_access;
  }

  static index_t packed_bytes(const kernel::launch& l, const plan::buffer& source) {
    return l.geometry()[2] * kernel::leading_dimension(l.geometry()[3]) * size_of(source.type);
  }

  // If so, `key` names the layout and the back end's form.
  bool has_static_layout(const kernel::launch& l, hash_t& key) const {
    const plan::gemm_sizes at(program_, *l.step);
    const plan::access& own = l.accesses[l.step->loop_accesses + 1];
    key = mix(reinterpret_cast<std::uintptr_t>(kernels_[l.step->ir].pack),
              static_cast<hash_t>(l.origins[l.step->loop_accesses + 1]));
    std::uint64_t symbols = 0;
    for (int i = at.axes[at.right_columns]; i < at.axes[at.right_batches]; ++i) {
      key = mix(key, static_cast<hash_t>(l.sizes[i]));
      symbols |= program_.sizes[i].symbols;
    }
    for (const plan::size& term : program_.sizes.part(own.first_offset, own.offsets)) symbols |= term.symbols;
    return symbols == 0;
  }

  plan::program_tables program_;
  list_view<kernel::compiled> kernels_;
  directory<memory_block> copies_;
  constexpr_vector<fixed_operand> fixed_;
  constexpr_vector<weight> weights_;
  directory<const std::byte*> known_;  // the shared copies, to be found without the store's lock
};

}  // namespace weft::detail
