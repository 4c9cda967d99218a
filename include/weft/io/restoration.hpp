// One restore. Everything that can fail comes before the first variable changes.
#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <numeric>
#include <string>
#include <vector>
#include <weft/io/checkpoint_format.hpp>
#include <weft/io/waiting_arrays.hpp>
#include <weft/runtime/session_state.hpp>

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
  io::source source;
};

class restoration {
 public:
  restoration(session_state& state, std::string_view bytes, const origin& from, restorer who,
              std::function<void()> before_change = {})
      : state_(writable(state, from)),
        store_(*state.globals),
        from_(from),
        contents_(bytes, from),
        who_(who),
        before_change_(std::move(before_change)),
        turn_(state.has_forks ? &store_ : nullptr, true),
        visit_(state.space()) {}

  // What the file has under the scope. The empty scope takes the draw counts too.
  io::metadata restore_under(const char* scope) {
    const auto lock = store_.exclusive();
    store_.variables.for_each([&](hash_t, stored_variable& v) {
      if (is_under(v.declared.name, scope) && (v.initialized || contents_.arrays.contains(v.declared.name)))
        expect({v.declared, {v.declared.name}}, &v);
    });
    require_no_problems();
    std::map<std::string, waiting_array> undeclared;
    for (const auto& [name, array] : contents_.arrays) {
      if (!is_under(name.c_str(), scope) || store_.variables.find(hash_text(name.c_str())) != nullptr) continue;
      if (!array.type.is_known()) member_of(from_, name).fail("its element type is not supported");
      contents_.verify(name);
      undeclared.try_emplace(name, array, from_.name, who_);
    }
    if (copies_.empty() && undeclared.empty()) {
      from_.fail("it has no variable" + (*scope == 0 ? "" : " under " + in_quotes(scope)) + "; it has " +
                 some_keys(contents_.arrays));
    }
    const bool with_draws = *scope == 0 && contents_.is_checkpoint;
    for (const auto& [key, runs] : contents_.draws) state_.draws.obtain(key);
    auto& waiting = waiting_arrays::of(store_).by_name;

    copy_all();
    undeclared.merge(waiting);
    waiting.swap(undeclared);
    if (with_draws) {
      state_.draws.for_each([&](hash_t key, draw_counter& counter) {
        counter.runs = contents_.draws.contains(key) ? contents_.draws.at(key) : 0;
      });
    }
    return std::move(contents_.metadata);
  }

  io::metadata restore_only(const std::vector<mapped_variable>& variables) {
    for (const mapped_variable& own : variables) {
      store_.require_compatible(own.variable);
      expect(own, nullptr);
    }
    require_no_problems();
    for (copy& own : copies_) own.to = &store_.variable(own.variable, state_.space());
    copy_all();
    return std::move(contents_.metadata);
  }

 private:
  struct copy {
    plan::variable_entry variable;
    foreign_array from;
    stored_variable* to;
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

  void expect(const mapped_variable& own, stored_variable* to) {
    const io::source& source = own.source;
    const std::string title = in_quotes(source.name) +
                              (source.name == own.variable.name ? "" : " (for " + in_quotes(own.variable.name) + ')');
    const auto found = contents_.arrays.find(source.name);
    if (found == contents_.arrays.end()) return problems_.push_back(title + " is missing");
    const int rank = found->second.rank();
    const std::vector<int> order = order_of_axes(source, rank), plain = order_of_axes({}, rank);
    if (source.transpose && !source.axes.empty()) return problems_.push_back(title + " is given transpose and axes");
    if (!std::is_permutation(order.begin(), order.end(), plain.begin(), plain.end()))
      return problems_.push_back(title + " has " + std::to_string(rank) + " axes, and `axes` must list each once");

    contents_.verify(source.name);
    foreign_array value = found->second.permuted(order);
    const std::string problem = who_.fit(value, own.variable);
    if (!problem.empty()) return problems_.push_back(title + (order == plain ? " " : ", transposed, ") + problem);
    copies_.push_back({own.variable, value, to});
  }

  void require_no_problems() const {
    if (problems_.empty()) return;
    std::string list;
    for (const std::string& problem : problems_) list += "\n  " + problem;
    from_.fail("it does not fit the variables, so none was changed:" + list);
  }

  void copy_all() {
    index_t largest = 0;
    for (const copy& own : copies_) largest = larger(largest, own.to->bytes);
    const memory_block staging = allocate(state_.space().device() != nullptr ? largest : 0);
    if (before_change_) before_change_();
    for (const copy& own : copies_) {
      write_variable(own.from, own.variable.type, own.to->memory.get(), state_.space(), staging.get());
      own.to->initialized = true;
    }
  }

  session_state& state_;
  variable_store& store_;
  const origin& from_;
  checkpoint_contents contents_;
  restorer who_;
  std::function<void()> before_change_;  // the last chance to throw
  variable_store::turn turn_;
  memory_space::visit visit_;
  std::vector<copy> copies_;
  std::vector<std::string> problems_;
};

}  // namespace detail
}  // namespace weft
