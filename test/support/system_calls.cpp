#include "system_calls.hpp"

#include <array>
#include <atomic>
#include <cstddef>

#include "allocations.hpp"

#ifndef __has_feature
#define __has_feature(feature) 0  // NOLINT(bugprone-reserved-identifier)
#endif

#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !__has_feature(address_sanitizer)
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace {

std::atomic<long> locks{0}, releases{0};

enum request : unsigned char { allocates = 1, locks_something = 2 };

// From here on, any system call but the last kills the process.
void forbid_system_calls() {
  std::array<sock_filter, 4> rules{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP)}};
  const sock_fprog program{rules.size(), rules.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name,
// bugprone-macro-parentheses)
#define COUNT_CALLS(function, Lock)                                                            \
  extern "C" int function(Lock* lock) noexcept {                                               \
    static int (*real)(Lock*) = nullptr;                                                       \
    if (real == nullptr) real = reinterpret_cast<int (*)(Lock*)>(dlsym(RTLD_NEXT, #function)); \
    return ++locks, real(lock);                                                                \
  }
COUNT_CALLS(pthread_mutex_lock, pthread_mutex_t)
COUNT_CALLS(pthread_mutex_trylock, pthread_mutex_t)
COUNT_CALLS(pthread_rwlock_rdlock, pthread_rwlock_t)
COUNT_CALLS(pthread_rwlock_wrlock, pthread_rwlock_t)

extern "C" void __libc_free(void*);
extern "C" void free(void* memory) noexcept {
  releases += memory != nullptr ? 1 : 0;
  __libc_free(memory);
}
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name,
// bugprone-macro-parentheses)

std::string requests_of(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    forbid_system_calls();
    const long heap_before = allocations_so_far() + releases, locks_before = locks;
    work();
    _exit((allocations_so_far() + releases != heap_before ? allocates : 0) |
          (locks != locks_before ? locks_something : 0));
  }
  int ending = 0;
  if (waitpid(child, &ending, 0) != child) return "no child";
  if (WIFSIGNALED(ending))
    return WTERMSIG(ending) == SIGSYS ? "system call" : "signal " + std::to_string(WTERMSIG(ending));
  const int found = WEXITSTATUS(ending);
  return std::string((found & allocates) != 0 ? "allocation " : "") + ((found & locks_something) != 0 ? "lock" : "");
}

bool sees_locks_and_system_calls() { return prctl(PR_GET_SECCOMP) >= 0; }
#else
std::string requests_of(const std::function<void()>& work) {
  const long before = allocations_so_far();
  work();
  return allocations_so_far() != before ? "allocation " : "";
}

bool sees_locks_and_system_calls() { return false; }
#endif
