// Tensors and views. They need no graph, planner or instruction set until an expression is assigned to one.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <type_traits>
#include <utility>
#include <weft/core/detail/diagnose.hpp>
#include <weft/detail/support/macros.hpp>
#include <weft/runtime/detail/elements.hpp>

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

// decltype(target_for(evaluating<X>{})) is the instruction set of this file, once lazy.hpp has added its overload. It
// has no alias, since a compiler would remember an answer from before that.
template <class X> struct evaluating {};
struct no_target {};
no_target target_for(const auto&);

// Defined in lazy.hpp.
template <class Target, class Destination, class Source> void evaluate_into(Destination& destination, Source&& source);

template <std::same_as<no_target> Target, class Destination, class Source> void evaluate_into(Destination&, Source&&) {
  WEFT_DETAIL_REPORT("assignment: to compute, fill or convert a tensor, include <weft/weft.hpp>", Destination, Source)
}

// What tensors and views have in common. Self gives data().
template <class Self, class Shape> class array_interface : public concrete_tag {
 public:
  using shape_type = Shape;
  static constexpr int rank = Shape::rank;

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(sizes().count()); }

  // A negative axis counts from the end.
  [[nodiscard]] std::int64_t extent(int axis) const { return sizes().checked_extent(axis); }

  // An index outside its axis throws.
  template <std::integral... I>
    requires(sizeof...(I) == rank)
  decltype(auto) operator()(I... index) {
    return self().data()[sizes().offset({static_cast<index_t>(index)...})];
  }

  template <std::integral... I>
    requires(sizeof...(I) == rank)
  decltype(auto) operator()(I... index) const {
    return self().data()[sizes().offset({static_cast<index_t>(index)...})];
  }

  auto begin() { return self().data(); }
  auto end() { return self().data() + size(); }
  [[nodiscard]] auto begin() const { return self().data(); }
  [[nodiscard]] auto end() const { return self().data() + size(); }

#define WEFT_DETAIL_COMPOUND(symbol)                                                                            \
  template <operand X, class Target = decltype(target_for(evaluating<X>{}))> Self& operator symbol##=(X && x) { \
    evaluate_into<Target>(self(), self() symbol static_cast<X&&>(x));                                           \
    return self();                                                                                              \
  }
  WEFT_DETAIL_COMPOUND(+)
  WEFT_DETAIL_COMPOUND(-)
  WEFT_DETAIL_COMPOUND(*)
  WEFT_DETAIL_COMPOUND(/)
#undef WEFT_DETAIL_COMPOUND

 private:
  friend Self;
  array_interface() = default;

  Self& self() { return static_cast<Self&>(*this); }
  [[nodiscard]] const Self& self() const { return static_cast<const Self&>(*this); }
  [[nodiscard]] const layout<Shape>& sizes() const { return inside::of(self()).sizes; }
};

}  // namespace detail

