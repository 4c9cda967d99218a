// A run of a session behind a type that names only tensors. This is the calling side; function_entry.hpp is the other.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <weft/core/session_options.hpp>
#include <weft/runtime/tensor.hpp>

namespace weft {
namespace detail {

class engine;

// The tensor that a part of a signature stands for. A number is a scalar.
template <class Part> struct port : tensor_with<dtype_of<Part>, shape_of<Part>> {};
template <element T> struct port<T> : tensor_with<T, shape<>> {};

template <class Part> using port_tensor = typename port<std::remove_cvref_t<Part>>::type;
template <class Part> using inlet = typename port<std::remove_cvref_t<Part>>::const_view;

// Where a result goes: to a tensor, which takes the result's size, or to a view, which must have it.
template <class Tensor> struct outlet {
  using view = typename port<Tensor>::view;
  Tensor* whole = nullptr;
  std::optional<view> part;
};

template <class T>
concept result_part = element<T> || is_tensor<T>;

template <class T>
concept function_parameter = element<std::remove_cvref_t<T>> || stored_tensor<T>;

template <class... Parts> struct result_parts {
  static constexpr std::size_t count = sizeof...(Parts);
  using tensors = std::tuple<port_tensor<Parts>...>;
  using outlets = std::tuple<outlet<port_tensor<Parts>>...>;
  static tensors blank() { return tensors(inside::without_elements<port_tensor<Parts>>()...); }
};

template <class Result> struct parts_of_result {};
template <> struct parts_of_result<void> : result_parts<> {};
template <result_part T> struct parts_of_result<T> : result_parts<T> {};
template <result_part... T> struct parts_of_result<std::tuple<T...>> : result_parts<T...> {};
template <result_part A, result_part B> struct parts_of_result<std::pair<A, B>> : result_parts<A, B> {};

template <class T>
concept function_result = requires { parts_of_result<T>::count; };

template <class Given, class Tensor> constexpr bool suits_port() {
  if constexpr (concrete<Given>) {
    return std::is_same_v<dtype_of<Given>, dtype_of<Tensor>> && may_match<shape_of<Given>, shape_of<Tensor>>();
  } else if constexpr (std::is_arithmetic_v<Given> || half_precision<Given>) {
    return Tensor::rank == 0 && (std::is_integral_v<Given> || is_floating(dtype_code<dtype_of<Tensor>>));
  } else {
    return false;
  }
}

template <class Given>
concept writable_array =
    stored_tensor<Given> && !std::is_const_v<std::remove_pointer_t<decltype(std::declval<Given&>().data())>> &&
    (std::is_lvalue_reference_v<Given> || !owns_elements<Given>);

// Sizes that the view's extents do not allow throw.
template <class View> View view_as(const auto& array, auto* first) {
  const auto& sizes = inside::of(array).sizes;
  return inside::view<View>(layout<shape_of<View>>::from_axes([&](int axis) { return sizes[axis]; }), first);
}

// An argument's elements for the length of a call: the caller's own, or those of a number or an evaluated expression.
template <class Tensor, class Given> decltype(auto) stored_argument(const Given& given) {
  if constexpr (stored_tensor<Given>) {
    return given;
  } else if constexpr (concrete<Given>) {
    return eval(given);
  } else {
    return Tensor(exactly<dtype_of<Tensor>>(given));
  }
}

template <class Tensor, class Given> outlet<Tensor> outlet_to(Given& given) {
  if constexpr (std::is_same_v<Given, Tensor>) {
    return {&given, {}};
  } else {
    return {nullptr, view_as<typename outlet<Tensor>::view>(given, given.data())};
  }
}

// What a function keeps of its session. The type of the back end is only in the code that `forked` points at.
struct session_share {
  std::shared_ptr<engine> own;
  std::shared_ptr<engine> (*forked)(const std::shared_ptr<engine>&, const fork_options&) = nullptr;

  [[nodiscard]] const std::shared_ptr<engine>& required() const {
    if (!own) fail("function", "it is empty");
    return own;
  }
  [[nodiscard]] session_share fork(const fork_options& options) const {
    const auto& parent = required();
    return {forked(parent, options), forked};
  }
};

// Defined in function_entry.hpp, for sessions only.
template <class Session> struct function_maker;

}  // namespace detail

template <class Signature> class function {
  static_assert(
      detail::accepted<detail::offending<Signature>>,
      "weft: function: needs a signature of tensors or numbers; its result may also be void, a tuple or a pair");
};

// A run of a session, called as a function: function<tensor<float, 10>(tensor<float, 784>)>. Its type depends on
// neither the graph, the back end nor the instruction set.
//
// The session's variables live until it and all its functions are gone. Together they serve one thread at a time, and
// so do copies; `fork` gives a function for another thread.
template <detail::function_result Result, detail::function_parameter... Parameters>
class function<Result(Parameters...)> {
  using results = detail::parts_of_result<Result>;
  using outlets = typename results::outlets;
  class directed_call;

 public:
  // Empty. A call throws.
  function() = default;

