// The frame of a TFRecord: a length, its checksum, the bytes, and theirs.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <weft/files/detail/bytes.hpp>

namespace weft::detail {

// CRC-32C, which zlib does not have. It is computed by slicing-by-8: table k is for a byte that k more follow.
inline constexpr auto castagnoli_tables = [] {
  std::array<std::array<std::uint32_t, 256>, 8> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t sum = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) sum = (sum >> 1U) ^ ((sum & 1U) * 0x82F63B78U);
      table[byte] = sum;
    }
  }
  return tables;
}();

inline std::uint32_t masked_checksum(std::string_view bytes) {
  std::uint32_t sum = ~0U;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    const std::uint64_t word = load_little<std::uint64_t>(bytes.data()) ^ sum;
    sum = 0;
#ifndef __CUDACC__  // which warns of the pragma
#pragma GCC unroll 8
#endif
    for (unsigned k = 0; k < 8; ++k) sum ^= castagnoli_tables[7 - k][(word >> (8 * k)) & 0xFFU];
  }
  for (const char byte : bytes)
    sum = (sum >> 8U) ^ castagnoli_tables[0][(sum ^ static_cast<unsigned char>(byte)) & 0xFFU];
  return std::rotr(~sum, 15) + 0xA282EAD8U;
}

inline constexpr std::size_t record_header_bytes = 12;
inline constexpr std::size_t max_record_bytes = std::size_t{1} << 31U;  // as for any protocol buffer

inline bool starts_with_record_header(std::string_view bytes) {
  return bytes.size() >= record_header_bytes &&
         masked_checksum(bytes.substr(0, 8)) == load_little<std::uint32_t>(bytes.data() + 8);
}

inline void append_record(std::string& to, std::string_view record, const origin& file) {
  file.require(record.size() <= max_record_bytes, "a record is past the limit of 2 GiB");
  append_little<std::uint64_t>(to, record.size());
  append_little(to, masked_checksum(std::string_view(to).substr(to.size() - 8)));
  to += record;
  append_little(to, masked_checksum(record));
}

}  // namespace weft::detail
