// One run of a static session. It does for each step what host_executor does, and decides at compile time
// whatever it can.
#pragma once

#include <cstring>
#include <utility>
#include <weft/detail/cpu/static_memory.hpp>
#include <weft/detail/exec/run_outcome.hpp>
#include <weft/detail/exec/static_store.hpp>
#include <weft/ops/elementwise/user_operation.hpp>

namespace weft::detail::cpu_backend {

// Store is an exec::static_store that has all of the program's variables and draws.
template <class Arch, class Program, class Store> class static_run {
  using memory = static_memory<Arch, Program>;
  using planned = static_plan<Arch, Program>;
  using ports = static_ports<Program>;
  static constexpr plan::program_tables tables = Program::tables();
  template <int Count> using up_to = std::make_integer_sequence<int, Count>;

 public:
  // `feeds` are those of the placeholders with the ids Fed.
  template <hash_t... Fed> WEFT_DETAIL_INLINE static exec::run_outcome run(Store& store, std::byte* arena,
                                                                           const void* const* feeds,
                                                                           const exec::output* outputs) {
    ports given;
    given.template bind<Fed...>(feeds, outputs);
    return run_on(store, arena, given, outputs);
  }

 private:
  static_run(Store& store, std::byte* arena) : store_(store), arena_(arena) {}

  static exec::run_outcome run_on(Store& store, std::byte* arena, const ports& given, const exec::output* outputs) {
    if (!store.has_run && repeated_operation() != nullptr) [[unlikely]]
      return {.check = {"elementwise",
                        "two operations have one name; give each its own, and define it outside unnamed namespaces"}};
    store.has_run = true;
    static_run state(store, arena);
    state.run_all(given, outputs, up_to<Program::summary.variables>{}, up_to<Program::summary.draws>{},
                  up_to<Program::summary.buffers>{}, up_to<Program::summary.steps>{});
    return state.outcome_;
  }

  template <int... V, int... D, int... B, int... S>
  WEFT_DETAIL_INLINE void run_all([[maybe_unused]] const ports& given, [[maybe_unused]] const exec::output* outputs,
                                  std::integer_sequence<int, V...>, std::integer_sequence<int, D...>,
                                  std::integer_sequence<int, B...>, std::integer_sequence<int, S...>) {
    (store_.template load<slot<V>>(), ...);
    if (!((!is_surely_read<V> || require_value<V>()) && ...)) return;
    (make_key<D>(), ...);
    (bind<B>(given, outputs), ...);
    if (!(run_step<S>(up_to<tables.steps[S].accesses>{}, up_to<Program::summary.undos>{}) && ...)) return;
    (deliver<B>(given), ...);
    ((store_.draw_counts[counter<D>] += std::exchange(drew_[counter<D>], false) ? 1 : 0), ...);
  }

  template <int V> static constexpr int slot = Store::layout.slot_of(tables.variables[V]);
  template <int D> static constexpr int counter = Store::layout.counter_of(tables.draws[D]);

  // By a step that always runs, before any has assigned it.
  template <int V> static constexpr bool is_surely_read = [] {
    for (const plan::step& s : tables.steps) {
      bool assigns = false;
      for (const plan::access& a : tables.accesses.part(s.first_access, s.accesses)) {
        if (tables.buffers[a.buffer].where != plan::storage::variable || tables.buffers[a.buffer].index != V) continue;
        if (a.direction != plan::direction::write && s.guard == always) return true;
        assigns = assigns || a.direction == plan::direction::write;
      }
      if (assigns) return false;
    }
    return false;
  }();

  template <int V> WEFT_DETAIL_INLINE bool require_value() {
    constexpr const char* name = tables.variables[V].name;
    if (store_.template has_value<slot<V>>()) [[likely]]
      return true;
    outcome_.variable = name;
    return false;
  }

  template <int D> WEFT_DETAIL_INLINE void make_key() {
    constexpr plan::draw_entry entry = tables.draws[D];
    constexpr hash_t name = hash_text(entry.name);
    keys_[D] = exec::draw_key(entry, name, store_.seed, store_.stream, store_.draw_counts[counter<D>], 0);
  }

  template <int B>
  WEFT_DETAIL_INLINE void bind([[maybe_unused]] const ports& given, [[maybe_unused]] const exec::output* outputs) {
    constexpr plan::buffer b = tables.buffers[B];
    [[maybe_unused]] constexpr index_t offset = static_layout<Arch, Program>.offsets[B];
    if constexpr (b.where == plan::storage::arena) {
      buffers_[B] = arena_ + offset;
    } else if constexpr (b.where == plan::storage::variable) {
      buffers_[B] = store_.template address<slot<b.index>>();
    } else if constexpr (b.where == plan::storage::key) {
      buffers_[B] = reinterpret_cast<std::byte*>(&keys_[b.index]);
    } else if constexpr (b.where == plan::storage::extent) {
      buffers_[B] = reinterpret_cast<std::byte*>(const_cast<index_t*>(&planned::value.sizes[b.index]));
    } else if constexpr (b.where == plan::storage::position) {
      buffers_[B] = nullptr;
    } else {
      buffers_[B] =
          given.template needs_staging<B>(outputs) ? arena_ + offset : given.addresses[ports::template port<B>];
    }
  }

  template <int B> WEFT_DETAIL_INLINE void deliver([[maybe_unused]] const ports& given) {
    if constexpr (memory::may_be_staged(B) && static_bytes(tables.buffers[B]) > 0) {
      constexpr auto bytes = static_cast<std::size_t>(static_bytes(tables.buffers[B]));
      std::byte* const destination = given.addresses[ports::template port<B>];
      if (buffers_[B] != destination) std::memcpy(destination, buffers_[B], bytes);
    }
  }

  template <int Guard> [[nodiscard]] WEFT_DETAIL_INLINE bool holds() const {
    if constexpr (Guard == always || Guard == none) {
      return Guard == always;
    } else {
      constexpr plan::guard_entry branch = tables.guards[Guard];
      return (holds<branch.parent>() && (*buffers_[branch.predicate] != std::byte{0}) == branch.taken) ||
             holds<branch.otherwise>();
    }
  }

  // Returns whether the run goes on.
  template <int S, int... A, int... U>
  WEFT_DETAIL_INLINE bool run_step(std::integer_sequence<int, A...>, std::integer_sequence<int, U...>) {
    constexpr plan::step step = tables.steps[S];
    if (!holds<step.guard>()) return true;
    if (!(may_use<step.first_access + A>() && ...)) return false;
    (back_up<U, S>(), ...);
    kernel::check_failure failure;
    if constexpr (memory::has_own_code(S)) {
      std::byte* const bases[] = {buffers_[buffer_of<step.first_access + A>]..., nullptr};
      static_step<Arch, Program, S>::run_or_call(bases, exec::may_fail(tables, S) ? &failure : nullptr);
    } else {
      run_shared<S>(failure);
    }
    if constexpr (exec::may_fail(tables, S)) {
      if (failure.first().check != none) [[unlikely]] {
        const int check = step.first_check + failure.first().check;
        (undo<U>(check), ...);
        outcome_.check = checks.items[check], outcome_.found = failure.first();
        return false;
      }
    }
    (note_use<step.first_access + A>(), ...);
    return true;
  }

  template <int S> WEFT_DETAIL_INLINE void run_shared(kernel::check_failure& failure) {
    constexpr auto chosen = memory::template shared_kernel<S>();
    constexpr const plan::step* step = &tables.steps[S];
    constexpr const plan::access* accesses = tables.accesses.data() + step->first_access;
    constexpr index_t shared = static_layout<Arch, Program>.shared_scratch,
                      own = static_layout<Arch, Program>.thread_scratch;
    run_with<typename decltype(chosen)::driver>(chosen.code, {.step = step,
                                                              .sizes = planned::value.sizes,
                                                              .accesses = accesses,
                                                              .origins = planned::value.origins + step->first_access,
                                                              .buffers = buffers_,
                                                              .shared_scratch = arena_ + shared,
                                                              .thread_scratch = arena_ + own,
                                                              .failure = &failure});
  }

  template <int Access> static constexpr int buffer_of = tables.accesses[Access].buffer;

  template <int Access> WEFT_DETAIL_INLINE bool may_use() {
    constexpr plan::buffer b = tables.buffers[buffer_of<Access>];
    if constexpr (b.where == plan::storage::variable && tables.accesses[Access].direction != plan::direction::write) {
      return is_surely_read<b.index> || require_value<b.index>();
    } else {
      return true;
    }
  }

  template <int Access> WEFT_DETAIL_INLINE void note_use() {
    constexpr plan::buffer b = tables.buffers[buffer_of<Access>];
    if constexpr (b.where == plan::storage::key) {
      drew_[counter<b.index>] = true;
    } else if constexpr (b.where == plan::storage::variable &&
                         tables.accesses[Access].direction == plan::direction::write) {
      store_.template set_has_value<slot<b.index>>(true);
    }
  }

  template <int U, int S> WEFT_DETAIL_INLINE void back_up() {
    constexpr plan::undo_entry entry = tables.undos[U];
    if constexpr (entry.step == S) {
      constexpr index_t offset = static_layout<Arch, Program>.backups[U],
                        bytes = tables.variables[entry.variable].bytes();
      std::memcpy(arena_ + offset, store_.template address<slot<entry.variable>>(), static_cast<std::size_t>(bytes));
      backups_[U] = {.is_taken = true, .had_value = store_.template has_value<slot<entry.variable>>()};
    }
  }

  template <int U> WEFT_DETAIL_INLINE void undo(int check) {
    constexpr plan::undo_entry entry = tables.undos[U];
    constexpr index_t offset = static_layout<Arch, Program>.backups[U],
                      bytes = tables.variables[entry.variable].bytes();
    if (entry.check != check || !backups_[U].is_taken) return;
    std::memcpy(store_.template address<slot<entry.variable>>(), arena_ + offset, static_cast<std::size_t>(bytes));
    store_.template set_has_value<slot<entry.variable>>(backups_[U].had_value);
  }

  struct backup {
    bool is_taken = false, had_value = false;
  };

  // A copy, so that the program's image need not hold the whole plan.
  WEFT_DETAIL_LOCAL static constexpr auto checks = Program::exact.checks;

  Store& store_;
  std::byte* arena_;
  std::byte* buffers_[Program::summary.buffers + 1];
  hash_t keys_[Program::summary.draws + 1];
  bool drew_[Store::layout.draw_count + 1]{};
  backup backups_[Program::summary.undos + 1]{};
  exec::run_outcome outcome_;
};

}  // namespace weft::detail::cpu_backend
