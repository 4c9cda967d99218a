// Reads the characters of a numeric literal, rounding as the compiler would.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>

namespace weft::detail {

// An unsigned integer with room for any double's numerator or denominator.
class big_unsigned {
 public:
  constexpr explicit big_unsigned(std::uint32_t value) : words_{value} {}

  constexpr void multiply_add(std::uint32_t factor, std::uint64_t carry = 0) {
    for (int i = 0; i < used_; ++i) {
      carry += std::uint64_t{words_[i]} * factor;
      words_[i] = static_cast<std::uint32_t>(carry);
      carry >>= 32U;
    }
    if (carry != 0) words_[used_++] = static_cast<std::uint32_t>(carry);
  }

  constexpr void subtract(const big_unsigned& other) {
    std::uint64_t borrow = 0;
    for (int i = 0; i < used_; ++i) {
      const std::uint64_t difference = std::uint64_t{words_[i]} - other.words_[i] - borrow;
      words_[i] = static_cast<std::uint32_t>(difference);
      borrow = difference >> 63U;
    }
  }

  [[nodiscard]] constexpr bool at_least(const big_unsigned& other) const {
    for (int i = (used_ > other.used_ ? used_ : other.used_) - 1; i >= 0; --i) {
      if (words_[i] != other.words_[i]) return words_[i] > other.words_[i];
    }
    return true;
  }

  [[nodiscard]] constexpr bool is_zero() const { return big_unsigned(0).at_least(*this); }

 private:
  std::uint32_t words_[64]{};
  int used_ = 1;
};

// The bits of the double nearest to numerator / denominator, by long division.
constexpr std::uint64_t nearest_double(big_unsigned numerator, big_unsigned denominator) {
  if (numerator.is_zero()) return 0;
  int exponent = 0;
  for (; numerator.at_least(denominator); ++exponent) denominator.multiply_add(2);
  for (; !numerator.at_least(denominator) && exponent > -1022; --exponent) numerator.multiply_add(2);
  if (exponent > 1023) return std::bit_cast<std::uint64_t>(std::numeric_limits<double>::infinity());
  std::uint64_t digits = 0;
  for (int i = 0; i < 54; ++i) {
    const bool bit = numerator.at_least(denominator);
    if (bit) numerator.subtract(denominator);
    digits = 2 * digits + (bit ? 1 : 0);
    numerator.multiply_add(2);
  }
  const bool rounds_up = (digits & 1U) != 0 && ((digits & 2U) != 0 || !numerator.is_zero());
  return (static_cast<std::uint64_t>(exponent + 1022) << 52U) + (digits >> 1U) + (rounds_up ? 1 : 0);
}

struct parsed_number {
  bool valid = true;
  bool integer = true;
  std::uint64_t bits = 0;  // of an int64 or a double
};

// 16 for a character that is no digit in any base.
constexpr unsigned digit_value(char c) {
  if (c >= '0' && c <= '9') return static_cast<unsigned>(c - '0');
  if (c >= 'a' && c <= 'f') return static_cast<unsigned>(c - 'a') + 10;
  return c >= 'A' && c <= 'F' ? static_cast<unsigned>(c - 'A') + 10 : 16;
}

constexpr parsed_number parse_integer(const char* text, unsigned base) {
  parsed_number result;
  for (; *text != 0; ++text) {
    if (*text == '\'') continue;
    const unsigned digit = digit_value(*text);
    const auto highest = static_cast<std::uint64_t>(std::numeric_limits<std::int64_t>::max());
    if (digit >= base || result.bits > (highest - digit) / base) return {.valid = false};
    result.bits = result.bits * base + digit;
  }
  return result;
}

constexpr parsed_number parse_real(const char* text, unsigned base) {
  big_unsigned numerator(0);
  big_unsigned denominator(1);
  bool fraction = false;
  for (; digit_value(*text) < base || *text == '.' || *text == '\''; ++text) {
    fraction = fraction || *text == '.';
    if (digit_value(*text) >= base) continue;
    numerator.multiply_add(base, digit_value(*text));
    if (fraction) denominator.multiply_add(base);
  }
  if (*text != 0) {
    const bool negative = text[1] == '-';
    const std::uint64_t exponent = parse_integer(text + (negative || text[1] == '+' ? 2 : 1), 10).bits;
    if (exponent > (base == 10 ? 400U : 1300U)) return {.valid = false};
    for (std::uint64_t i = 0; i < exponent; ++i) (negative ? denominator : numerator).multiply_add(base == 10 ? 10 : 2);
  }
  const std::uint64_t bits = nearest_double(numerator, denominator);
  return {.valid = bits < std::bit_cast<std::uint64_t>(std::numeric_limits<double>::infinity()),
          .integer = false,
          .bits = bits};
}

constexpr parsed_number parse_number(const char* text) {
  const bool hexadecimal = text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
  if (text[0] == '0' && (text[1] == 'b' || text[1] == 'B')) return parse_integer(text + 2, 2);
  const char* digits = hexadecimal ? text + 2 : text;
  for (const char* c = digits; *c != 0; ++c) {
    const bool exponent = hexadecimal ? *c == 'p' || *c == 'P' : *c == 'e' || *c == 'E';
    if (*c == '.' || exponent) return parse_real(digits, hexadecimal ? 16 : 10);
  }
  return parse_integer(digits, hexadecimal ? 16 : (text[0] == '0' ? 8 : 10));
}

}  // namespace weft::detail
