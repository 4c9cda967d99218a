// Zip archives, through libzip.
#pragma once

#include <zip.h>

#include <cstdio>
#include <exception>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <weft/files/detail/zlib_stream.hpp>

namespace weft::detail {

template <auto Release> struct released_by {
  void operator()(auto* object) const { Release(object); }
};

struct zip_problem : zip_error_t {
  zip_problem() : zip_error_t{} { zip_error_init(this); }
  zip_problem(const zip_problem&) = delete;
  zip_problem& operator=(const zip_problem&) = delete;
  ~zip_problem() { zip_error_fini(this); }
};

// Lets libzip read a file. An exception cannot pass through libzip, so it is kept for rethrow().
class zip_input {
 public:
  explicit zip_input(const input_file& file) : file_(file) {}

  [[nodiscard]] std::size_t size() const { return file_.size(); }

  zip_source_t* source() { return zip_source_function_create(&serve, this, nullptr); }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static zip_int64_t serve(void* user_data, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    auto& input = *static_cast<zip_input*>(user_data);
    try {
      return input.answer(data, length, command);
    } catch (...) {
      input.failure_ = std::current_exception();
      zip_error_set(&input.problem_, ZIP_ER_READ, EIO);
      return -1;
    }
  }

  zip_int64_t answer(void* data, zip_uint64_t length, zip_source_cmd_t command) {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&problem_, data, length);
      case ZIP_SOURCE_TELL:
        return static_cast<zip_int64_t>(position_);
      case ZIP_SOURCE_OPEN:
        position_ = 0;
        return 0;
      case ZIP_SOURCE_STAT: {
        auto& status = *static_cast<zip_stat_t*>(data);
        status.size = size();
        status.valid |= ZIP_STAT_SIZE;
        return sizeof status;
      }
      case ZIP_SOURCE_SEEK: {
        const zip_int64_t wanted = zip_source_seek_compute_offset(position_, size(), data, length, &problem_);
        if (wanted < 0) return -1;
        position_ = static_cast<std::size_t>(wanted);
        return 0;
      }
      case ZIP_SOURCE_READ: {
        const std::size_t count = std::min<std::size_t>(length, size() - position_);
        file_.read_at(position_, data, count);
        position_ += count;
        return static_cast<zip_int64_t>(count);
      }
      default:
        return 0;
    }
  }

  const input_file& file_;
  std::size_t position_ = 0;
  zip_problem problem_;
  std::exception_ptr failure_;
};

using zip_archive = std::unique_ptr<zip_t, released_by<zip_discard>>;
using zip_source_holder = std::unique_ptr<zip_source_t, released_by<zip_source_free>>;

// Null if it fails. The caller keeps its reference to the source.
inline zip_archive open_zip(const zip_source_holder& source, int flags, zip_problem& problem) {
  zip_archive archive(zip_open_from_source(source.get(), flags, &problem));
  if (archive) zip_source_keep(source.get());  // the archive has taken the first reference
  return archive;
}

class zip_reader {
 public:
  explicit zip_reader(const input_file& file) : from_(file.from()), input_(file) {
    from_.require(file.size() > 0, "it is empty");
    zip_problem problem;
    archive_ = open_zip(zip_source_holder(input_.source()), ZIP_RDONLY, problem);
    input_.rethrow();
    if (!archive_)
      from_.fail(std::string("it is cut short, corrupt or no zip archive: ") + zip_error_strerror(&problem));
  }

  [[nodiscard]] std::map<std::string, zip_uint64_t> members() const {
    std::map<std::string, zip_uint64_t> indices;
    for (zip_int64_t i = 0; i < zip_get_num_entries(archive_.get(), 0); ++i) {
      const char* const name = zip_get_name(archive_.get(), static_cast<zip_uint64_t>(i), 0);
      require(name != nullptr);
      indices[name] = static_cast<zip_uint64_t>(i);
    }
    return indices;
  }

