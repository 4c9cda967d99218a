// Divides a kernel whose tiles are independent among threads.
#pragma once

#include <weft/detail/cpu/kernel_interface.hpp>
#include <weft/detail/cpu/registers.hpp>

namespace weft::detail::cpu_backend {

template <class Arch> class loop_driver {
 public:
  using code_type = loop_code;

  static constexpr kernel::workspace need(const loop_code* code, const kernel::launch& launch) {
    return {.per_thread = code->kept_rows * kept_row_bytes(launch.row_length())};
  }

  static void run(const void* erased, const kernel::launch& launch) {
    std::uint64_t uniforms[max_uniforms];
    const loop_driver driver(erased, launch, uniforms);
    if (driver.whole_.end_row > 0) driver.run_in_pieces();
  }

 protected:
  static constexpr index_t column_grain = 64;  // whole cache lines

  loop_driver(const void* erased, const kernel::launch& launch, std::uint64_t* uniforms)
      : code_(*static_cast<const loop_code*>(erased)),
        launch_(launch),
        whole_{.uniforms = uniforms,
               .first_row = 0,
               .end_row = launch.rows(),
               .first_column = 0,
               .end_column = launch.row_length()} {
    code_.prologue(launch, uniforms);
    cost_ = whole_.end_row * divide_up<index_t>(whole_.end_column, lanes_of<Arch>) * code_.cost;
    workers_ = launch.workers_for(cost_);
    whole_.streaming_stores = code_.may_stream && suits_streaming();
  }

  // More tasks even out the threads' speeds, but each begins its streams of memory anew.
  [[nodiscard]] index_t max_tasks() const {
    constexpr index_t task_cost = 1 << 17;
    return workers_ == 1 ? 1 : workers_ * min<index_t>(max<index_t>(cost_ / workers_ / task_cost, 2), 8);
  }

  const loop_code& code_;
  const kernel::launch& launch_;
  kernel_tile whole_;
  index_t cost_;  // in vector instructions
  int workers_;

 private:
  // Results that would not stay in the cache anyway get non-temporal stores, which need aligned addresses.
  [[nodiscard]] WEFT_DETAIL_NOINLINE bool suits_streaming() const {
    const kernel::launch& launch = launch_;
    constexpr index_t vector_bytes = 4 * lanes_of<Arch>;
    index_t large_accesses = 0;
    for (int access = 0; access < launch.step->loop_accesses; ++access) {
      if (launch.strides(access)[0] != 1) continue;
      large_accesses += launch.strides(access)[launch.step->loops - 1] != 0 ? 1 : 0;
      if (launch.accesses[access].direction == plan::direction::read) continue;
      index_t misalignment =
          static_cast<index_t>(reinterpret_cast<std::uintptr_t>(launch.base(access))) | launch.origins[access] * 4;
      for (int loop = 1; loop < launch.step->loops; ++loop) misalignment |= launch.strides(access)[loop] * 4;
      if (launch.step->row_loops > 1) misalignment |= launch.lengths()[0] * 4;  // a piece may begin inside a segment
      if (misalignment % vector_bytes != 0 || launch.lengths()[0] < 16) return false;
      for (int other = 0; other < launch.step->loop_accesses; ++other) {
        if (launch.accesses[other].direction == plan::direction::read && launch.base(other) == launch.base(access))
          return false;
      }
    }
    return large_accesses * whole_.end_row * whole_.end_column * 4 >= launch.caches.last_level;
  }

  void run_in_pieces() const {
    const bool by_rows = launch_.step->whole_rows || whole_.end_row >= max_tasks();
    const index_t pieces =
        min(max_tasks(), by_rows ? whole_.end_row : max<index_t>(whole_.end_column / column_grain, 1));
    launch_.parallel_for(workers_, pieces, [&](kernel::thread_pool::task_cursor& cursor) {
      kernel_tile tile = whole_;
      tile.scratch = launch_.scratch_of(cursor.worker);
      do {
        if (pieces > 1) {
          const interval piece = split_evenly(by_rows ? whole_.end_row : whole_.end_column, cursor.task, pieces,
                                              by_rows ? 1 : column_grain);
          (by_rows ? tile.first_row : tile.first_column) = piece.first;
          (by_rows ? tile.end_row : tile.end_column) = piece.end;
        }
        code_.body(launch_, tile);
      } while (cursor.next());
      if (tile.streaming_stores) simd<float, Arch>::finish_streaming();
    });
  }
};

}  // namespace weft::detail::cpu_backend
