// The planner's kinds of index. Each converts to int, so indexing costs no call in a constant evaluation, but takes
// neither an int nor an id of another kind. Nodes of the user's graph, and positions within a list, are plain ints.
#pragma once

#include <weft/detail/ir/branches.hpp>

namespace weft::detail::plan {

enum node_id : int {};  // of the dataflow graph
enum view_id : int {};
enum shape_id : int {};  // in the size_table
enum buffer_id : int {};
enum step_id : int {};
enum kernel_ir_id : int {};

inline constexpr node_id no_node{none};
inline constexpr view_id no_view{none};
inline constexpr buffer_id no_buffer{none};

// A program's first buffers are its variables, in their order.
constexpr buffer_id buffer_of_variable(int variable) { return buffer_id{variable}; }

}  // namespace weft::detail::plan
