// Runs a kernel's threads as fibers. Blocks, warps and threads come in shuffled order, and each goes as far as it can
// before the next one starts, so a missing barrier shows.
#include <algorithm>
#include <array>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <numeric>
#include <random>
#include <vector>
#include <weft/detail/cuda/block.hpp>

#include "internals.hpp"

// These exist only under AddressSanitizer, which must be told when the stack changes.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" __attribute__((weak)) void __sanitizer_start_switch_fiber(void**, const void*, std::size_t);
extern "C" __attribute__((weak)) void __sanitizer_finish_switch_fiber(void*, const void**, std::size_t*);
// NOLINTEND(bugprone-reserved-identifier)

namespace weft::detail::cuda_backend {
shared_unit shared_units[simulator::max_shared_bytes / sizeof(shared_unit)];
}

namespace simulator {
namespace {

namespace context = boost::context;

constexpr unsigned warp_size = 32;

struct stack_range {
  const void* bottom = nullptr;
  std::size_t bytes = 0;
};

// `from` learns the stack that has switched back to this one.
void switch_to(context::fiber& other, stack_range to, stack_range* from) {
  void* fake_stack = nullptr;
  if (__sanitizer_start_switch_fiber != nullptr) __sanitizer_start_switch_fiber(&fake_stack, to.bottom, to.bytes);
  other = std::move(other).resume();
  if (__sanitizer_finish_switch_fiber != nullptr)
    __sanitizer_finish_switch_fiber(fake_stack, &from->bottom, &from->bytes);
}

enum class pause { ended, for_warp, for_block };

// A fiber that runs the same thread of every block.
class fiber_thread {
 public:
  const std::function<void()>* kernel = nullptr;
  pause state = pause::ended;
  source_line waiting_at{};
  std::uint64_t shuffle_word = 0;

  fiber_thread() {
    context::protected_fixedsize_stack stacks(std::size_t{1} << 20U);
    const context::stack_context stack = stacks.allocate();
    stack_ = {static_cast<char*>(stack.sp) - stack.size, stack.size};
    fiber_ = context::fiber(std::allocator_arg, context::preallocated(stack.sp, stack.size, stack), stacks,
                            [this](context::fiber&& scheduler) -> context::fiber { serve(std::move(scheduler)); });
  }

  void resume() {
    stack_range unused;
    switch_to(fiber_, stack_, &unused);
  }

  void wait(pause reason, source_line where) {
    state = reason;
    waiting_at = where;
    switch_to(scheduler_, scheduler_stack_, &scheduler_stack_);
  }

  [[nodiscard]] bool waits_with(const fiber_thread& other) const {
    return state == other.state && waiting_at.line == other.waiting_at.line;
  }

 private:
  [[noreturn]] void serve(context::fiber&& scheduler) {
    if (__sanitizer_finish_switch_fiber != nullptr)
      __sanitizer_finish_switch_fiber(nullptr, &scheduler_stack_.bottom, &scheduler_stack_.bytes);
    scheduler_ = std::move(scheduler);
    for (;;) {
      (*kernel)();
      wait(pause::ended, {"the kernel's end", 0});
    }
  }

  context::fiber fiber_, scheduler_;
  stack_range stack_, scheduler_stack_;
};

// Never destroyed, because a fiber's destructor unwinds its stack.
fiber_thread& thread_at(unsigned thread) {
  static std::array<fiber_thread*, 1024> all{};
  if (all.at(thread) == nullptr) all[thread] = new fiber_thread;
  return *all[thread];
}

std::array<std::uint64_t, warp_size> exchanged;

std::string text_of(source_line where) {
  const char* const slash = std::strrchr(where.file, '/');
  return (slash != nullptr ? slash + 1 : where.file) + (":" + std::to_string(where.line));
}

std::vector<unsigned> shuffled(unsigned count) {
  static std::mt19937 random(1);
  std::vector<unsigned> order(count);
  std::iota(order.begin(), order.end(), 0U);
  std::shuffle(order.begin(), order.end(), random);
  return order;
}

void require_together(unsigned first, unsigned count, unsigned step) {
  for (unsigned thread = first; thread < first + count; thread += step) {
    if (thread_at(thread).waits_with(thread_at(first))) continue;
    stop("threads that must meet are at " + text_of(thread_at(first).waiting_at) + " and at " +
         text_of(thread_at(thread).waiting_at));
  }
}

// Runs a warp until it ends or reaches a barrier of the whole block.
void run_warp(unsigned first) {
  do {
    for (const unsigned lane : shuffled(warp_size)) {
      threadIdx.x = first + lane;
      thread_at(threadIdx.x).resume();
    }
    require_together(first, warp_size, 1);
    for (unsigned lane = 0; lane < warp_size; ++lane) exchanged[lane] = thread_at(first + lane).shuffle_word;
  } while (thread_at(first).state == pause::for_warp);
}

void run_block(unsigned threads) {
  do {
    for (const unsigned warp : shuffled(threads / warp_size)) run_warp(warp * warp_size);
    require_together(0, threads, warp_size);
  } while (thread_at(0).state == pause::for_block);
}

void barrier(pause reason, source_line where) {
  if (threadIdx.x == 0 && blockIdx.x == 0) observed.barriers.insert(text_of(where));
  if (settings.removed_barrier.empty() || settings.removed_barrier != text_of(where))
    thread_at(threadIdx.x).wait(reason, where);
}

}  // namespace

void stop(const std::string& cause) {
  std::cerr << "simulator: " << cause << '\n';
  std::abort();
}

const std::uint64_t* exchange_in_warp(unsigned mask, std::uint64_t word, source_line where) {
  if (mask != ~0U) stop("only whole warps are simulated, at " + text_of(where));
  fiber_thread& thread = thread_at(threadIdx.x);
  thread.shuffle_word = word;
  thread.wait(pause::for_warp, where);
  return exchanged.data();
}

void run_grid(const std::function<void()>& thread, unsigned blocks, unsigned threads, std::size_t shared_bytes) {
  if (threads % warp_size != 0) stop("only whole warps are simulated");
  auto* const shared = reinterpret_cast<char*>(weft::detail::cuda_backend::shared_units);
  ASAN_POISON_MEMORY_REGION(shared, max_shared_bytes);
  ASAN_UNPOISON_MEMORY_REGION(shared, shared_bytes);
  gridDim.x = blocks;
  blockDim.x = threads;
  for (unsigned i = 0; i < threads; ++i) thread_at(i).kernel = &thread;
  for (const unsigned block : shuffled(blocks)) {
    blockIdx.x = block;
    fill_with_garbage(shared, shared_bytes);
    run_block(threads);
  }
}

}  // namespace simulator

// NOLINTBEGIN(bugprone-reserved-identifier)
void __syncthreads(simulator::source_line where) { simulator::barrier(simulator::pause::for_block, where); }
void __syncwarp(simulator::source_line where) { simulator::barrier(simulator::pause::for_warp, where); }

unsigned __ballot_sync(unsigned mask, bool vote, simulator::source_line where) {
  const std::uint64_t* const votes = simulator::exchange_in_warp(mask, vote ? 1 : 0, where);
  unsigned bits = 0;
  for (unsigned lane = 0; lane < simulator::warp_size; ++lane) bits |= static_cast<unsigned>(votes[lane]) << lane;
  return bits;
}
// NOLINTEND(bugprone-reserved-identifier)
