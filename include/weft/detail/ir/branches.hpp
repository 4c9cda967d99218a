// The conditions under which nodes run. A guard is a path through the branches of nested `cond`s, or a list of such
// paths of which one must hold.
#pragma once

#include <initializer_list>
#include <weft/detail/support/constexpr_vector.hpp>

namespace weft::detail {

inline constexpr int always = 0;

struct guard {
  int parent;  // the path of the `cond` itself
  int predicate;
  bool taken;
  int otherwise;  // the rest of the list, or `none`
  int depth;
};

// `none` stands for never.
class guard_table {
 public:
  constexpr guard_table() { guards_.push({none, none, true, none, 0}); }

  [[nodiscard]] constexpr int size() const { return guards_.size(); }
  constexpr const guard& operator[](int g) const { return guards_[g]; }

  // The guard that holds when `outer` does and `predicate` is `taken`.
  constexpr int enter(int outer, int predicate, bool taken) {
    int result = none;
    for (int g = outer; g != none; g = guards_[g].otherwise) {
      const int path = head(g);
      if (requires_outcome(path, predicate, taken)) {
        result = either(result, path);
      } else {
        result = either(result, intern({path, predicate, taken, none, guards_[path].depth + 1}));
      }
    }
    return result;
  }

  // Holds exactly when a or b does.
  constexpr int either(int a, int b) {
    if (a == b || b == none) return a;
    if (a == none) return b;
    if (a == always || b == always) return always;
    for (int g = b; g != none; g = guards_[g].otherwise) a = with_path(a, head(g));
    return a;
  }

  // The longest single path that holds whenever a or b does.
  constexpr int common(int a, int b) {
    int result = none;
    for (const int list : {a, b}) {
      for (int g = list; g != none; g = guards_[g].otherwise) result = shared_prefix(result, head(g));
    }
    return result;
  }

  [[nodiscard]] constexpr bool exclusive(int a, int b) const {
    for (int g = a; g != none; g = guards_[g].otherwise) {
      for (int h = b; h != none; h = guards_[h].otherwise) {
        if (!contradict(g, h)) return false;
      }
    }
    return true;
  }

 private:
  constexpr int intern(guard wanted) {
    for (int g = 1; g < guards_.size(); ++g) {
      const guard& known = guards_[g];
      if (known.parent == wanted.parent && known.predicate == wanted.predicate && known.taken == wanted.taken &&
          known.otherwise == wanted.otherwise) {
        return g;
      }
    }
    return guards_.push(wanted);
  }

  constexpr int followed_by(int path, int rest) {
    if (guards_[path].otherwise == rest) return path;
    guard copy = guards_[path];
    copy.otherwise = rest;
    return intern(copy);
  }

  constexpr int head(int list) { return followed_by(list, none); }

  constexpr int with_path(int list, int path) {
    if (path == always || list == always) return always;
    int rest = none;
    int merged = none;
    for (int g = list; g != none; g = guards_[g].otherwise) {
      const int other = head(g);
      const int prefix = shared_prefix(other, path);
      if (prefix == other) return list;
      if (guards_[other].parent == guards_[path].parent && guards_[other].predicate == guards_[path].predicate) {
        merged = guards_[path].parent;
      } else if (prefix != path) {
        rest = followed_by(other, rest);
      }
    }
    return merged == none ? followed_by(path, rest) : with_path(rest, merged);
  }

  [[nodiscard]] constexpr int shared_prefix(int a, int b) const {
    if (a == none) return b;
    while (a != b) {
      int& deeper = guards_[a].depth > guards_[b].depth ? a : b;
      deeper = guards_[deeper].parent;
    }
    return a;
  }

  [[nodiscard]] constexpr bool requires_outcome(int path, int predicate, bool taken) const {
    for (; path != always; path = guards_[path].parent) {
      if (guards_[path].predicate == predicate && guards_[path].taken == taken) return true;
    }
    return false;
  }

  [[nodiscard]] constexpr bool contradict(int a, int b) const {
    for (; a != always; a = guards_[a].parent) {
      if (requires_outcome(b, guards_[a].predicate, !guards_[a].taken)) return true;
    }
    return false;
  }

  constexpr_vector<guard> guards_;
};

}  // namespace weft::detail
