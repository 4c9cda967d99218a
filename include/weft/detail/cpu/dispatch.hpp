// Chooses among the builds of a portable file, when the program starts. cmake/weft-isolate.cmake writes the file that
// includes this.
#pragma once

#include <cstdlib>
#include <cstring>
#include <weft/core/error.hpp>
#include <weft/detail/support/arithmetic.hpp>
#include <weft/detail/support/list_view.hpp>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace weft::detail::cpu_backend {

using any_function = void (*)();

// Those of cmake/weft-compiled.cmake. Each includes the one before.
WEFT_DETAIL_LOCAL inline constexpr const char* set_names[] = {"sse2", "avx2", "avx512", "avx512_vnni"};

// Its place among them, or `none`.
inline int level_of(const char* set) {
  int level = 0;
  for (const char* name : set_names) {
    if (std::strcmp(name, set) == 0) return level;
    ++level;
  }
  return none;
}

// Unlike xsimd 8, the builtin also asks whether the system saves the wide registers.
inline int machine_level() {
#ifdef __x86_64__
  __builtin_cpu_init();
  unsigned unused = 0, features = 0;  // older compilers' builtin does not know F16C
  const bool has_f16c = __get_cpuid(1, &unused, &unused, &features, &unused) != 0 && (features & bit_F16C) != 0;
  if (!has_f16c || !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2"))
    return level_of("sse2");
  if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512cd") ||
      !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512vl"))
    return level_of("avx2");
  return level_of(__builtin_cpu_supports("avx512vnni") ? "avx512_vnni" : "avx512");
#else
  return none;
#endif
}

// The addresses from `first` to `end`, where the linker has put them.
struct constructor_list {
  const any_function *first, *end;
};

struct portable_build {
  const char* set;
  list_view<any_function> functions;
  list_view<constructor_list> constructors;  // of the file's globals, which only the chosen build may run
};

class dispatcher {
 public:
  // The builds are in the order of set_names.
  constexpr explicit dispatcher(list_view<portable_build> builds) : builds_(builds) {}

  // Points the entries at the functions of the best build. They stay as they are if none may run.
  void choose(any_function* entries) {
    const char* const given = std::getenv("WEFT_INSTRUCTION_SET");  // NOLINT(concurrency-mt-unsafe)
    const int allowed = given == nullptr || *given == 0 ? machine_level() : level_of(given);
    is_misspelled_ = allowed == none;
    for (const portable_build& build : builds_) {
      if (level_of(build.set) <= allowed && level_of(build.set) <= machine_level()) chosen_ = &build;
    }
    if (chosen_ == nullptr) return;
    for (const any_function function : chosen_->functions) *entries++ = function;
  }

  void construct_globals() const {
    if (chosen_ == nullptr) return;
    for (const constructor_list& list : chosen_->constructors) {
      for (const any_function* construct = list.first; construct != list.end; ++construct) (*construct)();
    }
  }

  // What a call does if no build may run. Failing at the start would end the host of a plug-in.
  [[noreturn]] void refuse() const {
    if (is_misspelled_)
      fail("portable", "the environment variable WEFT_INSTRUCTION_SET must be sse2, avx2, avx512 or avx512_vnni");
    fail("portable", message() << "this function needs " << builds_[0].set
                               << ", which the processor lacks or WEFT_INSTRUCTION_SET rules out");
  }

 private:
  list_view<portable_build> builds_;
  const portable_build* chosen_ = nullptr;
  bool is_misspelled_ = false;
};

}  // namespace weft::detail::cpu_backend
