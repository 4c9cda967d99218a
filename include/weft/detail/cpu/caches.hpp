// The sizes of the processor's caches.
#pragma once

#include <weft/detail/kernel/launch.hpp>
#include <weft/detail/support/macros.hpp>

#ifdef __linux__
#include <fcntl.h>
#include <unistd.h>
#endif

namespace weft::detail::cpu_backend {

// Of the level 2 or 3 cache that one core uses. On AMD's processors, `sysconf` gives the sum of all in the socket.
WEFT_DETAIL_COLD inline index_t read_cache_bytes([[maybe_unused]] int level, index_t otherwise) {
  index_t kibibytes = 0;
#ifdef __linux__
  const int file = ::open(
      level == 2 ? "/sys/devices/system/cpu/cpu0/cache/index2/size" : "/sys/devices/system/cpu/cpu0/cache/index3/size",
      O_RDONLY | O_CLOEXEC);
  if (file < 0) return otherwise;
  char text[12]{};  // such as "1024K"
  const bool has_text = ::read(file, text, sizeof text - 1) > 0;
  ::close(file);
  for (const char* digit = text; has_text && *digit >= '0' && *digit <= '9'; ++digit)
    kibibytes = 10 * kibibytes + (*digit - '0');
#endif
  return kibibytes > 0 ? 1024 * kibibytes : otherwise;
}

WEFT_DETAIL_LOCAL inline kernel::cache_sizes machine_caches() {
  static const kernel::cache_sizes sizes{.level_2 = read_cache_bytes(2, kernel::cache_sizes().level_2),
                                         .last_level = read_cache_bytes(3, index_t{32} << 20U) / 8 * 5};
  return sizes;
}

}  // namespace weft::detail::cpu_backend
