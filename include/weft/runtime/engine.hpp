// Runs programs on one session's state. Sessions and concrete expressions both come here.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <weft/cpu/compile.hpp>
#include <weft/runtime/executor.hpp>

namespace weft::detail {

struct compiled_program {
  plan::program_tables tables;
  std::span<const kernel::compiled> kernels;
  int (*available_threads)();
};

// Its address names the program for one target.
template <class Target, class Program> inline constexpr compiled_program compiled_for{
    Program::tables(), host::kernels_of<Target, Program>, &Target::available_threads};

inline constexpr int most_threads = 1024;

class engine {
 public:
  explicit engine(const session_options& options) {
    if (options.threads < 0 || options.threads > most_threads) {
      fail("session",
           "threads must be in [0, " + std::to_string(most_threads) + "], not " + std::to_string(options.threads));
    }
    state_.options = options;
  }

  [[nodiscard]] const session_options& options() const { return state_.options; }

  executor& executor_for(const compiled_program& program) {
    std::unique_ptr<executor>& known = executors_[&program];
    const int threads = state_.options.threads;
    if (!known)
      known = std::make_unique<executor>(program.tables, program.kernels, state_,
                                         threads > 0 ? threads : program.available_threads());
    return *known;
  }

 private:
  session_state state_;
  std::unordered_map<const compiled_program*, std::unique_ptr<executor>> executors_;
};

// The first placeholder that a program needs and the feeds lack, or else the first such run-time extent.
template <class Program, class... Fed> struct missing_feed {
  struct placeholder {
    static constexpr const char* chars = [] {
      for (int i = 0; i < Program::placeholders.size; ++i) {
        if (!any_of({(Fed::id == Program::placeholders.items[i].id)...})) return Program::placeholders.items[i].name;
      }
      return "";
    }();
  };

  struct dim {
    static constexpr const char* chars = [] {
      for (int i = 0; i < Program::symbols.size; ++i) {
        const char* name = unbound_name(*Program::symbols.items[i], {&value_of<shape_of<Fed>>...});
        if (*name != 0) return name;
      }
      return "";
    }();
  };
};

// The program for some fetches, if the placeholders Fed are enough to run it; or `invalid`.
template <class Fetches, class... Fed> constexpr auto runnable_program(Fetches fetches, mp::mp_list<Fed...>) {
  using program = decltype(plan::program_for(fetches));
  if constexpr (any_invalid<program, Fed...>) {
    return invalid{};
  } else if constexpr (missing_feed<program, Fed...>::placeholder::chars[0] != 0) {
    WEFT_DETAIL_REFUSE("run: a placeholder is not fed; add `placeholder = value`",
                       quoted<typename missing_feed<program, Fed...>::placeholder>);
  } else if constexpr (missing_feed<program, Fed...>::dim::chars[0] != 0) {
    WEFT_DETAIL_REFUSE("run: no feed has this run-time extent as an axis, so its size is unknown",
                       quoted<typename missing_feed<program, Fed...>::dim>);
  } else {
    return program{};
  }
}

template <class Placeholder, class Elements> input input_for(const Elements& given) {
  using declared = shape_of<Placeholder>;
  constexpr bool proved = is_static(value_of<declared>) && is_static(value_of<shape_of<Elements>>);
  constexpr const char* name = record_of<Placeholder>.op->label;
  input result{Placeholder::id, name, given.readable(), &value_of<declared>, proved, {}};
  for (int axis = 0; !proved && axis < declared::rank; ++axis) result.sizes[axis] = given.sizes[axis];
  return result;
}

}  // namespace weft::detail
