// One session's use of a GPU: its stream, and the state that its kernels share.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <weft/core/cuda_options.hpp>
#include <weft/detail/cuda/allocation.hpp>
#include <weft/detail/cuda/block.hpp>
#include <weft/detail/cuda/error_flag.hpp>
#include <weft/detail/support/owned.hpp>

namespace weft::detail::cuda_backend {

struct word_arguments {
  static constexpr int most = 32;
  std::uint64_t* to;
  int count;
  std::uint64_t words[most];
};

// Arguments are copied at the launch, so unlike a copy from the host this can be part of a graph.
template <class Arguments> WEFT_DETAIL_KERNEL store_words(WEFT_DETAIL_ARGUMENTS Arguments given) {
  if (thread_number() < given.count) given.to[thread_number()] = given.words[thread_number()];
}

// The handle and the plans of cuBLASLt or cuDNN.
class library {
 public:
  virtual ~library() = default;
};

class device {
 public:
  static constexpr index_t workspace_bytes = index_t{64} << 20U;

  WEFT_DETAIL_COLD explicit device(const cuda_options& given) : options_(given) {
    const int count = count_devices();
    if (options_.device == -1) WEFT_DETAIL_CHECKED(cudaGetDevice(&options_.device));
    if (options_.device < 0 || options_.device >= count) {
      fail("cuda",
           "there is no GPU " + std::to_string(options_.device) + "; this machine has " + std::to_string(count));
    }
    const struct restore {
      int device;
      ~restore() { tolerate(cudaSetDevice(device)); }
    } before{switch_to(options_.device)};
    // This stream waits for the default one, where callers usually fill their tensors.
    if (given.stream == nullptr) WEFT_DETAIL_CHECKED(cudaStreamCreate(own_stream_.receive()));
    stream_ = given.stream != nullptr ? given.stream : own_stream_.get();
    WEFT_DETAIL_CHECKED(cudaStreamCreateWithFlags(recording_stream_.receive(), cudaStreamNonBlocking));
    common_ = cuda_backend::allocate(sizeof(verdict) + sizeof(unsigned));
    fill(common_.get(), 0xFF, sizeof(verdict));
    fill(ticket(), 0, sizeof(unsigned));
    verdict unused{};
    wait(unused);
  }

  [[nodiscard]] const cuda_options& options() const { return options_; }
  [[nodiscard]] cudaStream_t stream() const { return recording_ ? recording_stream_.get() : stream_; }

  // For another library's work, which `wait` then waits for.
  cudaStream_t lend_stream() {
    is_busy_ = true;
    return stream();
  }

  // Counts the blocks of one launch, and is 0 again after it.
  [[nodiscard]] unsigned* ticket() const { return reinterpret_cast<unsigned*>(common_.get() + sizeof(verdict)); }

  // For the next launch. `checks` is null unless it has some.
  watch next_watch(const plan::check_entry* checks = nullptr) {
    may_have_failed_ = may_have_failed_ || checks != nullptr;
    return {may_have_failed_ ? reinterpret_cast<verdict*>(common_.get()) : nullptr, ++launches_,
            reinterpret_cast<std::uintptr_t>(checks)};
  }

  template <class Arguments> void start(void (*kernel)(Arguments), const grid& size, Arguments& arguments) {
    is_busy_ = true;
    void* all[] = {&arguments};
    WEFT_DETAIL_CHECKED(cudaLaunchKernel(kernel, dim3(static_cast<unsigned>(size.blocks)),
                                         dim3(static_cast<unsigned>(size.threads)), all,
                                         static_cast<std::size_t>(size.shared_bytes), stream()));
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
    for (int first = 0; first < count; first += Arguments::most) {
      Arguments some{static_cast<std::uint64_t*>(to) + first, min(count - first, Arguments::most), {}};
      for (int i = 0; i < some.count; ++i) some.words[i] = words[first + i];
      start(&store_words<Arguments>, {1, Arguments::most}, some);
    }
  }

  // Until all that was started has ended. Returns false, with the verdict, if a check failed; the next launch then runs
  // again.
  bool wait(verdict& found) {
    const bool asks = std::exchange(may_have_failed_, false);
    launches_ = 0;
    if (asks) copy(&found, common_.get(), sizeof found);
    if (std::exchange(is_busy_, false)) WEFT_DETAIL_CHECKED(cudaStreamSynchronize(stream_));
    if (!asks || found.is_clear()) return true;
    fill(common_.get(), 0xFF, sizeof(verdict));
    return false;
  }

  // Waits, and forgets any failure.
  void abandon() noexcept {
    if (std::exchange(may_have_failed_, false))
      tolerate(cudaMemsetAsync(common_.get(), 0xFF, sizeof(verdict), stream_));
    if (std::exchange(is_busy_, false)) tolerate(cudaStreamSynchronize(stream_));
    launches_ = 0;
  }

  // Since the last wait.
  [[nodiscard]] std::uint64_t launches() const { return launches_; }
  [[nodiscard]] bool may_have_failed() const { return may_have_failed_; }

  // Turns what `work` starts into a graph, and runs none of it. The session's own stream may be one that cannot record.
  void node_info(held<cudaGraphExec_t>& into, const auto& work) {
    held<cudaGraph_t> graph([](cudaGraph_t own) { tolerate(cudaGraphDestroy(own)); });
    WEFT_DETAIL_CHECKED(cudaStreamBeginCapture(recording_stream_.get(), cudaStreamCaptureModeRelaxed));
    recording_ = true;
    try {
      work();
    } catch (...) {
      recording_ = false;
      tolerate(cudaStreamEndCapture(recording_stream_.get(), graph.receive()));
      throw;
    }
    recording_ = false;
    WEFT_DETAIL_CHECKED(cudaStreamEndCapture(recording_stream_.get(), graph.receive()));
    WEFT_DETAIL_CHECKED(cudaGraphInstantiateWithFlags(into.receive(), graph.get(), 0));
  }

  void replay(cudaGraphExec_t graph, bool has_checks) {
    is_busy_ = true;
    may_have_failed_ = may_have_failed_ || has_checks;
    WEFT_DETAIL_CHECKED(cudaGraphLaunch(graph, stream_));
  }

  // Each is made on first use, because loading one takes seconds.
  template <class Library> Library& use() {
    is_busy_ = true;
    owned<library>& own = libraries_[Library::number];
    if (!workspace_) workspace_ = cuda_backend::allocate(workspace_bytes);
    if (!own) own = owned<library>(new Library());
    return static_cast<Library&>(*own);
  }

  [[nodiscard]] std::byte* workspace() const { return workspace_.get(); }

 private:
  static void destroy(cudaStream_t stream) { tolerate(cudaStreamDestroy(stream)); }

  cuda_options options_;
  held<cudaStream_t> own_stream_{&destroy}, recording_stream_{&destroy};
  cudaStream_t stream_ = nullptr;
  memory_block common_, workspace_;
  owned<library> libraries_[2];
  std::uint64_t launches_ = 0;
  bool is_busy_ = false, may_have_failed_ = false, recording_ = false;
};

}  // namespace weft::detail::cuda_backend
