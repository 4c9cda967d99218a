// Named dimensions, and how a layout splits them over a mesh of devices (Shazeer and others, 2018).
#pragma once

#include <boost/mp11.hpp>

namespace systems::mesh {

namespace mp = boost::mp11;

// Derive from it to name a dimension.
template <int Size> struct dimension {
  static constexpr int size = Size;
};

template <class... Dimensions> using dimensions = mp::mp_list<Dimensions...>;

// One axis of the mesh, and the dimensions that are split over it.
template <int Devices = 1, class... Split> struct axis {
  static_assert(((Split::size % Devices == 0) && ...), "mesh: the devices must divide each dimension that they split");
  static constexpr int devices = Devices;

  template <class... D> static constexpr int splits = (0 + ... + mp::mp_contains<dimensions<Split...>, D>::value);

  // Where among D the dimension is that this axis splits.
  template <class... D> static constexpr int place =
      mp::mp_find<mp::mp_list<mp::mp_bool<splits<D> != 0>...>, mp::mp_true>::value;
};

template <class Rows = axis<>, class Columns = axis<>> struct layout {
  using rows = Rows;
  using columns = Columns;

  // The elements of these dimensions on one device.
  template <class... D> static constexpr int share = (1 * ... *
                                                      (D::size / (Rows::template splits<D> ? Rows::devices : 1) /
                                                       (Columns::template splits<D> ? Columns::devices : 1)));

  template <class... D> static constexpr bool is_legal =
      Rows::template splits<D...> <= 1 && Columns::template splits<D...> <= 1;
};

}  // namespace systems::mesh
