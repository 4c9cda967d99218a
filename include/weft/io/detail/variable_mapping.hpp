// Pairs each variable of a list with its array in a file, through the user's mapper.
#pragma once

#include <algorithm>
#include <concepts>
#include <initializer_list>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>
#include <weft/detail/exec/variable_layers.hpp>
#include <weft/io/source.hpp>
#include <weft/ops/state/variable.hpp>

namespace weft::detail {

// One layer of a variable, and its array.
struct mapped_variable {
  plan::variable_entry variable;
  index_t layer;
  io::source source;
};

// Axis i of the variable is axis result[i] of the array.
inline std::vector<int> order_of_axes(const io::source& source, int rank) {
  if (!source.axes.empty()) return source.axes;
  std::vector<int> order(static_cast<std::size_t>(rank));
  std::iota(order.begin(), order.end(), 0);
  if (source.transpose && rank >= 2) {
    std::swap(order[0], order[1]);
    std::rotate(order.begin(), order.begin() + 2, order.end());
  }
  return order;
}

template <class F>
concept name_mapper = requires(F map, const std::string& name) {
  requires std::convertible_to<decltype(map(name)), std::optional<io::source>> ||
               std::constructible_from<std::string, decltype(map(name))>;
};

template <class Answer> std::optional<io::source> as_source(Answer answer) {
  if constexpr (std::constructible_from<std::string, Answer>) {
    return io::source{std::string(answer)};
  } else {
    return answer;
  }
}

template <class... V> std::vector<plan::variable_entry> entries_for(mp::mp_list<V...>) {
  std::vector<plan::variable_entry> entries;
  if constexpr (!any_invalid<V...>) {
    if constexpr (any_true({!is_variable_node<V>()...})) {
      WEFT_DETAIL_REPORT("restore: the list must hold variables; use weft::variables(graph)", V...)
    } else {
      for (const variable_info* info : std::initializer_list<const variable_info*>{&declaration_of<V>::info...}) {
        if (!info->local) entries.push_back(plan::variable_entry::of(*info));
      }
    }
  }
  return entries;
}

template <class Variables> std::vector<mapped_variable> map_variables(auto& mapper) {
  std::vector<mapped_variable> mapped;
  for (const plan::variable_entry& variable : entries_for(nodes_in<Variables>())) {
    const exec::variable_layers layers(variable);
    for (index_t i = 0; i < layers.count(); ++i) {
      const std::string name = layers.name(i);
      if (auto source = as_source(mapper(name)))
        mapped.push_back({.variable = variable, .layer = i, .source = std::move(*source)});
    }
  }
  return mapped;
}

}  // namespace weft::detail
