#pragma once

#include <string>
#include <weft/detail/exec/extent_values.hpp>

namespace weft::detail::exec {

// Named extents first, so that a derived one is checked against them where it can be.
WEFT_DETAIL_NOINLINE WEFT_DETAIL_SEPARABLE void extent_values::solve_all(list_view<input> inputs) {
  for (const bool derived : {false, true}) {
    for (const input& feed : inputs) {
      for (int axis = 0; !feed.is_static && axis < feed.declared->rank; ++axis) solve(feed, axis, derived);
    }
  }
  for (const input& feed : inputs) {
    for (int axis = 0; !feed.is_static && axis < feed.declared->rank; ++axis) {
      const index_t wanted = of(feed.declared->axes[axis]);
      if (wanted != unknown && wanted != feed.sizes[axis]) refuse(feed, axis, "is ", wanted);
    }
  }
}

WEFT_DETAIL_NOINLINE WEFT_DETAIL_SEPARABLE index_t extent_values::of(const symbol& s) const {
  if (s.kind == symbol_kind::fixed) return s.bound;
  for (int i = 0; i < count_; ++i) {
    if (known_[i].dim->id == s.id) return known_[i].value;
  }
  if (s.kind == symbol_kind::run_time) return unknown;
  const index_t left = of(s.left);
  const index_t right = of(s.right);
  return left == unknown || right == unknown ? unknown : apply_derivation(s.kind, left, right);
}

WEFT_DETAIL_NOINLINE WEFT_DETAIL_SEPARABLE index_t extent_values::of(const extent& e) const {
  index_t value = e.factor;
  for (int i = 0; i < e.degree; ++i) {
    const index_t factor = of(*e.symbols[i]);
    if (factor == unknown) return unknown;
    value = capped_product(value, factor);
  }
  return value;
}

WEFT_DETAIL_COLD WEFT_DETAIL_SEPARABLE void extent_values::refuse(const input& feed, int axis, const char* rule,
                                                                  index_t number) {
  fail("run", std::string("axis ") + std::to_string(axis) + " of \"" + feed.name + "\" has the size " +
                  std::to_string(feed.sizes[axis]) + ", but its extent " + to_text(feed.declared->axes[axis]) + ' ' +
                  rule + std::to_string(number));
}

WEFT_DETAIL_SEPARABLE const symbol* extent_values::open_symbol(const extent& axis, bool derived) const {
  const int solvable = solvable_symbol(axis);
  if (solvable == none) return nullptr;
  const symbol* const s = axis.symbols[solvable];
  return (s->kind != symbol_kind::run_time) == derived && of(*s) == unknown ? s : nullptr;
}

WEFT_DETAIL_COLD WEFT_DETAIL_SEPARABLE void extent_values::bind_bounds(list_view<const shape_value*> feeds) {
  for (const bool derived : {false, true}) {
    for (const shape_value* feed : feeds) {
      for (int axis = 0; axis < feed->rank; ++axis) {
        const symbol* const s = open_symbol(feed->axes[axis], derived);
        if (s == nullptr) continue;
        if (s->bound == no_bound)
          fail("prepare",
               message() << "the extent " << feed->axes[axis] << " has no bound; give feeds of the largest sizes");
        bind(*s, s->bound);
      }
    }
  }
}

WEFT_DETAIL_SEPARABLE void extent_values::solve(const input& feed, int axis, bool derived) {
  const extent& declared = feed.declared->axes[axis];
  const symbol* const s = open_symbol(declared, derived);
  if (s == nullptr) return;
  const index_t factor = unnamed(declared).factor;
  if (feed.sizes[axis] > bound_of(declared)) refuse(feed, axis, "is at most ", bound_of(declared));
  if (factor > 0 && feed.sizes[axis] % factor != 0) refuse(feed, axis, "is a multiple of ", factor);
  bind(*s, factor == 0 ? 0 : feed.sizes[axis] / factor);
}

}  // namespace weft::detail::exec
