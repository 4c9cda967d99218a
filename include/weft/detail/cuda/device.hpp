// One session's use of a GPU: its stream, and the state that its kernels share.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <weft/core/session_options.hpp>
#include <weft/detail/cuda/allocation.hpp>
#include <weft/detail/cuda/block.hpp>
#include <weft/detail/cuda/error_flag.hpp>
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

class device {
 public:
  static constexpr index_t workspace_bytes = index_t{64} << 20U;

  WEFT_DETAIL_COLD explicit device(const cuda_options& options) : options_(options) {
    const int count = count_devices();
    if (options_.device == -1) WEFT_DETAIL_CHECKED(cudaGetDevice(&options_.device));
    if (options_.device < 0 || options_.device >= count) {
      fail("cuda",
           "there is no GPU " + std::to_string(options_.device) + "; this machine has " + std::to_string(count));
    }
    const struct restore {
      int device;
      ~restore() { ignore_status(cudaSetDevice(device)); }
    } previous{make_current(options_.device)};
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

  [[nodiscard]] const cuda_options& options() const { return options_; }
  [[nodiscard]] cudaStream_t stream() const { return capturing_ ? capture_stream_.get() : stream_; }

  // For another library's work, which `wait` then waits for.
  cudaStream_t lend_stream() {
    is_busy_ = true;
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
    const bool reads_flag = std::exchange(may_have_failed_, false);
    launches_ = 0;
    if (reads_flag) copy(&flag, control_.get(), sizeof flag);
    if (std::exchange(is_busy_, false)) WEFT_DETAIL_CHECKED(cudaStreamSynchronize(stream_));
    if (!reads_flag || flag.is_clear()) return true;
    fill(control_.get(), 0xFF, sizeof(error_flag));
    return false;
  }

  // Waits, and forgets any failure.
  void abandon() noexcept {
    if (std::exchange(may_have_failed_, false))
      ignore_status(cudaMemsetAsync(control_.get(), 0xFF, sizeof(error_flag), stream_));
    if (std::exchange(is_busy_, false)) ignore_status(cudaStreamSynchronize(stream_));
    launches_ = 0;
  }

  // Since the last wait.
  [[nodiscard]] std::uint64_t launches() const { return launches_; }
  [[nodiscard]] bool may_have_failed() const { return may_have_failed_; }

  // Captures what `work` launches as a graph, and runs none of it. That takes another stream, since the session's may
  // be the legacy stream, which cannot be captured.
  void capture(unique_handle<cudaGraphExec_t>& executable, const auto& work) {
    unique_handle<cudaGraph_t> graph([](cudaGraph_t handle) { ignore_status(cudaGraphDestroy(handle)); });
    WEFT_DETAIL_CHECKED(cudaStreamBeginCapture(capture_stream_.get(), cudaStreamCaptureModeRelaxed));
    capturing_ = true;
    try {
      work();
    } catch (...) {
      capturing_ = false;
      ignore_status(cudaStreamEndCapture(capture_stream_.get(), graph.receive()));
      throw;
    }
    capturing_ = false;
    WEFT_DETAIL_CHECKED(cudaStreamEndCapture(capture_stream_.get(), graph.receive()));
    WEFT_DETAIL_CHECKED(cudaGraphInstantiateWithFlags(executable.receive(), graph.get(), 0));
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
    if (!loaded) loaded = owned<library>(new Library());
    return static_cast<Library&>(*loaded);
  }

  [[nodiscard]] std::byte* workspace() const { return workspace_.get(); }

 private:
  static void destroy(cudaStream_t stream) { ignore_status(cudaStreamDestroy(stream)); }

  cuda_options options_;
  unique_handle<cudaStream_t> owned_stream_{&destroy}, capture_stream_{&destroy};
  cudaStream_t stream_ = nullptr;
  memory_block control_;  // the error flag, then the block counter
  memory_block workspace_;
  owned<library> libraries_[library::slots];
  std::uint64_t launches_ = 0;
  bool is_busy_ = false, may_have_failed_ = false, capturing_ = false;
};

}  // namespace weft::detail::cuda_backend
