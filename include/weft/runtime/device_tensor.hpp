/// @file
/// Arrays in a GPU's memory. A `session<cuda>` reads them as feeds, and writes them with `into`, where they lie.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <weft/detail/cuda/allocation.hpp>
#include <weft/runtime/tensor.hpp>

namespace weft {
namespace detail {

template <class T> struct device_store {
  memory_block block;

  // Without elements it is on no GPU, so any session can fetch into it.
  explicit device_store(index_t count)
      : block(count == 0 ? memory_block() : cuda_backend::allocate(count * index_t{sizeof(T)})) {}

  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(block.get()); }
};

// Unlike cudaMemcpy, the copy is always complete on return, so any stream may use it next. It follows the work in
// the default stream of the source's GPU.
inline void copy_and_wait(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  const cuda_backend::memory_location source = cuda_backend::location_of(from);
  const bool is_upload = source.kind == cuda_backend::memory_kind::pageable;
  const cuda_backend::device_scope on(is_upload ? cuda_backend::current_device() : source.device);
  WEFT_DETAIL_CHECKED(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, cudaStreamLegacy));
  WEFT_DETAIL_CHECKED(cudaStreamSynchronize(cudaStreamLegacy));
}

// What device tensors and device views have in common.
template <class Derived, class T, class Shape> class device_array : public device_tag {
 public:
  using value_type = T;
  using shape_type = Shape;
  static constexpr int rank = Shape::rank;

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(stored().sizes.count()); }
  // A negative axis counts from the end.
  [[nodiscard]] std::int64_t extent(int axis) const { return stored().sizes.checked_extent(axis); }

  [[nodiscard]] auto to_host() const {
    auto copy = private_access::uninitialized<typename tensor_with<T, Shape>::type>(stored().sizes);
    copy_and_wait(copy.data(), stored().readable(), size() * sizeof(T));
    return copy;
  }

 private:
  friend Derived;
  device_array() = default;

  // As the destination of the run that is under way.
  friend void require_reachable(const Derived& array) {
    if (array.size() > 0 && array.data() != nullptr) cuda_backend::require_on_sessions_device(array.data(), nullptr);
  }

  [[nodiscard]] const auto& stored() const { return private_access::of(static_cast<const Derived&>(*this)); }
};

}  // namespace detail

/// Owns row-major elements on the GPU that is current when it is made, which `cudaSetDevice` chooses. A session on
/// another GPU refuses it. It can be moved. To copy it, also to another GPU, construct another from a weft::device_view
/// of it.
///
/// Beside the members below, device tensors and views have `rank`, `size()`, `extent(axis)`, and `to_host()`, which
/// gives a weft::tensor.
/// @tparam T the element type
/// @tparam Extents integers or `dim`s, one for each axis
template <element T, extent_argument auto... Extents> class device_tensor
    : public detail::device_array<device_tensor<T, Extents...>, T, decltype(detail::declared_shape<Extents...>())> {
  using shape_t = decltype(detail::declared_shape<Extents...>());
  using layout = detail::layout<shape_t>;

 public:
  /// Zeros. A run-time extent is 0.
  device_tensor() : device_tensor(detail::private_access{}, layout()) { clear(); }

  /// Zeros.
  /// @param sizes one for each run-time axis
  /// @throws weft::error if a size is negative or above its bound, or the allocation fails
  template <std::integral... Sizes>
    requires(sizeof...(Sizes) > 0 && sizeof...(Sizes) == layout::run_time_axes)
  explicit device_tensor(Sizes... sizes)
      : device_tensor(detail::private_access{}, layout({static_cast<detail::index_t>(sizes)...})) {
    clear();
  }

  /// Copies a tensor or a view, from the host or a GPU.
  template <detail::any_array Source>
    requires(!std::same_as<Source, device_tensor> && std::same_as<dtype_of<Source>, T> &&
             std::same_as<shape_of<Source>, shape_t>)
  explicit device_tensor(const Source& source)
      : device_tensor(detail::private_access{}, detail::private_access::of(source).sizes) {
    detail::copy_and_wait(data(), detail::private_access::of(source).readable(), this->size() * sizeof(T));
  }

  /// The address of the first element, on the GPU.
  [[nodiscard]] T* data() { return elements_.store.data(); }

  /// The same, for reading.
  [[nodiscard]] const T* data() const { return elements_.store.data(); }

 private:
  friend detail::private_access;

  device_tensor(detail::private_access, const layout& sizes)
      : elements_{sizes, detail::device_store<T>(sizes.count())} {}

  void clear() {
    if (this->size() == 0) return;
    const detail::cuda_backend::device_scope on(detail::cuda_backend::current_device());
    WEFT_DETAIL_CHECKED(cudaMemsetAsync(data(), 0, this->size() * sizeof(T), cudaStreamLegacy));
    WEFT_DETAIL_CHECKED(cudaStreamSynchronize(cudaStreamLegacy));
  }

  detail::elements<T, shape_t, detail::device_store<T>> elements_;
};

/// A copy of a tensor has its element type and extents.
/// @param source on the host
template <class T, auto... Extents> device_tensor(tensor<T, Extents...> source) -> device_tensor<T, Extents...>;

/// Row-major memory that someone else owns, and that a GPU can reach. It has the members that weft::device_tensor
/// lists.
/// @tparam T the element type, which may be `const`
/// @tparam Extents integers or `dim`s, one for each axis
template <class T, extent_argument auto... Extents>
  requires element<std::remove_const_t<T>>
class device_view : public detail::device_array<device_view<T, Extents...>, std::remove_const_t<T>,
                                                decltype(detail::declared_shape<Extents...>())> {
  using shape_t = decltype(detail::declared_shape<Extents...>());
  using layout = detail::layout<shape_t>;

 public:
  /// Views memory that must outlive the view.
  /// @param first the first element
  /// @param sizes one for each run-time axis
  /// @throws weft::error if a size is negative or above its bound, or `first` is null or in ordinary memory of the host
  template <std::integral... Sizes>
    requires(sizeof...(Sizes) == layout::run_time_axes)
  explicit device_view(T* first, Sizes... sizes)
      : elements_{layout(std::array<detail::index_t, sizeof...(Sizes)>{static_cast<detail::index_t>(sizes)...}),
                  {first}} {
    if (this->size() == 0) return;
    if (first == nullptr) detail::fail("device_view", "the pointer is null");
    if (detail::cuda_backend::location_of(first).kind == detail::cuda_backend::memory_kind::pageable)
      detail::fail("device_view", "the pointer is to the host's memory; use a tensor_view");
  }

  /// Views a device tensor or another device view of the same shape.
  template <detail::on_device Other>
    requires(!std::same_as<std::remove_const_t<Other>, device_view> && std::same_as<shape_of<Other>, shape_t> &&
             std::is_convertible_v<decltype(std::declval<Other&>().data()), T*>)
  device_view(Other& other)  // NOLINT(google-explicit-constructor)
      : elements_{detail::private_access::of(other).sizes, {other.data()}} {}

  /// The address of the first element.
  [[nodiscard]] T* data() const { return elements_.store.data(); }

 private:
  friend detail::private_access;

  detail::elements<std::remove_const_t<T>, shape_t, detail::borrowed_store<T>> elements_;
};

namespace detail {
template <class T, auto... E> inline constexpr bool owns_elements<device_tensor<T, E...>> = true;
}

}  // namespace weft
