// Where the result of a run goes.
#pragma once

#include <optional>
#include <utility>
#include <weft/detail/exec/executor.hpp>
#include <weft/runtime/tensor.hpp>

namespace weft::detail {

// The layout for a tensor of the shape Stored that receives a value of the shape Computed.
template <class Stored, class Computed> layout<Stored> layout_in(const exec::extent_values& extents) {
  if constexpr (is_static(value_of<Stored>) && is_static(value_of<Computed>)) {
    return {};
  } else {
    return layout<Stored>::from_axes([&](int axis) { return extents.of(value_of<Computed>.axes[axis]); });
  }
}

template <class E> tensor_for<E> uninitialized_result(const exec::extent_values& extents) {
  return private_access::uninitialized<tensor_for<E>>(layout_in<shape_of<E>, shape_of<E>>(extents));
}

// The caller's tensor or view. A tensor of another size is replaced, but only once the run has succeeded.
template <class Tensor, class E> class destination_memory {
 public:
  destination_memory(Tensor& target, const exec::extent_values& extents) : target_(target) {
    if constexpr (on_device<Tensor>) require_reachable(target);
    const auto sizes = layout_in<shape_of<Tensor>, shape_of<E>>(extents);
    if constexpr (owns_elements<Tensor>) {
      if (!fits(target, sizes)) replacement_.emplace(private_access::uninitialized<Tensor>(sizes));
    } else {
      require_fit(target, sizes);
    }
  }

  // Throws as the constructor would, if the result's extents are known.
  static void check(const Tensor& target, const exec::extent_values& extents) {
    if constexpr (on_device<Tensor>) require_reachable(target);
    for (int axis = 0; axis < shape_of<E>::rank; ++axis) {
      if (extents.of(value_of<shape_of<E>>.axes[axis]) == exec::extent_values::unknown) return;
    }
    [[maybe_unused]] const auto sizes = layout_in<shape_of<Tensor>, shape_of<E>>(extents);
    if constexpr (!owns_elements<Tensor>) require_fit(target, sizes);
  }

  exec::output as_output() {
    Tensor& written = replacement_ ? *replacement_ : target_;
    return {.data = written.data(), .fresh = replacement_.has_value(), .in_session = on_device<Tensor>};
  }

  void commit() {
    if constexpr (owns_elements<Tensor>) {
      if (replacement_) target_ = std::move(*replacement_);
    }
  }

 private:
  using sizes_type = layout<shape_of<Tensor>>;

  static bool fits(const Tensor& target, const sizes_type& sizes) {
    return sizes.same_as(private_access::of(target).sizes) &&
           (private_access::of(target).store.data() != nullptr || sizes.count() == 0);
  }

  static void require_fit(const Tensor& view, const sizes_type& sizes) {
    if (!fits(view, sizes)) refuse(sizes);
  }

  [[noreturn]] WEFT_DETAIL_COLD static void refuse(sizes_type sizes) {
    std::string needed;
    for (int axis = 0; axis < sizes.rank; ++axis) needed += (axis == 0 ? "" : ", ") + std::to_string(sizes[axis]);
    fail(on_device<Tensor> ? "device_view" : "tensor_view",
         "the result has the sizes [" + needed + "], which the view does not have");
  }

  Tensor& target_;
  std::optional<Tensor> replacement_;
};

}  // namespace weft::detail
