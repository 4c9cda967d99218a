// Starts a program on Arm's MPS2 board with a Cortex-M4, which qemu has as mps2-an386. Text and the exit status reach
// the host by semihosting. At the end it reports how deep the stack has been.
#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <string_view>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, performance-no-int-to-ptr)
extern "C" {
// From board.ld.
extern std::uint32_t data_in_flash[], data_start[], data_end[], zeros_start[], zeros_end[], stack_top[];
extern void (*constructors_start[])(), (*constructors_end[])();
int program() __asm__("main");  // which C++ cannot call by its name
int _write(int, const char* text, int length);
[[noreturn]] void reset();
}

namespace {

enum class request : std::uint8_t { write_character = 0x03, exit = 0x18 };

void ask_host([[maybe_unused]] request what, [[maybe_unused]] std::uintptr_t argument) {
#ifdef __arm__
  __asm__ volatile("mov r0, %0\n mov r1, %1\n bkpt 0xab"
                   :
                   : "r"(static_cast<int>(what)), "r"(argument)
                   : "r0", "r1", "memory");
#endif
}

[[noreturn]] void stop(bool succeeded) {
  constexpr std::uintptr_t application_exit = 0x20026, run_time_error = 0x20023;
  for (;;) ask_host(request::exit, succeeded ? application_exit : run_time_error);
}

void print(std::string_view text) {
  for (const char& c : text) ask_host(request::write_character, reinterpret_cast<std::uintptr_t>(&c));
}

void fault() { stop(false); }

struct vector_table {
  std::uint32_t* stack;
  std::array<void (*)(), 3> handlers;
};
[[gnu::section(".vectors"), gnu::used]] const vector_table vectors{stack_top, {reset, fault, fault}};

// Apart from `reset`, which must not touch the floating-point unit before it is on.
[[noreturn, gnu::noinline]] void run() {
  constexpr std::uint32_t unused_word = 0xA5A5A5A5;
  std::copy_n(data_in_flash, data_end - data_start, data_start);
  std::fill(zeros_start, zeros_end, 0);
  std::fill(zeros_end, static_cast<std::uint32_t*>(__builtin_frame_address(0)) - 64, unused_word);
  std::for_each(constructors_start, constructors_end, [](void (*construct)()) { construct(); });
  const int status = program();
  const auto depth =
      4 * (stack_top - std::find_if(zeros_end, stack_top, [](std::uint32_t word) { return word != unused_word; }));
  std::array<char, 12> digits{};
  print("stack: ");
  print({digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), depth).ptr});
  print(" bytes\n");
  stop(status == 0);
}

}  // namespace

int _write(int, const char* text, int length) {
  print({text, text + length});
  return length;
}

void reset() {
  auto* const coprocessor_access = reinterpret_cast<volatile std::uint32_t*>(0xE000ED88);
  *coprocessor_access = *coprocessor_access | 0xFU << 20U;  // turns the floating-point unit on
#ifdef __arm__
  __asm__ volatile("dsb\n isb" ::: "memory");
#endif
  run();
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, performance-no-int-to-ptr)
