#pragma once

#include <sys/mman.h>
#include <sys/stat.h>

#include <filesystem>
#include <string_view>
#include <weft/files/descriptor.hpp>

namespace weft::detail {

// A whole file as bytes. Only the pages that are used are read.
class mapped_file {
 public:
  mapped_file(const std::filesystem::path& path, const char* operation) : from_{operation, path.string()} {
    const descriptor file(
        ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));  // or a pipe would wait for a writer
    struct stat status{};
    if (!file || ::fstat(file.get(), &status) != 0) from_.fail_with_errno("opened");
    from_.require(!S_ISDIR(status.st_mode), "it is a folder, not a file");
    from_.require(S_ISREG(status.st_mode), "it is not a regular file");
    size_ = static_cast<std::size_t>(status.st_size);
    if (size_ == 0) return;
    first_ = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (first_ == MAP_FAILED) from_.fail_with_errno("mapped");
  }

  mapped_file(const mapped_file&) = delete;
  mapped_file& operator=(const mapped_file&) = delete;
  ~mapped_file() {
    if (size_ > 0) ::munmap(first_, size_);
  }

  [[nodiscard]] std::string_view bytes() const { return {static_cast<const char*>(first_), size_}; }
  [[nodiscard]] const origin& from() const { return from_; }

 private:
  origin from_;
  void* first_ = nullptr;
  std::size_t size_ = 0;
};

// What a clone without Git LFS holds in place of a large file.
inline void refuse_pointer_file(std::string_view bytes, const origin& from) {
  from.require(!bytes.starts_with("version https://git-lfs"), "it is a Git LFS pointer; run git lfs pull");
}

}  // namespace weft::detail
