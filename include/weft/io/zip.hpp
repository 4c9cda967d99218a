// Zip archives in memory, through libzip.
#pragma once

#include <zip.h>

#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <weft/files/compression.hpp>

namespace weft::detail {

template <auto Release> struct released_by {
  void operator()(auto* object) const { Release(object); }
};

// libzip reads the bytes in place.
class zip_archive {
 public:
  zip_archive(std::string_view bytes, int flags, const origin& file) : file_(file) {
    zip_error_t problem;
    zip_error_init(&problem);
    const std::unique_ptr<zip_error_t, released_by<zip_error_fini>> finish(&problem);
    source_.reset(zip_source_buffer_create(bytes.data(), bytes.size(), 0, &problem));
    if (source_) archive_.reset(zip_open_from_source(source_.get(), flags, &problem));
    if (!archive_)
      file.fail(std::string("it is cut short, corrupt or no zip archive: ") + zip_error_strerror(&problem));
    zip_source_keep(source_.get());  // the archive has taken the first reference
  }

 protected:
  void require(bool succeeded) const {
    if (!succeeded) file_.fail(zip_strerror(archive_.get()));
  }

  const origin& file_;
  std::unique_ptr<zip_source_t, released_by<zip_source_free>> source_;
  std::unique_ptr<zip_t, released_by<zip_discard>> archive_;
};

class zip_reader : zip_archive {
 public:
  zip_reader(std::string_view bytes, const origin& from) : zip_archive(bytes, ZIP_RDONLY, from), size_(bytes.size()) {
    from.require(!bytes.empty(), "it is empty");
  }

  [[nodiscard]] std::map<std::string, zip_uint64_t> members() const {
    std::map<std::string, zip_uint64_t> found;
    for (zip_int64_t i = 0; i < zip_get_num_entries(archive_.get(), 0); ++i) {
      const char* const name = zip_get_name(archive_.get(), static_cast<zip_uint64_t>(i), 0);
      require(name != nullptr);
      found[name] = static_cast<zip_uint64_t>(i);
    }
    return found;
  }

  // The size that the archive states, if its own size allows that.
  [[nodiscard]] std::size_t size_of(zip_uint64_t member, const origin& from) const {
    zip_stat_t status;
    require(zip_stat_index(archive_.get(), member, 0, &status) == 0);
    const bool stored = status.comp_method == ZIP_CM_STORE;
    from.require(stored || status.comp_method == ZIP_CM_DEFLATE, "it is compressed, and not with deflate");
    from.require(status.comp_size <= size_ && status.size <= status.comp_size * (stored ? 1 : best_deflate_ratio),
                 "its stated size is more than the archive can hold");
    return status.size;
  }

  // The first `count` bytes. If they are to be all, the checksum is compared too.
  void read(zip_uint64_t member, char* to, std::size_t count, bool all, const origin& from) const {
    const std::unique_ptr<zip_file_t, released_by<zip_fclose>> file(zip_fopen_index(archive_.get(), member, 0));
    require(file != nullptr);
    const auto read_some = [&](char* out, std::size_t most) {
      const zip_int64_t given = zip_fread(file.get(), out, std::min(most, most_zlib_bytes));
      if (given < 0) from.fail(std::string("it is corrupt: ") + zip_file_strerror(file.get()));
      return static_cast<std::size_t>(given);
    };
    for (std::size_t done = 0, given = 0; done < count; done += given) {
      given = read_some(to + done, count - done);
      from.require(given > 0, "it is cut short");
    }
    char more = 0;
    from.require(!all || read_some(&more, 1) == 0, "it is longer than the archive says");
  }

 private:
  std::size_t size_;
};

class zip_writer : zip_archive {
 public:
  explicit zip_writer(const origin& to) : zip_archive({}, ZIP_TRUNCATE, to) {}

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
    while (const zip_int64_t given = zip_source_read(source_.get(), part.data(), part.size())) {
      file_.require(given > 0, "libzip cannot read what it wrote");
      write(bytes_at(part.data(), static_cast<std::size_t>(given)));
    }
  }
};

}  // namespace weft::detail
