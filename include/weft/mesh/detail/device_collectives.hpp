// What a job needs of the collectives that GPUs run while the host goes on. See nccl_collectives.hpp.
#pragma once

#include <string>

namespace weft::detail::mesh_impl {

class device_collectives {
 public:
  // Without `close`, it aborts them, which needs no other rank.
  virtual ~device_collectives() = default;

  // The watchdog's thread calls these two. The failure is empty if there is none.
  [[nodiscard]] virtual std::string failure() const = 0;
  virtual void abort() noexcept = 0;

  // For the all-reduces that a failed run has started.
  virtual void wait_for_started() noexcept = 0;
  // All ranks call it together.
  virtual void close() noexcept = 0;
};

}  // namespace weft::detail::mesh_impl
