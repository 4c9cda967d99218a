// Runs a kernel whose accesses do not suit packs, in blocks that fit the L1 cache. A block spans two of the step's
// loops. What is not contiguous along the packs is staged: copied to scratch memory before the kernel's body runs, or
// from there afterwards. The body is given each block as a step of its own.
#pragma once

#include <cstdlib>
#include <utility>
#include <weft/detail/cpu/kernel_interface.hpp>
#include <weft/detail/cpu/strided_copy.hpp>

namespace weft::detail::cpu_backend {

// How one access is staged.
struct staging {
  matrix_copy copy = nullptr;  // null if it never is
  index_t element_size = 0;
  bool once_for_each_row = false;
};

struct block_code {
  loop_code loops;
  staging accesses[plan::max_staged_accesses];
  bool across_rows;  // a pack's lanes lie in different rows
  bool only_copies;  // access 0 to access 1
};

template <class Arch> class block_driver {
 public:
  using code_type = block_code;

  static constexpr kernel::workspace need(const block_code* code, const kernel::launch&) {
    return {.per_thread = kept_bytes(*code) + 2 * block_elements(*code) * staged_bytes(*code)};
  }

  static void run(const void* erased, const kernel::launch& launch) {
    const auto& code = *static_cast<const block_code*>(erased);
    std::uint64_t uniforms[max_uniforms];
    code.loops.prologue(launch, uniforms);
    if (launch.rows() == 0 || (launch.row_length() == 0 && !launch.step->whole_rows)) return;
    const block_driver driver(code, launch, uniforms);
    const int workers = launch.workers_for(launch.rows() * launch.row_length() / lanes_of<Arch> *
                                           (code.loops.cost + staged_bytes(code)));
    const index_t pieces = workers == 1 ? 1 : min(8 * index_t{workers}, driver.blocks_ / driver.interleaved_blocks_);
    launch.parallel_for(workers, pieces, [&](kernel::thread_pool::task_cursor& cursor) {
      do {
        driver.run_blocks(split_evenly(driver.blocks_, cursor.task, pieces, driver.interleaved_blocks_),
                          launch.scratch_of(cursor.worker));
      } while (cursor.next());
    });
  }

 private:
  static constexpr int max_accesses = plan::max_staged_accesses;
  static constexpr index_t grain = plan::widest_pack;
  static constexpr index_t block_bytes = 16384;   // of all staged accesses: half of the smallest L1 cache
  static constexpr index_t transposed_rows = 64;  // in a block, unless its rows are short

  static constexpr index_t staged_bytes(const block_code& code) {
    index_t bytes = 0;
    for (const staging& access : code.accesses) bytes += access.element_size;
    return bytes;
  }
  static constexpr index_t block_elements(const block_code& code) {
    return max(block_bytes / max<index_t>(staged_bytes(code), 1) / 64 * 64, grain * grain);
  }
  static constexpr index_t kept_bytes(const block_code& code) {
    return code.loops.kept_rows * kept_row_bytes(grain * grain);
  }

  block_driver(const block_code& code, const kernel::launch& launch, const std::uint64_t* uniforms)
      : code_(code), launch_(launch), uniforms_(uniforms), elements_(block_elements(code)) {
    for (int loop = 0; loop < launch.step->loops; ++loop) block_lengths_[loop] = 1;
    code.across_rows ? cut_across_rows() : cut_along_rows();
    for (int loop = 0; loop < launch.step->loops; ++loop) {
      counts_[loop] = max<index_t>(divide_up(length(loop), block_lengths_[loop]), 1);
      blocks_ *= counts_[loop];
    }
  }

  // A step with one loop is given a second.
  [[nodiscard]] index_t length(int loop) const { return loop < launch_.step->loops ? launch_.lengths()[loop] : 1; }
  [[nodiscard]] index_t stride(int access, int loop) const {
    return loop < launch_.step->loops ? launch_.strides(access)[loop] : 0;
  }

  // Packs go along the first loop that fills them, or else the longest.
  void cut_across_rows() {
    row_loop_ = 0;
    pack_loop_ = 1;
    for (int loop = 2; loop < launch_.step->loops && length(pack_loop_) < grain; ++loop)
      pack_loop_ = length(loop) > length(pack_loop_) ? loop : pack_loop_;
    interleaved_blocks_ = launch_.span(1, pack_loop_);
    block_lengths_[0] = max<index_t>(length(0), 1);
    const index_t fitting = elements_ / block_lengths_[0];
    block_lengths_[pack_loop_] = min(fitting, max(fitting / interleaved_blocks_, 4 * grain)) / grain * grain;
  }

  // If a staged access is closer-packed along another loop, a block takes whole cache lines along both.
  void cut_along_rows() {
    for (int access = 0; access < launch_.step->loop_accesses && !transposes_; ++access) {
      index_t closest = code_.accesses[access].copy == nullptr ? 0 : std::abs(stride(access, 0));
      for (int loop = 1; loop < launch_.step->loops; ++loop) {
        const index_t distance = std::abs(stride(access, loop));
        if (distance == 0 || distance >= closest || length(loop) == 1) continue;
        closest = distance;
        row_loop_ = loop;
        transposes_ = true;
      }
    }
    const index_t rows = transposes_ ? min(length(row_loop_), min(transposed_rows, elements_ / grain)) : 1;
    block_lengths_[0] = min(elements_ / rows / grain * grain, round_up(length(0), grain));
    block_lengths_[row_loop_] = elements_ / block_lengths_[0];
    if (block_lengths_[row_loop_] > grain) block_lengths_[row_loop_] -= block_lengths_[row_loop_] % grain;
  }

  // The step that the body runs: its first loop is along the packs.
  struct block_step {
    plan::step step;
    kernel::launch launch;
    index_t sizes[2 + 4 * max_accesses];  // the lengths, the strides, and the axes of the gathers
    index_t origins[max_accesses];
    plan::access accesses[max_accesses];
    std::byte* buffers[max_accesses];

    explicit block_step(const kernel::launch& whole)
        : step{.kind = whole.step->kind,
               .loop_accesses = whole.step->loop_accesses,
               .loops = 2,
               .row_loops = 1,
               .first_parameter = 2 + 2 * max_accesses},
          launch{.step = &step, .sizes = sizes, .accesses = accesses, .origins = origins, .buffers = buffers} {
      for (int i = whole.step->first_parameter; i < whole.step->first_geometry; ++i)
        sizes[step.first_parameter + i - whole.step->first_parameter] = whole.sizes[i];
      for (int access = 0; access < step.loop_accesses; ++access) accesses[access].buffer = plan::buffer_id{access};
    }

    void place(int access, std::byte* base, index_t origin, index_t row_stride, index_t column_stride) {
      buffers[access] = base;
      origins[access] = origin;
      sizes[plan::stride_position(step, access, 0)] = column_stride;
      sizes[plan::stride_position(step, access, 1)] = row_stride;
    }
  };

  // Where a block lies.
  struct block {
    index_t firsts[plan::max_loops];  // its first iteration of each loop
    index_t rows, columns;
    index_t origins[max_accesses];
  };

  void locate(index_t number, block& found) const {
    for (int access = 0; access < launch_.step->loop_accesses; ++access)
      found.origins[access] = launch_.origins[access];
    for (index_t& first : found.firsts) first = 0;
    found.rows = 1;
    found.columns = 0;
    for (int loop = 0; loop < launch_.step->loops; number /= counts_[loop++])
      move(found, loop, number % counts_[loop] * block_lengths_[loop]);
  }

  // To the next block. They may be so small that `locate` would take longer than their work.
  void advance(block& at) const {
    for (int loop = 0; loop < launch_.step->loops; ++loop) {
      if (counts_[loop] == 1) continue;
      const index_t next = at.firsts[loop] + block_lengths_[loop];
      if (next < length(loop)) return move(at, loop, next);
      move(at, loop, 0);
    }
  }

  void move(block& at, int loop, index_t first) const {
    const index_t distance = first - std::exchange(at.firsts[loop], first);
    if (loop == row_loop_ || loop == pack_loop_)
      (loop == row_loop_ ? at.rows : at.columns) = min(block_lengths_[loop], length(loop) - first);
    for (int access = 0; access < launch_.step->loop_accesses; ++access)
      at.origins[access] += distance * launch_.strides(access)[loop];
  }

  [[nodiscard]] strided_matrix in_memory(const block& at, int access, index_t element_size) const {
    return {.first = launch_.base(access) + at.origins[access] * element_size,
            .row_stride = stride(access, row_loop_),
            .column_stride = stride(access, pack_loop_)};
  }

  // A body that goes across rows moves only whole packs.
  [[nodiscard]] bool is_staged(const block& at, int access) const {
    return code_.accesses[access].copy != nullptr &&
           (!code_.across_rows || stride(access, pack_loop_) != 1 || at.columns % lanes_of<Arch> != 0);
  }

  // What the scratch memory of an access holds.
  struct staged_matrix {
    strided_matrix matrix;
    index_t origin, rows, columns;
  };

  void run_blocks(interval numbers, std::byte* scratch) const {
    // Only a wide transposition needs the detour: its rows may be too far apart to share the cache.
    const bool is_direct = code_.only_copies && (!transposes_ || length(row_loop_) <= grain);
    const staging& copied = code_.accesses[code_.accesses[0].copy != nullptr ? 0 : 1];
    block_step body_step(launch_);
    staged_matrix staged[max_accesses];
    std::byte* unused = scratch + kept_bytes(code_);
    for (int access = 0; access < launch_.step->loop_accesses; ++access) {
      const index_t pitch = stride(access, row_loop_) == 0 ? 0 : block_lengths_[pack_loop_] + grain;
      staged[access] = {{.first = unused, .row_stride = pitch, .column_stride = 1}, 0, 0, 0};
      unused += 2 * elements_ * code_.accesses[access].element_size;
    }
    block at;
    locate(numbers.first, at);
    for (index_t number = numbers.first; number < numbers.end; ++number, advance(at)) {
      if (is_direct) {
        copied.copy(in_memory(at, 1, copied.element_size), in_memory(at, 0, copied.element_size), at.rows, at.columns);
      } else {
        run_staged(at, body_step, staged, scratch);
      }
    }
  }

  void run_staged(const block& at, block_step& body_step, staged_matrix* staged, std::byte* scratch) const {
    const int accesses = launch_.step->loop_accesses;
    for (int access = 0; access < accesses; ++access) {
      if (!is_staged(at, access)) {
        body_step.place(access, launch_.base(access), at.origins[access], stride(access, row_loop_),
                        stride(access, pack_loop_));
        continue;
      }
      const staging& how = code_.accesses[access];
      staged_matrix& held = staged[access];
      const index_t rows =
          how.once_for_each_row ? 1 : (held.matrix.row_stride == 0 ? min<index_t>(at.rows, 1) : at.rows);
      const bool is_held = held.origin == at.origins[access] && held.rows == rows && held.columns == at.columns;
      held = {.matrix = held.matrix, .origin = at.origins[access], .rows = rows, .columns = at.columns};
      if (!is_held && launch_.accesses[access].direction == plan::direction::read)
        how.copy(held.matrix, in_memory(at, access, how.element_size), rows, at.columns);
      body_step.place(access, held.matrix.first, 0, held.matrix.row_stride, 1);
    }
    body_step.sizes[0] = at.columns;
    body_step.sizes[1] = at.rows;
    const kernel_tile tile{.uniforms = uniforms_,
                           .first_row = 0,
                           .end_row = at.rows,
                           .first_column = 0,
                           .end_column = at.columns,
                           .scratch = scratch};
    code_.loops.body(body_step.launch, tile);  // named, or nvcc drops its braces
    for (int access = 0; access < accesses; ++access) {
      if (launch_.accesses[access].direction == plan::direction::read || !is_staged(at, access)) continue;
      const staging& how = code_.accesses[access];
      how.copy(in_memory(at, access, how.element_size), staged[access].matrix, staged[access].rows, at.columns);
    }
  }

  const block_code& code_;
  const kernel::launch& launch_;
  const std::uint64_t* uniforms_;
  index_t elements_;                  // the most in a block
  int pack_loop_ = 0, row_loop_ = 1;  // which make a block's columns, and its rows
  bool transposes_ = false;
  index_t block_lengths_[plan::max_loops], counts_[plan::max_loops];  // of the blocks, in each loop
  index_t blocks_ = 1;
  index_t interleaved_blocks_ = 1;  // so many in a run share their cache lines, and so their thread
};

}  // namespace weft::detail::cpu_backend
