// Runs a gemm over 3 by 3 windows by Winograd's method where that is faster and accurate, and otherwise directly.
#pragma once

#include <utility>
#include <weft/detail/cpu/gemm_driver.hpp>
#include <weft/detail/cpu/winograd_convolution.hpp>
#include <weft/detail/cpu/winograd_gradient.hpp>

namespace weft::detail::cpu_backend {

template <class T, class Arch> class winograd_driver {
  using direct = gemm_driver<T, Arch>;
  using layout = gemm_layout<T, Arch>;

 public:
  static void run(const void* erased, const kernel::launch& given) {
    kernel::launch launch = given;
    const T* transformed = nullptr;
    if (given.packed != nullptr) {
      launch.packed += kernel::window_header_bytes;
      if (given.packed[0] == is_transformed)
        transformed = reinterpret_cast<const T*>(std::exchange(launch.packed, nullptr));
    }
    const auto& code = *static_cast<const loop_code*>(erased);
    layout gemm(launch);
    winograd_convolution<T, Arch> convolution(gemm, launch);
    const winograd_gradient<T, Arch> gradient(gemm, launch);
    if (launch.part.sums == nullptr && convolution.is_profitable()) {
      gemm.find_operands(launch);
      if (!convolution.prepare(transformed)) return direct::run(erased, launch);
      std::uint64_t uniforms[max_uniforms];
      code.prologue(launch, uniforms);
      convolution.run(code, uniforms);
    } else if ((launch.part.sums == nullptr || !launch.part.last) && gradient.is_profitable()) {
      gemm.find_operands(launch);
      if (!gradient.admits_operands()) return direct::run(erased, launch);
      direct::finish_splits(code, launch, gradient.run());
    } else {
      direct::run(erased, launch);
    }
  }

  static constexpr kernel::workspace need(const void* erased, const kernel::launch& launch) {
    const layout gemm(launch);
    kernel::workspace largest = direct::need(erased, launch);
    for (const kernel::workspace elements :
         {winograd_convolution<T, Arch>(gemm, launch).need(), winograd_gradient<T, Arch>(gemm, launch).need()}) {
      largest.shared = max(largest.shared, elements.shared * index_t{sizeof(T)});
      largest.per_thread = max(largest.per_thread, elements.per_thread * index_t{sizeof(T)});
    }
    return largest;
  }

  // The filter in the form that this launch would read, after a byte that says which. A launch that needs the other
  // makes it itself.
  WEFT_DETAIL_COLD static kernel::panel_layout pack(const kernel::launch& launch, std::byte* to) {
    layout gemm(launch);
    gemm.find_operands(launch);
    const winograd_convolution<T, Arch> convolution(gemm, launch);
    std::byte* const filter = to + kernel::window_header_bytes;
    const bool transforms = convolution.is_profitable() && convolution.pack(reinterpret_cast<T*>(filter));
    to[0] = transforms ? is_transformed : std::byte{0};
    return transforms ? kernel::panel_layout{} : direct::pack(launch, filter);
  }

 private:
  static constexpr std::byte is_transformed{1};
};

}  // namespace weft::detail::cpu_backend
