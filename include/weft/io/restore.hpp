// Each form either restores all that it was asked for, or throws and has changed nothing. It gives the file's notes.
// The path is that of a file, of an index of shards, or of a folder with one of those. A form that takes all of a
// checkpoint's variables under their own names takes its seed, stream and draw counts too.
#pragma once

#include <concepts>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>
#include <weft/io/restoration.hpp>
#include <weft/ops/state/variable.hpp>
#include <weft/runtime/session.hpp>

namespace weft {
namespace detail {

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
    if constexpr (any_of({!is_variable_node<V>()...})) {
      WEFT_DETAIL_REPORT("restore: the list must hold variables; use weft::variables(graph)", V...)
    } else {
      for (const variable_info* v : std::initializer_list<const variable_info*>{&declaration_of<V>::info...}) {
        if (!v->local) entries.push_back({v->name, v->id, v->type, v->shape, false, v->initializer->op->saved_as});
      }
    }
  }
  return entries;
}

template <class Variables> std::vector<mapped_variable> map_variables(auto& mapper) {
  std::vector<mapped_variable> mapped;
  for (const plan::variable_entry& variable : entries_for(nodes_in<Variables>())) {
    const variable_layers layers(variable);
    for (index_t i = 0; i < layers.count(); ++i) {
      const std::string name = layers.name(i);
      if (auto found = as_source(mapper(name))) mapped.push_back({variable, i, std::move(*found)});
    }
  }
  return mapped;
}

}  // namespace detail

namespace io {

// The file's variables under a scope. One that no program has used yet is checked against its declaration by the first
// that does.
template <class Backend, scope_argument Scope> metadata restore(session<Backend>& to, const std::filesystem::path& path,
                                                                Scope, rounding narrowing = rounding::refused) {
  const detail::safetensors_files files(path, "restore");
  return detail::restoration(detail::inside::engine_of(to).idle_state("restore"), files, {detail::none, narrowing})
      .restore_under(Scope::name);
}

// All of them.
template <class Backend>
metadata restore(session<Backend>& to, const std::filesystem::path& path, rounding narrowing = rounding::refused) {
  return io::restore(to, path, scope<"">, narrowing);
}

// The global ones among `variables`. mapper(name) gives a source, a name, or std::nullopt to leave the variable out.
template <class Backend, graph_argument Variables, detail::name_mapper Mapper>
metadata restore(session<Backend>& to, Variables, const std::filesystem::path& path, Mapper mapper,
                 rounding narrowing = rounding::refused) {
  const std::vector<detail::mapped_variable> mapped = detail::map_variables<Variables>(mapper);
  const detail::safetensors_files files(path, "restore");
  return detail::restoration(detail::inside::engine_of(to).idle_state("restore"), files, {detail::none, narrowing})
      .restore_only(mapped);
}

// By their own names.
template <class Backend, graph_argument Variables> metadata restore(session<Backend>& to, Variables variables,
                                                                    const std::filesystem::path& path,
                                                                    rounding narrowing = rounding::refused) {
  return io::restore(to, variables, path, [](const std::string& name) { return name; }, narrowing);
}

}  // namespace io
}  // namespace weft
