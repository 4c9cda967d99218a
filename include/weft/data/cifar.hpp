/// @file
/// The binary versions of CIFAR-10 and CIFAR-100, as datasets.
#pragma once

#include <weft/data/detail/cifar_reader.hpp>
#include <weft/data/file_list.hpp>

namespace weft::data {

/// Streams CIFAR-10's files, which may be gzipped. A pass throws `weft::error` at a record that is corrupt.
/// @param files a pattern, or a list of them
/// @return a dataset of (image, label): `tensor<std::uint8_t, 32, 32, 3>` and `std::uint8_t`
inline auto cifar10(const file_list& files) { return detail::file_dataset<detail::cifar_reader<10>>(files, "cifar10"); }

/// Streams CIFAR-100's files, which may be gzipped. A pass throws `weft::error` at a record that is corrupt.
/// @param files a pattern, or a list of them
/// @return a dataset of (image, coarse label, fine label), with the types of `cifar10`
inline auto cifar100(const file_list& files) {
  return detail::file_dataset<detail::cifar_reader<20, 100>>(files, "cifar100");
}

}  // namespace weft::data
