// Watches what a piece of code asks of the C library and of the kernel.
#pragma once

#include <functional>
#include <string>

// Gives "" if `work` made no allocation, took no lock and made no system call, and otherwise what it did. It may run in
// a child process, so its effects may be lost.
std::string requests_of(const std::function<void()>& work);

// Only with glibc and seccomp, and without a sanitizer. It always sees allocations.
bool sees_locks_and_system_calls();
