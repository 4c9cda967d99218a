/// @file
/// Tensors and views. They need no graph, planner or instruction set until an expression is assigned to one.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <type_traits>
#include <utility>
#include <weft/detail/support/macros.hpp>
#include <weft/runtime/detail/array_interface.hpp>

namespace weft {
namespace detail {

template <class T, int Rank> struct nested_list {
  using type = std::initializer_list<typename nested_list<T, Rank - 1>::type>;
};
template <class T> struct nested_list<T, 0> {
  using type = T;
};

template <int Rank, class List> void measure_list(const List& list, index_t* sizes) {
  if constexpr (Rank > 0) {
    *sizes = static_cast<index_t>(list.size());
    if (list.size() > 0) measure_list<Rank - 1>(*list.begin(), sizes + 1);
  }
}

template <int Rank, class List, class T> void copy_list(const List& list, const index_t* sizes, T*& to) {
  if constexpr (Rank == 0) {
    *to++ = list;
  } else {
    if (static_cast<index_t>(list.size()) != *sizes) fail("tensor", "the rows of a list must be equally long");
    for (const auto& item : list) copy_list<Rank - 1>(item, sizes + 1, to);
  }
}

}  // namespace detail

/// A row-major array with value semantics. Up to 256 bytes are held inline, and more on the heap.
///
/// Beside the members below, tensors and views have:
/// - `rank`, `size()`, and `extent(axis)`, where a negative axis counts from the end;
/// - `begin()` and `end()`, over all elements;
/// - `t(i, j)`, which throws weft::error for an index outside its axis;
/// - `+=`, `-=`, `*=` and `/=`.
///
/// An expression reads a large tensor in place. If the tensor is written while the expression exists, the expression
/// gets a copy of the old value, and the tensor keeps its address.
/// @tparam T the element type
/// @tparam Extents integers or `dim`s, one for each axis
template <element T, extent_argument auto... Extents> class tensor
    : public detail::array_interface<tensor<T, Extents...>, decltype(detail::declared_shape<Extents...>())> {
  using shape_t = decltype(detail::declared_shape<Extents...>());
  using layout = detail::layout<shape_t>;
  using store = detail::owning_store<T, shape_t>;
  using list = std::initializer_list<typename detail::nested_list<T, detail::max(shape_t::rank - 1, 0)>::type>;

 public:
  using value_type = T;  ///< The element type.

  /// Zeros. A run-time extent is 0.
  tensor() : tensor(detail::private_access{}, layout()) { clear(); }

  /// Zeros: `tensor<float, batch, 3> t(5)`.
  /// @param sizes one for each run-time axis
  /// @throws weft::error if a size is negative or above its bound
  template <std::integral... Sizes>
    requires(sizeof...(Sizes) > 0 && sizeof...(Sizes) == layout::run_time_axes)
  explicit tensor(Sizes... sizes) : tensor(detail::private_access{}, layout({static_cast<detail::index_t>(sizes)...})) {
    clear();
  }

  // NOLINTBEGIN(google-explicit-constructor): a tensor is a value, and is written like one

  /// A scalar.
  tensor(T value)
    requires(shape_t::rank == 0)
  {
    *data() = value;
  }

  /// From nested lists: `{{1, 2}, {3, 4}}`.
  /// @param values their lengths give the run-time extents
  /// @throws weft::error if the lists do not have the tensor's shape
  tensor(list values)
    requires(shape_t::rank > 0)
  {
    detail::index_t sizes[shape_t::rank];
    for (int axis = 0; axis < shape_t::rank; ++axis) sizes[axis] = elements_.sizes[axis];
    detail::measure_list<shape_t::rank>(values, sizes);
    resize(layout::from_axes([&](int axis) { return sizes[axis]; }));
    T* to = data();
    detail::copy_list<shape_t::rank>(values, sizes, to);
  }

  /// Evaluates an expression, or copies another kind of tensor or a view.
  /// @param x has this element type, and a shape that can equal this one or is a scalar's
  /// @throws weft::error if its run-time sizes do not suit the extents
  template <tensor_operand X, class Target = decltype(target_for(detail::evaluating<X>{}))>
    requires(!std::same_as<X, tensor>)
  tensor(const X& x) : tensor(detail::private_access{}, layout()) {
    detail::assignment_hook<Target>::assign(*this, x);
  }

  /// A scalar's element.
  operator T() const
    requires(shape_t::rank == 0)
  {
    return *data();
  }
  // NOLINTEND(google-explicit-constructor)

  /// Copies the elements.
  tensor(const tensor& other) : tensor(detail::private_access{}, other.elements_.sizes) { copy_from(other); }
  tensor(tensor&&) noexcept = default;
  tensor& operator=(tensor&&) noexcept = default;
  ~tensor() = default;

  /// Copies the sizes and the elements. With equal sizes, the address stays.
  tensor& operator=(const tensor& other) {
    if (this == &other) return *this;
    resize(other.elements_.sizes);
    copy_from(other);
    return *this;
  }

  /// Assigns as if `x` were evaluated first, even where it reads this tensor.
  /// @param x an expression, whose sizes the tensor takes; or a scalar, which fills it
  /// @refuses another element type or shape
  template <operand X, class Target = decltype(target_for(detail::evaluating<X>{}))>
    requires(!std::same_as<std::remove_cvref_t<X>, tensor>)
  tensor& operator=(X&& x) {
    detail::assignment_hook<Target>::assign(*this, WEFT_DETAIL_FORWARD(x));
    return *this;
  }

  /// The first element. This counts as a write: the expressions built on the tensor so far keep its present value.
  [[nodiscard]] T* data() {
    elements_.before_write();
    return elements_.store.data();
  }

  /// The first element, for reading.
  [[nodiscard]] const T* data() const { return elements_.store.data(); }

 private:
  friend detail::private_access;

  tensor(detail::private_access, const layout& sizes) : elements_{sizes, store(sizes.count())} {}

  // As if moved from, so that a run's result becomes its memory.
  explicit tensor(detail::private_access) {}

  void resize(const layout& sizes) {
    if (elements_.store.data() == nullptr || !sizes.same_as(elements_.sizes)) elements_ = {sizes, store(sizes.count())};
  }

  // Not with <algorithm>, which takes long to parse. Every element type's zero has only zero bits.
  void clear() {
    if (this->size() > 0) std::memset(static_cast<void*>(data()), 0, this->size() * sizeof(T));
  }

  void copy_from(const tensor& other) {
    const T* const from = other.elements_.readable();
    if (other.size() > 0) std::memmove(data(), from, other.size() * sizeof(T));
  }

  detail::elements<T, shape_t, store> elements_;
};

/// Row-major memory that someone else owns. It has the members that weft::tensor lists. Assignment writes the elements,
/// and never rebinds the view.
/// @tparam T the element type, which may be `const`
/// @tparam Extents integers or `dim`s, one for each axis
template <class T, extent_argument auto... Extents>
  requires element<std::remove_const_t<T>>
class tensor_view
    : public detail::array_interface<tensor_view<T, Extents...>, decltype(detail::declared_shape<Extents...>())> {
  using shape_t = decltype(detail::declared_shape<Extents...>());
  using layout = detail::layout<shape_t>;

 public:
  using value_type = std::remove_const_t<T>;  ///< The element type.

  /// Views memory that must outlive the view, and the expressions built on it.
  /// @param first the first element
  /// @param sizes one for each run-time axis
  /// @throws weft::error if a size is negative or above its bound, or if there are elements and `first` is null
  template <std::integral... Sizes>
    requires(sizeof...(Sizes) == layout::run_time_axes)
  explicit tensor_view(T* first, Sizes... sizes)
      : elements_{layout(std::array<detail::index_t, sizeof...(Sizes)>{static_cast<detail::index_t>(sizes)...}),
                  {first}} {
    if (first == nullptr && this->size() > 0) detail::fail("tensor_view", "the pointer is null");
  }

  /// Views a tensor or another view of the same shape.
  template <detail::stored_tensor Other>
    requires(!std::same_as<std::remove_const_t<Other>, tensor_view> && std::same_as<shape_of<Other>, shape_t> &&
             std::is_convertible_v<decltype(std::declval<Other&>().data()), T*>)
  tensor_view(Other& other)  // NOLINT(google-explicit-constructor)
      : elements_{detail::private_access::of(other).sizes,
                  {detail::private_access::of(other).store.data(), detail::private_access::of(other).store.owner()}} {}

  tensor_view(const tensor_view&) = default;
  ~tensor_view() = default;

  /// Copies the elements, which may overlap.
  /// @throws weft::error if the sizes differ
  tensor_view& operator=(const tensor_view& other)  // NOLINT(bugprone-unhandled-self-assignment): memmove allows it
    requires(!std::is_const_v<T>)
  {
    if (!elements_.sizes.same_as(other.elements_.sizes)) detail::fail("tensor_view", "assignment needs equal sizes");
    if (this->size() > 0) std::memmove(data(), other.elements_.store.data(), this->size() * sizeof(T));
    return *this;
  }

  /// Assigns as if `x` were evaluated first, even where it reads these elements.
  /// @param x an expression; or a scalar, which fills the view
  /// @refuses another element type or shape
  /// @throws weft::error if the run-time sizes differ
  template <operand X, class Target = decltype(target_for(detail::evaluating<X>{}))>
    requires(!std::is_const_v<T> && !std::same_as<std::remove_cvref_t<X>, tensor_view>)
  tensor_view& operator=(X&& x) {
    detail::assignment_hook<Target>::assign(*this, WEFT_DETAIL_FORWARD(x));
    return *this;
  }

  /// The first element. Unless T is `const`, this counts as a write to the tensor that is viewed.
  [[nodiscard]] T* data() const {
    if constexpr (!std::is_const_v<T>) elements_.before_write();
    return elements_.store.data();
  }

 private:
  friend detail::private_access;

  tensor_view(detail::private_access, const layout& sizes, T* first) : elements_{sizes, {first}} {}

  detail::elements<value_type, shape_t, detail::borrowed_store<T>> elements_;
};

namespace detail {

template <class T> inline constexpr bool owns_elements = false;
template <class T, auto... E> inline constexpr bool owns_elements<tensor<T, E...>> = true;

template <class T, class Shape> struct tensor_with;
template <class T, auto... E> struct tensor_with<T, shape<E...>> {
  using type = tensor<T, E...>;
  using view = tensor_view<T, E...>;
  using const_view = tensor_view<const T, E...>;
};

// The tensor that holds the value of E.
template <class E> using tensor_for = typename tensor_with<dtype_of<E>, shape_of<E>>::type;

}  // namespace detail
}  // namespace weft