// A row-major array with value semantics. Up to 256 bytes are held inline, and more on the heap.
template <element T, extent_argument auto... Extents> class tensor
    : public detail::array_interface<tensor<T, Extents...>, decltype(detail::declared_shape<Extents...>())> {
  using shape_t = decltype(detail::declared_shape<Extents...>());
  using layout = detail::layout<shape_t>;
  using store = detail::owning_store<T, shape_t>;
  using list = std::initializer_list<typename detail::nested_list<T, detail::max(shape_t::rank - 1, 0)>::type>;

 public:
  using value_type = T;

  // Zeros. A run-time extent is 0.
  tensor() : tensor(detail::inside{}, layout()) { clear(); }

  // Zeros, from a size for each run-time axis: tensor<float, batch, 3> t(5).
  template <std::integral... Sizes>
    requires(sizeof...(Sizes) > 0 && sizeof...(Sizes) == layout::run_time_axes)
  explicit tensor(Sizes... sizes) : tensor(detail::inside{}, layout({static_cast<detail::index_t>(sizes)...})) {
    clear();
  }

  // NOLINTBEGIN(google-explicit-constructor): a tensor is a value, and is written like one
  tensor(T value)
    requires(shape_t::rank == 0)
  {
    *data() = value;
  }

  // A list that does not have the tensor's shape throws.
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

  template <tensor_operand X, class Target = decltype(target_for(detail::evaluating<X>{}))>
    requires(!std::same_as<X, tensor>)
  tensor(const X& x) : tensor(detail::inside{}, layout()) {
    detail::evaluate_into<Target>(*this, x);
  }

  operator T() const
    requires(shape_t::rank == 0)
  {
    return *data();
  }
  // NOLINTEND(google-explicit-constructor)

  tensor(const tensor& other) : tensor(detail::inside{}, other.elements_.sizes) { copy_from(other); }
  tensor(tensor&&) noexcept = default;
  tensor& operator=(tensor&&) noexcept = default;
  ~tensor() = default;

  tensor& operator=(const tensor& other) {
    if (this == &other) return *this;
    resize(other.elements_.sizes);
    copy_from(other);
    return *this;
  }

  // As if x were evaluated first, even where it reads this tensor. A scalar fills it.
  template <operand X, class Target = decltype(target_for(detail::evaluating<X>{}))>
    requires(!std::same_as<std::remove_cvref_t<X>, tensor>)
  tensor& operator=(X&& x) {
    detail::evaluate_into<Target>(*this, WEFT_DETAIL_FORWARD(x));
    return *this;
  }

  // Counts as a write: the expressions that were built on the tensor until now keep its present value.
  [[nodiscard]] T* data() {
    elements_.before_write();
    return elements_.store.data();
  }
  [[nodiscard]] const T* data() const { return elements_.store.data(); }

 private:
  friend detail::inside;

  tensor(detail::inside, const layout& sizes) : elements_{sizes, store(sizes.count())} {}

  // As if moved from, so that a run's result becomes its memory.
  explicit tensor(detail::inside) {}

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

// Row-major memory that someone else owns. T may be const. Assignment writes the elements; it never rebinds the view.
template <class T, extent_argument auto... Extents>
  requires element<std::remove_const_t<T>>
class tensor_view
    : public detail::array_interface<tensor_view<T, Extents...>, decltype(detail::declared_shape<Extents...>())> {
  using shape_t = decltype(detail::declared_shape<Extents...>());
  using layout = detail::layout<shape_t>;

 public:
  using value_type = std::remove_const_t<T>;

  // With a size for each run-time axis. A size above its bound throws.
  template <std::integral... Sizes>
    requires(sizeof...(Sizes) == layout::run_time_axes)
  explicit tensor_view(T* first, Sizes... sizes)
      : elements_{layout(std::array<detail::index_t, sizeof...(Sizes)>{static_cast<detail::index_t>(sizes)...}),
                  {first}} {
    if (first == nullptr && this->size() > 0) detail::fail("tensor_view", "the pointer is null");
  }

  template <detail::stored_tensor Other>
    requires(!std::same_as<std::remove_const_t<Other>, tensor_view> && std::same_as<shape_of<Other>, shape_t> &&
             std::is_convertible_v<decltype(std::declval<Other&>().data()), T*>)
  tensor_view(Other& other)  // NOLINT(google-explicit-constructor)
      : elements_{detail::inside::of(other).sizes,
                  {detail::inside::of(other).store.data(), detail::inside::of(other).store.owner()}} {}

  tensor_view(const tensor_view&) = default;
  ~tensor_view() = default;

  tensor_view& operator=(const tensor_view& other)  // NOLINT(bugprone-unhandled-self-assignment): memmove allows it
    requires(!std::is_const_v<T>)
  {
    if (!elements_.sizes.same_as(other.elements_.sizes)) detail::fail("tensor_view", "assignment needs equal sizes");
    if (this->size() > 0) std::memmove(data(), other.elements_.store.data(), this->size() * sizeof(T));
    return *this;
  }

  template <operand X, class Target = decltype(target_for(detail::evaluating<X>{}))>
    requires(!std::is_const_v<T> && !std::same_as<std::remove_cvref_t<X>, tensor_view>)
  tensor_view& operator=(X&& x) {
    detail::evaluate_into<Target>(*this, WEFT_DETAIL_FORWARD(x));
    return *this;
  }

  [[nodiscard]] T* data() const {
    if constexpr (!std::is_const_v<T>) elements_.before_write();
    return elements_.store.data();
  }

 private:
  friend detail::inside;

  tensor_view(detail::inside, const layout& sizes, T* first) : elements_{sizes, {first}} {}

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
