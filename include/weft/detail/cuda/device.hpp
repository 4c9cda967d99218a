// One session's use of a GPU: its stream, and the state that its kernels share.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <weft/core/session_options.hpp>
#include <weft/detail/cuda/allocation.hpp>
#include <weft/detail/cuda/block.hpp>
#include <weft/detail/cuda/error_flag.hpp>
#include <weft/detail/cuda/unique_handle.hpp>
#include <weft/detail/support/owned.hpp>

namespace weft::detail::cuda_backend {

// A few words to be written to the GPU's memory.
struct word_arguments {
  static constexpr int max_words = 32;
  std::uint64_t* to;
  int count;
  std::uint64_t words[max_words];
};

// Arguments are copied at the launch, so unlike a copy from the host this can be part of a CUDA graph.
template <class Arguments> WEFT_DETAIL_KERNEL store_words(WEFT_DETAIL_ARGUMENTS Arguments arguments) {
  if (thread_in_block() < arguments.count) arguments.to[thread_in_block()] = arguments.words[thread_in_block()];
}

// The handle and the plans of cuBLASLt or cuDNN.
class library {
 public:
  enum slot : std::uint8_t { blas_slot, dnn_slot, slots };

  virtual ~library() = default;
};

// Another library that has work in a device's stream.
class stream_borrower {
 public:
  // The host has waited for that work.
  virtual void after_wait() noexcept = 0;

 protected:
  ~stream_borrower() = default;
};

class device {
 public:
  static constexpr index_t workspace_bytes = index_t{64} << 20U;

  WEFT_DETAIL_COLD explicit device(const cuda_options& options) : options_(options) {
    const int count = count_devices();
    if (options_.device == -1) options_.device = current_device();
    if (options_.device < 0 || options_.device >= count) {
      fail("cuda",
           "there is no GPU " + std::to_string(options_.device) + "; this machine has " + std::to_string(count));
    }
    const device_scope on(options_.device);
    if (options.stream != nullptr) require_own(options.stream);
    // This stream waits for the default one, where callers usually fill their tensors.
    if (options.stream == nullptr) WEFT_DETAIL_CHECKED(cudaStreamCreate(owned_stream_.receive()));
    stream_ = options.stream != nullptr ? options.stream : owned_stream_.get();
    WEFT_DETAIL_CHECKED(cudaStreamCreateWithFlags(capture_stream_.receive(), cudaStreamNonBlocking));
    control_ = cuda_backend::allocate(sizeof(error_flag) + sizeof(unsigned));
    fill(control_.get(), 0xFF, sizeof(error_flag));
    fill(block_counter(), 0, sizeof(unsigned));
    error_flag unused{};
    wait(unused);
  }

  device(const device&) = delete;
  device& operator=(const device&) = delete;

  // A library's plans may hold memory and code on the GPU.
  ~device() {
    clean_up([&] {
      const device_scope on(options_.device);
      for (owned<library>& loaded : libraries_) loaded = {};
    });
  }

  [[nodiscard]] const cuda_options& options() const { return options_; }
  [[nodiscard]] cudaStream_t stream() const { return capturing_ ? capture_stream_.get() : stream_; }

  // For another library's work, which `wait` then waits for.
  cudaStream_t lend_stream(stream_borrower& borrower) {
    is_busy_ = true;
    borrower_ = &borrower;
    return stream();
  }

  // Counts the blocks of one launch that have finished their prologue, and is 0 again after it.
  [[nodiscard]] unsigned* block_counter() const {
    return reinterpret_cast<unsigned*>(control_.get() + sizeof(error_flag));
  }

  // For the next launch. `checks` is null unless it has some.
  error_guard next_guard(const plan::check_entry* checks = nullptr) {
    may_have_failed_ = may_have_failed_ || checks != nullptr;
    return {.flag = may_have_failed_ ? reinterpret_cast<error_flag*>(control_.get()) : nullptr,
            .launch = ++launches_,
            .checks = reinterpret_cast<std::uintptr_t>(checks)};
  }

  template <class Arguments>
  void launch_kernel(void (*function)(Arguments), const launch_config& config, Arguments& arguments) {
    is_busy_ = true;
    void* pointers[] = {&arguments};
    WEFT_DETAIL_CHECKED(cudaLaunchKernel(function, dim3(static_cast<unsigned>(config.blocks)),
                                         dim3(static_cast<unsigned>(config.threads)), pointers,
                                         static_cast<std::size_t>(config.shared_bytes), stream()));
  }

  // Either side may be the host's memory, which must then last until `wait`.
  void copy(void* to, const void* from, index_t bytes) {
    is_busy_ = true;
    WEFT_DETAIL_CHECKED(cudaMemcpyAsync(to, from, static_cast<std::size_t>(bytes), cudaMemcpyDefault, stream()));
  }

  void fill(void* to, int byte, index_t bytes) {
    is_busy_ = true;
    WEFT_DETAIL_CHECKED(cudaMemsetAsync(to, byte, static_cast<std::size_t>(bytes), stream()));
  }

