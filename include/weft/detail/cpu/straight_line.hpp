// The code of a small program: all its steps in one function, or else a function for each step that is static.
#pragma once

#include <array>
#include <utility>
#include <weft/core/error.hpp>
#include <weft/detail/cpu/static_step.hpp>
#include <weft/detail/exec/execution_order.hpp>
#include <weft/detail/exec/failure_text.hpp>
#include <weft/detail/exec/straight_line_code.hpp>

namespace weft::detail::cpu_backend {

// Cold, so that the steps around them keep their values in registers.
WEFT_DETAIL_COLD inline void notify(exec::step_observer& observer, int step) { observer.after_step(step); }

[[noreturn]] WEFT_DETAIL_COLD inline void fail_check(const plan::check_entry* checks,
                                                     const kernel::check_failure::finding& found) {
  fail(checks[found.check].operation, exec::failure_text(checks[found.check], found));
}

template <class Arch, class Program, class Steps = std::make_integer_sequence<int, Program::summary.steps>>
class straight_line;

template <class Arch, class Program, int... Number>
class straight_line<Arch, Program, std::integer_sequence<int, Number...>> {
  static constexpr plan::program_tables tables = Program::tables();

 public:
  // An exec::straight_line_code.
  __attribute__((flatten)) static void run(std::byte* const* buffers, std::byte* const* ports,
                                           [[maybe_unused]] exec::step_observer* observer) {
    alignas(64) std::byte stack[temporaries.bytes + 1];
    [[maybe_unused]] const memory_map memory{.buffers = buffers, .ports = ports, .stack = stack};
    (run_step<Number>(memory, observer), ...);
  }

 private:
  // The smallest temporaries lie on the stack, where the compiler sees that nothing else can change them.
  struct stack_layout {
    static constexpr index_t max_buffer_bytes = 1024, max_bytes = 8192;
    index_t offsets[Program::summary.buffers + 1]{};  // `none` for the others
    index_t bytes = 0;

    constexpr stack_layout() {
      for (int b = 0; b < Program::summary.buffers; ++b) {
        const plan::buffer& memory = tables.buffers[b];
        const index_t room = round_up<index_t>(memory.count.factor * size_of(memory.type), 64);
        const bool fits = memory.where == plan::storage::arena && room <= max_buffer_bytes && bytes + room <= max_bytes;
        offsets[b] = fits ? bytes : none;
        if (fits) bytes += room;
      }
    }
  };
  static constexpr stack_layout temporaries{};

  struct memory_map {
    std::byte* const* buffers;
    std::byte* const* ports;
    std::byte* stack;

    template <int Buffer> [[nodiscard]] WEFT_DETAIL_INLINE std::byte* base() const {
      constexpr index_t offset = temporaries.offsets[Buffer];
      constexpr int port = exec::port_of(tables, tables.buffers[Buffer]);
      if constexpr (offset != none) {
        return stack + offset;
      } else if constexpr (port != none) {
        return ports[port];
      } else {
        return buffers[Buffer];
      }
    }
  };

  template <int S, int... A> WEFT_DETAIL_INLINE static void run_on([[maybe_unused]] const memory_map& memory,
                                                                   kernel::check_failure* failure,
                                                                   std::integer_sequence<int, A...>) {
    constexpr plan::step step = tables.steps[S];
    std::byte* const bases[] = {memory.template base<tables.accesses[step.first_access + A].buffer>()..., nullptr};
    static_step<Arch, Program, S>::run_or_call(bases, failure);
  }

  template <int S> WEFT_DETAIL_INLINE static void run_step(const memory_map& memory, exec::step_observer* observer) {
    using accesses = std::make_integer_sequence<int, tables.steps[S].accesses>;
    if constexpr (exec::may_fail(tables, S)) {
      kernel::check_failure failure;
      run_on<S>(memory, &failure, accesses{});
      if (failure.first().check != none)
        fail_check(tables.checks.data() + tables.steps[S].first_check, failure.first());
    } else {
      run_on<S>(memory, nullptr, accesses{});
    }
    if (observer != nullptr) [[unlikely]]
      notify(*observer, S);
  }
};

template <class Arch, class Program, int Number> constexpr kernel::compiled compile_if_static() {
  if constexpr (static_plan<Arch, Program>::value.is_static[Number]) {
    return static_step<Arch, Program, Number>::compiled();
  } else {
    return {};
  }
}

template <class Arch, class Program, int... Number>
constexpr auto compile_static_steps(std::integer_sequence<int, Number...>) {
  return std::array<kernel::compiled, sizeof...(Number)>{compile_if_static<Arch, Program, Number>()...};
}

// For a small program that is not one straight line. The steps that are not static have no code here.
template <class Arch, class Program> WEFT_DETAIL_LOCAL inline constexpr auto static_steps =
    compile_static_steps<Arch, Program>(std::make_integer_sequence<int, Program::summary.steps>{});

}  // namespace weft::detail::cpu_backend
