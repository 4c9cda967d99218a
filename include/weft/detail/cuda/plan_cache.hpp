// A library's plans, by the problem that they were made for. Run-time extents can make many, so the least recently used
// is dropped.
#pragma once

#include <cstdint>
#include <weft/detail/support/hash.hpp>
#include <weft/detail/support/owned.hpp>

namespace weft::detail::cuda_backend {

template <class Plan> class plan_cache {
 public:
  // The reference lasts until the next call.
  template <class... Arguments> const Plan& obtain(hash_t key, const Arguments&... arguments) {
    entry* oldest = entries_;
    for (entry& cached : entries_) {
      if (cached.plan && cached.key == key) return cached.last_use = ++uses_, *cached.plan;
      if (cached.last_use < oldest->last_use) oldest = &cached;
    }
    *oldest = {.plan = owned<Plan>(new Plan(arguments...)), .key = key, .last_use = ++uses_};
    return *oldest->plan;
  }

 private:
  struct entry {
    owned<Plan> plan;
    hash_t key = 0;
    std::uint64_t last_use = 0;
  };

  entry entries_[256];
  std::uint64_t uses_ = 0;
};

}  // namespace weft::detail::cuda_backend