  template <class Arguments = word_arguments> void store(void* to, const std::uint64_t* words, int count) {
    for (int first = 0; first < count; first += Arguments::max_words) {
      Arguments chunk{.to = static_cast<std::uint64_t*>(to) + first,
                      .count = min(count - first, Arguments::max_words),
                      .words = {}};
      for (int i = 0; i < chunk.count; ++i) chunk.words[i] = words[first + i];
      launch_kernel(&store_words<Arguments>, {.blocks = 1, .threads = Arguments::max_words}, chunk);
    }
  }

  // Waits for all that was launched. If a check failed, returns false with a copy of the error flag, and clears the
  // flag so that later launches run.
  bool wait(error_flag& flag) {
    if (may_have_failed_) copy(&flag, control_.get(), sizeof flag);
    if (is_busy_) WEFT_DETAIL_CHECKED(cudaStreamSynchronize(stream_));
    const bool has_failed = may_have_failed_ && !flag.is_clear();
    become_idle();
    if (!has_failed) return true;
    may_have_failed_ = true;  // for `abandon`, if the flag cannot be cleared here
    fill(control_.get(), 0xFF, sizeof(error_flag));
    may_have_failed_ = false;
    return false;
  }

  // Waits, and forgets any failure.
  void abandon() noexcept {
    if (may_have_failed_) ignore_status(cudaMemsetAsync(control_.get(), 0xFF, sizeof(error_flag), stream_));
    if (is_busy_) ignore_status(cudaStreamSynchronize(stream_));
    become_idle();
  }

  // Since the last wait.
  [[nodiscard]] std::uint64_t launches() const { return launches_; }
  [[nodiscard]] bool may_have_failed() const { return may_have_failed_; }

  // Captures what `work` launches as a graph, and runs none of it. That takes another stream, since the session's may
  // be the legacy stream, which cannot be captured.
  //
  // Returns false if that fails, with all as it was before. In every mode of capture, it is enough that another thread
  // waits for the whole GPU. CUDA's libraries report that as any error, so none is passed on: a real one comes again
  // when the caller runs `work` itself.
  bool try_capture(unique_handle<cudaGraphExec_t>& executable, const auto& work) {
    const std::uint64_t launches_before = launches_;
    const bool may_have_failed_before = may_have_failed_;
    try {
      capture(executable, work);
      return true;
    } catch (const error&) {
      launches_ = launches_before;
      may_have_failed_ = may_have_failed_before;
      return false;
    }
  }

  void replay(cudaGraphExec_t graph, bool has_checks) {
    is_busy_ = true;
    may_have_failed_ = may_have_failed_ || has_checks;
    WEFT_DETAIL_CHECKED(cudaGraphLaunch(graph, stream_));
  }

  // A library is set up on first use, because loading one takes seconds.
  template <class Library> Library& use() {
    is_busy_ = true;
    owned<library>& loaded = libraries_[Library::index];
    if (!workspace_) workspace_ = cuda_backend::allocate(workspace_bytes);
    if (!loaded) {
      loaded = owned<library>(new Library());
      [[maybe_unused]] static const bool once = (add_exit_handler(), true);  // before the library's own
    }
    return static_cast<Library&>(*loaded);
  }

  [[nodiscard]] std::byte* workspace() const { return workspace_.get(); }

 private:
  static void destroy(cudaStream_t stream) { ignore_status(cudaStreamDestroy(stream)); }

  // Older toolkits cannot tell, and the first launch fails.
  void require_own([[maybe_unused]] cudaStream_t stream) const {
#if CUDART_VERSION >= 12080
    int owner = options_.device;
    ignore_status(cudaStreamGetDevice(stream, &owner));
    if (owner == options_.device) return;
    fail("cuda", "the stream is on GPU " + std::to_string(owner) + ", but the session is on GPU " +
                     std::to_string(options_.device));
#endif
  }

  void become_idle() noexcept {
    is_busy_ = may_have_failed_ = false;
    launches_ = 0;
    if (borrower_ != nullptr) std::exchange(borrower_, nullptr)->after_wait();
  }

  void capture(unique_handle<cudaGraphExec_t>& executable, const auto& work) {
    unique_handle<cudaGraph_t> graph([](cudaGraph_t handle) { ignore_status(cudaGraphDestroy(handle)); });
    cudaGraph_t* const captured = graph.receive();
    WEFT_DETAIL_CHECKED(cudaStreamBeginCapture(capture_stream_.get(), cudaStreamCaptureModeRelaxed));
    capturing_ = true;
    try {
      work();
    } catch (...) {
      capturing_ = false;
      ignore_status(cudaStreamEndCapture(capture_stream_.get(), captured));
      throw;
    }
    capturing_ = false;
    WEFT_DETAIL_CHECKED(cudaStreamEndCapture(capture_stream_.get(), captured));
    WEFT_DETAIL_CHECKED(cudaGraphInstantiateWithFlags(executable.receive(), graph.get(), 0));
  }

  cuda_options options_;
  unique_handle<cudaStream_t> owned_stream_{&destroy}, capture_stream_{&destroy};
  cudaStream_t stream_ = nullptr;
  memory_block control_;  // the error flag, then the block counter
  memory_block workspace_;
  owned<library> libraries_[library::slots];
  stream_borrower* borrower_ = nullptr;
  std::uint64_t launches_ = 0;
  bool is_busy_ = false, may_have_failed_ = false, capturing_ = false;
};

}  // namespace weft::detail::cuda_backend
