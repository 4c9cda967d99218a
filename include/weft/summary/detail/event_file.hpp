// A file of TensorFlow's Event messages, in TFRecord frames.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <weft/files/detail/descriptor.hpp>
#include <weft/files/detail/record_frame.hpp>

namespace weft::detail {

class event_file {
 public:
  enum field : protozero::pbf_tag_type { wall_time = 1, step = 2, file_version = 3, summary = 5 };

  explicit event_file(const std::filesystem::path& folder) : to_{"summary", folder.string()} {
    std::error_code problem;
    if (!folder.empty()) std::filesystem::create_directories(folder, problem);
    if (problem) to_.fail_with_errno("created", problem.value());
    // TensorBoard wants "tfevents" in the name, and reads a folder's files in order of name.
    static std::atomic<unsigned> serial = 0;
    const std::string stem = "events.out.tfevents." + std::to_string(now()) + '.' + std::to_string(::getpid()) + '.';
    while (!file_) {
      to_.name = (folder / (stem + std::to_string(serial++))).string();
      const int number = ::open(to_.name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
      if (number < 0 && errno != EEXIST) to_.fail_with_errno("created");
      file_ = descriptor(number);
    }
    append(0, file_version, "brain.Event:2");
  }

  [[nodiscard]] const origin& to() const { return to_; }

  void append(std::int64_t at_step, field kind, const std::string& contents) {
    std::string event, record;
    protozero::pbf_writer fields(event);
    fields.add_double(wall_time, now());
    fields.add_int64(step, at_step);
    fields.add_bytes(kind, contents);
    append_record(record, event, to_);
    const std::lock_guard lock(write_mutex_);
    try {
      file_.write_at(size_, record, to_);
    } catch (const error&) {
      // Half a record would hide all later ones.
      [[maybe_unused]] const int status = ::ftruncate(file_.get(), static_cast<off_t>(size_));
      throw;
    }
    size_ += record.size();
  }

 private:
  static double now() {
    return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
  }

  origin to_;
  descriptor file_;
  std::mutex write_mutex_;
  std::size_t size_ = 0;
};

}  // namespace weft::detail
