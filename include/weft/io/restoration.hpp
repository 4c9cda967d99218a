// One restore. Everything that can fail comes before the first variable changes.
#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <vector>
#include <weft/detail/exec/session_state.hpp>
#include <weft/io/detail/checkpoint_format.hpp>
#include <weft/io/detail/waiting_arrays.hpp>

namespace weft {
namespace io {

// Where a variable's value is in a file of other people's weights.
struct source {
  std::string name;
  // From PyTorch's order to TensorFlow's: [out, in, sizes...] becomes [sizes..., in, out]. A vector stays as it is.
  bool transpose = false;
  // Any other order: the variable's axis i is the file's axis axes[i].
  std::vector<int> axes{};
};

}  // namespace io

namespace detail {

struct mapped_variable {
  plan::variable_entry variable;
  index_t layer;
  io::source source;
};

class restoration {
 public:
  restoration(session_state& state, const safetensors_files& files, restorer who,
              std::function<void()> before_change = {})
      : state_(writable(state, files.from())),
        store_(*state.globals),
        files_(files),
        from_(files.from()),
        contents_(files, who.rank),
        who_(who),
        before_change_(std::move(before_change)),
        turn_(state.has_forks ? &store_ : nullptr, true),
        lock_(store_.exclusive()),
        visit_(state.space()) {}

