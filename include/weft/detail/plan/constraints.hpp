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
  if ((op.options & (option::bounds_checked | option::checks_min_length)) != 0) {
    constraint fits{.operation = op.name, .message = op.label, .right = operand.axes[op.axis], .at_most = true};
    if ((op.options & option::bounds_checked) != 0) {
      fits.left.factor = op.named_extent.factor + bound_of(info.shape->axes[op.axis]);
      constraints.push(fits);
    }
    if ((op.options & option::checks_min_length) != 0) {
      fits.left.factor = op.min_length;
      constraints.push(fits);
    }
  }
  if (info.kind != op_kind::reshape) return true;

  const bool is_static = sizes.count(from) == sizes.count(to);
  if ((op.options & option::keeps_sizes) == 0) {
    if (!is_static)
      constraints.push(
          {.operation = op.name, .message = op.label, .left = operand.count(), .right = info.shape->count()});
    return is_static;
  }
  for (int axis = 0; axis < operand.rank; ++axis) {
    if (sizes.axis(from, axis) == sizes.axis(to, axis)) continue;
    constraints.push(
        {.operation = op.name, .message = op.label, .left = operand.axes[axis], .right = info.shape->axes[axis]});
  }
  return is_static;
}

}  // namespace weft::detail::plan
