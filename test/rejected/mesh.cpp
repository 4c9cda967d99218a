// clang-format off
// Programs of weft::mesh that must not compile, in the form of cases.cpp.
#include <weft/mesh.hpp>

namespace mesh = weft::mesh;
using namespace weft::literals;

inline constexpr auto batch = weft::dim<"batch", 4>;
inline constexpr auto heads = weft::dim<"heads", 6>;
inline constexpr auto hidden = weft::dim<"hidden", 8>;
inline constexpr auto x = weft::placeholder<"x", float, 4, 6>;
using line = mesh::layout<mesh::axis<2, heads, hidden>>;

void attempt() {
  [[maybe_unused]] constexpr auto m = mesh::import_tensor<line, batch, heads>(x);
  [[maybe_unused]] constexpr auto w = mesh::get_variable<line, float, hidden>(weft::scope<"w">);
#if defined(case_mesh_shared_axis)  // weft: mesh: two dimensions of one tensor or operation are split over one mesh axis | heads | hidden
  mesh::reduce_sum<heads>(mesh::relu(mesh::layers::dense<batch, hidden>(weft::scope<"d">, m)) * 2_k);
#elif defined(case_mesh_indivisible)  // weft: mesh: the ranks of a mesh axis must divide | heads | of_size<6> | over_ranks<4>
  mesh::export_tensor(mesh::import_tensor<mesh::layout<mesh::axis<4, heads>>, batch, heads>(x) + m);
#elif defined(case_mesh_unsplittable)  // weft: mesh: the layout splits a dimension that this operation needs whole | heads
  mesh::slicewise<heads>([](auto local_slice) { return weft::cumsum<1>(local_slice); }, m);
#elif defined(case_mesh_split_block)  // weft: mesh: the layout splits a dimension that this operation needs whole | heads
  mesh::halo_exchange<batch, heads, weft::dim<"wider", 8>, 1>(m);
#elif defined(case_mesh_missing_dimension)  // weft: mesh: the tensor has no such dimension | hidden
  mesh::softmax<hidden>(m);
#elif defined(case_mesh_two_sizes)  // weft: mesh: one name stands for two axes or two sizes | batch
  (void)(m + mesh::range<line, weft::dim<"batch", 5>, float>());
#elif defined(case_mesh_unknown_axis)  // weft: mesh::layout: the mesh has no axis of this name | colums
  mesh::range<mesh::parsed_layout<"rows:2;columns:2", "batch:colums">, batch>();
#elif defined(case_mesh_misspelt_dimension)  // weft: mesh::parsed_layout: no dim of a fixed size has this name | haeds
  // Known only at the end of the file, where Clang gives the layout's text and no line.
  mesh::import_tensor<mesh::parsed_layout<"rows:2;columns:2", "batch:rows;haeds:columns">, batch, heads>(x);
#elif defined(case_mesh_two_layouts)  // weft: mesh: the operands must have one layout
  (void)(m * mesh::import_tensor<mesh::layout<>, batch, heads>(x));
#elif defined(case_mesh_plain_operand)  // weft: mesh: a plain tensor has no dimensions | import_tensor
  (void)(m + x);
#elif defined(case_mesh_import_shape)  // weft: mesh: the plain tensor must have | shape<6, 4> | shape<4, 6>
  mesh::import_tensor<line, heads, batch>(x);
#elif defined(case_mesh_norm_of_slices)  // weft: reduce: this is one rank's slice of a split variable
  weft::global_norm(weft::variables(mesh::export_tensor(w)));
#elif defined(case_mesh_run_time_extent)  // weft: mesh: what a collective sends cannot have a run-time extent
  mesh::all_reduce_sum(weft::placeholder<"y", float, weft::dim<"n", weft::up_to<4>>>);
#endif
}

// A dim may come after the first use of a layout that names it.
using early = mesh::parsed_layout<"rows:2;columns:2", "batch:rows;late:columns">;
[[maybe_unused]] inline constexpr auto positions = mesh::range<early, batch>();
[[maybe_unused]] inline constexpr auto late = weft::dim<"late", 2>;
