// The relations between run-time extents that an index map needs, and that its types could not prove.
#pragma once

#include <weft/detail/plan/tables.hpp>

namespace weft::detail::plan {

// `from` and `to` are the shapes of the node's operand and result. Returns false for a reshape whose element counts are
// equal only if its constraints hold.
constexpr bool add_constraints(const node_info& info, shape_id from, shape_id to, const size_table& sizes,
                               constexpr_vector<constraint>& constraints) {
  const operation& op = *info.op;
  const shape_value& operand = *info.inputs[0]->shape;
  if ((op.options & (option::checked | option::at_least)) != 0) {
    constraint fits{.operation = op.name, .message = op.label, .right = operand.axes[op.axis], .at_most = true};
    if ((op.options & option::checked) != 0) {
      fits.left.factor = op.extent_argument.factor + bound_of(info.shape->axes[op.axis]);
      constraints.push(fits);
    }
    if ((op.options & option::at_least) != 0) {
      fits.left.factor = op.least_length;
      constraints.push(fits);
    }
  }
  if (info.kind != op_kind::reshape) return true;

  const bool proved = sizes.count(from) == sizes.count(to);
  if ((op.options & option::per_axis) == 0) {
    if (!proved)
      constraints.push(
          {.operation = op.name, .message = op.label, .left = operand.count(), .right = info.shape->count()});
    return proved;
  }
  for (int axis = 0; axis < operand.rank; ++axis) {
    if (sizes.axis(from, axis) == sizes.axis(to, axis)) continue;
    constraints.push(
        {.operation = op.name, .message = op.label, .left = operand.axes[axis], .right = info.shape->axes[axis]});
  }
  return proved;
}

}  // namespace weft::detail::plan