  // What the file has under the scope.
  io::metadata restore_under(const char* scope) {
    store_.variables.for_each([&](hash_t, stored_variable& v) {
      const variable_layers layers(v.declared);
      for (index_t i = 0; i < layers.count(); ++i) {
        const std::string name = layers.name(i);
        if (is_under(name.c_str(), scope) && (v.initialized || contents_.arrays.contains(name)))
          expect({v.declared, i, {name}});
      }
    });
    expect_whole_stacks();
    require_no_problems();
    bool has_any = !copies_.empty();
    for (const auto& [name, array] : contents_.arrays) {
      if (!is_under(name.c_str(), scope) || store_.holder_of(name.c_str()) != nullptr) continue;
      const bool is_known = array.header.type.is_known();
      waiting_array& own = undeclared_[name] = {{array.header, {}}, from_.name, who_};
      if (is_known) own.array = contents_.read(name);
      own_names_.insert(name);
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

  io::metadata restore_only(const std::vector<mapped_variable>& variables) {
    std::map<std::string, plan::variable_entry> listed;
    for (const mapped_variable& own : variables) {
      const target& to = target_for(own.variable);
      require_same_variable(to.stored != nullptr ? to.stored->declared : to.variable, own.variable);
      const auto [first, is_first] = listed.try_emplace(to.layers.name(own.layer), own.variable);
      if (first->second.id != own.variable.id) refuse_overlap(first->second.name, own.variable.name);
      if (is_first) expect(own);
    }
    expect_whole_stacks();
    require_no_problems();
    return finish(false);
  }

 private:
  struct target {
    plan::variable_entry variable;
    variable_layers layers;
    stored_variable* stored;  // null if no program has declared it
    memory_block memory;      // what it will then have
    std::set<index_t> expected;

    target(const plan::variable_entry& entry, stored_variable* known) : variable(entry), layers(entry), stored(known) {}
    [[nodiscard]] bool has_value() const { return stored != nullptr && stored->initialized; }
  };

  struct copy {
    target* to;
    index_t layer;
    std::string name, title;
    std::vector<int> order;
    array_in_memory held{};  // until all have been read
  };

  static session_state& writable(session_state& state, const origin& from) {
    if (state.read_only != nullptr)
      from.fail(std::string("the global variables cannot be written: ") + state.read_only);
    return state;
  }

  static std::vector<int> order_of_axes(const io::source& source, int rank) {
    if (!source.axes.empty()) return source.axes;
    std::vector<int> order(static_cast<std::size_t>(rank));
    std::iota(order.begin(), order.end(), 0);
    if (source.transpose && rank >= 2) {
      std::swap(order[0], order[1]);
      std::rotate(order.begin(), order.begin() + 2, order.end());
    }
    return order;
  }

  target& target_for(const plan::variable_entry& variable) {
    const auto [found, is_new] =
        targets_.try_emplace(variable.name, variable, store_.variables.find(hash_text(variable.name)));
    if (is_new) store_.require_own_names(variable);
    return found->second;
  }

  // The layers of a stack have a value all together, or none has.
  void expect_whole_stacks() {
    for (const auto& [name, own] : targets_) {
      for (index_t i = 0; !own.has_value() && i < own.layers.count(); ++i) {
        if (!own.expected.contains(i))
          problems_.push_back(in_quotes(own.layers.name(i)) +
                              " would have no value, unlike the other layers of its `repeat`");
      }
    }
  }

  void expect(const mapped_variable& own) {
    const io::source& source = own.source;
    target& to = target_for(own.variable);
    to.expected.insert(own.layer);
    const std::string name = to.layers.name(own.layer);
    const std::string title = in_quotes(source.name) + (source.name == name ? "" : " (for " + in_quotes(name) + ')');
    const auto found = contents_.arrays.find(source.name);
    if (found == contents_.arrays.end()) return problems_.push_back(title + " is missing");
    const int rank = found->second.header.rank();
    const std::vector<int> order = order_of_axes(source, rank), plain = order_of_axes({}, rank);
    if (source.transpose && !source.axes.empty()) return problems_.push_back(title + " is given transpose and axes");
    if (!std::is_permutation(order.begin(), order.end(), plain.begin(), plain.end()))
      return problems_.push_back(title + " has " + std::to_string(rank) + " axes, and `axes` must list each once");

    copies_.push_back({&to, own.layer, source.name, title + (order == plain ? " " : ", transposed, "), order});
    foreign_array header = found->second.header;
    fit(header, copies_.back());
    if (source.name == name) own_names_.insert(source.name);
  }

  bool fit(foreign_array& value, const copy& own) {
    value = value.permuted(own.order);
    const std::string problem = who_.fit(value, own.to->layers.entry());
    if (!problem.empty()) problems_.push_back(own.title + problem);
    return problem.empty();
  }

  void require_no_problems() const {
    if (problems_.empty()) return;
    std::string list;
    for (const std::string& problem : problems_) list += "\n  " + problem;
    from_.fail("it does not fit the variables, so none was changed:" + list);
  }

  // A variable without a value has nothing to lose, so its new one goes straight to where it will stay.
  void read(copy& own) {
    array_in_memory array = contents_.read(own.name);
    if (!fit(array.value, own)) return;
    target& to = *own.to;
    if (!to.has_value()) {
      memory_block& memory = to.stored != nullptr ? to.stored->memory : to.memory;
      fill_layer(memory, to.layers, own.layer, array.value, array.memory, state_.space());
    } else if (std::cmp_less(to.layers.offset(1),
                             contents_.arrays.at(own.name).header.bytes())) {  // a slice, or narrowed
      own.held.memory = allocate(to.layers.offset(1));
      convert(array.value, to.variable.type, own.held.memory.get());
      own.held.value = {foreign_type_of(to.variable.type), array.value.sizes,
                        reinterpret_cast<const char*>(own.held.memory.get())};
    } else {
      own.held = std::move(array);
    }
  }

  io::metadata finish(bool is_everything) {
    index_t largest = 0;
    for (copy& own : copies_) {
      read(own);
      if (own.held.value.first != nullptr)
        largest = max(largest, staging_bytes(own.held.value, own.to->variable.type, state_.space()));
    }
    require_no_problems();
    for (const input_file& file : files_.files()) file.require_unchanged();
    const memory_block staging = allocate(largest);
    auto& waiting = waiting_arrays::of(store_).by_name;
    const bool resumes =
        contents_.draws && own_names_.size() == contents_.arrays.size() && (is_everything || contents_.has_seed);
    if (resumes) contents_.draws->make_room_in(state_.draws());
    if (before_change_) before_change_();

    for (copy& own : copies_) {
      const target& to = *own.to;
      if (to.has_value()) {
        write_variable(own.held.value, to.variable.type, to.stored->memory.get() + to.layers.offset(own.layer),
                       state_.space(), staging.get());
      }
      waiting.erase(to.layers.name(own.layer));
      own.held = {};
    }
    for (auto& [name, to] : targets_) store_.add(to.variable, to.memory).initialized = true;
    undeclared_.merge(waiting);
    waiting.swap(undeclared_);
    if (resumes) contents_.draws->resume(state_.draws(), state_.options, !is_everything && has_other_values());
    return std::move(contents_.metadata);
  }

  // Whether the file was only one part of the session's model, such as a teacher.
  [[nodiscard]] bool has_other_values() const {
    std::size_t count = waiting_arrays::of(store_).by_name.size();
    store_.variables.for_each(
        [&](hash_t, const stored_variable& v) { count += v.initialized ? variable_layers(v.declared).count() : 0; });
    return count > own_names_.size();
  }

  session_state& state_;
  variable_store& store_;
  const safetensors_files& files_;
  const origin& from_;
  checkpoint_contents contents_;
  restorer who_;
  std::function<void()> before_change_;  // the last chance to throw
  variable_store::turn turn_;
  std::unique_lock<std::mutex> lock_;
  memory_space::visit visit_;
  std::map<std::string, target> targets_;
  std::vector<copy> copies_;
  std::map<std::string, waiting_array> undeclared_;
  std::set<std::string> own_names_;  // the arrays that go to the variable of their name
  std::vector<std::string> problems_;
};

}  // namespace detail
}  // namespace weft
