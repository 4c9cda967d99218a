// Elements with their layout, as tensors and views hold them.
#pragma once

#include <array>
#include <concepts>
#include <type_traits>
#include <utility>
#include <weft/core/detail/broadcast.hpp>
#include <weft/core/operand.hpp>
#include <weft/detail/support/owned.hpp>
#include <weft/runtime/detail/layout.hpp>
#include <weft/runtime/detail/tensor_memory.hpp>

namespace weft::detail {

inline constexpr index_t max_inline_bytes = 256;

// A store has data(), and owner() for the memory that lazy expressions may share, or null.
template <class T, index_t Count> struct inline_store {
  std::array<T, max<index_t>(Count, 1)> items{};
  inline_store() = default;
  explicit inline_store(index_t) {}
  [[nodiscard]] T* data() { return items.data(); }
  [[nodiscard]] const T* data() const { return items.data(); }
  static tensor_memory* owner() { return nullptr; }
};

template <class T> class heap_store {
 public:
  heap_store() = default;
  explicit heap_store(index_t count) : heap_store(owned(new tensor_memory(count * index_t{sizeof(T)}))) {}
  explicit heap_store(owned<tensor_memory> memory)
      : memory_(std::move(memory)), first_(reinterpret_cast<T*>(memory_->data())) {}

  heap_store(heap_store&& other) noexcept
      : memory_(std::move(other.memory_)), first_(std::exchange(other.first_, nullptr)) {}
  heap_store& operator=(heap_store&& other) noexcept {
    memory_ = std::move(other.memory_);
    first_ = std::exchange(other.first_, nullptr);
    return *this;
  }
  ~heap_store() = default;

  [[nodiscard]] T* data() const { return first_; }
  [[nodiscard]] tensor_memory* owner() const { return memory_ ? &*memory_ : nullptr; }

 private:
  owned<tensor_memory> memory_;
  T* first_ = nullptr;  // kept here so that finding an element takes no branch
};

template <class T> struct borrowed_store {
  T* first;
  tensor_memory* viewed = nullptr;  // if the view was made from a tensor, whose expressions must not see its writes
  [[nodiscard]] T* data() const { return first; }
  [[nodiscard]] tensor_memory* owner() const { return viewed; }
};

template <class T, class Shape> using owning_store =
    std::conditional_t<(layout<Shape>::max_elements <= max_inline_bytes / index_t{sizeof(T)}),
                       inline_store<T, layout<Shape>::max_elements>, heap_store<T>>;

[[noreturn]] WEFT_DETAIL_COLD inline void fail_on_moved_tensor() { fail("tensor", "its elements were moved away"); }

template <class T, class Shape, class Store> struct elements {
  using value_type = T;
  using shape_type = Shape;

  [[no_unique_address]] layout<Shape> sizes;
  Store store;

  // Only a tensor that was moved from has no memory.
  [[nodiscard]] const T* readable() const {
    if (store.data() == nullptr && sizes.count() > 0) fail_on_moved_tensor();
    return store.data();
  }

  void before_write() const {
    if (store.owner() != nullptr) store.owner()->before_write();
  }
};

// Throws for an integer that T cannot hold.
template <class T, class Number> T exact_cast(Number number) {
  if constexpr (std::integral<T> && std::integral<Number> && !std::same_as<Number, bool>) {
    const auto converted = static_cast<T>(number);
    if (static_cast<Number>(converted) != number || (converted > T{}) != (number > Number{})) {
      message cause;
      if (number / 10 > 0) cause << static_cast<index_t>(number / 10);  // an unsigned one may exceed index_t
      cause << static_cast<index_t>(number > 0 ? number % 10 : number);
      fail("tensor", cause << " does not fit the element type " << name_of(dtype_code<T>));
    }
  }
  return static_cast<T>(number);
}

// Whether a tensor of the shape Actual could hold, or be fed as, one of the shape Declared.
template <class Actual, class Declared> constexpr bool may_match() { return common_of<Actual, Declared>::possible; }

// The friend through which weft reaches a tensor's elements and a session's engine. As an argument, it selects a
// private constructor.
struct private_access {
  template <class Tensor> static auto& of(Tensor& t) { return t.elements_; }
  template <std::derived_from<invalid> Invalid> static auto& of(Invalid&) {
    static elements<float, shape<>, inline_store<float, 1>> dummy;  // so that no second compile error follows
    return dummy;
  }
  template <class Tensor, class Layout> static Tensor uninitialized(const Layout& sizes) {
    return Tensor(private_access{}, sizes);
  }
  template <class Tensor> static Tensor without_elements() { return Tensor(private_access{}); }
  template <class Session> static auto& engine_of(Session& session) { return session.engine(); }
  template <class Session> static auto shared_engine(Session& session) {
    session.engine();  // throws if it was moved from
    return session.engine_;
  }
  template <class Session> static Session session_on(const auto& engine) { return Session(engine); }
  template <class View> static View view(const auto& sizes, auto* first) {
    return View(private_access{}, sizes, first);
  }
};

template <class A>
concept stored_tensor = concrete<A> && requires(A a) { a.data(); };

// The base of device_tensor and device_view.
struct device_tag {};

template <class A>
concept on_device = std::is_base_of_v<device_tag, std::remove_cvref_t<A>>;

template <class A>
concept any_array = stored_tensor<A> || on_device<A>;

}  // namespace weft::detail
