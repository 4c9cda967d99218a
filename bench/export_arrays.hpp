// Writes the files from which the peers take a workload's data, and with which they compare their results.
#pragma once

#include <filesystem>
#include <fstream>

#include "workload.hpp"

namespace bench {

// Its inputs, its first variables, and the result of its third run.
inline void export_arrays(workload& subject, const std::filesystem::path& folder) {
  const array_sink write = [&](std::string_view name, std::span<const std::byte> elements) {
    const std::filesystem::path path = folder / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream file;
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file.open(path, std::ios::binary);
    file.write(reinterpret_cast<const char*>(elements.data()), static_cast<std::streamsize>(elements.size()));
    file.close();
  };
  subject.list_arrays(write);
  for (int run = 0; run < 3; ++run) subject.run();
  subject.list_result(write);
}

}  // namespace bench
