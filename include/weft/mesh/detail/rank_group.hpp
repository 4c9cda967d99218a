// The ranks that take part in one collective: MPI's group.
#pragma once

#include <weft/detail/support/hash.hpp>

namespace weft::detail::mesh_impl {

inline constexpr int max_mesh_axes = 4;

// The ranks whose coordinates differ only along some axes of a mesh. Ranks are numbered row by row.
struct rank_group {
  unsigned axes = 0;           // a bit for each of those axes
  int sizes[max_mesh_axes]{};  // of the mesh; all 0 for the world, whose size is known only at run time

  [[nodiscard]] constexpr bool is_world() const { return sizes[0] == 0; }
  [[nodiscard]] constexpr bool has_layout() const { return !is_world() && !has(max_mesh_axes); }
  [[nodiscard]] constexpr bool has(int axis) const { return ((axes >> static_cast<unsigned>(axis)) & 1U) != 0; }
  [[nodiscard]] constexpr int mesh_size() const { return sizes[0] * stride(0); }

  [[nodiscard]] constexpr int stride(int axis) const {
    return axis + 1 == max_mesh_axes ? 1 : sizes[axis + 1] * stride(axis + 1);
  }

  [[nodiscard]] constexpr int size() const {
    int product = 1;
    for (int axis = 0; axis < max_mesh_axes; ++axis) product *= has(axis) ? sizes[axis] : 1;
    return product;
  }

  [[nodiscard]] constexpr int rank_in_group(int rank) const {
    int number = 0;
    for (int axis = 0; axis < max_mesh_axes; ++axis)
      number = has(axis) ? number * sizes[axis] + coordinate(rank, axis) : number;
    return is_world() ? rank : number;
  }

  // Of the group that holds this rank. It is the colour for MPI_Comm_split.
  [[nodiscard]] constexpr int lowest_rank(int rank) const {
    int lowest = rank;
    for (int axis = 0; axis < max_mesh_axes; ++axis) lowest -= has(axis) ? coordinate(rank, axis) * stride(axis) : 0;
    return is_world() ? 0 : lowest;
  }

  [[nodiscard]] constexpr hash_t id() const {
    hash_t result = axes;
    for (const int axis_size : sizes) result = mix(result, static_cast<hash_t>(axis_size));
    return result;
  }

 private:
  [[nodiscard]] constexpr int coordinate(int rank, int axis) const { return rank / stride(axis) % sizes[axis]; }
};

// A rank_group as a type.
template <unsigned Axes, int Size0, int Size1, int Size2, int Size3> struct static_group {
  static constexpr rank_group value{.axes = Axes, .sizes = {Size0, Size1, Size2, Size3}};
  static constexpr hash_t id = value.id();
  static constexpr int size = value.size();
  static constexpr bool is_singleton = Axes == 0 && Size0 != 0;
};

using world_group = static_group<0, 0, 0, 0, 0>;

// The world, where its size is needed at compile time. The bit past the last axis tells it from a layout's group.
template <int Ranks> using sized_world_group = static_group<1U | 1U << unsigned{max_mesh_axes}, Ranks, 1, 1, 1>;

}  // namespace weft::detail::mesh_impl
