// What a loop takes and gives, whichever back end runs its body. See ops/control/detail/loop_op.hpp.
#pragma once

#include <weft/detail/exec/size_class.hpp>
#include <weft/detail/plan/program.hpp>
#include <weft/detail/support/list_view.hpp>
#include <weft/detail/support/owned.hpp>
#include <weft/ops/control/detail/loop_op.hpp>

namespace weft::detail::exec {

struct loop_tiling;

struct loop_operand {
  hash_t parameter;  // the id of the body's placeholder for it
  dtype type;
  const shape_value* shape;  // of what one iteration sees
};

struct loop_result {
  result_kind kind;
  int carried;  // which, if the result is a last value
  dtype type;
  const shape_value* shape;  // of one iteration's value
};

// The operands are the carried ones, the scanned ones, then the fixed ones. The body's fetches are the next carried
// values, then a row for each result.
struct loop_signature {
  plan::program_tables (*body)();
  list_view<loop_operand> operands;
  list_view<loop_result> results;
  int carried;
  int essential;  // the carried values after so many are needed by no others
  int scanned;
  const extent* length;
  unsigned flags;
  const char* layer_scope;  // of a `repeat`'s block, or empty

  [[nodiscard]] bool is_scanned(int operand) const { return operand >= carried && operand < carried + scanned; }
};

// A function, so that only programs with a `repeat` compile it. See loop_tiling.hpp.
struct tileable_loop {
  const loop_signature* signature = nullptr;
  owned<loop_tiling> (*tile)(const loop_signature&, const size_class&,
                             const constexpr_vector<bool>& comes_in_tiles) = nullptr;
};

}  // namespace weft::detail::exec
