#pragma once

#include <charconv>
#include <stdexcept>
#include <string>
#include <string_view>

// Throws unless all of the text is a number in [least, most].
template <class Number> Number number_in(std::string_view text, Number least, Number most, const char* requirement) {
  Number number{};
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (problem != std::errc{} || end != text.data() + text.size() || !(number >= least && number <= most))
    throw std::runtime_error(requirement + (", not \"" + std::string(text) + '"'));
  return number;
}
