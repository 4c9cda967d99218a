#pragma once

#include <type_traits>
#include <weft/cpu/memory.hpp>
#include <weft/cpu/tile.hpp>

namespace weft::detail::host {

// Each thread owns some rows of the destination and applies their updates in order, so repeated indices give one
// result. Combine is an element-wise operation, or void to replace.
template <class Combine, class T, class Index, class Target> struct scatter_driver {
  using arch = typename Target::arch;
  static constexpr int lanes = lanes_of<arch>;

  template <bool Full> WEFT_DETAIL_INLINE static void update(T* to, const T* from, int count) {
    if constexpr (std::is_void_v<Combine>) {
      store<Full>(to, load<arch, Full>(from, count), count);
    } else {
      store<Full>(to,
                  Combine::apply(widen_pack(load<arch, Full>(to, count)), widen_pack(load<arch, Full>(from, count)))
                      .template to<T>(),
                  count);
    }
  }

  static void run(const void*, const launch& l) {
    const index_t outer = l.geometry()[0], updates = l.geometry()[1], length = l.geometry()[2], inner = l.geometry()[3];
    const auto* indices = reinterpret_cast<const Index*>(l.base(0));
    const auto* rows = reinterpret_cast<const T*>(l.base(1));
    auto* table = reinterpret_cast<T*>(l.base(2));
    const int team = inner < lanes ? 1 : l.members_for(outer * updates * inner / 2);
    const auto update_rows = [&](index_t member) {
      for (index_t group = 0; group < outer; ++group) {
        for (index_t i = 0; i < updates; ++i) {
          const index_t index = indices[i];
          if (index < 0 || index >= length || (team > 1 && index % team != member)) continue;
          T* to = table + (group * length + index) * inner;
          const T* from = rows + (group * updates + i) * inner;
          index_t c = 0;
          for (; c + lanes <= inner; c += lanes) update<true>(to + c, from + c, lanes);
          if (c < inner) update<false>(to + c, from + c, static_cast<int>(inner - c));
        }
      }
    };
    l.share(team, team, [&](kernel::team::claim& own) {
      do {
        update_rows(own.task);
      } while (own.next());
    });
  }

  static kernel::workspace need(const void*, const launch&) { return {}; }
};

}  // namespace weft::detail::host
