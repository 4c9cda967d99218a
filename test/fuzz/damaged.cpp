// Each parser on its seeds, cut and changed at random. The `sanitize` preset runs this under AddressSanitizer.
#include <random>
#include <weft/data/file_list.hpp>

#include "parsers.hpp"
#include "support/files.hpp"

namespace {

// On a copy that has nothing readable behind it.
bool is_refused(const parser& tested, const std::string& bytes) try {
  const std::vector<char> exact(bytes.begin(), bytes.end());
  tested.parse({exact.data(), exact.size()});
  return false;
} catch (const weft::error&) {
  return true;
}

}  // namespace

TEST_CASE("a damaged file is read or refused with weft::error") {
  std::mt19937 random(1);
  for (const auto& entry : parsers()) {
    CAPTURE(entry.first);
    int refused = 0;
    const weft::data::file_list seeds(std::filesystem::path(FILES_FOLDER) / entry.second.seeds);
    for (const auto& path : seeds.paths()) {
      const std::string good = contents_of(path);
      for (std::size_t trial = 0; trial < 60 / seeds.paths().size(); ++trial) {
        std::string changed = good;
        const std::size_t at = random() % good.size();
        changed[at] = static_cast<char>(random());
        for (const std::string& bad : {changed, good.substr(0, at)}) refused += is_refused(entry.second, bad) ? 1 : 0;
      }
    }
    CHECK(refused > 0);
  }
}
