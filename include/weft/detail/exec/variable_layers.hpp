// A variable as checkpoints see it: each layer of a stack under its own name, "block/3/kernel". Any other variable is
// its one layer.
#pragma once

#include <string>
#include <weft/detail/plan/tables.hpp>
#include <weft/detail/support/layer_range.hpp>
#include <weft/detail/support/macros.hpp>

namespace weft::detail::exec {

class variable_layers {
 public:
  WEFT_DETAIL_COLD explicit variable_layers(const plan::variable_entry& variable) : entry_(variable) {
    const shape_value& whole = *variable.shape;
    bool fits = variable.saved_as == dtype::nothing && !is_split(whole);
    for (layer_range range = next({}); range; range = next(range), ++axes_) {
      fits = fits && axes_ < whole.rank && bound_of(whole.axes[axes_]) == range.layers;
      if (fits) count_ *= range.layers;
    }
    if (!fits) axes_ = 0, count_ = 1;
    for (int axis = axes_; axis < whole.rank; ++axis) shape_.push(whole.axes[axis]);
    entry_.shape = &shape_;
  }

  variable_layers(const variable_layers&) = delete;
  variable_layers& operator=(const variable_layers&) = delete;
  ~variable_layers() = default;

  [[nodiscard]] bool is_stack() const { return axes_ > 0; }
  [[nodiscard]] index_t count() const { return count_; }

  // The variable's, with the shape of a layer.
  [[nodiscard]] const plan::variable_entry& entry() const { return entry_; }

  // In bytes.
  [[nodiscard]] index_t offset(index_t layer) const { return layer * bound_of(shape_.count()) * size_of(entry_.type); }

  [[nodiscard]] WEFT_DETAIL_COLD std::string name(index_t layer) const {
    std::string text;
    const char* rest = entry_.name;
    index_t inner = count_;
    for (layer_range range = next({}); is_stack() && range; range = next(range)) {
      inner /= range.layers;
      text.append(rest, entry_.name + range.first).append(std::to_string(layer / inner % range.layers));
      rest = entry_.name + range.last + 1;
    }
    return text.append(rest);
  }

 private:
  [[nodiscard]] layer_range next(layer_range after) const {
    return find_range(entry_.name, all_layers, after.last + 1);
  }

  plan::variable_entry entry_;
  shape_value shape_;
  int axes_ = 0;
  index_t count_ = 1;
};

}  // namespace weft::detail::exec
