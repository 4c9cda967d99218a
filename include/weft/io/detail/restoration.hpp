// Carries out one restore. Everything that can fail comes before the first variable changes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>
#include <weft/detail/exec/session_state.hpp>
#include <weft/io/detail/saved_variables.hpp>
#include <weft/io/detail/variable_mapping.hpp>
#include <weft/io/detail/waiting_arrays.hpp>

namespace weft::detail {

class restoration {
 public:
  restoration(exec::session_state& state, const saved_variables& saved, restore_options options,
              std::function<void()> before_change = {})
      : state_(writable(state, saved.from())),
        store_(*state.globals),
        from_(saved.from()),
        contents_(saved),
        options_(options),
        before_change_(std::move(before_change)),
        turn_(state.has_forks ? &store_ : nullptr, true),
        lock_(store_.exclusive()),
        visit_(state.space()) {}

  // Restores what the file has under the scope. An array that no program has declared waits in the store.
  io::metadata restore_under(const char* scope) {
    store_.variables.for_each([&](hash_t, exec::stored_variable& stored) {
      const exec::variable_layers layers(stored.declared);
      for (index_t i = 0; i < layers.count(); ++i) {
        const std::string name = layers.name(i);
        if (is_under(name.c_str(), scope) && (stored.initialized || contents_.arrays.contains(name)))
          plan_copy({.variable = stored.declared, .layer = i, .source = {name}});
      }
    });
    check_whole_stacks();
    require_no_problems();
    bool has_any = !copies_.empty();
    for (const auto& [name, array] : contents_.arrays) {
      if (!is_under(name.c_str(), scope) || store_.holder_of(name.c_str()) != nullptr) continue;
      const bool is_known = array.type.is_known();
      waiting_array& waiting = undeclared_[name] = {.array = {array, {}}, .file = from_.name, .options = options_};
      if (is_known) waiting.array = contents_.read(name);
      unmapped_names_.insert(name);
      has_any = has_any || is_known;
    }
    if (!has_any && !undeclared_.empty())
      member_of(from_, undeclared_.begin()->first).fail("its element type is not supported");
    if (!has_any) {
      from_.fail("it has no variable" + (*scope == 0 ? "" : " under " + in_quotes(scope)) + "; it has " +
                 some_keys(contents_.arrays));
    }
    return finish(*scope == 0);
  }

  // Restores exactly these variables.
  io::metadata restore_only(const std::vector<mapped_variable>& variables) {
    std::map<std::string, plan::variable_entry> listed;
    for (const mapped_variable& mapped : variables) {
      const target& to = target_for(mapped.variable);
      exec::require_same_variable(to.stored != nullptr ? to.stored->declared : to.variable, mapped.variable);
      const auto [first, is_first] = listed.try_emplace(to.layers.name(mapped.layer), mapped.variable);
      if (first->second.id != mapped.variable.id) exec::refuse_overlap(first->second.name, mapped.variable.name);
      if (is_first) plan_copy(mapped);
    }
    check_whole_stacks();
    require_no_problems();
    return finish(false);
  }

 private:
  // A variable that is restored. One of a `repeat` is a stack, with an array in the file for each layer.
  struct target {
    plan::variable_entry variable;
    exec::variable_layers layers;
    exec::stored_variable* stored;  // null if no program has declared it
    memory_block memory;            // for its value, in that case
    std::set<index_t> planned_layers;

    target(const plan::variable_entry& entry, exec::stored_variable* known)
        : variable(entry), layers(entry), stored(known) {}
    [[nodiscard]] bool has_value() const { return stored != nullptr && stored->initialized; }
  };

  // One array of the file, on its way to a layer of a target.
  struct pending_copy {
    target* to;
    index_t layer;
    io::source source;  // under its name in the file's list
    foreign_array header;
    std::string label;                // for errors
    std::vector<int> order;           // of the array's axes
    array_in_memory value_on_host{};  // until all have been read
  };

  static exec::session_state& writable(exec::session_state& state, const origin& from) {
    if (state.read_only != nullptr)
      from.fail(std::string("the global variables cannot be written: ") + state.read_only);
    return state;
  }

  target& target_for(const plan::variable_entry& variable) {
    const auto [entry, is_new] =
        targets_.try_emplace(variable.name, variable, store_.variables.find(hash_text(variable.name)));
    if (is_new) store_.require_own_names(variable);
    return entry->second;
  }

  // The layers of a stack have a value all together, or none has.
  void check_whole_stacks() {
    for (const auto& [name, to] : targets_) {
      for (index_t i = 0; !to.has_value() && i < to.layers.count(); ++i) {
        if (!to.planned_layers.contains(i))
          problems_.push_back(in_quotes(to.layers.name(i)) +
                              " would have no value, unlike the other layers of its `repeat`");
      }
    }
  }

