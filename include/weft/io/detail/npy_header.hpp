// The header of a .npy file: a Python dictionary with the element type, the order and the shape.
#pragma once

#include <charconv>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <weft/files/detail/array_in_file.hpp>

namespace weft::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";
inline constexpr std::size_t max_npy_header_bytes = std::size_t{1} << 17U;
inline constexpr std::size_t max_npy_start_bytes = 12 + max_npy_header_bytes;  // all that precedes the elements

struct npy_description {
  foreign_array array;     // without elements
  std::string type_error;  // why its type cannot be loaded, or empty

  [[nodiscard]] const foreign_array& loadable(const origin& from) const {
    if (!type_error.empty()) from.fail(type_error);
    return array;
  }
};

class npy_dictionary {
 public:
  npy_dictionary(std::string_view text, const origin& from) : rest_(text), from_(from) {}

  npy_description parse() {
    std::optional<foreign_type> type;
    std::optional<size_list> sizes;
    std::optional<bool> column_major;
    expect("{");
    for_each_until("}", [&] {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        type = accept("[") ? skip_fields() : element_type(quoted());
      } else if (key == "shape") {
        sizes = tuple();
      } else if (key == "fortran_order") {
        column_major = accept("True");
        if (!*column_major) expect("False");
      } else {
        from_.fail("its header has the unknown key " + in_quotes(key));
      }
    });
    from_.require(type && sizes && column_major, "its header lacks descr, fortran_order or shape");
    require_addressable(*sizes, from_);
    if (!*column_major) return {{*type, *sizes}, type_error_};
    std::vector<int> reversed(sizes->size());
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    return {foreign_array{*type, {sizes->rbegin(), sizes->rend()}}.permuted(reversed), type_error_};
  }

 private:
  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  [[noreturn]] void fail_expecting(const std::string& expected) const {
    from_.fail("its header is corrupt: " + expected + " was expected at " + in_quotes(rest_.substr(0, 24)));
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail_expecting(std::string(token));
  }

  template <class Item> void for_each_until(std::string_view end, Item item) {
    while (!accept(end)) {
      item();
      if (!accept(",")) return expect(end);
    }
  }

  std::string_view quoted() {
    accept("u");
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    std::size_t length = 0;
    while (length < rest_.size() && rest_[length] != quote) length += rest_[length] == '\\' ? 2 : 1;
    if (quote == '\0' || length >= rest_.size()) fail_expecting("a string");
    const std::string_view text = rest_.substr(0, length);
    rest_.remove_prefix(length + 1);
    return text;
  }

  size_list tuple() {
    size_list sizes;
    expect("(");
    for_each_until(")", [&] {
      from_.require(sizes.size() < max_foreign_axes, "its shape is past the limit of 64 axes");
      const auto [end, problem] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), sizes.emplace_back());
      if (problem != std::errc{}) fail_expecting("a size");
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      accept("L");  // as Python 2 wrote it
    });
    return sizes;
  }

  // The rest of a list, which may hold more lists, and names with brackets.
  foreign_type skip_fields() {
    for (int depth = 1; depth > 0;) {
      rest_.remove_prefix(std::min(rest_.find_first_of("[]'\""), rest_.size()));
      if (accept("[")) {
        ++depth;
      } else if (accept("]")) {
        --depth;
      } else {
        quoted();
      }
    }
    type_error_ = "it holds records with fields, which are not supported";
    return {};
  }

  foreign_type element_type(std::string_view text) {
    const std::string_view code = text.substr(text.find_first_of("<>|=") == 0 ? 1 : 0);
    foreign_type type;
    if (code.size() == 2 && code[0] != 0) {
      type = {.kind = number_kind_with(&number_kind_traits::npy_letter, code[0]),
              .bytes = code[1] - '0',
              .big_endian = text[0] == '>'};
    }
    if (type.is_known()) return type;
    type_error_ = "its element type " + in_quotes(text) + " is not a real of up to 64 bits, an integer or bool";
    return {};
  }

  std::string_view rest_;
  const origin& from_;
  std::string type_error_;
};

// Leaves the reader at the elements.
inline npy_description read_npy_header(byte_reader& reader, const origin& from) {
  from.require(!reader.rest().starts_with("PK"), "it is a zip archive; use load_npz");
  from.require(reader.take(npy_magic.size(), "the signature") == npy_magic, "it is not a .npy file");
  const int version = reader.little<std::uint16_t>("the version") % 256;
  if (version < 1 || version > 3) from.fail("its .npy version " + std::to_string(version) + " is not 1, 2 or 3");
  const std::size_t length = version == 1 ? reader.little<std::uint16_t>("the header's length")
                                          : reader.little<std::uint32_t>("the header's length");
  from.require(length <= max_npy_header_bytes, "its header is past the limit of 128 KiB");
  return npy_dictionary(reader.take(length, "the header"), from).parse();
}

// NumPy lets several arrays follow each other in a file. This is the first.
inline array_in_file parse_npy(const input_file& file) {
  const origin& from = file.from();
  const std::string start = file.bytes_from(0, max_npy_start_bytes);
  byte_reader reader(start, from);
  const foreign_array array = read_npy_header(reader, from).loadable(from);
  const std::size_t offset = start.size() - reader.rest().size();
  require_bytes(array.bytes(), file.size() - offset, "the array", from);
  const std::string next = file.bytes_from(offset + array.bytes(), npy_magic.size());
  from.require(next.empty() || next == npy_magic, "it is longer than its header says");
  return {.header = array, .file = &file, .offset = offset};
}

inline std::string npy_header(const foreign_array& array) {
  std::string shape;
  for (const index_t size : array.sizes) shape += std::to_string(size) + ", ";
  std::string text = std::string("{'descr': '") + (array.type.bytes == 1 ? '|' : '<') +
                     traits_of(array.type.kind).npy_letter + std::to_string(array.type.bytes) +
                     "', 'fortran_order': False, 'shape': (" + shape + "), }";
  constexpr std::size_t prefix = 10, alignment = 64;
  text.resize(round_up(prefix + text.size() + 1, alignment) - prefix, ' ');
  text.back() = '\n';
  std::string header = std::string(npy_magic) + '\1' + '\0';
  append_little(header, static_cast<std::uint16_t>(text.size()));
  return header + text;
}

}  // namespace weft::detail