  // The member's stated size, checked against the size of the archive.
  [[nodiscard]] std::size_t size_of(zip_uint64_t member, const origin& from) const {
    zip_stat_t status;
    require(zip_stat_index(archive_.get(), member, 0, &status) == 0);
    const bool stored = status.comp_method == ZIP_CM_STORE;
    from.require(stored || status.comp_method == ZIP_CM_DEFLATE, "it is compressed, and not with deflate");
    from.require(
        status.comp_size <= input_.size() && status.size <= status.comp_size * (stored ? 1 : max_deflate_ratio),
        "its stated size is more than the archive can hold");
    return status.size;
  }

  // The first `count` bytes. With `all`, the member must end there, and its checksum is compared too.
  void read(zip_uint64_t member, char* to, std::size_t count, bool all, const origin& from) const {
    const std::unique_ptr<zip_file_t, released_by<zip_fclose>> file(zip_fopen_index(archive_.get(), member, 0));
    require(file != nullptr);
    const auto read_some = [&](char* out, std::size_t max_count) {
      const zip_int64_t bytes_read = zip_fread(file.get(), out, std::min(max_count, max_zlib_bytes));
      input_.rethrow();
      if (bytes_read < 0) from.fail(std::string("it is corrupt: ") + zip_file_strerror(file.get()));
      return static_cast<std::size_t>(bytes_read);
    };
    for (std::size_t done = 0, bytes_read = 0; done < count; done += bytes_read) {
      bytes_read = read_some(to + done, count - done);
      from.require(bytes_read > 0, "it is cut short");
    }
    char more = 0;
    from.require(!all || read_some(&more, 1) == 0, "it is longer than the archive says");
  }

 private:
  void require(bool succeeded) const {
    input_.rethrow();
    if (!succeeded) from_.fail(zip_strerror(archive_.get()));
  }

  const origin& from_;
  zip_input input_;
  zip_archive archive_;
};

// Builds the archive in memory.
class zip_writer {
 public:
  explicit zip_writer(const origin& to) : file_(to), source_(zip_source_buffer_create(nullptr, 0, 0, nullptr)) {
    zip_problem problem;
    archive_ = open_zip(source_, ZIP_TRUNCATE, problem);
    if (!archive_) to.fail(zip_error_strerror(&problem));
  }

  // The two parts must last until `finish`.
  void add(const std::string& name, std::string_view head, std::string_view tail, bool compressed) {
    file_.require(name.find('\0') == std::string::npos && name.size() <= UINT16_MAX, "a name is too long or has a NUL");
    const zip_buffer_fragment_t parts[] = {{zlib_bytes(head.data()), head.size()},
                                           {zlib_bytes(tail.data()), tail.size()}};
    zip_source_t* const source = zip_source_buffer_fragment(archive_.get(), parts, tail.empty() ? 1 : 2, 0);
    require(source != nullptr);
    const zip_int64_t added = zip_file_add(archive_.get(), name.c_str(), source, ZIP_FL_ENC_GUESS);
    if (added < 0) zip_source_free(source);
    require(added >= 0);
    constexpr zip_uint32_t numpys_level = 6;
    require(zip_set_file_compression(archive_.get(), static_cast<zip_uint64_t>(added),
                                     compressed ? ZIP_CM_DEFLATE : ZIP_CM_STORE, compressed ? numpys_level : 0) == 0);
  }

  // Gives the archive to write(bytes), a part at a time.
  template <class Write> void finish(Write write) {
    // libzip writes nothing for an archive without members, where readers expect its closing record.
    if (zip_get_num_entries(archive_.get(), 0) == 0) return write("PK\5\6" + std::string(18, '\0'));
    zip_t* const closing = archive_.release();
    if (zip_close(closing) != 0) {
      archive_.reset(closing);
      require(false);
    }
    file_.require(zip_source_open(source_.get()) == 0, "libzip cannot read what it wrote");
    std::string part(std::size_t{1} << 20U, '\0');
    while (const zip_int64_t bytes_read = zip_source_read(source_.get(), part.data(), part.size())) {
      file_.require(bytes_read > 0, "libzip cannot read what it wrote");
      write(bytes_at(part.data(), static_cast<std::size_t>(bytes_read)));
    }
  }

 private:
  void require(bool succeeded) const {
    if (!succeeded) file_.fail(zip_strerror(archive_.get()));
  }

  const origin& file_;
  zip_source_holder source_;
  zip_archive archive_;
};

}  // namespace weft::detail
