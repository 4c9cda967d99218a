// Reads and writes compressed streams, through zlib.
#pragma once

#include <zlib.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <weft/files/compression.hpp>
#include <weft/files/detail/file_reader.hpp>

namespace weft::detail {

// Deflate cannot compress more, so a size in a compressed file's header can be checked against the file.
inline constexpr std::size_t max_deflate_ratio = 1032;
inline constexpr std::size_t max_zlib_bytes = std::size_t{1} << 30U;  // its counts have 32 bits

inline data::compression compression_of(std::string_view bytes) {
  if (bytes.starts_with("\x1f\x8b\x08")) return data::compression::gzip;
  const unsigned header = bytes.size() < 2 ? 0 : load_big<std::uint16_t>(bytes.data());
  return (header & 0x8F20U) == 0x0800U && header % 31 == 0 ? data::compression::zlib : data::compression::none;
}

inline Bytef* zlib_bytes(const char* bytes) { return reinterpret_cast<Bytef*>(const_cast<char*>(bytes)); }

// The contents of a file that may be compressed, in order.
class byte_stream {
 public:
  byte_stream(const input_file& file, data::compression kind)
      : file_(file), from_(file.from()), inflates_(kind != data::compression::none) {
    constexpr int either_header = MAX_WBITS + 32;
    if (inflates_) from_.require(inflateInit2(&zlib_, either_header) == Z_OK, "zlib has no memory");
  }

  byte_stream(const byte_stream&) = delete;
  byte_stream& operator=(const byte_stream&) = delete;
  ~byte_stream() {
    if (inflates_) inflateEnd(&zlib_);
  }

  // An upper bound. It allows for the input that zlib has consumed and not yet inflated.
  [[nodiscard]] std::size_t max_remaining() const {
    return inflates_ ? (file_.remaining() + 16) * max_deflate_ratio : file_.remaining();
  }

  // Gives fewer than `count` bytes only at the end.
  std::size_t read(void* to, std::size_t count) {
    if (!inflates_) return file_.read(to, count);
    char* const out = static_cast<char*>(to);
    std::size_t done = 0;
    while (done < count && !ended_) done += inflate_some(out + done, std::min(count - done, max_zlib_bytes));
    return done;
  }

  void read_all(void* to, std::size_t count, const char* what) {
    if (read(to, count) != count) from_.fail(std::string("it is cut short in ") + what);
  }

  // This is also when the last checksum is compared.
  void require_end() {
    char more = 0;
    from_.require(read(&more, 1) == 0, "it is longer than its header says");
  }

 private:
  std::size_t inflate_some(char* to, std::size_t count) {
    const std::string_view input = file_.peek().substr(0, max_zlib_bytes);
    zlib_.next_in = zlib_bytes(input.data());
    zlib_.avail_in = static_cast<uInt>(input.size());
    zlib_.next_out = zlib_bytes(to);
    zlib_.avail_out = static_cast<uInt>(count);
    const int status = inflate(&zlib_, Z_NO_FLUSH);
    file_.skip(input.size() - zlib_.avail_in, "");
    from_.require(status != Z_BUF_ERROR, "it is cut short in its compressed data");
    if (status != Z_OK && status != Z_STREAM_END)
      from_.fail(std::string("its compressed data are corrupt: ") +
                 (zlib_.msg != nullptr ? zlib_.msg : zError(status)));
    if (status == Z_STREAM_END) {
      // gzip files may be joined, or padded with zeros.
      while (file_.peek().starts_with('\0')) file_.skip(1, "");
      ended_ = file_.remaining() == 0;
      inflateReset(&zlib_);
    }
    return count - zlib_.avail_out;
  }

  file_reader file_;
  const origin& from_;
  z_stream zlib_{};
  bool inflates_, ended_ = false;
};

class deflater {
 public:
  deflater(data::compression kind, const origin& to) {
    const int window = kind == data::compression::gzip ? MAX_WBITS + 16 : MAX_WBITS;
    to.require(deflateInit2(&zlib_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, window, 8, Z_DEFAULT_STRATEGY) == Z_OK,
               "zlib has no memory");
  }

  deflater(const deflater&) = delete;
  deflater& operator=(const deflater&) = delete;
  ~deflater() { deflateEnd(&zlib_); }

  // `bytes` must be under 4 GiB.
  std::string compressed(std::string_view bytes, bool is_last) {
    std::string result;
    char part[1U << 14U];
    zlib_.next_in = zlib_bytes(bytes.data());
    zlib_.avail_in = static_cast<uInt>(bytes.size());
    do {
      zlib_.next_out = zlib_bytes(part);
      zlib_.avail_out = sizeof part;
      deflate(&zlib_, is_last ? Z_FINISH : Z_NO_FLUSH);
      result.append(part, sizeof part - zlib_.avail_out);
    } while (zlib_.avail_out == 0);
    return result;
  }

 private:
  z_stream zlib_{};
};

}  // namespace weft::detail