  void plan_copy(const mapped_variable& mapped) {
    io::source source = mapped.source;
    source.name = contents_.resolved(source.name);
    target& to = target_for(mapped.variable);
    to.planned_layers.insert(mapped.layer);
    const std::string name = to.layers.name(mapped.layer);
    const std::string label = in_quotes(source.name) + (source.name == name ? "" : " (for " + in_quotes(name) + ')');
    if (!source.count && !contents_.arrays.contains(source.name)) return problems_.push_back(label + " is missing");
    array_in_memory header{
        source.count ? foreign_array{foreign_type_of(dtype::int64)} : contents_.arrays.at(source.name), {}};
    const int rank = header.value.rank();
    const std::vector<int> order = order_of_axes(source, rank), identity = order_of_axes({}, rank);
    if (source.transpose && !source.axes.empty()) return problems_.push_back(label + " is given transpose and axes");
    if (!std::is_permutation(order.begin(), order.end(), identity.begin(), identity.end()))
      return problems_.push_back(label + " has " + std::to_string(rank) + " axes, and `axes` must list each once");

    copies_.push_back({.to = &to,
                       .layer = mapped.layer,
                       .source = source,
                       .header = header.value,
                       .label = label + (order == identity ? " " : ", transposed, "),
                       .order = order});
    fit(header, copies_.back());
    if (source.name == name && !source.count) unmapped_names_.insert(source.name);
  }

  // Permutes, slices or quantizes the value for its target. If it does not fit, that is noted as a problem.
  bool fit(array_in_memory& array, const pending_copy& copy) {
    array.value = array.value.permuted(copy.order);
    const std::string problem = options_.fit(array.value, copy.to->layers.entry(), array.memory);
    if (!problem.empty()) problems_.push_back(copy.label + problem);
    return problem.empty();
  }

  void require_no_problems() const {
    if (problems_.empty()) return;
    std::string list;
    for (const std::string& problem : problems_) list += "\n  " + problem;
    from_.fail("it does not fit the variables, so none was changed:" + list);
  }

  static array_in_memory array_of(std::int64_t count) {
    array_in_memory array{{foreign_type_of(dtype::int64)}, allocate(sizeof count)};
    array.value.data = static_cast<const char*>(std::memcpy(array.memory.get(), &count, sizeof count));
    return array;
  }

  // A variable without a value has nothing to lose, so its new one goes straight to where it will stay.
  void read(pending_copy& copy) {
    array_in_memory array = copy.source.count ? array_of(*copy.source.count) : contents_.read(copy.source.name);
    if (!fit(array, copy)) return;
    target& to = *copy.to;
    if (!to.has_value()) {
      memory_block& memory = to.stored != nullptr ? to.stored->memory : to.memory;
      fill_layer(memory, to.layers, copy.layer, array.value, array.memory, state_.space());
    } else if (std::cmp_less(to.layers.offset(1),
                             copy.header.bytes())) {  // a slice, or narrowed
      copy.value_on_host.memory = allocate(to.layers.offset(1));
      convert(array.value, to.variable.type, copy.value_on_host.memory.get());
      copy.value_on_host.value = {foreign_type_of(to.variable.type), array.value.sizes,
                                  reinterpret_cast<const char*>(copy.value_on_host.memory.get())};
    } else {
      copy.value_on_host = std::move(array);
    }
  }

  // Reads and checks every array, and then commits.
  io::metadata finish(bool is_everything) {
    index_t largest = 0;
    for (pending_copy& copy : copies_) {
      read(copy);
      if (copy.value_on_host.value.data != nullptr)
        largest = max(largest, staging_bytes(copy.value_on_host.value, copy.to->variable.type, state_.space()));
    }
    require_no_problems();
    contents_.require_unchanged();
    const memory_block staging = allocate(largest);
    auto& waiting = waiting_arrays::of(store_).by_name;
    const bool resumes =
        contents_.draws && unmapped_names_.size() == contents_.arrays.size() && (is_everything || contents_.has_seed);
    if (resumes) contents_.draws->make_room_in(state_.draws());
    if (before_change_) before_change_();

    // The commit.
    for (pending_copy& copy : copies_) {
      const target& to = *copy.to;
      if (to.has_value()) {
        write_variable(copy.value_on_host.value, to.variable.type,
                       to.stored->memory.get() + to.layers.offset(copy.layer), state_.space(), staging.get());
      }
      waiting.erase(to.layers.name(copy.layer));
      copy.value_on_host = {};
    }
    for (auto& [name, to] : targets_) store_.add(to.variable, to.memory).initialized = true;
    undeclared_.merge(waiting);
    waiting.swap(undeclared_);
    if (resumes) contents_.draws->resume(state_.draws(), state_.options, !is_everything && has_other_values());
    return contents_.metadata;
  }

  // Whether the file was only one part of the session's model, such as a teacher.
  [[nodiscard]] bool has_other_values() const {
    std::size_t count = waiting_arrays::of(store_).by_name.size();
    store_.variables.for_each([&](hash_t, const exec::stored_variable& stored) {
      count += stored.initialized ? exec::variable_layers(stored.declared).count() : 0;
    });
    return count > unmapped_names_.size();
  }

  exec::session_state& state_;
  exec::variable_store& store_;
  const origin& from_;
  const saved_variables& contents_;
  restore_options options_;
  std::function<void()> before_change_;  // the last chance to throw
  exec::variable_store::access_lock turn_;
  std::unique_lock<std::mutex> lock_;
  exec::memory_space::device_guard visit_;
  std::map<std::string, target> targets_;
  std::vector<pending_copy> copies_;
  std::map<std::string, waiting_array> undeclared_;
  std::set<std::string> unmapped_names_;  // the arrays that go to a variable of the same name
  std::vector<std::string> problems_;
};

}  // namespace weft::detail
