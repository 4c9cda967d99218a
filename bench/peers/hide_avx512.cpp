// Makes the calling process see a processor without AVX-512, for peers that choose their kernels by `cpuid` and have no
// switch. Linux can make that instruction fault in one process, whose handler then answers for it.
#include <asm/prctl.h>
#include <cpuid.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace {

void allow_cpuid(bool allowed) {
  if (syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed ? 1 : 0) != 0) std::abort();
}

void answer_cpuid(int signal, siginfo_t* cause, void* context) {
  greg_t* const registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const auto* const code = reinterpret_cast<const unsigned char*>(registers[REG_RIP]);  // NOLINT(*-no-int-to-ptr)
  if (cause->si_code != SI_KERNEL || code[0] != 0x0F || code[1] != 0xA2) {
    static_cast<void>(std::signal(signal, SIG_DFL));  // a real fault, which now comes again
    return;
  }
  const auto leaf = static_cast<unsigned>(registers[REG_RAX]), subleaf = static_cast<unsigned>(registers[REG_RCX]);
  unsigned a = 0, b = 0, c = 0, d = 0;
  allow_cpuid(true);
  __cpuid_count(leaf, subleaf, a, b, c, d);
  allow_cpuid(false);
  if (leaf == 7 && subleaf == 0) {
    b &= ~(bit_AVX512F | bit_AVX512DQ | bit_AVX512IFMA | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL);
    c &= ~(bit_AVX512VBMI | bit_AVX512VBMI2 | bit_AVX512VNNI | bit_AVX512BITALG | bit_AVX512VPOPCNTDQ);
    constexpr unsigned vp2intersect = 1U << 8U;  // Clang has no name for it
    d &= ~(vp2intersect | bit_AVX512FP16);
  }
  if (leaf == 7 && subleaf == 1) a &= ~bit_AVX512BF16;
  registers[REG_RAX] = a, registers[REG_RBX] = b, registers[REG_RCX] = c, registers[REG_RDX] = d;
  registers[REG_RIP] += 2;
}

}  // namespace

// Threads that start later inherit it.
extern "C" void hide_avx512() {
  struct sigaction action{};
  action.sa_sigaction = answer_cpuid;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, nullptr);
  allow_cpuid(false);
}
