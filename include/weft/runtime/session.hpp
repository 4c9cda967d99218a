/// @file
/// The session, which owns variables and runs graphs.
#pragma once

#include <array>
#include <concepts>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <weft/core/session_options.hpp>
#include <weft/detail/exec/engine.hpp>
#include <weft/graph/options.hpp>
#include <weft/runtime/detail/feed.hpp>
#include <weft/runtime/detail/function_signature.hpp>
#include <weft/runtime/detail/host_function.hpp>
#include <weft/runtime/detail/pending_fetch.hpp>
#include <weft/runtime/explain.hpp>

#ifdef WEFT_DETAIL_HAS_CUDA
#include <weft/detail/cuda/back_end.hpp>
#include <weft/runtime/device_tensor.hpp>
#endif

namespace weft {
namespace detail {

// Hook: runs a program that has collectives on all ranks together. mesh/detail/lockstep.hpp specializes it for `true`.
template <bool HasCollectives> struct collective_run_hook {
  template <class Run> static auto run(Run run_here) {
    WEFT_DETAIL_REPORT("run: to run a graph with collectives, include <weft/mesh.hpp>", Run)
    return run_here();
  }
};

}  // namespace detail

/// Owns variables by name, and runs any graph on them. It serves one thread at a time.
/// @tparam Backend weft::cpu, or weft::cuda in a file that nvcc compiles
template <detail::one_of<cpu, cuda> Backend = cpu> class session {
  using traits = detail::exec::session_traits<Backend>;
  static constexpr bool on_gpu = std::same_as<Backend, cuda>;

 public:
  /// A session with the default options.
  session() : session(session_options{}) {}

  /// A session without variables: `session({.seed = 1, .threads = 4})`.
  explicit session(const session_options& options) : engine_(new detail::exec::engine(options)) {
    if constexpr (on_gpu) open({});
  }

  /// A session on a GPU, with options for the device.
  session(const session_options& options, const cuda_options& device)
    requires on_gpu
      : engine_(new detail::exec::engine(options)) {
    open(device);
  }

  session(session&&) noexcept = default;
  session& operator=(session&&) noexcept = default;
  ~session() = default;

  /// Computes the fetches, with their effects. A run at sizes that it has seen allocates nothing but its results.
  /// @param fetches a symbolic expression, weft::into, or tuples and pairs of these; see weft::fetch
  /// @param feeds each `placeholder = value`, with a tensor, a view, a concrete expression, or a number for a scalar
  /// @return a weft::tensor for a tensor, weft::done for `into` or an effect without a value, and a tuple or pair for a
  /// tuple or pair
  /// @refuses a missing or repeated feed, one of another element type or shape, writes to one variable that have no
  /// order
  /// @throws weft::error if a variable has no value, the feeds' sizes do not suit their extents, or a check fails
  template <class Target = typename traits::native, fetch_argument Fetch, detail::feed_argument... Feeds,
            class Host = detail::cpu_backend::native>
  WEFT_DETAIL_INLINE auto run(const Fetch& fetches, const Feeds&... feeds) {
    using fed = detail::fed_placeholders<Feeds...>;
    using program = decltype(detail::runnable_program(detail::fetched_nodes<Fetch>{}, fed{}));
    if constexpr (detail::any_invalid<program>) {
      return decltype(std::declval<detail::pending_fetch<Fetch>>().result()){};  // so that no second error follows
    } else if constexpr (!on_gpu &&
                         detail::any_true({detail::fetches_to_device<Fetch>, detail::feeds_from_device<Feeds>...})) {
      WEFT_DETAIL_REPORT("run: a device_tensor or device_view needs a session<weft::cuda>; to_host() gives a tensor",
                         Backend)
      return decltype(std::declval<detail::pending_fetch<Fetch>>().result()){};
    } else if constexpr (program::is_joint) {
      return detail::collective_run_hook<program::is_joint>::run([&] {
        return run_program(detail::exec::compiled_for<Target, program>::value, fetches, fed{},
                           std::integer_sequence<bool, detail::feeds_from_device<Feeds>...>{},
                           detail::fed_elements<Host>(feeds)...);
      });
    } else if constexpr (requires {
                           requires detail::exec::back_end<Target>::template is_called_directly<program>();
                         }) {
      return run_directly<detail::cpu_backend::straight_line_call<typename Target::arch, program>>(
          detail::exec::compiled_for<Target, program>::value, fetches, fed{}, detail::fed_elements<Host>(feeds)...);
    } else {
      return run_program(detail::exec::compiled_for<Target, program>::value, fetches, fed{},
                         std::integer_sequence<bool, detail::feeds_from_device<Feeds>...>{},
                         detail::fed_elements<Host>(feeds)...);
    }
  }

  /// Does the allocating and packing of a first run ahead of time, for all sizes, and changes no variable. On the CPU
  /// with `.threads = 1`, a later run of these fetches then allocates nothing but its results, takes no lock, and makes
  /// no system call. Call it on each fork too, after `freeze`. Until it is frozen, a session with forks takes a lock.
  /// @param fetches as for `run`. An expression prepares the same program as weft::into of it.
  /// @param feeds none, for sizes up to each extent's bound. Or those of a run, with the largest sizes; their values
  /// are not read. They are needed if a run feeds a placeholder that has a default, or one with an extent that the
  /// graph lacks.
  /// @refuses what `run` does
  /// @throws weft::error if an extent has no bound and no feed, the sizes make more than 4,096 combinations of powers
  /// of two, or the run could write a variable that it may not
  template <class Target = typename traits::native, fetch_argument Fetch, detail::feed_argument... Feeds,
            class Host = detail::cpu_backend::native>
  void prepare([[maybe_unused]] const Fetch& fetches, const Feeds&... feeds) {
    using nodes = detail::fetched_nodes<Fetch>;
    if constexpr (sizeof...(Feeds) == 0) {
      prepare_at_bounds<Target, nodes>(detail::placeholders_of(nodes{}));
    } else {
      using fed = detail::fed_placeholders<Feeds...>;
      using program = decltype(detail::runnable_program(nodes{}, fed{}));
      if constexpr (!detail::any_invalid<program>)
        prepare_at_sizes(detail::exec::compiled_for<Target, program>::value, fed{},
                         detail::fed_elements<Host>(feeds)...);
    }
  }

  /// A session for another thread. It reads this one's global variables, may outlive it, and throws if a run could
  /// write one. It has its own local variables, which have no values yet. A run that writes global variables waits for
  /// the runs of all forks, and they for it.
  /// @param options what is left out is this session's. But without a `stream`, the fork draws differently from this
  /// session and from its other forks.
  [[nodiscard]] session fork(const fork_options& options = {}) {
    return session(std::shared_ptr<detail::exec::engine>(new detail::exec::engine(engine(), options)));
  }

  /// From now on, a run that could write a global variable throws, and matrix products pack their weights only once.
  void freeze() { engine().freeze(); }

  /// Gives `host_call<Name>` its function. Element types and shapes are checked at each call.
  /// @tparam Name the name of the host call
  /// @param function cannot use this session. Each parameter, and the result if there is one, is a number, a tensor or
  /// a view of `const` elements.
  /// @refuses other types, and `auto` parameters
  template <detail::name Name, class Function> void bind([[maybe_unused]] Function function) {
    if constexpr (requires { requires detail::adaptor_for<Function>::is_supported; }) {
      const char* const name = decltype(detail::spell<Name>())::chars;
      engine().idle_state("bind").functions.obtain(detail::hash_text(name)) =
          detail::adaptor_for<Function>{name, std::move(function)};
    } else {
      WEFT_DETAIL_REPORT("bind: the function's parameters and result must be numbers, tensors or views, and not auto",
                         Function)
    }
  }

  /// Sends the lines of weft::print to `printer`, in place of the standard error stream.
  void print_to(std::function<void(std::string_view)> printer) {
    engine().idle_state("print_to").printer = std::move(printer);
  }

  /// weft::explain, at the sizes of the latest run, with the mean time of each kernel in this session's runs. The
  /// kernels of a loop's body are indented.
  /// @param fetches those of the runs
  /// @throws weft::error if the session was made without `.profile = true`
  template <class Target = typename traits::native, fetch_argument Fetch>
  std::string profile([[maybe_unused]] const Fetch& fetches) {
    using program = detail::program_of<Fetch>;
    if (!engine().idle_state("profile").options.profile)
      detail::fail("profile", "the session was made without {.profile = true}");
    if constexpr (detail::any_invalid<program>) {
      return {};
    } else {
      return detail::profile_text(engine().executor_for(detail::exec::compiled_for<Target, program>::value));
    }
  }

 private:
  friend detail::private_access;
  friend detail::function_hook<session>;

  explicit session(std::shared_ptr<detail::exec::engine> shared) : engine_(std::move(shared)) {}

  void open([[maybe_unused]] const cuda_options& device) {
    static_assert(traits::exists || !on_gpu,
                  "weft: session: a file that makes a session<weft::cuda> must be compiled by nvcc");
    if constexpr (on_gpu && traits::exists) engine_->attach(traits::open(device));
  }

  detail::exec::engine& engine() {
    if (!engine_) detail::fail("session", "it was moved from");
    return *engine_;
  }

  template <class Target, class Nodes, class... Fed>
  void prepare_at_bounds([[maybe_unused]] boost::mp11::mp_list<Fed...> fed) {
    using program = decltype(detail::runnable_program(Nodes{}, fed));
    if constexpr (!detail::any_invalid<program>) {
      const std::array<const detail::shape_value*, sizeof...(Fed)> shapes{&detail::value_of<shape_of<Fed>>...};
      detail::exec::extent_values largest({});
      largest.bind_bounds(shapes);
      engine().prepare(detail::exec::compiled_for<Target, program>::value, largest);
    }
  }

  template <class... Placeholders, class... Elements>
  void prepare_at_sizes(const detail::exec::compiled_program& program, boost::mp11::mp_list<Placeholders...>,
                        const Elements&... fed) {
    const std::array<detail::exec::input, sizeof...(Elements)> inputs{
        detail::input_for<Placeholders>(fed.sizes, nullptr)...};
    engine().prepare(program, detail::exec::extent_values(inputs));
  }

  // A small program's steady runs go past the engine, which would take longer than their work.
  template <class Call, class Fetch, class... Placeholders, class... Elements>
  WEFT_DETAIL_INLINE auto run_directly(const detail::exec::compiled_program& program, const Fetch& fetches,
                                       boost::mp11::mp_list<Placeholders...> placeholders, const Elements&... fed) {
    constexpr bool needs_no_check = ((detail::is_static(detail::value_of<shape_of<Elements>>) &&
                                      detail::is_static(detail::value_of<shape_of<Placeholders>>)) &&
                                     ...);
    if (std::byte* const* const buffers = engine().steady_buffers(program); needs_no_check && buffers != nullptr)
        [[likely]] {
      const void* const feeds[] = {fed.readable()..., nullptr};
      const detail::exec::extent_values no_extents({});
      detail::pending_fetch<Fetch> results(fetches, no_extents);
      std::array<detail::exec::output, boost::mp11::mp_size<detail::fetched_nodes<Fetch>>::value> outputs;
      detail::exec::output* next = outputs.data();
      results.list_outputs(next);
      if (Call::template run<Placeholders::id...>(buffers, feeds, outputs.data())) [[likely]]
        return results.result();
    }
    return run_program(program, fetches, placeholders, std::integer_sequence<bool, detail::on_device<Elements>...>{},
                       fed...);
  }

  template <class Fetch, class... Placeholders, bool... OnDevice, class... Elements>
  WEFT_DETAIL_NOINLINE auto run_program(const detail::exec::compiled_program& program, const Fetch& fetches,
                                        boost::mp11::mp_list<Placeholders...>, std::integer_sequence<bool, OnDevice...>,
                                        const Elements&... fed) {
    const std::array<detail::exec::input, sizeof...(Elements)> inputs{
        detail::input_for<Placeholders>(fed.sizes, fed.readable(), OnDevice)...};
    return engine().run(
        program, inputs,
        [&](const detail::exec::extent_values& extents, auto finish) {
          detail::pending_fetch<Fetch> results(fetches, extents);
          std::array<detail::exec::output, boost::mp11::mp_size<detail::fetched_nodes<Fetch>>::value> outputs;
          detail::exec::output* next = outputs.data();
          results.list_outputs(next);
          finish(outputs);
          return results.result();
        },
        detail::check_of_destinations(fetches));
  }

  std::shared_ptr<detail::exec::engine> engine_;  // shared only with the functions that were made from it
};

}  // namespace weft
