// Which dimension is split over which axis of a mesh of processes (Shazeer and others, 2018).
#pragma once

#include <string_view>
#include <weft/mesh/detail/rank_group.hpp>
#include <weft/mesh/dimensions.hpp>

namespace weft {
namespace detail::mesh_impl {

inline constexpr int most_rules = 64;
inline constexpr int most_ranks = 1 << 18;

enum class layout_diagnostic : std::uint8_t { ok, syntax, limits, unknown_axis, repeated };

struct layout_rules {
  int axes = 0;
  int sizes[most_axes]{1, 1, 1, 1};
  int count = 0;
  hash_t names[most_rules]{};
  int mesh_axes[most_rules]{};
  layout_diagnostic diagnostic = layout_diagnostic::ok;
  char culprit[64]{};

  [[nodiscard]] constexpr int ranks() const { return sizes[0] * sizes[1] * sizes[2] * sizes[3]; }

  // `none` for a dimension that stays whole.
  [[nodiscard]] constexpr int axis_of(const extent& dimension) const {
    for (int i = 0; i < count; ++i) {
      if (names[i] == name_id(dimension) && sizes[mesh_axes[i]] > 1) return mesh_axes[i];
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

  constexpr void report(layout_diagnostic found, std::string_view text) {
    if (diagnostic != layout_diagnostic::ok) return;
    diagnostic = found;
    for (std::size_t i = 0; i < text.size() && i + 1 < sizeof culprit; ++i) culprit[i] = text[i];
  }

  constexpr void add_axis(index_t size, std::string_view text) {
    if (size < 1 || axes == most_axes || size > most_ranks / ranks()) return report(layout_diagnostic::limits, text);
    sizes[axes++] = static_cast<int>(size);
  }

  constexpr void add_rule(std::string_view dimension, int axis) {
    if (count == most_rules) return report(layout_diagnostic::limits, dimension);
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
  std::string_view names[most_axes + 1]{};
  for_each_pair(mesh, rules, [&](std::string_view name, std::string_view digits) {
    index_t size = 0;
    for (const char digit : digits) {
      if (digit < '0' || digit > '9') return rules.report(layout_diagnostic::syntax, digits);
      size = min<index_t>(10 * size + (digit - '0'), most_ranks + 1);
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

template <class Layout> struct culprit_of {
  static constexpr const char* chars = Layout::rules.culprit;
};

template <class Layout> constexpr bool is_sound() {
  constexpr layout_diagnostic diagnostic = Layout::rules.diagnostic;
  if constexpr (diagnostic == layout_diagnostic::syntax) {
    WEFT_DETAIL_REPORT("mesh::layout: needs named dimensions, or text like 'rows:2;columns:4' and 'batch:rows'",
                       quoted<culprit_of<Layout>>)
  } else if constexpr (diagnostic == layout_diagnostic::limits) {
    WEFT_DETAIL_REPORT("mesh::layout: a mesh has at most 4 axes, 1 to 262144 ranks, and 64 split dimensions",
                       quoted<culprit_of<Layout>>)
  } else if constexpr (diagnostic == layout_diagnostic::unknown_axis) {
    WEFT_DETAIL_REPORT("mesh::layout: the mesh has no axis of this name", quoted<culprit_of<Layout>>)
  } else if constexpr (diagnostic == layout_diagnostic::repeated) {
    WEFT_DETAIL_REPORT("mesh::layout: a name is listed twice", quoted<culprit_of<Layout>>)
  }
  return diagnostic == layout_diagnostic::ok;
}

template <class Mesh, class Splits> struct layout_from_text {
  static constexpr layout_rules rules = parse_layout(Mesh::chars, Splits::chars);
  static constexpr int ranks = rules.ranks();

  template <int Rule> struct dimension {
    static constexpr layout_rules found = [] {
      layout_rules own;
      for_each_pair(Splits::chars, own, [&](std::string_view name, std::string_view) {
        if (own.count++ == Rule) own.report(layout_diagnostic::syntax, name);
      });
      return own;
    }();
    static constexpr const char* chars = found.culprit;
  };
};

// A dim may be declared after the layout's first use. Compilers put off a function that is not constexpr until the end
// of the file, and GCC puts each further try behind the other functions that it has put off.
template <class Layout, int Rule, int Tries = 3> void require_dim() {
  constexpr hash_t id = dim_name_id<Layout::rules.names[Rule]>;
  if constexpr (requires { shelf0(static_cast<registry::key<id>*>(nullptr)); }) {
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

template <class T> inline constexpr bool is_mesh_axis = false;

}  // namespace detail::mesh_impl

namespace mesh {

// One axis of the mesh: its number of ranks, and the dimensions that are split over it.
template <int Ranks, extent_argument auto... Dimensions> struct axis {};

}  // namespace mesh

namespace detail::mesh_impl {

template <int Ranks, auto... D> inline constexpr bool is_mesh_axis<mesh::axis<Ranks, D...>> = true;

template <int Ranks, auto... D> constexpr void add_to(layout_rules& rules, mesh::axis<Ranks, D...>) {
  rules.add_axis(Ranks, "");
  (rules.add_rule(name_of(extent_of(D)), max(rules.axes - 1, 0)), ...);
}

}  // namespace detail::mesh_impl

namespace mesh {

// layout<axis<2, batch>, axis<4, heads, hidden>> is for eight ranks, and layout<> for one.
template <class... Axes>
  requires(detail::mesh_impl::is_mesh_axis<Axes> && ...)
struct layout {
  static constexpr detail::mesh_impl::layout_rules rules = [] {
    detail::mesh_impl::layout_rules all;
    (detail::mesh_impl::add_to(all, Axes{}), ...);
    return all;
  }();
  static constexpr int ranks = rules.ranks();
};

// The same from Mesh TensorFlow's texts: parsed_layout<"rows:2;columns:4", "batch:rows;heads:columns">. Each
// dimension must be the name of a dim somewhere in the file that uses the layout.
template <detail::name Mesh, detail::name Splits> struct parsed_layout  // nvcc garbles the names in an alias
    : detail::mesh_impl::layout_from_text<decltype(detail::spell<Mesh>()), decltype(detail::spell<Splits>())> {};

template <class L>
concept layout_argument = detail::any_invalid<L> || requires { L::rules.axes_of({}); };

}  // namespace mesh
}  // namespace weft
