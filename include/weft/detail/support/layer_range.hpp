// The part of a name that stands for the layers of a `repeat`. "block/{0..11}/kernel" is the stack of all twelve
// kernels. Inside the block, "block/<0..11>/kernel" is the kernel of the layer that is running.
#pragma once

#include <cstdint>
#include <weft/detail/support/arithmetic.hpp>
#include <weft/detail/support/macros.hpp>

namespace weft::detail {

struct brackets {
  char opening, closing;
};

WEFT_DETAIL_LOCAL inline constexpr brackets all_layers{'{', '}'}, current_layer{'<', '>'};

struct layer_range {
  int first = none, last = none;  // the positions of its brackets in the name
  std::int64_t layers = 0;

  constexpr explicit operator bool() const { return first != none; }
};

// The first range in such brackets that starts at `from` or later, and is a whole component of the path.
constexpr layer_range find_range(const char* name, brackets kind, int from = 0) {
  constexpr int max_digits = 10;
  for (int at = from; name[at] != 0; ++at) {
    if (name[at] != kind.opening || (at > 0 && name[at - 1] != '/')) continue;
    if (name[at + 1] != '0' || name[at + 2] != '.' || name[at + 3] != '.') continue;
    const int first_digit = at + 4;
    layer_range range{.first = at, .last = first_digit};
    for (; name[range.last] >= '0' && name[range.last] <= '9' && range.last < first_digit + max_digits; ++range.last)
      range.layers = 10 * range.layers + (name[range.last] - '0');
    ++range.layers;
    if (range.last == first_digit || name[range.last] != kind.closing) continue;
    if (name[range.last + 1] == '/' || name[range.last + 1] == 0) return range;
  }
  return {};
}

// Whether the path that ends with the range ends with `scope`.
constexpr bool ends_scope(const char* name, layer_range range, const char* scope) {
  int length = 0;
  while (scope[length] != 0) ++length;
  const int first = range.last + 1 - length;
  if (first < 0 || (first > 0 && name[first - 1] != '/')) return false;
  for (int i = 0; i < length; ++i) {
    if (name[first + i] != scope[i]) return false;
  }
  return true;
}

// Whether the name was made from the scope that a `repeat` gave its block.
constexpr bool mentions_layer(const char* name, const char* scope) {
  for (layer_range range = find_range(name, current_layer); range;
       range = find_range(name, current_layer, range.last)) {
    if (ends_scope(name, range, scope)) return true;
  }
  return false;
}

// The range of that scope, but only if it is the innermost in the name. So a stack's axes are in the order of its
// name's ranges.
constexpr layer_range range_of_layer(const char* name, const char* scope) {
  layer_range innermost;
  for (layer_range range = find_range(name, current_layer); range; range = find_range(name, current_layer, range.last))
    innermost = range;
  return innermost && ends_scope(name, innermost, scope) ? innermost : layer_range{};
}

}  // namespace weft::detail
