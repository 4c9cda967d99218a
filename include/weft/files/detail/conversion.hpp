// Copies a foreign array into row-major elements of one of weft's types.
#pragma once

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>
#include <weft/files/detail/foreign_array.hpp>

namespace weft::detail {

inline constexpr index_t conversion_block = 64;

// Calls visit(T{}) with the C++ type of an integer, or of a float of 16 bits or more.
template <class Visit> void with_number_type(foreign_type type, Visit visit) {
  const auto by_size = [&](auto one, auto two, auto four, auto eight) {
    type.bytes == 1 ? visit(one) : type.bytes == 2 ? visit(two) : type.bytes == 4 ? visit(four) : visit(eight);
  };
  if (type.kind == number_kind::bfloat) return visit(bfloat16{});
  if (type.kind == number_kind::ieee_float) return by_size(float16{}, float16{}, float{}, double{});
  if (type.kind == number_kind::signed_integer)
    return by_size(std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{});
  by_size(std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{});
}

// visit(position, bytes, count) for runs of at most a block of elements, dense and in this machine's byte order.
// Strided arrays go in square tiles, so that a transposition uses whole cache lines.
template <class Visit> void for_each_run(const foreign_array& array, Visit visit) {
  const index_t count = array.count(), width = array.type.bytes;
  const bool dense = array.is_row_major();
  const index_t columns = dense ? count : array.sizes.back(), step = dense ? 1 : array.strides.back();
  char run[conversion_block * 8];
  index_t starts[conversion_block];
  for (index_t top = 0; top * columns < count; top += conversion_block) {
    const index_t rows = min(conversion_block, count / columns - top);
    for (index_t row = 0; row < rows; ++row) {
      starts[row] = 0;
      for (index_t axis = array.rank() - 2, rest = top + row; !dense && axis >= 0; rest /= array.sizes[axis--])
        starts[row] += rest % array.sizes[axis] * array.strides[axis];
    }
    for (index_t left = 0; left < columns; left += conversion_block) {
      const index_t length = min(conversion_block, columns - left);
      for (index_t row = 0; row < rows; ++row) {
        const char* const from = array.data + (starts[row] + left * step) * width;
        with_number_type({number_kind::unsigned_integer, array.type.bytes}, [&]<class Word>(Word) {
          for (index_t i = 0; i < length; ++i) {
            const char* const at = from + i * step * width;
            const Word word = array.type.big_endian ? load_big<Word>(at) : load_little<Word>(at);
            std::memcpy(run + i * width, &word, sizeof word);
          }
        });
        visit((top + row) * columns + left, run, length);
      }
    }
  }
}

// Why values of one type cannot be converted to another, or an empty string.
inline std::string type_problem(foreign_type from, dtype wanted, bool rounds) {
  const foreign_type to = foreign_type_of(wanted);
  from.big_endian = false;
  if (!from.is_known()) return "its element type is not supported";
  if (from == to || (from.is_integer() && to.is_integer())) return {};
  if (!from.is_real() || !to.is_real()) return "the element types differ";
  const bool is_too_wide = from.float8 != nullptr && from.float8->is_scale() && wanted == dtype::float16;
  return rounds || (from.bytes < to.bytes && !is_too_wide)
             ? ""
             : "that would round its values; pass io::rounded to allow it";
}

// Integers change type only if all of them fit.
inline std::string range_problem(const foreign_array& array, dtype wanted) {
  const foreign_type to = foreign_type_of(wanted);
  const bool always_fits = array.type.kind == to.kind
                               ? array.type.bytes <= to.bytes
                               : to.kind == number_kind::signed_integer && array.type.bytes < to.bytes;
  if (!to.is_integer() || always_fits) return {};
  const bool is_signed = to.kind == number_kind::signed_integer;
  const std::int64_t highest = is_signed ? INT64_MAX >> (64 - 8 * to.bytes) : UINT8_MAX;
  const std::int64_t lowest = is_signed ? -highest - 1 : 0;
  std::string problem;
  for_each_run(array, [&](index_t, const char* run, index_t length) {
    with_number_type(array.type, [&]<class From>(From) {
      if constexpr (std::integral<From>) {
        for (index_t i = 0; i < length && problem.empty(); ++i) {
          const auto value = load_little<From>(run + i * sizeof(From));
          if (std::cmp_less(value, lowest) || std::cmp_greater(value, highest))
            problem = "the value " + std::to_string(value) + " does not fit";
        }
      }
    });
  });
  return problem;
}

template <class Wide> void convert_run(const char* run, foreign_type from, char* out, foreign_type to, index_t length) {
  Wide wide[conversion_block];
  if (from.float8 != nullptr) {
    for (index_t i = 0; i < length; ++i)
      wide[i] = static_cast<Wide>(from.float8->value_of(static_cast<std::uint8_t>(run[i])));
  } else {
    with_number_type(from, [&]<class From>(From) {
      if constexpr (std::integral<From> == std::integral<Wide>) {
        // NOLINTNEXTLINE(bugprone-signed-char-misuse): it is a number
        for (index_t i = 0; i < length; ++i) wide[i] = static_cast<Wide>(load_little<From>(run + i * sizeof(From)));
      }
    });
  }
  with_number_type(to, [&]<class To>(To) {
    if constexpr (std::integral<To> == std::integral<Wide>) {
      for (index_t i = 0; i < length; ++i) {
        const auto value = static_cast<To>(wide[i]);
        std::memcpy(out + i * sizeof(To), &value, sizeof value);
      }
    }
  });
}

// A file's bool may be any byte.
inline bool needs_conversion(const foreign_array& array, dtype wanted) {
  return array.type != foreign_type_of(wanted) || wanted == dtype::boolean || !array.is_row_major();
}

// The array must have no type_problem or range_problem.
WEFT_DETAIL_NOINLINE inline void convert(const foreign_array& array, dtype wanted, void* elements) {
  const foreign_type to = foreign_type_of(wanted);
  if (array.count() == 0) return;
  if (!needs_conversion(array, wanted)) {
    std::memcpy(elements, array.data, array.bytes());
    return;
  }
  for_each_run(array, [&](index_t position, const char* run, index_t length) {
    char* const out = static_cast<char*>(elements) + position * to.bytes;
    if (wanted == dtype::boolean) {
      std::transform(run, run + length, out, [](char byte) { return static_cast<char>(byte != 0); });
    } else if (array.type.kind == to.kind && array.type.bytes == to.bytes) {
      std::memcpy(out, run, static_cast<std::size_t>(length * to.bytes));
    } else if (to.is_real()) {
      convert_run<double>(run, array.type, out, to, length);
    } else {
      convert_run<std::int64_t>(run, array.type, out, to, length);
    }
  });
}

}  // namespace weft::detail
