// Fixtures, and folders to write in.
#pragma once

#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>
#include <string_view>

#include <sys/resource.h>

#include "values.hpp"

inline std::filesystem::path fixture(const std::string& name) {
  return std::filesystem::path(FILES_FOLDER) / "fixtures" / name;
}

inline std::string contents_of(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

inline std::string with_replaced(std::string text, std::string_view part, std::string_view with) {
  REQUIRE(text.find(part) != std::string::npos);
  return text.replace(text.find(part), part.size(), with);
}

class scratch_folder {
 public:
  scratch_folder() {
    std::string name = (std::filesystem::temp_directory_path() / "weft [é] XXXXXX").string();
    REQUIRE(::mkdtemp(name.data()) != nullptr);
    path_ = name;
  }
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder() { std::filesystem::remove_all(path_); }

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

  // NOLINTNEXTLINE(modernize-use-nodiscard)
  std::filesystem::path write(const std::string& name, std::string_view bytes) const {
    std::ofstream(path_ / name, std::ios::binary) << bytes;
    return path_ / name;
  }

  [[nodiscard]] auto count() const { return std::distance(std::filesystem::directory_iterator(path_), {}); }

 private:
  std::filesystem::path path_;
};

// Writes past this size fail, as on a full disk. Gives the message of what `act` throws then.
template <class Act> std::string failure_on_full_disk(rlim_t bytes, Act act) {
  rlimit before{};
  ::getrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, SIG_IGN);
  const rlimit small{bytes, before.rlim_max};
  ::setrlimit(RLIMIT_FSIZE, &small);
  std::string message;
  try {
    act();
  } catch (const weft::error& failure) {
    message = failure.what();
  }
  ::setrlimit(RLIMIT_FSIZE, &before);
  return message;
}

inline constexpr auto rows = weft::dim<"rows", weft::up_to<1000>>;
inline constexpr auto columns = weft::dim<"columns", weft::up_to<1000>>;
