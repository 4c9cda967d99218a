/// @file
/// Writes a checkpoint as a C++ header.
#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>
#include <weft/files/detail/atomic_file.hpp>
#include <weft/io/detail/saved_paths.hpp>

namespace weft {
namespace detail {

inline constexpr std::size_t max_embedded_bytes = std::size_t{1} << 28U;

inline bool is_identifier_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

// All that could mean something to a compiler is in octal, which takes three digits at most.
inline std::string string_literal(std::string_view bytes) {
  std::string text = "\"";
  for (const char c : bytes) {
    const auto code = static_cast<unsigned char>(c);
    if (is_identifier_character(c) || c == '/' || c == '.') {
      text += c;
    } else {
      text += {'\\', static_cast<char>('0' + code / 64), static_cast<char>('0' + code / 8 % 8),
               static_cast<char>('0' + code % 8)};
    }
  }
  return text + '"';
}

// A compiler reads string literals many times faster than lists of numbers.
inline std::string array_definition(const std::string& identifier, std::string_view bytes) {
  constexpr std::size_t bytes_in_line = 28;
  std::string text = "  alignas(16) static constexpr char " + identifier + "[] = \"\"";
  for (std::size_t at = 0; at < bytes.size(); at += bytes_in_line)
    text += "\n    " + string_literal(bytes.substr(at, bytes_in_line));
  return text + ";\n";
}

inline std::string table_entry(const std::string& name, const foreign_array& array, const std::string& identifier) {
  const std::string sizes = to_text(array.sizes);
  return "    {" + string_literal(name) + ", " + string_literal(array.type.name()) + ", {" +
         sizes.substr(1, sizes.size() - 2) + "}, " + identifier + "},\n";
}

}  // namespace detail

namespace io {

/// Writes a header that defines a checkpoint's arrays as weft::embedded_weights, for a weft::static_session. A program
/// holds only those that its variables name. The header needs only the core of weft.
/// @param checkpoint what `io::restore` reads
/// @param header the file to write, which is replaced all at once
/// @param name a C++ identifier for the weights
/// @throws weft::error if the checkpoint is missing or corrupt, has no arrays or more than 256 MiB, or the name is no
///   identifier
inline void embed(const std::filesystem::path& checkpoint, const std::filesystem::path& header,
                  const std::string& name) {
  if (name.empty() || (name[0] >= '0' && name[0] <= '9') ||
      !std::all_of(name.begin(), name.end(), detail::is_identifier_character))
    detail::fail("embed", "the name " + detail::in_quotes(name) + " is no C++ identifier");
  const auto saved = detail::open_saved(checkpoint, "embed");
  std::error_code not_there;
  saved->from().require(!std::filesystem::equivalent(checkpoint, header, not_there), "the header would replace it");
  auto arrays = saved->arrays;
  std::erase_if(arrays,
                [](const auto& item) { return !item.second.type.is_known() || item.second.rank() > detail::max_rank; });
  saved->from().require(!arrays.empty(), "it has no array of numbers");
  std::size_t bytes = 0;
  for (const auto& [variable, array] : arrays) {
    bytes += array.bytes();
    saved->from().require(bytes <= detail::max_embedded_bytes,
                          "it has more than 256 MiB, the most that can be compiled in");
  }

  detail::atomic_file file(header, "embed");
  file.append(
      "// Written by weft::io::embed.\n// clang-format off\n#pragma once\n#pragma GCC system_header  // its strings "
      "are long\n\n"
      "#include <weft/core/embedded_weights.hpp>\n\nstruct " +
      name + "_table {\n");
  std::string table;
  int number = 0;
  for (const auto& [variable, array] : arrays) {
    const std::string identifier = "array_" + std::to_string(number++);
    const detail::array_in_memory read = saved->read(variable);
    file.append(detail::array_definition(identifier, {read.value.data, array.bytes()}));
    table += detail::table_entry(variable, array, identifier);
    for (const auto& [alias, meant] : saved->aliases) {
      if (meant == variable) table += detail::table_entry(alias, array, identifier);
    }
  }
  file.append("  static constexpr weft::embedded_array arrays[] = {\n" + table +
              "  };\n};\n\ninline constexpr weft::embedded_weights<" + name + "_table> " + name + "{};\n");
  saved->require_unchanged();
  file.commit();
}

}  // namespace io
}  // namespace weft