  // Each call is session.run(fetches, placeholders = arguments...), and gives those of the fetches that have a value.
  template <class Session, class Fetch, class... Placeholders,
            class Maker = detail::function_maker<std::remove_reference_t<Session>>,
            class Target = typename Maker::target>
  function(Session&& session, const Fetch&, const Placeholders&...)
      : session_(Maker::share(session)),
        run_(Maker::template entry<Target, Fetch, Placeholders...>(std::type_identity<decltype(run_)>{})) {}

  explicit operator bool() const { return session_.own != nullptr; }

  // An argument is what could feed a placeholder of its parameter's element type and shape. It is read in place.
  template <class... Arguments> Result operator()(const Arguments&... arguments) const {
    auto values = results::blank();
    run(std::apply([](auto&... each) { return outlets({&each, {}}...); }, values), arguments...);
    if constexpr (!std::is_void_v<Result>) return std::make_from_tuple<Result>(std::move(values));
  }

  // For arguments in braces.
  Result operator()(const std::remove_cvref_t<Parameters>&... arguments) const {
    return operator()<std::remove_cvref_t<Parameters>...>(arguments...);
  }

  // f.into(a, b)(arguments...) writes the results to these tensors or views, as weft::into does. Once the sizes are
  // steady it allocates nothing.
  template <class... Destinations> [[nodiscard]] directed_call into(Destinations&&... destinations) const {
    return {*this, directed<Destinations...>(static_cast<typename results::tensors*>(nullptr), destinations...)};
  }

  // The same function on a fork of its session. Call this on the thread that uses the session.
  [[nodiscard]] function fork(const fork_options& options = {}) const { return on(session_.fork(options)); }

 private:
  template <class First, class... Rest>
  friend std::tuple<function<First>, function<Rest>...> fork_together(const fork_options&, const function<First>&,
                                                                      const function<Rest>&...);

  class directed_call {
   public:
    template <class... Arguments> void operator()(const Arguments&... arguments) && { called_.run(to_, arguments...); }
    void operator()(const std::remove_cvref_t<Parameters>&... arguments) && { called_.run(to_, arguments...); }

   private:
    friend function;
    directed_call(const function& called, outlets to) : called_(called), to_(std::move(to)) {}

    const function& called_;
    outlets to_;
  };

  template <class... Destinations, class... Tensors>
  static outlets directed(std::tuple<Tensors...>*, [[maybe_unused]] Destinations&... destinations) {
    if constexpr ((detail::is_kind<Destinations, detail::operand_kind::refused> || ...)) {
      return {};
    } else if constexpr (sizeof...(Destinations) != sizeof...(Tensors) ||
                         !(detail::writable_array<Destinations> && ...)) {
      WEFT_DETAIL_REPORT(
          "function: into needs a tensor or view that can be written for each result, and no temporary tensor", Result,
          Destinations...)
      return {};
    } else if constexpr (!(detail::suits_port<std::remove_cvref_t<Destinations>, Tensors>() && ...)) {
      WEFT_DETAIL_REPORT("function: a destination must have its result's element type and shape", Result,
                         Destinations...)
      return {};
    } else {
      return outlets(detail::outlet_to<Tensors>(destinations)...);
    }
  }

  template <class... Arguments>
  void run([[maybe_unused]] const outlets& to, [[maybe_unused]] const Arguments&... arguments) const {
    if constexpr ((detail::is_kind<Arguments, detail::operand_kind::refused> || ...)) {
      return;
    } else if constexpr (sizeof...(Arguments) != sizeof...(Parameters)) {
      WEFT_DETAIL_REPORT("function: a call needs one argument for each parameter", Result(Parameters...), Arguments...)
    } else if constexpr (!(detail::suits_port<Arguments, detail::port_tensor<Parameters>>() && ...)) {
      WEFT_DETAIL_REPORT("function: an argument must have its parameter's element type and shape",
                         Result(Parameters...), Arguments...)
    } else {
      run_stored(to, detail::stored_argument<detail::port_tensor<Parameters>>(arguments)...);
    }
  }

  void run_stored(const outlets& to, const auto&... arrays) const {
    const auto& engine = session_.required();
    run_(engine, to, detail::view_as<detail::inlet<Parameters>>(arrays, detail::inside::of(arrays).readable())...);
  }

  [[nodiscard]] function on(detail::session_share session) const {
    function moved;
    moved.session_ = std::move(session);
    moved.run_ = run_;
    return moved;
  }

  detail::session_share session_;
  void (*run_)(const std::shared_ptr<detail::engine>&, const outlets&, const detail::inlet<Parameters>&...) = nullptr;
};

// Functions of one session, on one fork of it, so that they share its local variables. Others throw.
template <class First, class... Rest>
std::tuple<function<First>, function<Rest>...> fork_together(const fork_options& options, const function<First>& first,
                                                             const function<Rest>&... rest) {
  if (((rest.session_.required() != first.session_.required()) || ...))
    detail::fail("fork_together", "the functions must share one session");
  const detail::session_share fork = first.session_.fork(options);
  return {first.on(fork), rest.on(fork)...};
}

template <class First, class... Rest>
[[nodiscard]] auto fork_together(const function<First>& first, const function<Rest>&... rest) {
  return weft::fork_together(fork_options{}, first, rest...);
}

}  // namespace weft
