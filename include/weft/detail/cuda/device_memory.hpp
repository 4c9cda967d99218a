// A session's memory space on a GPU.
#pragma once

#include <weft/detail/cuda/device.hpp>
#include <weft/detail/exec/failure_text.hpp>
#include <weft/detail/exec/memory_space.hpp>

namespace weft::detail::cuda_backend {

class cuda_memory final : public exec::device_memory {
 public:
  cuda_backend::device device;

  explicit cuda_memory(const cuda_options& options) : device(options) {}

  [[nodiscard]] owned<exec::device_memory> fork() const override {
    cuda_options options = device.options();
    options.stream = nullptr;
    return owned<exec::device_memory>(new cuda_memory(options));
  }

  void* enter() override { return enter_device(device.options().device); }

  // After an exception, kernels may still be using the caller's memory.
  void leave(void* before) noexcept override {
    device.abandon();
    leave_device(static_cast<CUcontext>(before));
  }

  memory_block allocate(index_t bytes) override { return cuda_backend::allocate(bytes); }
  void copy(void* to, const void* from, index_t bytes) override { device.copy(to, from, bytes); }
  void clear(void* to, index_t bytes) override { device.fill(to, 0, bytes); }

  void store(void* to, index_t value) override {
    const auto word = static_cast<std::uint64_t>(value);
    device.store(to, &word, 1);
  }

  void synchronize() override {
    synchronize_or([](const plan::check_entry&) {});
  }

  // Calls before_throwing(check) if one has failed.
  void synchronize_or(const auto& before_throwing) {
    error_flag found{};
    if (device.wait(found)) return;
    const kernel::check_failure::finding first = found.first();
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the GPU hands back an address that it was given
    const plan::check_entry& check = reinterpret_cast<const plan::check_entry*>(found.checks)[first.check];
    before_throwing(check);
    fail(check.operation, exec::failure_text(check, first));
  }
};

}  // namespace weft::detail::cuda_backend
