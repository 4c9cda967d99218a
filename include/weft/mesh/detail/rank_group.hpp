// The ranks that take part in one collective.
#pragma once

#include <weft/detail/support/hash.hpp>

namespace weft::detail::mesh_impl {

inline constexpr int most_axes = 4;

// Those that differ only along some axes of a mesh. Ranks are numbered row by row.
struct rank_group {
  unsigned axes = 0;       // a bit for each
  int sizes[most_axes]{};  // all 0 for every rank of the job, however many

  [[nodiscard]] constexpr bool is_everyone() const { return sizes[0] == 0; }
  [[nodiscard]] constexpr bool has_layout() const { return !is_everyone() && !has(most_axes); }
  [[nodiscard]] constexpr bool has(int axis) const { return ((axes >> static_cast<unsigned>(axis)) & 1U) != 0; }
  [[nodiscard]] constexpr int mesh_size() const { return sizes[0] * stride(0); }

  [[nodiscard]] constexpr int stride(int axis) const {
    return axis + 1 == most_axes ? 1 : sizes[axis + 1] * stride(axis + 1);
  }

  [[nodiscard]] constexpr int size() const {
    int product = 1;
    for (int axis = 0; axis < most_axes; ++axis) product *= has(axis) ? sizes[axis] : 1;
    return product;
  }

  // A rank's number within its group.
  [[nodiscard]] constexpr int member(int rank) const {
    int number = 0;
    for (int axis = 0; axis < most_axes; ++axis)
      number = has(axis) ? number * sizes[axis] + coordinate(rank, axis) : number;
    return is_everyone() ? rank : number;
  }

  // The lowest rank of a rank's group.
  [[nodiscard]] constexpr int leader(int rank) const {
    int lowest = rank;
    for (int axis = 0; axis < most_axes; ++axis) lowest -= has(axis) ? coordinate(rank, axis) * stride(axis) : 0;
    return is_everyone() ? 0 : lowest;
  }

  [[nodiscard]] constexpr hash_t id() const {
    hash_t result = axes;
    for (const int own : sizes) result = mix(result, static_cast<hash_t>(own));
    return result;
  }

 private:
  [[nodiscard]] constexpr int coordinate(int rank, int axis) const { return rank / stride(axis) % sizes[axis]; }
};

template <unsigned Axes, int A, int B, int C, int D> struct along {
  static constexpr rank_group value{Axes, {A, B, C, D}};
  static constexpr hash_t id = value.id();
  static constexpr int size = value.size();
  static constexpr bool is_alone = Axes == 0 && A != 0;
};

using everyone = along<0, 0, 0, 0, 0>;

// The same where their number is needed. The bit past the last axis tells it from a layout's.
template <int Ranks> using all_of = along<1U | 1U << unsigned{most_axes}, Ranks, 1, 1, 1>;

}  // namespace weft::detail::mesh_impl
