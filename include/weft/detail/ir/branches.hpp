// Guards: the conditions under which nodes run. A guard is a path through the branches of nested `cond`s, or a list of
// such paths of which one must hold.
#pragma once

#include <initializer_list>
#include <weft/detail/support/constexpr_vector.hpp>

namespace weft::detail {

// A position in a guard_table.
enum guard_id : int {};

inline constexpr guard_id always{0};
inline constexpr guard_id never{none};

// Holds if `parent` does and `predicate` equals `taken`, or if `otherwise` holds.
struct guard {
  guard_id parent;  // the path to the `cond` itself
  int predicate;    // the table's user chooses how predicates are numbered
  bool taken;
  guard_id otherwise;  // the rest of the list
  int depth;           // the length of the path
};

// Keeps one copy of each guard, so that equal paths have equal ids.
class guard_table {
 public:
  constexpr guard_table() {
    guards_.push({.parent = never, .predicate = none, .taken = true, .otherwise = never, .depth = 0});
  }

  [[nodiscard]] constexpr int size() const { return guards_.size(); }
  constexpr const guard& operator[](int g) const { return guards_[g]; }

  // The guard that holds when `outer` does and `predicate` is `taken`.
  constexpr guard_id enter(guard_id outer, int predicate, bool taken) {
    guard_id result = never;
    for (guard_id g = outer; g != never; g = guards_[g].otherwise) {
      guard_id path = head(g);
      if (!requires_outcome(path, predicate, taken)) {
        path = intern({.parent = path,
                       .predicate = predicate,
                       .taken = taken,
                       .otherwise = never,
                       .depth = guards_[path].depth + 1});
      }
      result = either(result, path);
    }
    return result;
  }

  // Holds exactly when a or b does.
  constexpr guard_id either(guard_id a, guard_id b) {
    if (a == b || b == never) return a;
    if (a == never) return b;
    if (a == always || b == always) return always;
    for (guard_id g = b; g != never; g = guards_[g].otherwise) a = with_path(a, head(g));
    return a;
  }

  // Holds exactly when a and b do. It looks at b's predicates only where a holds.
  constexpr guard_id both(guard_id a, guard_id b) {
    if (implies(a, b)) return a;
    if (a == always) return b;
    guard_id result = never;
    for (guard_id g = a; g != never; g = guards_[g].otherwise) {
      const guard_id path = head(g);
      if (implies(path, b)) {
        result = either(result, path);
        continue;
      }
      for (guard_id h = b; h != never; h = guards_[h].otherwise) {
        if (!contradict(path, h)) result = either(result, extended(path, h));
      }
    }
    return result != never ? result : extended(head(a), b);  // `never` would mark a node as dead
  }

  // The longest single path that holds whenever a or b does.
  constexpr guard_id common(guard_id a, guard_id b) {
    guard_id result = never;
    for (const guard_id list : {a, b}) {
      for (guard_id g = list; g != never; g = guards_[g].otherwise) result = shared_prefix(result, head(g));
    }
    return result;
  }

  // Whether a and b cannot both hold.
  [[nodiscard]] constexpr bool exclusive(guard_id a, guard_id b) const {
    for (guard_id g = a; g != never; g = guards_[g].otherwise) {
      for (guard_id h = b; h != never; h = guards_[h].otherwise) {
        if (!contradict(g, h)) return false;
      }
    }
    return true;
  }

  // Whether b holds wherever a does.
  [[nodiscard]] constexpr bool implies(guard_id a, guard_id b) const {
    if (a == b || b == always) return true;
    for (guard_id g = a; g != never; g = guards_[g].otherwise) {
      constexpr_vector<outcome> assumed;
      for (guard_id path = g; path != always; path = guards_[path].parent)
        assumed.push({guards_[path].predicate, guards_[path].taken});
      if (!contradict(g, g) && !must_hold(b, assumed)) return false;
    }
    return true;
  }

 private:
  struct outcome {
    int predicate;
    bool taken;
  };

  constexpr guard_id intern(guard wanted) {
    for (int g = 1; g < guards_.size(); ++g) {
      const guard& known = guards_[g];
      if (known.parent == wanted.parent && known.predicate == wanted.predicate && known.taken == wanted.taken &&
          known.otherwise == wanted.otherwise) {
        return guard_id{g};
      }
    }
    return guard_id{guards_.push(wanted)};
  }

  constexpr guard_id followed_by(guard_id path, guard_id rest) {
    if (guards_[path].otherwise == rest) return path;
    guard copy = guards_[path];
    copy.otherwise = rest;
    return intern(copy);
  }

  constexpr guard_id head(guard_id list) { return followed_by(list, never); }

  // A path, and then the first path of `list`.
  constexpr guard_id extended(guard_id path, guard_id list) {
    if (list == always) return path;
    const guard last = guards_[list];
    return enter(extended(path, last.parent), last.predicate, last.taken);
  }

  // Adds a path to a list. Paths that it covers are dropped, and the two branches of one `cond` merge.
  constexpr guard_id with_path(guard_id list, guard_id path) {
    if (path == always || list == always) return always;
    guard_id rest = never;
    guard_id merged = never;
    for (guard_id g = list; g != never; g = guards_[g].otherwise) {
      const guard_id other = head(g);
      const guard_id prefix = shared_prefix(other, path);
      if (prefix == other) return list;
      if (guards_[other].parent == guards_[path].parent && guards_[other].predicate == guards_[path].predicate) {
        merged = guards_[path].parent;
      } else if (prefix != path) {
        rest = followed_by(other, rest);
      }
    }
    return merged == never ? followed_by(path, rest) : with_path(rest, merged);
  }

  [[nodiscard]] constexpr guard_id shared_prefix(guard_id a, guard_id b) const {
    if (a == never) return b;
    while (a != b) {
      guard_id& deeper = guards_[a].depth > guards_[b].depth ? a : b;
      deeper = guards_[deeper].parent;
    }
    return a;
  }

  [[nodiscard]] constexpr bool requires_outcome(guard_id path, int predicate, bool taken) const {
    for (; path != always; path = guards_[path].parent) {
      if (guards_[path].predicate == predicate && guards_[path].taken == taken) return true;
    }
    return false;
  }

  [[nodiscard]] constexpr bool contradict(guard_id a, guard_id b) const {
    for (; a != always; a = guards_[a].parent) {
      if (requires_outcome(b, guards_[a].predicate, !guards_[a].taken)) return true;
    }
    return false;
  }

  // Whatever the other predicates are. It tries both outcomes of each that matters.
  [[nodiscard]] constexpr bool must_hold(guard_id list, constexpr_vector<outcome>& assumed) const {
    int to_try = none;
    for (guard_id g = list; g != never; g = guards_[g].otherwise) {
      int undecided = none;
      bool is_possible = true;
      for (guard_id path = g; path != always && is_possible; path = guards_[path].parent) {
        const outcome* known = assumed.begin();
        while (known != assumed.end() && known->predicate != guards_[path].predicate) ++known;
        if (known == assumed.end()) {
          undecided = guards_[path].predicate;
        } else {
          is_possible = known->taken == guards_[path].taken;
        }
      }
      if (is_possible && undecided == none) return true;
      if (is_possible) to_try = undecided;
    }
    if (to_try == none) return false;
    for (const bool taken : {false, true}) {
      assumed.push({to_try, taken});
      const bool holds = must_hold(list, assumed);
      assumed.pop();
      if (!holds) return false;
    }
    return true;
  }

  constexpr_vector<guard> guards_;
};

}  // namespace weft::detail
