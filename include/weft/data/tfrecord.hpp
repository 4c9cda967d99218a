#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <weft/data/example.hpp>
#include <weft/data/file_list.hpp>
#include <weft/files/compression.hpp>
#include <weft/files/detail/atomic_file.hpp>
#include <weft/files/detail/record_frame.hpp>

namespace weft {
namespace detail {

class record_reader {
 public:
  // A plain file's first length may look like the start of a compressed one, so its checksum is tried first.
  explicit record_reader(const input_file& file)
      : from_(file.from()),
        stream_(file,
                starts_with_record_header(file.start()) ? data::compression::none : compression_of(file.start())) {
    refuse_pointer_file(file.start(), from_);
  }

  // Of the record that was read last.
  [[nodiscard]] origin place() const {
    return {from_.operation, from_.name + ": record " + std::to_string(count_ - 1)};
  }

  std::optional<std::string> next() {
    char header[record_header_bytes];
    const std::size_t given = stream_.read(header, sizeof header);
    if (given == 0) return std::nullopt;
    ++count_;
    require(given == sizeof header, "it is cut short");
    require(starts_with_record_header({header, sizeof header}), "its length is corrupt, or this is no TFRecord file");
    const auto length = load_little<std::uint64_t>(header);
    require(length <= most_record_bytes, "it is past the limit of 2 GiB");
    require(length <= stream_.most_left(), "it is cut short");

    // It grows with what a compressed file really holds.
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
    if (!holds) place().fail(cause);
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
    return data::example::parse(*record, place().name);
  }
};

}  // namespace detail

namespace data {

// The records of each file in turn. A file may be plain, gzip or zlib.
inline dataset<std::string> tfrecords(const file_list& files) {
  return detail::file_dataset<detail::record_reader>(files, "tfrecords");
}

// The same, parsed. An example's errors name its file and record.
inline dataset<example> examples(const file_list& files) {
  return detail::file_dataset<detail::example_reader>(files, "examples");
}

// The file appears when the writer is closed. Its destructor closes it unless an exception is under way, and can only
// print an error.
class record_writer {
 public:
  explicit record_writer(const std::filesystem::path& path, compression kind = compression::none)
      : to_{"record_writer", path.string()}, file_(std::in_place, path, to_.operation) {
    if (kind != compression::none) deflater_.emplace(kind, to_);
  }

  record_writer(const record_writer&) = delete;
  record_writer& operator=(const record_writer&) = delete;

  ~record_writer() {
    try {
      if (file_ && std::uncaught_exceptions() == exceptions_) close();
    } catch (const std::exception& failure) {
      std::fprintf(stderr, "%s\n", failure.what());
    }
  }

  void write(const example& record) { write(record.serialized()); }

  void write(std::string_view record) {
    require_open();
    detail::append_record(unwritten_, record, to_);
    if (unwritten_.size() >= (1U << 18U)) flush(false);
  }

  void close() {
    require_open();
    flush(true);
  }

 private:
  void require_open() const { to_.require(file_.has_value(), "it was closed, or a write has failed"); }

  void flush(bool is_last) try {
    if (deflater_) unwritten_ = deflater_->compressed(unwritten_, is_last);
    file_->append(unwritten_);
    unwritten_.clear();
    if (!is_last) return;
    file_->commit();
    file_.reset();
  } catch (...) {
    file_.reset();
    throw;
  }

  detail::origin to_;
  std::optional<detail::atomic_file> file_;
  std::optional<detail::deflater> deflater_;
  std::string unwritten_;
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace data
}  // namespace weft
