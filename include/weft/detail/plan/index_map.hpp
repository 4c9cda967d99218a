// Applies one transpose, slice, window or broadcast to a view.
#pragma once

#include <weft/detail/ir/node_info.hpp>
#include <weft/detail/plan/view.hpp>

namespace weft::detail::plan {

struct index_map {
  op_kind kind;
  const operation* op;  // unused by a broadcast
  shape_id from;
  shape_id to;
};

class index_mapper {
 public:
  constexpr index_mapper(size_table& sizes, view_table& views) : sizes_(sizes), views_(views) {}

  // no_view if strides cannot express the result.
  constexpr view_id apply(const index_map& map, view_id view, size source_count) {
    if (map.kind == op_kind::reshape) return view;
    if (source_count == unit_size && (view == contiguous || view == repeated))
      return sizes_.count(map.to) == unit_size ? contiguous : repeated;
    if (view != contiguous) return compute(map, view, source_count);
    // Equal layers ask for the same few views, so those of contiguous operands are cached.
    const hash_t shapes = (static_cast<hash_t>(map.from) << 32U) + static_cast<hash_t>(map.to);
    const int entry = cache_keys_.insert(mix(map.kind == op_kind::broadcast ? 0 : map.op->tag, shapes));
    if (entry == cached_views_.size()) cached_views_.push(compute(map, view, sizes_.count(map.from)));
    return cached_views_[entry];
  }

 private:
  constexpr view_id compute(const index_map& map, view_id view, size source_count) {
    const int rank = sizes_.rank(map.from);
    size lengths[max_rank]{};
    for (int a = 0; a < rank; ++a) lengths[a] = sizes_.axis(map.from, rank - 1 - a);
    const split_modes axes = split(views_.modes(view, sizes_.count(map.from)), lengths, rank);
    if (!axes.possible) return no_view;
    if (map.kind == op_kind::window) return windows(map, axes, views_.offset(view), source_count);

    mode_list result{};
    int offset = views_.offset(view);
    const int result_rank = sizes_.rank(map.to);
    for (int a = 0; a < result_rank; ++a) {
      const int axis = result_rank - 1 - a;
      const int from = map.kind == op_kind::transpose ? rank - 1 - source_axis(map.op->permutation, axis) : a;
      const int first = from < rank ? axes.ends[from] : 0;
      const int last = from < rank ? axes.ends[from + 1] : 0;
      if (first == last) {
        result.push_merging({sizes_.axis(map.to, axis), zero_size});
      } else if (map.kind != op_kind::slice || axis != map.op->axis) {
        for (int i = first; i < last; ++i) result.push_merging(axes.modes.items[i]);
      } else if (last == first + 1) {
        const size stride = axes.modes.items[first].stride;
        offset = views_.add_offset(offset, sizes_.of(map.op->named_extent) * stride);
        result.push_merging({sizes_.axis(map.to, axis), stride * size{map.op->stride, 0}});
      } else {
        return no_view;
      }
    }
    return views_.make(result, offset, source_count);
  }

  constexpr view_id windows(const index_map& map, const split_modes& axes, int offset, size source_count) {
    const int axis = map.op->axis;
    const int from_innermost = sizes_.rank(map.from) - 1 - axis;
    const int first = axes.ends[from_innermost];
    const int last = axes.ends[from_innermost + 1];
    if (last > first + 1) return no_view;
    mode_list result{};
    for (int i = 0; i < first; ++i) result.push_merging(axes.modes.items[i]);
    const size stride = first == last ? zero_size : axes.modes.items[first].stride;
    result.push_merging({sizes_.axis(map.to, axis + 1), stride * size{map.op->dilation, 0}});
    result.push_merging({sizes_.axis(map.to, axis), stride * size{map.op->stride, 0}});
    for (int i = last; i < axes.modes.count; ++i) result.push_merging(axes.modes.items[i]);
    return views_.make(result, offset, source_count);
  }

  size_table& sizes_;
  view_table& views_;
  hash_index cache_keys_;
  constexpr_vector<view_id> cached_views_;
};

}  // namespace weft::detail::plan
