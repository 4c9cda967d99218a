// Chooses who computes a gemm's C before the launch of its epilogue: cuBLASLt, cuDNN, split-k, or nobody.
#pragma once

#include <type_traits>
#include <weft/detail/cuda/operand_copy.hpp>
#include <weft/detail/cuda/split_k.hpp>

namespace weft::detail::cuda_backend {

// Stands for a library that the program is built without, and shows what one has. `multiply` takes two operands of the
// type In, sums in widened<In>, and stores Out, which is one of the two. It prefers to write a row-major C to its first
// pointer, has its second for anything else, and returns no data if it declines.
struct no_library {
  static index_t scratch_elements(const kernel::launch&) { return 0; }  // of widened<In>
  template <class In, class Out> static stored_result multiply(device&, const gemm_operands&, Out*, Out*) { return {}; }
};

// Types is a kernel::product_types. Stored is the type of its sums, or of its operands if a library may round to that.
template <class Target, class Types, class Stored> class gemm_dispatch {
  using blas = typename Target::blas;
  using dnn = typename Target::dnn;
  using left = typename Types::left;
  using right = typename Types::right;
  using sum = typename Types::sum;

  static constexpr bool has_blas = !std::is_same_v<blas, no_library>;
  static constexpr bool has_library = std::is_floating_point_v<sum> && (has_blas || !std::is_same_v<dnn, no_library>);
  static constexpr bool is_mixed = !std::is_same_v<left, right>;

 public:
  // The scratch memory holds the libraries' own, then a copy of A, then one of B.
  static kernel::workspace need(const void*, const kernel::launch& launch) {
    const gemm_operands gemm(launch);
    index_t elements = split_k::max_elements(gemm);
    if (has_library && suits_libraries(gemm)) {
      const copies room = copies_for(launch, gemm);
      elements = max(elements, library_elements(launch) + room.a_elements + room.b_elements);
    }
    return {.shared = prologue_bytes + elements * index_t{sizeof(sum)}};
  }

  // `direct` is where C goes if the epilogue only stores it, or null.
  static stored_result compute(const kernel::launch& launch, const gemm_operands& gemm,
                               [[maybe_unused]] std::byte* direct) {
    std::byte* const scratch = launch.shared_scratch + prologue_bytes;
    if constexpr (has_library) {
      auto* const own = reinterpret_cast<Stored*>(scratch);
      stored_result computed;
      if (suits_libraries(gemm))
        computed = by_library(launch, gemm, direct != nullptr ? reinterpret_cast<Stored*>(direct) : own, own);
      computed.is_rounded = half_precision<Stored>;
      if (computed.data != nullptr) return computed;
    }
    return split_k::multiply<Types>(*launch.device, gemm, scratch);
  }

 private:
  // No elements for an operand that never needs a copy.
  struct copies {
    operand_copy a, b;
    index_t a_elements, b_elements;
  };

  static index_t library_elements(const kernel::launch& launch) {
    return round_up<index_t>(max(blas::scratch_elements(launch), dnn::scratch_elements(launch)), 128);
  }

  // Whether it is evenly spaced matrices that are contiguous along one axis. What is so stays so when a size shrinks.
  static bool is_plain(const plan::operand_axis<index_t>& k, const plan::operand_axis<index_t>& mn,
                       const plan::operand_axis<index_t>& batch) {
    for (const plan::operand_axis<index_t>* axis : {&k, &mn, &batch}) {
      if (axis->modes > 1 || (axis->modes == 1 && axis->stride(0) < 0)) return false;
    }
    return k.modes == 0 || mn.modes == 0 || k.stride(0) == 1 || mn.stride(0) == 1;
  }

  static copies copies_for(const kernel::launch& launch, const gemm_operands& gemm) {
    const plan::gemm_axes<index_t> axes = launch.operand_axes();
    const operand_copy a(gemm.a, gemm, gemm.m), b(gemm.b, gemm, gemm.n);
    const bool copies_a = !is_plain(axes.a_k, axes.a_m, axes.a_batch);
    const bool copies_b = !is_plain(axes.b_k, axes.b_n, axes.b_batch) || is_mixed;
    return {.a = a, .b = b, .a_elements = copies_a ? a.room() : 0, .b_elements = copies_b ? b.room() : 0};
  }

  static stored_result by_library(const kernel::launch& launch, gemm_operands gemm, Stored* c, Stored* scratch) {
    device& gpu = *launch.device;
    const copies room = copies_for(launch, gemm);
    sum* const a_copy = reinterpret_cast<sum*>(scratch) + library_elements(launch);
    [[maybe_unused]] sum* const b_copy = a_copy + room.a_elements;
    [[maybe_unused]] const bool can_copy_a = room.a_elements > 0 && room.a.is_possible();
    [[maybe_unused]] const bool can_copy_b = room.b_elements > 0 && room.b.is_possible();
    if constexpr (is_mixed) {
      if (!can_copy_b) return {};
      gemm.b = room.b.template make<right>(gpu, b_copy);
    }
    stored_result result = blas::template multiply<left>(gpu, gemm, c, scratch);
    if constexpr (has_blas) {
      const bool takes_a = blas::takes(gemm.a, gemm.m, gemm.k), takes_b = blas::takes(gemm.b, gemm.n, gemm.k);
      if (result.data == nullptr && !(takes_a && takes_b) && (takes_a || can_copy_a) &&
          (takes_b || (can_copy_b && !is_mixed))) {
        gemm_operands dense = gemm;
        if (!takes_a) dense.a = room.a.template make<left>(gpu, reinterpret_cast<left*>(a_copy));
        if (!takes_b) dense.b = room.b.template make<left>(gpu, reinterpret_cast<left*>(b_copy));
        result = blas::template multiply<left>(gpu, dense, c, scratch);
      }
    }
    return result.data != nullptr ? result : dnn::template multiply<left>(gpu, gemm, c, scratch);
  }
};

}  // namespace weft::detail::cuda_backend
