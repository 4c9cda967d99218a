// Reads the records of one TFRecord file, and checks their checksums.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <weft/data/example.hpp>
#include <weft/files/detail/record_frame.hpp>
#include <weft/files/detail/zlib_stream.hpp>

namespace weft::detail {

class record_reader {
 public:
  // A plain file's first length may look like the start of a compressed one, so its checksum is tried first.
  explicit record_reader(const input_file& file)
      : from_(file.from()),
        stream_(file,
                starts_with_record_header(file.start()) ? data::compression::none : compression_of(file.start())) {
    reject_lfs_pointer(file.start(), from_);
  }

  // Names the record that was read last.
  [[nodiscard]] origin record_origin() const {
    return {from_.operation, from_.name + ": record " + std::to_string(count_ - 1)};
  }

  std::optional<std::string> next() {
    char header[record_header_bytes];
    const std::size_t bytes_read = stream_.read(header, sizeof header);
    if (bytes_read == 0) return std::nullopt;
    ++count_;
    require(bytes_read == sizeof header, "it is cut short");
    require(starts_with_record_header({header, sizeof header}), "its length is corrupt, or this is no TFRecord file");
    const auto length = load_little<std::uint64_t>(header);
    require(length <= max_record_bytes, "it is past the limit of 2 GiB");
    require(length <= stream_.max_remaining(), "it is cut short");

    // The buffer grows in steps, because a compressed file may hold far less than its stated length.
    std::string record;
    while (record.size() < length) {
      const std::size_t done = record.size(), more = std::min<std::size_t>(length - done, done + (1U << 22U));
      record.resize(done + more);
      require(stream_.read(record.data() + done, more) == more, "it is cut short");
    }
    std::uint32_t sum = 0;
    require(stream_.read(&sum, sizeof sum) == sizeof sum, "it is cut short");
    require(sum == masked_checksum(record), "it is corrupt, and does not match its checksum");
    return record;
  }

 private:
  void require(bool holds, const char* cause) const {
    if (!holds) record_origin().fail(cause);
  }

  const origin& from_;
  byte_stream stream_;
  std::int64_t count_ = 0;
};

struct example_reader : record_reader {
  using record_reader::record_reader;

  std::optional<data::example> next() {
    const std::optional<std::string> record = record_reader::next();
    if (!record) return std::nullopt;
    return data::example::parse(*record, record_origin().name);
  }
};

}  // namespace weft::detail
