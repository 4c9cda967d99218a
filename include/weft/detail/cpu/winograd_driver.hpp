// Runs a product over 3 by 3 windows by Winograd's method where that pays and is right, and otherwise as any other.
#pragma once

#include <weft/detail/cpu/gemm.hpp>
#include <weft/detail/cpu/winograd_convolution.hpp>
#include <weft/detail/cpu/winograd_gradient.hpp>

namespace weft::detail::cpu_backend {

template <class T, class Arch> class winograd_driver {
  using plain = matmul_driver<T, Arch>;
  using layout = gemm_layout<T, Arch>;

 public:
  static void run(const void* erased, const launch& l) {
    const auto& code = *static_cast<const loop_code*>(erased);
    layout sizes(l);
    const winograd_convolution<T, Arch> convolution(sizes, l);
    const winograd_gradient<T, Arch> gradient(sizes, l);
    if (l.part.sums == nullptr && convolution.pays()) {
      sizes.find_operands(l);
      if (!convolution.prepare()) return plain::run(erased, l);
      std::uint64_t uniforms[most_uniforms];
      code.prologue(l, uniforms);
      convolution.run(code, uniforms);
    } else if ((l.part.sums == nullptr || !l.part.last) && gradient.pays()) {
      sizes.find_operands(l);
      if (!gradient.admits_operands()) return plain::run(erased, l);
      plain::gather_parts(code, l, gradient.run());
    } else {
      plain::run(erased, l);
    }
  }

  static kernel::workspace need(const void* erased, const launch& l) {
    const layout sizes(l);
    kernel::workspace most = plain::need(erased, l);
    for (const kernel::workspace own :
         {winograd_convolution<T, Arch>(sizes, l).need(), winograd_gradient<T, Arch>(sizes, l).need()}) {
      most.shared = max(most.shared, own.shared * index_t{sizeof(T)});
      most.per_thread = max(most.per_thread, own.per_thread * index_t{sizeof(T)});
    }
    return most;
  }
};

}  // namespace weft::detail::cpu_backend
