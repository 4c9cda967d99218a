// The binary version of CIFAR: for each image its labels, and then its red, green and blue planes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <weft/files/detail/loading.hpp>
#include <weft/files/detail/zlib_stream.hpp>

namespace weft::detail {

// Classes has each label's number of classes.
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
    const std::size_t bytes_read = stream_.read(record, sizeof record);
    if (bytes_read == 0) return std::nullopt;
    if (bytes_read < sizeof record) fail_at_record("is cut short");
    image pixels;
    for (std::size_t i = 0; i < 3 * area; ++i) pixels.data()[i] = record[labels + i % 3 * area + i / 3];
    std::size_t position = 0;
    const auto next_label = [&](int classes) { return checked(record[position++], classes); };
    item result{std::move(pixels), next_label(Classes)...};
    ++count_;
    return result;
  }

 private:
  [[noreturn]] void fail_at_record(const std::string& cause) const {
    from_.fail("record " + std::to_string(count_) + ' ' + cause + ", or this is not CIFAR-" +
               (labels == 1 ? "10" : "100"));
  }

  [[nodiscard]] std::uint8_t checked(std::uint8_t value, int classes) const {
    if (value >= classes) fail_at_record("has the corrupt label " + std::to_string(value));
    return value;
  }

  const origin& from_;
  byte_stream stream_;
  std::int64_t count_ = 0;
};

}  // namespace weft::detail
