// Extents as values: an integer times a product of symbols. Shape rules compute with these.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <weft/detail/support/constexpr_vector.hpp>
#include <weft/detail/support/hash.hpp>

namespace weft::detail {

using index_t = std::int64_t;

// The most symbols in one extent.
inline constexpr int max_degree = 6;

// No tensor has so many elements. So this stands for no bound, and arithmetic on extents stops at it.
inline constexpr index_t no_bound = index_t{1} << 59U;

// a * b, within [-no_bound, no_bound]. b is not negative.
constexpr index_t capped_product(index_t a, index_t b) {
  constexpr index_t small = index_t{1} << 29U;
  if ((a < small && a > -small && b < small) || b == 0) return a * b;
  return a > no_bound / b ? no_bound : a < -no_bound / b ? -no_bound : a * b;
}

enum class symbol_kind : std::uint8_t {
  fixed,     // dim<"heads", 12>
  run_time,  // dim<"length">, or dim<"batch", up_to<128>>
  sum,       // the rest are derived from two other extents
  excess,    // max(left - right, 0)
  minimum,   // min(left, right)
  quotient,  // rounded down; 0 if the divisor is 0
};

struct symbol;

// factor * symbols[0] * ... * symbols[degree - 1]
struct extent {
  index_t factor = 1;
  int degree = 0;
  const symbol* symbols[max_degree]{};  // ordered by id
};

struct symbol {
  hash_t id;
  symbol_kind kind;
  const char* name;
  index_t bound;           // its greatest value, which is the value of a fixed one; or no_bound
  extent left{}, right{};  // the operands of a derived one
  // A fixed one may be one of the equal parts of a dimension. Rank r of a mesh has the part r / stride % parts.
  int parts = 1, stride = 1;
};

constexpr hash_t id_of(const extent& e) {
  auto id = static_cast<hash_t>(e.factor);
  for (int i = 0; i < e.degree; ++i) id = mix(id, e.symbols[i]->id);
  return id;
}

constexpr bool operator==(const extent& a, const extent& b) { return a.degree == b.degree && id_of(a) == id_of(b); }

constexpr index_t bound_of(const extent& e) {
  index_t bound = e.factor;
  for (int i = 0; i < e.degree; ++i) bound = capped_product(bound, e.symbols[i]->bound);
  return bound;
}

constexpr extent operator*(extent a, const extent& b) {
  a.factor *= b.factor;
  if (a.factor == 0) return {0};
  for (int i = 0; i < b.degree; ++i) {
    int at = a.degree++;
    for (; at > 0 && a.symbols[at - 1]->id > b.symbols[i]->id; --at) a.symbols[at] = a.symbols[at - 1];
    a.symbols[at] = b.symbols[i];
  }
  return a;
}

// The same extent with its named integers multiplied out.
constexpr extent unnamed(const extent& e) {
  extent result{e.factor};
  for (int i = 0; i < e.degree; ++i) {
    if (e.symbols[i]->kind == symbol_kind::fixed) {
      result.factor *= e.symbols[i]->bound;
    } else {
      result.symbols[result.degree++] = e.symbols[i];
    }
  }
  return result.factor == 0 ? extent{0} : result;
}

// Whether the symbol is `other`, or is derived from it.
constexpr bool depends_on(const symbol& candidate, hash_t other) {
  for (const extent* operand_extent : {&candidate.left, &candidate.right}) {
    for (int i = 0; i < operand_extent->degree; ++i) {
      if (depends_on(*operand_extent->symbols[i], other)) return true;
    }
  }
  return candidate.id == other;
}

// If this is one rank's part of a dimension that a mesh splits, the number of parts. Otherwise 1.
constexpr int parts_of(const extent& e) {
  int parts = 1;
  for (int i = 0; i < e.degree; ++i) parts *= e.symbols[i]->parts;
  return parts;
}

constexpr bool is_static(const extent& e) { return e.degree == 0 || unnamed(e).degree == 0; }
constexpr bool is_exactly(const extent& e, index_t value) { return is_static(e) && bound_of(e) == value; }

struct exact_quotient {
  bool exists = false;
  extent value;
};

// a / b, if b's factor divides a's and each symbol of b is in a.
constexpr exact_quotient cancel(const extent& a, const extent& b) {
  if (b.factor == 0 || a.factor % b.factor != 0) return {};
  if (a.factor == 0) return {true, {0}};
  extent result{a.factor / b.factor};
  int matched = 0;
  for (int i = 0; i < a.degree; ++i) {
    if (matched < b.degree && a.symbols[i]->id == b.symbols[matched]->id) {
      ++matched;
    } else {
      result.symbols[result.degree++] = a.symbols[i];
    }
  }
  return {matched == b.degree, result};
}

// a / b, with as many names kept as possible.
constexpr exact_quotient divide_exactly(const extent& a, const extent& b) {
  if (const exact_quotient named = cancel(a, b); named.exists) return named;
  if (const exact_quotient partly = cancel(a, unnamed(b)); partly.exists) return partly;
  return cancel(unnamed(a), unnamed(b));
}

enum class equality : std::uint8_t { is_static, checked_at_run_time, impossible };

// Compares sizes alone, whatever their names.
constexpr equality compare_sizes(const extent& first, const extent& second) {
  const extent a = unnamed(first);
  const extent b = unnamed(second);
  if (a == b) return equality::is_static;
  if (a.degree > 0 && b.degree == 0) return compare_sizes(b, a);
  extent rescaled = b;
  rescaled.factor = a.factor;
  if (a.degree == b.degree && (a.degree == 0 || rescaled == a)) return equality::impossible;
  if (a.degree == 0 && (a.factor > bound_of(b) || a.factor % b.factor != 0)) return equality::impossible;
  return equality::checked_at_run_time;
}

// Compares two axes: a named integer also equals the plain integer, but never another name.
constexpr equality compare_axes(const extent& a, const extent& b) {
  if (a.degree > 0 && b.degree > 0 && is_static(a) && is_static(b) && a != b) return equality::impossible;
  return compare_sizes(a, b);
}

// Of two equal axes, the one that says more: static before run-time, and named before plain.
constexpr extent more_exact(const extent& a, const extent& b) {
  if (is_static(a) != is_static(b)) return is_static(a) ? a : b;
  return is_static(a) && a.degree == 0 ? b : a;
}

// The value of a derived symbol.
constexpr index_t apply_derivation(symbol_kind kind, index_t left, index_t right) {
  switch (kind) {
    case symbol_kind::sum:
      return min(left + right, no_bound);
    case symbol_kind::excess:
      return max<index_t>(left - right, 0);
    case symbol_kind::minimum:
      return min(left, right);
    default:
      return right == 0 ? 0 : left / right;
  }
}

constexpr index_t derived_bound(symbol_kind kind, const extent& left, const extent& right) {
  const bool shrinks = kind == symbol_kind::excess || kind == symbol_kind::quotient;
  if (shrinks && (!is_static(right) || bound_of(left) == no_bound)) return bound_of(left);
  return apply_derivation(kind, bound_of(left), bound_of(right));
}

}  // namespace weft::detail
