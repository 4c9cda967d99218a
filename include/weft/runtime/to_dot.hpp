/// @file
/// Draws a graph with Graphviz.
#pragma once

#include <string>
#include <string_view>
#include <weft/detail/exec/failure_text.hpp>
#include <weft/runtime/explain.hpp>

namespace weft {
namespace detail {

// Graphviz reads backslashes and HTML entities inside a quoted label.
inline std::string dot_escaped(std::string_view text) {
  std::string escaped;
  for (const char character : text) {
    if (character == '"' || character == '\\') {
      escaped += {'\\', character};
    } else if (character == '&') {
      escaped += "&amp;";
    } else if (character == '\n') {
      escaped += "\\n";
    } else {
      escaped += static_cast<unsigned char>(character) < ' ' ? ' ' : character;
    }
  }
  return escaped;
}

inline std::string dot_label(const node_info& node) {
  std::string label = node.op->name;
  const bool has_name = *node.op->label != 0 && (traits_of(node.kind).is_leaf || is_write(node.kind) ||
                                                 node.kind == op_kind::alias || node.kind == op_kind::call);
  if (has_name) label += std::string(" ") + node.op->label;
  if (node.kind == op_kind::constant) label = exec::element_text(node.type, node.op->bits);
  if (node.type != dtype::nothing) label += std::string("\n") + name_of(node.type) + to_text(*node.shape);
  return dot_escaped(label);
}

// Edges that only carry order are dashed.
inline std::string dot_text(const node_info& fetches) {
  const flat_graph graph(fetches);
  const int first_token = graph.find(start_token.id);
  std::string text = "digraph weft {\n  node [shape=box];\n";
  for (int position = 0; position + 1 < graph.size(); ++position) {
    if (position == first_token) continue;
    const node_info& node = *graph.nodes[position].source;
    text += "  n" + std::to_string(position) + " [label=\"" + dot_label(node) + "\"];\n";
    for (int operand_number = 0; operand_number < node.arity; ++operand_number) {
      const int input = graph.input(position, operand_number);
      const bool only_orders = node.inputs[operand_number]->type == dtype::nothing ||
                               node.kind == op_kind::effect_token || node.kind == op_kind::group;
      if (input != first_token)
        text += "  n" + std::to_string(input) + " -> n" + std::to_string(position) +
                (only_orders ? " [style=dashed];\n" : ";\n");
    }
  }
  return text + "}\n";
}

}  // namespace detail

/// The graph as written, before any pass. Edges that only carry order are dashed.
/// @param graphs symbolic expressions, or tuples and pairs of them
/// @return text in Graphviz's language
template <graph_argument... E> std::string to_dot(E... graphs) {
  using root = decltype(detail::group_all(graphs...));
  if constexpr (detail::any_invalid<root>) {
    return {};
  } else {
    return detail::dot_text(detail::info_of<root>);
  }
}

}  // namespace weft
