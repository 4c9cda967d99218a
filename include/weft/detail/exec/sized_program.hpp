// A program at the sizes of its latest run: the layout for their size class, and the values of its table of sizes.
#pragma once

#include <utility>
#include <weft/detail/exec/program_layout.hpp>
#include <weft/detail/support/directory.hpp>

namespace weft::detail::exec {

class sized_program {
 public:
  sized_program(const sized_program&) = delete;
  sized_program& operator=(const sized_program&) = delete;
  WEFT_DETAIL_COLD virtual ~sized_program() = default;

  // Null unless the program is the body of a loop in a tile group.
  void select_tiling(const loop_tiling* outer) { outer_tiling_ = outer; }

  // Gives a profile a layout and sizes to show, if no run has.
  WEFT_DETAIL_COLD void assume_nominal_sizes() {
    if (layout_ != nullptr) return;
    select_layout(size_class::nominal(program_));
    for (int i = 0; i < symbols_.size(); ++i) symbols_[i] = layout_->capacities[i];
  }

  [[nodiscard]] const plan::program_tables& tables() const { return program_; }
  [[nodiscard]] const program_layout* current_layout() const { return layout_; }
  [[nodiscard]] const index_t* symbols() const { return symbols_.begin(); }

 protected:
  WEFT_DETAIL_COLD explicit sized_program(const plan::program_tables& program)
      : program_(program),
        symbols_(length_of(program.symbols)),
        sizes_(length_of(program.sizes)),
        origins_(length_of(program.accesses)) {
    for (const plan::step& s : program.steps) has_calls_ = has_calls_ || s.kind == plan::step_kind::call;
  }

  // Arranges the order, and fills in the arena, the tiles, the scratch memory and the bytes.
  virtual void lay_out(program_layout&, const size_class&) const = 0;
  virtual void after_resize() {}

  // Whether the layout and the sizes are still those for these extents, as in most runs and iterations.
  [[nodiscard]] bool is_sized_for(const extent_values& extents) const {
    const list_view<extent_values::binding> given = extents.bindings();
    bool same = layout_ != nullptr && layout_ == sized_layout_ && layout_->outer_tiling == outer_tiling_ &&
                length_of(given) == sized_extents_.size();
    for (int i = 0; same && i < sized_extents_.size(); ++i)
      same = given[i].dim == sized_extents_[i].dim && given[i].value == sized_extents_[i].value;
    return same;
  }

  WEFT_DETAIL_NOINLINE void select_layout(const size_class& sizes) {
    const bool is_static = symbols_.empty() && !has_calls_;
    const hash_t key = (is_static ? 0 : sizes.key()) + reinterpret_cast<std::uintptr_t>(outer_tiling_);
    const owned<program_layout>* known = layouts_.find(key);
    if (known == nullptr || !*known) known = &(layouts_.obtain(key) = make_layout(sizes));
    layout_ = &**known;
  }

  // Once the layout for these extents has been selected.
  WEFT_DETAIL_NOINLINE void resize(const extent_values& extents) {
    sized_extents_.truncate(0);
    sized_extents_.append(extents.bindings().data(), extents.count());
    bool changed = std::exchange(sized_layout_, layout_) != layout_;
    for (int i = 0; i < symbols_.size(); ++i) {
      const index_t value = max<index_t>(extents.of(*program_.symbols[i]), 0);
      changed = std::exchange(symbols_[i], value) != value || changed;
    }
    if (!changed) return;
    evaluate_sizes();
    after_resize();
  }

  plan::program_tables program_;
  bool has_calls_ = false;
  program_layout* layout_ = nullptr;
  const loop_tiling* outer_tiling_ = nullptr;
  constexpr_vector<index_t> symbols_, sizes_, origins_;

 private:
  [[nodiscard]] WEFT_DETAIL_COLD owned<program_layout> make_layout(const size_class& sizes) const {
    owned<program_layout> made(new program_layout(program_, sizes, outer_tiling_));
    lay_out(*made, sizes);
    made->aliases = owned(new alias_analysis(program_, made->order));
    return made;
  }

  WEFT_DETAIL_NOINLINE void evaluate_sizes() {
    for (int i = 0; i < sizes_.size(); ++i) sizes_[i] = evaluate(program_.sizes[i], symbols_.begin());
    for (int a = 0; a < origins_.size(); ++a) {
      const plan::access& access = program_.accesses[a];
      origins_[a] = 0;
      for (int term = 0; term < access.offsets; ++term) origins_[a] += sizes_[access.first_offset + term];
    }
  }

  directory<owned<program_layout>> layouts_;                // by size class and outer tiling
  constexpr_vector<extent_values::binding> sized_extents_;  // that symbols_ are for
  const program_layout* sized_layout_ = nullptr;            // that sizes_ are for
};

}  // namespace weft::detail::exec
