// Verifies that each access stays within its buffer, for one choice of the run-time extents.
#pragma once

#include <algorithm>
#include <string>
#include <vector>
#include <weft/detail/plan/verify/common.hpp>

namespace weft::detail::plan {

// A program's sizes when each named extent is its bound, or `limit` if that is less. One that a `take` binds is 0,
// because the axis that limits it is not in the tables.
class sample_sizes {
 public:
  sample_sizes(const program_tables& program, index_t limit) : program_(program), limit_(limit) {
    for (const symbol* s : program.symbols) symbols_.push_back(value_of_symbol(*s));
    for (const size s : program.sizes) sizes_.push_back(evaluate(s, symbols_.data()));
  }

  // Whether a run would start with these.
  [[nodiscard]] bool meet_constraints() const {
    return std::all_of(program_.constraints.begin(), program_.constraints.end(), [&](const constraint& c) {
      const index_t left = value_of_extent(c.left), right = value_of_extent(c.right);
      return c.at_most ? left <= right : left == right;
    });
  }

  [[nodiscard]] step_sizes<index_t> of(const step& s) const { return {s, sizes_.data()}; }
  [[nodiscard]] index_t count(buffer_id b) const { return evaluate(program_.buffers[b].count, symbols_.data()); }

  [[nodiscard]] index_t offset(const access& a) const {
    index_t sum = 0;
    for (int term = 0; term < a.offsets; ++term) sum += sizes_[a.first_offset + term];
    return sum;
  }

  // The iterations of the loops [first, end).
  [[nodiscard]] index_t span(const step& s, int first, int end) const {
    index_t product = 1;
    for (int loop = first; loop < end; ++loop) product *= of(s).length(loop);
    return product;
  }

 private:
  [[nodiscard]] index_t value_of_symbol(const symbol& s) const {
    if (s.kind == symbol_kind::fixed) return s.bound;
    const auto is_this = [&](const symbol* other) { return other->id == s.id; };
    if (std::any_of(program_.taken.begin(), program_.taken.end(), is_this)) return 0;
    if (s.kind == symbol_kind::run_time) return min(s.bound, limit_);
    return apply_derivation(s.kind, value_of_extent(s.left), value_of_extent(s.right));
  }

  [[nodiscard]] index_t value_of_extent(const extent& e) const {
    index_t product = e.factor;
    for (int i = 0; i < e.degree; ++i) product *= value_of_symbol(*e.symbols[i]);
    return product;
  }

  const program_tables& program_;
  index_t limit_;
  std::vector<index_t> symbols_, sizes_;
};

// The elements that nested strided loops touch.
struct footprint {
  index_t lowest = 0, highest = 0;
  index_t elements = 1;  // if no two loops that move overlap

  void add_loop(index_t length, index_t stride) {
    (stride < 0 ? lowest : highest) += (length - 1) * stride;
    if (stride != 0 || length == 0) elements *= length;
  }
};

class bounds_verifier {
 public:
  bounds_verifier(const program_tables& program, const sample_sizes& sample, int number)
      : program_(program), sample_(sample), step_(program.steps[number]), at_("step", number) {}

  // Returns how many elements each access touches.
  [[nodiscard]] std::vector<index_t> run() const {
    std::vector<footprint> touched;
    for (const access& a : accesses_) touched.push_back(start_of(a));
    for (int loop = 0; loop < step_.loops; ++loop)
      at_.require(sizes_.length(loop) >= 0, "a loop has a negative length");
    for (const instruction& i : step_instructions(program_, step_)) {
      if (traits_of(i.code).streams || traits_of(i.code).accumulates) touched[i.access] = footprint_of(i);
    }
    if (step_.kind == step_kind::gemm) add_gemm(touched[step_.loop_accesses], touched[step_.loop_accesses + 1]);
    if (step_.kind == step_kind::scatter) add_scatter(touched[0], touched[1], touched[2]);

    std::vector<index_t> elements;
    for (int a = 0; a < step_.accesses; ++a) {
      const index_t count = sample_.count(accesses_[a].buffer);
      if (traits_of(step_.kind).takes_whole_arrays && a >= step_.strided_operands) touched[a].add_loop(count, 1);
      if (a < step_.strided_operands) touched[a].elements = 0;  // only the routine knows their lengths
      const footprint& f = touched[a];
      at_.within("access", a)
          .require(f.elements == 0 || (f.lowest >= 0 && f.highest < count),
                   "it reaches the elements " + std::to_string(f.lowest) + " to " + std::to_string(f.highest) +
                       " of a buffer of " + std::to_string(count));
      elements.push_back(f.elements);
    }
    return elements;
  }

 private:
  [[nodiscard]] footprint start_of(const access& a) const {
    return {.lowest = sample_.offset(a), .highest = sample_.offset(a)};
  }

  // A row's section runs even if the row is empty, and a reduction of no terms has a result.
  [[nodiscard]] footprint footprint_of(const instruction& i) const {
    footprint touched = start_of(accesses_[i.access]);
    if (traits_of(i.code).accumulates) {
      touched.add_loop(reduction_results(), 1);
      return touched;
    }
    for (int loop = innermost_loop_around(step_, i.section); loop < step_.loops; ++loop)
      touched.add_loop(sizes_.length(loop), sizes_.stride(i.access, loop));
    if (is_gather(i)) touched.add_loop(sizes_.gather(i.gather).length, sizes_.gather(i.gather).stride);
    return touched;
  }

  [[nodiscard]] index_t reduction_results() const {
    if (step_.kind == step_kind::long_rows) return rows_;
    const column_shape<index_t> shape = sizes_.columns();
    at_.require(shape.groups * shape.terms == rows_, "its groups do not make up its rows");
    return shape.groups * row_length_;
  }

  void add_gemm(footprint& a, footprint& b) const {
    const gemm_shape<index_t> shape = sizes_.gemm();
    at_.require(row_length_ == shape.n && rows_ == shape.batch * shape.m, "its loops do not walk the gemm's result");
    const auto add_axis = [&](footprint& operand, const operand_axis<index_t>& axis, index_t length) {
      index_t product = 1;
      for (int mode = 0; mode < axis.modes; ++mode) {
        operand.add_loop(axis.length(mode), axis.stride(mode));
        product *= axis.length(mode);
      }
      at_.require(product == length, "an operand's axis has not the gemm's length");
    };
    const gemm_axes<index_t> axes = sizes_.operand_axes();
    add_axis(a, axes.a_batch, shape.batch);
    add_axis(a, axes.a_m, shape.m);
    add_axis(a, axes.a_k, shape.k);
    add_axis(b, axes.b_batch, shape.batch);
    add_axis(b, axes.b_k, shape.k);
    add_axis(b, axes.b_n, shape.n);
  }

  void add_scatter(footprint& indices, footprint& rows, footprint& table) const {
    const scatter_shape<index_t> shape = sizes_.scatter();
    indices.add_loop(shape.updates, 1);
    rows.add_loop(shape.outer * shape.updates * shape.inner, 1);
    table.add_loop(shape.outer * shape.length * shape.inner, 1);
  }

  const program_tables& program_;
  const sample_sizes& sample_;
  const step& step_;
  const plan_location at_;
  const list_view<access> accesses_ = step_accesses(program_, step_);
  const step_sizes<index_t> sizes_ = sample_.of(step_);
  const index_t row_length_ = sample_.span(step_, 0, step_.row_loops);
  const index_t rows_ = sample_.span(step_, step_.row_loops, step_.loops);
};

}  // namespace weft::detail::plan
