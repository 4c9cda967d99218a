// The binary version of CIFAR: for each image its labels, and then its red, green and blue planes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <weft/data/file_list.hpp>
#include <weft/files/compression.hpp>

namespace weft {
namespace detail {

// There is a number of classes for each label.
template <int... Classes> class cifar_reader {
  static constexpr std::size_t labels = sizeof...(Classes), area = std::size_t{32} * 32;
  using image = tensor<std::uint8_t, 32, 32, 3>;
  using item = mp::mp_push_front<mp::mp_repeat_c<std::tuple<std::uint8_t>, labels>, image>;

 public:
  // No label is 0x1f, so a plain file does not start as a gzipped one does.
  explicit cifar_reader(const input_file& file)
      : from_(file.from()),
        stream_(file, compression_of(file.start()) == data::compression::gzip ? data::compression::gzip
                                                                              : data::compression::none) {
    from_.require(file.size() > 0, "it is empty");
    from_.require(!file.start().starts_with("\x80"), "it is CIFAR's Python version, and the binary version is needed");
  }

  std::optional<item> next() {
    std::uint8_t record[labels + 3 * area];
    const std::size_t given = stream_.read(record, sizeof record);
    if (given == 0) return std::nullopt;
    if (given < sizeof record) refuse("is cut short");
    image pixels;
    for (std::size_t i = 0; i < 3 * area; ++i) pixels.data()[i] = record[labels + i % 3 * area + i / 3];
    auto result = labelled(std::move(pixels), record, std::make_index_sequence<labels>{});
    ++count_;
    return result;
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    from_.fail("record " + std::to_string(count_) + ' ' + cause + ", or this is not CIFAR-" +
               (labels == 1 ? "10" : "100"));
  }

  template <std::size_t... I> auto labelled(image pixels, const std::uint8_t* record, std::index_sequence<I...>) const {
    return item{std::move(pixels), checked(record[I], Classes)...};
  }

  [[nodiscard]] std::uint8_t checked(std::uint8_t value, int classes) const {
    if (value >= classes) refuse("has the corrupt label " + std::to_string(value));
    return value;
  }

  const origin& from_;
  byte_stream stream_;
  std::int64_t count_ = 0;
};

}  // namespace detail

namespace data {

// (image, label). An image is a tensor<std::uint8_t, 32, 32, 3>.
inline auto cifar10(const file_list& files) { return detail::file_dataset<detail::cifar_reader<10>>(files, "cifar10"); }

// (image, coarse label, fine label).
inline auto cifar100(const file_list& files) {
  return detail::file_dataset<detail::cifar_reader<20, 100>>(files, "cifar100");
}

}  // namespace data
}  // namespace weft
