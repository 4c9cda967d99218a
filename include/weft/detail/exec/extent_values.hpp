// The values of run-time extents in one run, found from the sizes of its feeds.
#pragma once

#include <initializer_list>
#include <string>
#include <weft/core/detail/shape_text.hpp>
#include <weft/detail/support/list_view.hpp>

namespace weft::detail::exec {

// A feed, or a concrete operand.
struct input {
  hash_t id;
  const char* name;
  const void* data;
  const shape_value* declared;
  bool is_static;  // its sizes are static and the declared ones
  index_t sizes[max_rank];
  bool in_session = false;  // it is in the session's own memory space, even if that is not the host's
};

// The one run-time symbol whose value the size of an axis gives, or `none`.
constexpr int solvable_symbol(const extent& axis) {
  int found = none;
  for (int i = 0; i < axis.degree; ++i) {
    if (axis.symbols[i]->kind == symbol_kind::fixed) continue;
    if (found != none) return none;
    found = i;
  }
  return found;
}

// The name of a run-time extent that `s` depends on and neither the feeds nor a `take` give, or "".
constexpr const char* unbound_name(const symbol& s, std::initializer_list<const shape_value*> feeds,
                                   list_view<const symbol*> taken) {
  if (s.kind == symbol_kind::fixed) return "";
  for (const symbol* dim : taken) {
    if (dim->id == s.id) return "";
  }
  for (const shape_value* feed : feeds) {
    for (int axis = 0; axis < feed->rank; ++axis) {
      const int solvable = solvable_symbol(feed->axes[axis]);
      if (solvable != none && feed->axes[axis].symbols[solvable]->id == s.id) return "";
    }
  }
  for (const extent* part : {&s.left, &s.right}) {
    for (int i = 0; i < part->degree; ++i) {
      if (const char* name = unbound_name(*part->symbols[i], feeds, taken); *name != 0) return name;
    }
  }
  return s.name;
}

class extent_values {
 public:
  struct binding {
    const symbol* dim;
    index_t value;
  };

  static constexpr index_t unknown = -1;

  explicit extent_values(list_view<input> inputs) {
    bool are_static = true;
    for (const input& feed : inputs) are_static = are_static && feed.is_static;
    if (!are_static) solve_all(inputs);
  }

  // Gives each extent that feeds of these shapes would give its bound. Throws if one has none.
  void bind_bounds(list_view<const shape_value*> feeds);

  [[nodiscard]] index_t of(const symbol& s) const;

  [[nodiscard]] index_t of(const extent& e) const;

  void bind(const symbol& s, index_t value) {
    if (count_ == capacity) fail("run", "there are more than 255 different run-time extents");
    known_[count_++] = {&s, value};
  }

  [[nodiscard]] list_view<binding> bindings() const { return {known_, known_ + count_}; }

  [[nodiscard]] hash_t digest() const {
    hash_t all = 0;
    for (int i = 0; i < count_; ++i) all = mix(mix(all, known_[i].dim->id), static_cast<hash_t>(known_[i].value));
    return all;
  }

  // What an iteration of a loop binds is forgotten after it.
  [[nodiscard]] int count() const { return count_; }
  void keep_first(int count) { count_ = count; }

 private:
  static constexpr int capacity = 255;

  [[noreturn]] static void refuse(const input& feed, int axis, const char* rule, index_t number);

  // The symbol that the size of an axis would give now, in the pass for derived or for named ones; or null.
  [[nodiscard]] const symbol* open_symbol(const extent& axis, bool derived) const;
  void solve_all(list_view<input> inputs);
  void solve(const input& feed, int axis, bool derived);

  binding known_[capacity];
  int count_ = 0;
};

}  // namespace weft::detail::exec

#ifndef WEFT_SEPARATE_COMPILATION
#include <weft/detail/exec/extent_values.ipp>
#endif
