// The planner's form of an extent: two integers, so that it is cheap to copy and compare.
#pragma once

#include <cstdint>
#include <weft/core/shape.hpp>
#include <weft/detail/plan/diagnostic.hpp>
#include <weft/detail/plan/ids.hpp>

namespace weft::detail::plan {

// An integer times a product of run-time extents.
struct size {
  index_t factor;
  std::uint64_t symbols;  // a byte for each run-time factor: its number from 1, the smallest in the lowest byte
};

WEFT_DETAIL_LOCAL inline constexpr size unit_size{1, 0};
WEFT_DETAIL_LOCAL inline constexpr size zero_size{0, 0};
inline constexpr int max_symbols = 255;

constexpr bool operator==(size a, size b) { return a.factor == b.factor && a.symbols == b.symbols; }
constexpr bool operator!=(size a, size b) { return a.factor != b.factor || a.symbols != b.symbols; }

// Merges two sorted lists of bytes.
constexpr std::uint64_t merge_symbols(std::uint64_t a, std::uint64_t b) {
  if (a == 0 || b == 0) return a | b;
  if ((a & 255U) > (b & 255U)) return merge_symbols(b, a);
  return (a & 255U) | (merge_symbols(a >> 8U, b) << 8U);
}

constexpr size operator*(size a, size b) {
  const index_t factor = a.factor * b.factor;
  if (factor == 0) return zero_size;
  return {factor, a.symbols == 0 || b.symbols == 0 ? a.symbols | b.symbols : merge_symbols(a.symbols, b.symbols)};
}

// a / b, or zero_size if that is not exact for all values of the symbols. Neither may be 0.
constexpr size operator/(size a, size b) {
  if (a.factor % b.factor != 0) return zero_size;
  size result{a.factor / b.factor, b.symbols == 0 ? a.symbols : 0};
  if (b.symbols == 0) return result;
  for (; a.symbols != 0; a.symbols >>= 8U) {
    if ((a.symbols & 255U) == (b.symbols & 255U)) {
      b.symbols >>= 8U;
    } else {
      result.symbols = merge_symbols(result.symbols, a.symbols & 255U);
    }
  }
  return b.symbols == 0 ? result : zero_size;
}

constexpr bool divides(size divisor, size multiple) { return (multiple / divisor).factor != 0; }

constexpr index_t evaluate(size s, const index_t* symbol_values) {
  for (; s.symbols != 0; s.symbols >>= 8U) s.factor *= symbol_values[(s.symbols & 255U) - 1];
  return s.factor;
}

// The same for values that may be too large: see capped_product.
constexpr index_t evaluate_capped(size s, const index_t* symbol_values) {
  for (; s.symbols != 0; s.symbols >>= 8U) s.factor = capped_product(s.factor, symbol_values[(s.symbols & 255U) - 1]);
  return s.factor;
}

// Converts a program's extents and shapes, each once.
class size_table {
 public:
  constexpr_vector<const symbol*> symbols;

  constexpr explicit size_table(plan_diagnostic& diagnostic) : diagnostic_(diagnostic) {}

  constexpr size of(const extent& e) {
    size result{e.factor, 0};
    for (int i = 0; i < e.degree; ++i) {
      const symbol& s = *e.symbols[i];
      result = result * (s.kind == symbol_kind::fixed ? size{s.bound, 0} : size{1, number_of(s)});
    }
    return result;
  }

  constexpr shape_id intern(const shape_value& shape, hash_t id) {
    const int index = shape_hashes_.insert(id);
    if (index < shapes_.size()) return shape_id{index};
    sized_shape sized{.rank = shape.rank, .first_axis = axes_.size(), .count = unit_size};
    for (int axis = 0; axis < shape.rank; ++axis) sized.count = sized.count * axes_[axes_.push(of(shape.axes[axis]))];
    return shape_id{shapes_.push(sized)};
  }

  [[nodiscard]] constexpr int rank(shape_id shape) const { return shapes_[shape].rank; }
  [[nodiscard]] constexpr size count(shape_id shape) const { return shapes_[shape].count; }
  [[nodiscard]] constexpr size axis(shape_id shape, int a) const { return axes_[shapes_[shape].first_axis + a]; }

  // The product of the axes [first, last).
  [[nodiscard]] constexpr size span(shape_id shape, int first, int last = max_rank) const {
    size product = unit_size;
    for (int a = first; a < last && a < shapes_[shape].rank; ++a) product = product * axis(shape, a);
    return product;
  }

  // Its value when each run-time extent is at its bound.
  [[nodiscard]] constexpr index_t bound(size s) const {
    return s.symbols == 0 ? s.factor : evaluate_capped(s, &bounds_[0]);
  }

  // A guess at its value. A large bound says little, and most axes whose length varies are short.
  [[nodiscard]] constexpr index_t likely(size s) const {
    for (; s.symbols != 0; s.symbols >>= 8U)
      s.factor = capped_product(s.factor, min(bounds_[static_cast<int>(s.symbols & 255U) - 1], likely_extent));
    return s.factor;
  }

 private:
  static constexpr index_t likely_extent = 256;

  struct sized_shape {
    int rank;
    int first_axis;
    size count;
  };

  constexpr std::uint64_t number_of(const symbol& s) {
    const int index = symbol_hashes_.insert(s.id);
    if (index == symbols.size()) {
      symbols.push(&s);
      bounds_.push(s.bound);
      const int known_names = names_.size();
      if (s.kind == symbol_kind::run_time && names_.insert(hash_text(s.name)) < known_names) {
        diagnostic_.report(plan_error::dim_redeclared, s.name);
      }
    }
    if (index >= max_symbols) diagnostic_.report(plan_error::too_many_extents, "");
    return static_cast<std::uint64_t>(index % max_symbols) + 1;
  }

  plan_diagnostic& diagnostic_;
  hash_index symbol_hashes_, names_, shape_hashes_;
  constexpr_vector<index_t> bounds_;
  constexpr_vector<sized_shape> shapes_;
  constexpr_vector<size> axes_;
};

}  // namespace weft::detail::plan
