/// @file
/// TensorFlow's TFRecord files: reading them as datasets, and writing them.
#pragma once

#include <cstdio>
#include <exception>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <weft/data/detail/record_reader.hpp>
#include <weft/data/file_list.hpp>
#include <weft/files/compression.hpp>
#include <weft/files/detail/atomic_file.hpp>

namespace weft::data {

/// Streams the records of each file in turn. A file may be plain, gzip or zlib. A pass throws `weft::error` at a record
/// that is corrupt.
/// @param files a pattern, or a list of them
/// @return a dataset of each record's bytes
inline dataset<std::string> tfrecords(const file_list& files) {
  return detail::file_dataset<detail::record_reader>(files, "tfrecords");
}

/// As `tfrecords`, with each record parsed. An example's errors name its file and record.
/// @param files a pattern, or a list of them
/// @return a dataset of `example`
inline dataset<example> examples(const file_list& files) {
  return detail::file_dataset<detail::example_reader>(files, "examples");
}

/// Writes a TFRecord file, which appears, whole, when the writer is closed.
/// The destructor closes it unless an exception is under way, and can only print an error.
class record_writer {
 public:
  /// Starts a file.
  /// @param path the file, in a folder that exists
  /// @param kind how the whole file is compressed
  /// @throws weft::error if it cannot be created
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

  /// Appends a serialized example.
  void write(const example& record) { write(record.serialized()); }

  /// Appends a record.
  /// @param record any bytes, up to 2 GiB
  /// @throws weft::error if it is longer, the writer is closed, or a write fails
  void write(std::string_view record) {
    require_open();
    detail::append_record(unwritten_, record, to_);
    if (unwritten_.size() >= (1U << 18U)) flush(false);
  }

  /// Completes the file, which replaces any old one atomically.
  /// @throws weft::error if the writer is closed, or a write fails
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

}  // namespace weft::data
