// A layout as a constant: its rules, their parser and their diagnostics.
#pragma once

#include <cstdint>
#include <string_view>
#include <weft/mesh/detail/dimension_sets.hpp>
#include <weft/mesh/detail/rank_group.hpp>

namespace weft::detail::mesh_impl {

inline constexpr int max_layout_rules = 64;
inline constexpr int max_ranks = 1 << 18;

enum class layout_diagnostic : std::uint8_t { ok, syntax, limits, unknown_axis, repeated };

struct layout_rules {
  int axes = 0;                          // of the mesh
  int sizes[max_mesh_axes]{1, 1, 1, 1};  // the ranks along each
  int count = 0;                         // of rules, each of which splits one dimension
  hash_t names[max_layout_rules]{};      // each rule's dimension
  int mesh_axes[max_layout_rules]{};     // and its axis
  layout_diagnostic diagnostic = layout_diagnostic::ok;
  char offending_text[64]{};

  [[nodiscard]] constexpr int ranks() const { return sizes[0] * sizes[1] * sizes[2] * sizes[3]; }

  // `none` for a dimension that stays whole.
  [[nodiscard]] constexpr int axis_of(const extent& dimension) const {
    for (int i = 0; i < count; ++i) {
      if (names[i] == name_hash(dimension) && sizes[mesh_axes[i]] > 1) return mesh_axes[i];
    }
    return none;
  }

  [[nodiscard]] constexpr int parts(const extent& dimension) const {
    return axis_of(dimension) == none ? 1 : sizes[axis_of(dimension)];
  }

  // A bit for each axis of the mesh that splits one of the dimensions.
  [[nodiscard]] constexpr unsigned axes_of(const shape_value& dimensions) const {
    unsigned mask = 0;
    for (int i = 0; i < dimensions.rank; ++i) {
      if (const int axis = axis_of(dimensions.axes[i]); axis != none) mask |= 1U << static_cast<unsigned>(axis);
    }
    return mask;
  }

  constexpr void report(layout_diagnostic problem, std::string_view text) {
    if (diagnostic != layout_diagnostic::ok) return;
    diagnostic = problem;
    for (std::size_t i = 0; i < text.size() && i + 1 < sizeof offending_text; ++i) offending_text[i] = text[i];
  }

  constexpr void add_axis(index_t size, std::string_view text) {
    if (size < 1 || axes == max_mesh_axes || size > max_ranks / ranks()) return report(layout_diagnostic::limits, text);
    sizes[axes++] = static_cast<int>(size);
  }

