// What a session gives a back end to run one step.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <weft/plan/tables.hpp>

namespace weft::detail::kernel {

// The first failure in a step: of its earliest check, at the lowest position, whichever thread finds it.
class check_failure {
 public:
  struct finding {
    int check = none;
    index_t position = 0;
    dtype type = dtype::nothing;
    std::uint64_t left = 0, right = 0;
  };

  void report(const finding& found) {
    while (busy_.test_and_set(std::memory_order_acquire)) {
    }
    const bool earlier =
        found.check < first_.check || (found.check == first_.check && found.position < first_.position);
    if (first_.check == none || earlier) first_ = found;
    busy_.clear(std::memory_order_release);
  }

  [[nodiscard]] const finding& first() const { return first_; }

 private:
  std::atomic_flag busy_;
  finding first_;
};

// Bytes of scratch memory.
struct workspace {
  index_t shared = 0;
  index_t per_thread = 0;
};

struct launch {
  const plan::step* step;
  const index_t* sizes;                    // the values of the program's sizes in this run
  const plan::access* accesses = nullptr;  // the step's own
  const index_t* origins = nullptr;        // the offset of each of them
  std::byte* const* buffers = nullptr;
  std::byte* shared_scratch = nullptr;
  std::byte* thread_scratch = nullptr;
  index_t thread_scratch_bytes = 0;
  int threads = 1;
  check_failure* failure = nullptr;

  [[nodiscard]] const index_t* lengths() const { return sizes + step->first_size; }
  [[nodiscard]] const index_t* strides(int access) const {
    return lengths() + static_cast<index_t>(access + 1) * step->loops;
  }
  [[nodiscard]] const index_t* parameters() const { return sizes + step->first_parameter; }
  [[nodiscard]] const index_t* geometry() const { return sizes + step->first_geometry; }
  [[nodiscard]] std::byte* base(int access) const { return buffers[accesses[access].buffer]; }
  [[nodiscard]] std::byte* scratch_of(int thread) const { return thread_scratch + thread * thread_scratch_bytes; }

  [[nodiscard]] index_t span(int first_loop, int last_loop) const {
    index_t product = 1;
    for (int loop = first_loop; loop < last_loop; ++loop) product *= lengths()[loop];
    return product;
  }
  [[nodiscard]] index_t row_length() const { return span(0, step->row_loops); }
  [[nodiscard]] index_t rows() const { return span(step->row_loops, step->loops); }
};

// `need` reads only the step and the sizes, and never asks for less when they grow.
struct compiled {
  const void* code;
  void (*run)(const void* code, const launch&);
  workspace (*need)(const void* code, const launch&);
};

}  // namespace weft::detail::kernel
