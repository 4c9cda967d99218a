// The steps for take, print and host_call.
#pragma once

#include <cstdio>
#include <cstring>
#include <string>
#include <weft/detail/exec/compiled_program.hpp>
#include <weft/detail/exec/failure_text.hpp>
#include <weft/detail/support/list_view.hpp>
#include <weft/ops/control/host_call.hpp>

namespace weft::detail::exec {

class WEFT_DETAIL_LOCAL bind_step final : public call_step {
 public:
  bind_step(const symbol& dim, memory_space space) : dim_(dim), space_(space) {}

  void run(const kernel::launch& l, extent_values& extents) override {
    const auto count = space_.read<index_t>(l.base(0));
    const index_t limit = min(space_.read<index_t>(l.base(1)), dim_.bound);
    if (count < 0 || count > limit) {
      fail("take", "the count " + std::to_string(count) + " for " + dim_.name + " is outside [0, " +
                       std::to_string(limit) + ']');
    }
    const index_t known = extents.of(dim_);
    if (known == extent_values::unknown) return extents.bind(dim_, count);
    if (known != count) {
      fail("take", "the count is " + std::to_string(count) + ", but " + dim_.name + " is already " +
                       std::to_string(known) + " in this run");
    }
  }

 private:
  const symbol& dim_;
  memory_space space_;
};

// A long axis shows three elements at each end.
inline void append_elements(std::string& text, const host_array& array, int axis, index_t position) {
  if (axis == array.rank) {
    text += element_text(array.type, bits_at(array.type, array.data, position));
    return;
  }
  const index_t length = array.sizes[axis];
  text += '[';
  for (index_t i = 0; i < length; ++i) {
    if (i > 0) text += ' ';
    if (i == 3 && length > 6) {
      text += "... ";
      i = length - 3;
    }
    append_elements(text, array, axis + 1, position * length + i);
  }
  text += ']';
}

class WEFT_DETAIL_LOCAL host_step final : public call_step {
 public:
  host_step(call_kind kind, const char* text, list_view<array_info> declared, session_state& state)
      : kind_(kind),
        text_(text),
        declared_(declared),
        state_(state),
        arrays_(length_of(declared)),
        copies_(length_of(declared)) {}

  [[nodiscard]] bool calls_host() const override { return true; }

  void run(const kernel::launch& l, extent_values& extents) override {
    for (int k = 0; k < arrays_.size(); ++k) {
      const auto [type, shape] = declared_[k];
      arrays_[k] = {type, type == dtype::nothing ? nullptr : l.base(k), shape->rank, {}};
      for (int axis = 0; axis < shape->rank; ++axis)
        arrays_[k].sizes[axis] = max<index_t>(extents.of(shape->axes[axis]), 0);
    }
    if (state_.device) fetch_operands(size_class(extents));
    if (kind_ == call_kind::print) return print();
    const host_function* const found = state_.functions.find(hash_text(text_));
    if (found == nullptr)
      fail("host_call", std::string("no function is bound to \"") + text_ + "\"; call session.bind first");
    {
      const memory_space::device_guard restore(state_.space());  // the function may choose another GPU
      (*found)({arrays_.begin(), arrays_.end()});
    }
    if (state_.device && arrays_.back().type != dtype::nothing)
      state_.space().copy(l.base(arrays_.size() - 1), arrays_.back().data, bytes_of(arrays_.back()));
  }

 private:
  static index_t bytes_of(const host_array& array) {
    index_t bytes = size_of(array.type);
    for (int axis = 0; axis < array.rank; ++axis) bytes *= array.sizes[axis];
    return bytes;
  }

  // Puts memory of the host in the place of a device's.
  void fetch_operands(const size_class& sizes) {
    for (int k = 0; k < arrays_.size(); ++k) {
      if (arrays_[k].type == dtype::nothing) continue;
      copies_[k].reserve(sizes.capacity_of(declared_[k].shape->count()) * size_of(arrays_[k].type));
      if (k + 1 < arrays_.size()) state_.space().copy(copies_[k].data(), arrays_[k].data, bytes_of(arrays_[k]));
      arrays_[k].data = copies_[k].data();
    }
    state_.device->synchronize();
  }

  void print() {
    line_ = text_;
    for (int k = 0; k + 1 < arrays_.size(); ++k) {
      if (!line_.empty() && line_.back() != ' ') line_ += ' ';
      append_elements(line_, arrays_[k], 0, 0);
    }
    if (state_.printer) return state_.printer(line_);
    line_ += '\n';
    std::fwrite(line_.data(), 1, line_.size(), stderr);
  }

  call_kind kind_;
  const char* text_;
  list_view<array_info> declared_;
  session_state& state_;
  constexpr_vector<host_array> arrays_;
  constexpr_vector<scratch_memory> copies_;
  std::string line_;
};

}  // namespace weft::detail::exec