  constexpr void add_rule(std::string_view dimension, int axis) {
    if (count == max_layout_rules) return report(layout_diagnostic::limits, dimension);
    if (dimension.empty()) return report(layout_diagnostic::syntax, dimension);
    hash_t name = hash_text("");
    for (const char c : dimension) name = mix(name, static_cast<unsigned char>(c));
    for (int i = 0; i < count; ++i) {
      if (names[i] == name) return report(layout_diagnostic::repeated, dimension);
    }
    names[count] = name;
    mesh_axes[count++] = axis;
  }
};

constexpr std::string_view trimmed(std::string_view text) {
  while (!text.empty() && text.front() == ' ') text.remove_prefix(1);
  while (!text.empty() && text.back() == ' ') text.remove_suffix(1);
  return text;
}

// visit(left, right) for each "left:right" between commas or semicolons.
constexpr void for_each_pair(std::string_view text, layout_rules& rules, auto visit) {
  for (std::size_t first = 0, end = 0; first < text.size(); first = ++end) {
    while (end < text.size() && text[end] != ',' && text[end] != ';') ++end;
    const std::string_view pair = trimmed(text.substr(first, end - first));
    std::size_t colon = 0;
    while (colon < pair.size() && pair[colon] != ':') ++colon;
    if (colon > 0 && colon + 1 < pair.size()) {
      visit(trimmed(pair.substr(0, colon)), trimmed(pair.substr(colon + 1)));
    } else if (!pair.empty()) {
      rules.report(layout_diagnostic::syntax, pair);
    }
  }
}

constexpr layout_rules parse_layout(std::string_view mesh, std::string_view splits) {
  layout_rules rules;
  std::string_view names[max_mesh_axes + 1]{};
  for_each_pair(mesh, rules, [&](std::string_view name, std::string_view digits) {
    index_t size = 0;
    for (const char digit : digits) {
      if (digit < '0' || digit > '9') return rules.report(layout_diagnostic::syntax, digits);
      size = min<index_t>(10 * size + (digit - '0'), max_ranks + 1);
    }
    for (int axis = 0; axis < rules.axes; ++axis) {
      if (names[axis] == name) rules.report(layout_diagnostic::repeated, name);
    }
    names[rules.axes] = name;
    rules.add_axis(size, name);
  });
  for_each_pair(splits, rules, [&](std::string_view dimension, std::string_view name) {
    for (int axis = 0; axis < rules.axes; ++axis) {
      if (names[axis] == name) return rules.add_rule(dimension, axis);
    }
    rules.report(layout_diagnostic::unknown_axis, name);
  });
  return rules;
}

template <class Layout> struct offending_text_of {
  static constexpr const char* chars = Layout::rules.offending_text;
};

template <class Layout> constexpr bool is_valid_layout() {
  constexpr layout_diagnostic diagnostic = Layout::rules.diagnostic;
  if constexpr (diagnostic == layout_diagnostic::syntax) {
    WEFT_DETAIL_REPORT("mesh::layout: needs named dimensions, or text like 'rows:2;columns:4' and 'batch:rows'",
                       quoted<offending_text_of<Layout>>)
  } else if constexpr (diagnostic == layout_diagnostic::limits) {
    WEFT_DETAIL_REPORT("mesh::layout: a mesh has at most 4 axes, 1 to 262144 ranks, and 64 split dimensions",
                       quoted<offending_text_of<Layout>>)
  } else if constexpr (diagnostic == layout_diagnostic::unknown_axis) {
    WEFT_DETAIL_REPORT("mesh::layout: the mesh has no axis of this name", quoted<offending_text_of<Layout>>)
  } else if constexpr (diagnostic == layout_diagnostic::repeated) {
    WEFT_DETAIL_REPORT("mesh::layout: a name is listed twice", quoted<offending_text_of<Layout>>)
  }
  return diagnostic == layout_diagnostic::ok;
}

template <class Mesh, class Splits> struct layout_from_text {
  static constexpr layout_rules rules = parse_layout(Mesh::chars, Splits::chars);
  static constexpr int ranks = rules.ranks();

  // The name of a rule's dimension, for a diagnostic. `report` is what copies it out of the text.
  template <int Rule> struct dimension {
    static constexpr layout_rules parsed = [] {
      layout_rules scan;
      for_each_pair(Splits::chars, scan, [&](std::string_view name, std::string_view) {
        if (scan.count++ == Rule) scan.report(layout_diagnostic::syntax, name);
      });
      return scan;
    }();
    static constexpr const char* chars = parsed.offending_text;
  };
};

// A dim may be declared after the layout's first use. Compilers put off a function that is not constexpr until the end
// of the file, and GCC puts each further try behind the other functions that it has put off.
template <class Layout, int Rule, int Tries = 3> void require_dim() {
  constexpr hash_t id = dim_name_id<Layout::rules.names[Rule]>;
  if constexpr (requires { shard0(static_cast<registry::key<id>*>(nullptr)); }) {
    if constexpr (Rule + 1 < Layout::rules.count) require_dim<Layout, Rule + 1>();
  } else if constexpr (Tries > 0) {
    require_dim<Layout, Rule, Tries - 1>();
  } else {
    WEFT_DETAIL_REPORT("mesh::parsed_layout: no dim of a fixed size has this name in this file",
                       quoted<typename Layout::template dimension<Rule>>)
  }
}

template <class Layout> constexpr void require_dims() {
  if constexpr (Layout::rules.count > 0 && requires { typename Layout::template dimension<0>; }) {
    if (false) require_dim<Layout, 0>();
  }
}

}  // namespace weft::detail::mesh_impl
