// The right operands of a program's products that outlast a run, in the form that the back end multiplies by: the
// weights of a frozen session, and what stays the same through a loop.
#pragma once

#include <weft/runtime/compiled_program.hpp>
#include <weft/runtime/program_variables.hpp>
#include <weft/support/owned.hpp>

namespace weft::detail {

class operand_packer final : public packed_operands {
 public:
  WEFT_DETAIL_COLD explicit operand_packer(const compiled_program& program)
      : program_(program.tables), kernels_(program.kernels) {}

  // Forks and other programs share the copies.
  WEFT_DETAIL_COLD void pack_weights(kernel::launch l, const program_variables& variables, variable_store& store,
                                     const std::byte** packed) const override {
    const index_t* const origins = l.origins;
    for (int number = 0; number < length_of(program_.steps); ++number) {
      const plan::buffer* const source = right_operand(number);
      if (source == nullptr || source->where != plan::storage::variable) continue;
      stored_variable& weights = variables.stored(source->index);
      aim(l, number, origins);
      hash_t key = 0;
      if (weights.declared.local || !weights.initialized || !has_static_layout(l, key)) continue;
      const auto lock = store.exclusive();
      memory_block& copy = weights.packed.obtain(key);
      if (!copy) {
        copy = allocate(packed_bytes(l, *source));
        kernels_[l.step->recipe].pack(l, copy.get());
      }
      packed[number] = copy.get();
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
      fixed_.push({number, copy.get()});
    }
  }

  void pack_fixed(kernel::launch l, bool worthwhile, const std::byte** packed) const override {
    const index_t* const origins = l.origins;
    for (const fixed_operand& own : fixed_) {
      aim(l, own.step, origins);
      const bool packs = worthwhile && l.geometry()[3] > 0;
      if (packs) kernels_[l.step->recipe].pack(l, own.copy);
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
  };

  // Null unless the step is a product of one matrix.
  [[nodiscard]] const plan::buffer* right_operand(int number) const {
    const plan::step& s = program_.steps[number];
    if (s.kind != plan::step_kind::product || program_.sizes[s.first_geometry] != plan::unit) return nullptr;
    return &program_.buffers[program_.accesses[s.first_access + s.loop_accesses + 1].buffer];
  }

  void aim(kernel::launch& l, int number, const index_t* origins) const {
    l.step = &program_.steps[number];
    l.accesses = &program_.accesses[l.step->first_access];
    l.origins = origins + l.step->first_access;
  }

  static index_t packed_bytes(const kernel::launch& l, const plan::buffer& source) {
    return l.geometry()[2] * kernel::sums_pitch(l.geometry()[3]) * size_of(source.type);
  }

  // If so, `key` names the layout and the back end's form.
  bool has_static_layout(const kernel::launch& l, hash_t& key) const {
    const plan::product_sizes at(program_, *l.step);
    const plan::access& own = l.accesses[l.step->loop_accesses + 1];
    key = mix(reinterpret_cast<std::uintptr_t>(kernels_[l.step->recipe].pack),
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
  table<fixed_operand> fixed_;
};

}  // namespace weft::detail
