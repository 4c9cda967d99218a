// The runs that share one layout: those whose run-time extents round up to the same powers of two. A layout depends on
// nothing else, such as the largest size so far, because tiles change how sums are rounded.
#pragma once

#include <weft/detail/exec/extent_values.hpp>
#include <weft/detail/plan/program.hpp>

namespace weft::detail::exec {

class size_class {
 public:
  // An extent that has no value yet counts as 0.
  explicit size_class(const extent_values& extents) : known_(extents.bindings()) {}

  // For a report without a run: each extent is at its bound, if it has one and the program could run there.
  WEFT_DETAIL_COLD static size_class nominal(const plan::program_tables& program) {
    size_class sizes(no_bound);
    while (sizes.nominal_ > 1 && !is_addressable(program, sizes.unchecked_capacities(program).begin()))
      sizes.nominal_ = min(sizes.nominal_ / 2, nominal_size);
    return sizes;
  }

  [[nodiscard]] hash_t key() const {
    auto all = static_cast<hash_t>(nominal_);
    for (const extent_values::binding& known : known_)  // a sum, since feeds come in any order
      all += hash({known.dim->id, static_cast<hash_t>(rounded_up(known.value))});
    return all;
  }

  // Calls visit(value) with the greatest value of each class up to that of `largest`, downwards.
  static void for_each_up_to(const extent_values::binding& largest, auto visit) {
    for (index_t high = rounded_up(largest.value); high > 0; high /= 2) visit(min(high, largest.dim->bound));
    visit(0);
  }

  // The greatest value in the class.
  [[nodiscard]] index_t capacity_of(const extent& e) const { return range_of(e).high; }

  // The most that one of the program's `take`s can give in the class.
  [[nodiscard]] WEFT_DETAIL_COLD extent_values::binding largest_take(const plan::program_tables& program,
                                                                     int take) const {
    const symbol* const dim = program.taken[take];
    const index_t most = min(dim->bound, capacity_of(program.taken_from[take]));
    if (most == no_bound)
      fail("prepare", message() << "the extent " << dim->name << ", which a take gives, needs a bound");
    return {dim, most};
  }

  // Of each of the program's symbols. Throws if the program's sizes would overflow.
  [[nodiscard]] WEFT_DETAIL_COLD constexpr_vector<index_t> capacities(const plan::program_tables& program) const {
    constexpr_vector<index_t> all = unchecked_capacities(program);
    if (!program.symbols.empty() && !is_addressable(program, all.begin())) refuse();
    return all;
  }

 private:
  struct range {
    index_t low, high;
  };

  static constexpr index_t nominal_size = 1024;  // of an extent without a bound
  // It leaves room for bytes, padding and sums of sizes.
  static constexpr index_t max_elements = index_t{1} << 52U;

  explicit size_class(index_t nominal) : nominal_(nominal) {}

  static index_t rounded_up(index_t value) {
    if (value <= 1) return value;
    return index_t{1} << static_cast<unsigned>(64 - __builtin_clzll(static_cast<std::uint64_t>(value - 1)));
  }

  [[nodiscard]] WEFT_DETAIL_COLD range range_of(const symbol& s) const {
    if (s.kind == symbol_kind::fixed) return {s.bound, s.bound};
    for (const extent_values::binding& known : known_) {
      if (known.dim->id != s.id) continue;
      const index_t high = rounded_up(known.value);
      return {min(high / 2 + 1, high), min(high, s.bound)};
    }
    if (s.kind == symbol_kind::run_time) {
      const index_t assumed = min(s.bound == no_bound ? nominal_size : s.bound, nominal_);
      return {assumed, assumed};
    }
    const range left = range_of(s.left), right = range_of(s.right);
    const auto apply = [&](index_t a, index_t b) { return apply_derivation(s.kind, a, b); };
    if (s.kind == symbol_kind::excess) return {apply(left.low, right.high), apply(left.high, right.low)};
    if (s.kind == symbol_kind::quotient)
      return {right.low == 0 ? 0 : apply(left.low, right.high), apply(left.high, max<index_t>(right.low, 1))};
    return {apply(left.low, right.low), apply(left.high, right.high)};
  }

  [[nodiscard]] WEFT_DETAIL_COLD range range_of(const extent& e) const {
    range product{e.factor, e.factor};
    for (int i = 0; i < e.degree; ++i) {
      const range factor = range_of(*e.symbols[i]);
      product = {capped_product(product.low, factor.low), capped_product(product.high, factor.high)};
    }
    return product;
  }

  [[nodiscard]] constexpr_vector<index_t> unchecked_capacities(const plan::program_tables& program) const {
    constexpr_vector<index_t> all;
    for (const symbol* s : program.symbols) all.push(range_of(*s).high);
    return all;
  }

  // Whether the buffers together, each size, and the work of each step stay below max_elements.
  WEFT_DETAIL_COLD static bool is_addressable(const plan::program_tables& program, const index_t* symbols) {
    const auto value = [&](plan::size s) { return plan::evaluate_capped(s, symbols); };
    index_t elements = 0, largest = 0;
    for (const plan::buffer& memory : program.buffers) elements = min(elements + value(memory.count), no_bound);
    for (const plan::size s : program.sizes) largest = max(largest, max(value(s), -value(s)));
    for (const plan::step& s : program.steps) {
      index_t work = s.kind == plan::step_kind::gemm ? max<index_t>(value(program.sizes_of(s).gemm().k), 1) : 1;
      for (int loop = 0; loop < s.loops; ++loop) work = capped_product(work, value(program.sizes_of(s).length(loop)));
      largest = max(largest, work);
    }
    return max(elements, largest) < max_elements;
  }

  [[noreturn]] WEFT_DETAIL_COLD void refuse() const {
    message cause;
    cause << "a value or a kernel would have too many elements to address";
    for (const extent_values::binding& known : known_) {
      cause << (&known == known_.begin() ? ", with " : " and ")
            << extent{.factor = 1, .degree = 1, .symbols = {known.dim}} << " = " << known.value;
    }
    fail("run", cause);
  }

  list_view<extent_values::binding> known_{};
  index_t nominal_ = 0;  // the most that an extent without a value counts as
};

}  // namespace weft::detail::exec
