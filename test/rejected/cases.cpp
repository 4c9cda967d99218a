// clang-format off
// Programs that must not compile. Each case is compiled alone, and must give exactly one error, which points into this
// file and contains every phrase of the comment. Without a case the file must compile.
#include <array>
#include <cstdint>
#include <tuple>
#include <utility>
#include <weft/weft.hpp>

using namespace weft::literals;
using weft::placeholder, weft::scope, weft::tensor;

inline constexpr auto batch = weft::dim<"batch", weft::up_to<8>>;
inline constexpr auto m = placeholder<"m", float, 2, 3>;
inline constexpr auto t = placeholder<"t", float, 3, 2>;
inline constexpr auto rows = placeholder<"rows", float, batch, 3>;
inline constexpr auto ids = placeholder<"ids", std::int32_t, 3>;
inline constexpr auto pairs = placeholder<"pairs", std::int32_t, 3, 2>;
inline constexpr auto image = placeholder<"image", float, 1, 4, 4, 2>;
inline constexpr auto steps = placeholder<"steps", float, 2, 4, 3>;
inline std::array<float, 6> elements;
inline constexpr auto flag = placeholder<"flag", bool>;
inline constexpr auto v = weft::variable<"counter", float>(weft::zeros_initializer);
inline constexpr auto u = weft::variable<"other", float>(weft::zeros_initializer);
struct one_array {
  static constexpr weft::embedded_array arrays[] = {{"counter", "float32", {}, "\0\0\0"}};
};
inline constexpr weft::embedded_weights<one_array> embedded;

void attempt([[maybe_unused]] weft::session<>& session, [[maybe_unused]] tensor<float, 2, 3>& given) {
#if defined(case_add_shapes)  // weft: add: shapes must broadcast | shape<2, 3> | shape<3, 2>
  session.run(weft::reduce_sum(weft::exp(m + t) * 2_k));
#elif defined(case_concrete_shapes)  // weft: multiply: shapes must broadcast | shape<2, 3> | shape<3, 2>
  given = given * weft::transpose(given) + 1;
#elif defined(case_view_of_two_unknowns)  // weft: view_of: a flat range can give only one run-time extent
  weft::view_of<batch, weft::dim<"length", weft::up_to<8>>>(elements);
#elif defined(case_view_of_temporary)  // weft: view_of: the view would outlive this temporary's elements
  weft::view_of<6>(std::array<float, 6>{});
#elif defined(case_no_such_dim)  // weft: dim_of: the shape has no such axis
  weft::zeros<float, weft::dim_of<decltype(m), 2>>();
#elif defined(case_reshape_like)  // weft: reshape: | shape<2, 3>
  weft::reshape_like(m, ids);
#elif defined(case_different_names)  // weft: add: shapes must broadcast
  weft::zeros<float, weft::dim<"heads", 4>>() + weft::zeros<float, weft::dim<"layers", 4>>();
#elif defined(case_beyond_the_bound)  // weft: add: shapes must broadcast | shape<9, 3>
  rows + weft::zeros<float, 9, 3>();
#elif defined(case_mixed_types)  // weft: add: element types must be equal | cast
  m + ids;
#elif defined(case_plain_number)  // weft: multiply: | 0.5_k
  m * 0.5F;
#elif defined(case_literal_too_fine)  // weft: multiply: the number does not fit
  ids * 0.5_k;
#elif defined(case_literal_too_large)  // weft: _k: the number does not fit
  99999999999999999999_k;
#elif defined(case_mixed_kinds)  // weft: add: a concrete tensor cannot meet a placeholder
  given + m;
#elif defined(case_effect_as_value)  // weft: add: an operand has effects but no value
  weft::no_op() + m;
#elif defined(case_needs_floating)  // weft: exp: needs a floating-point
  weft::exp(ids);
#elif defined(case_needs_numeric)  // weft: add: needs numbers
  flag + flag;
#elif defined(case_needs_signed)  // weft: negative: needs a signed
  -weft::cast<std::uint8_t>(ids);
#elif defined(case_needs_integer)  // weft: gather: needs an integer
  weft::gather(m, t);
#elif defined(case_needs_boolean)  // weft: where: needs the element type bool
  weft::where(m, m, m);
#elif defined(case_clip_shapes)  // weft: clip_by_value: shapes must broadcast
  weft::clip_by_value(m, 0_k, t);
#elif defined(case_add_n_shapes)  // weft: add_n: shapes must be equal | shape<2, 3> | shape<3>
  weft::add_n(m, weft::zeros<float, 3>());
#elif defined(case_negative_extent)  // weft: shape: an extent must not be negative
  placeholder<"bad", float, -1>;
#elif defined(case_too_large)  // weft: shape: a tensor holds at most
  placeholder<"bad", float, 1LL << 40, 1LL << 40>;
#elif defined(case_rank_too_high)  // weft: shape: the highest rank is 12
  placeholder<"bad", float, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1>;
#elif defined(case_empty_bound)  // weft: dim: a bound must be positive
  weft::dim<"bad", weft::up_to<0>>;
#elif defined(case_reshape_count)  // weft: reshape: the element counts must be equal | shape<2, 3> | shape<7>
  weft::reshape<7>(m);
#elif defined(case_reshape_run_time_count)  // weft: reshape: the element counts must be equal
  weft::reshape<batch, 2>(rows);
#elif defined(case_reshape_remainder)  // weft: reshape: the given extents must divide | shape<2, 3>
  weft::reshape<4, -1>(m);
#elif defined(case_reshape_two_unknowns)  // weft: reshape: at most one extent may be -1
  weft::reshape<-1, -1>(m);
#elif defined(case_reshape_ambiguous)  // weft: reshape: -1 beside an extent of 0 | shape<3, 0>
  weft::reshape<0, -1>(weft::zeros<float, 3, 0>());
#elif defined(case_squeeze_extent)  // weft: squeeze: each axis must have the extent 1
  weft::squeeze<0>(m);
#elif defined(case_expand_dims_axis)  // weft: expand_dims: each axis must be in
  weft::expand_dims<3>(m);
#elif defined(case_transpose_axes)  // weft: transpose: the axes must list every axis once
  weft::transpose<0, 0>(m);
#elif defined(case_matrix_transpose_rank)  // weft: matrix_transpose: needs rank 2
  weft::matrix_transpose(ids);
#elif defined(case_broadcast_to_shape)  // weft: broadcast_to: shapes must broadcast
  weft::broadcast_to<3>(m);
#elif defined(case_fill_value)  // weft: fill: the value must be a scalar
  weft::fill<2, 3>(m);
#elif defined(case_slice_outside)  // weft: slice: the slice must lie inside
  weft::slice<1, 0, 2, 3>(m);
#elif defined(case_slice_arguments)  // weft: slice: takes a beginning for each axis
  weft::slice<0, 1>(m);
#elif defined(case_index_outside)  // weft: strided_slice: an index lies outside
  weft::strided_slice<weft::whole, 3>(m);
#elif defined(case_too_many_indices)  // weft: strided_slice: takes at most one index
  weft::strided_slice<0, 0, 0>(m);
#elif defined(case_concat_shapes)  // weft: concat: shapes must be equal on every other axis | shape<2, 3> | shape<3, 2>
  weft::concat<0>(m, m, t);
#elif defined(case_stack_shapes)  // weft: parallel_stack: shapes must be equal | shape<2, 3> | shape<3, 2>
  weft::parallel_stack(m, t);
#elif defined(case_stack_nothing)  // weft: parallel_stack: needs at least one tensor
  weft::parallel_stack(std::tuple<>{});
#elif defined(case_unstack_run_time)  // weft: unstack: the axis must have a static extent
  weft::unstack<0>(rows);
#elif defined(case_reduce_axis)  // weft: reduce_sum: each axis must be in | shape<2, 3>
  weft::reduce_sum<2>(m);
#elif defined(case_reduce_axis_twice)  // weft: reduce_mean: | appear once
  weft::reduce_mean<1, -1>(m);
#elif defined(case_argmax_empty)  // weft: argmax: the axis must not be empty
  weft::argmax<0>(weft::zeros<float, 0>());
#elif defined(case_argmax_no_axis)  // weft: argmax: needs its axis
  weft::argmax(m);
#elif defined(case_softmax_axis)  // weft: softmax: each axis must be in
  weft::nn::softmax<2>(m);
#elif defined(case_matmul_depth)  // weft: matmul: the left operand needs as many columns | shape<2, 3>
  weft::matmul(m, m) + 1_k;
#elif defined(case_matmul_rank)  // weft: matmul: both operands need rank 2
  weft::matmul(m, weft::zeros<float, 3>());
#elif defined(case_matmul_batch)  // weft: matmul: the axes before the last two must broadcast
  weft::matmul(weft::stack(m, m), weft::stack(t, t, t));
#elif defined(case_loss_broadcast)  // weft: mean_squared_error: shapes must be equal | shape<2> | shape<2, 1>
  weft::losses::mean_squared_error(weft::zeros<float, 2>(), weft::zeros<float, 2, 1>());
#elif defined(case_label_shape)  // weft: sparse_softmax_cross_entropy_with_logits: the labels must have | shape<3>
  weft::nn::sparse_softmax_cross_entropy_with_logits(ids, m);
#elif defined(case_random_parameters)  // weft: random::normal: shapes must broadcast
  weft::random::normal<"noise", float, 3>(m);
#elif defined(case_dense_width)  // weft: dense: the axes that size its variables
  weft::layers::dense<4>(scope<"a">, weft::transpose(rows));
#elif defined(case_dense_type)  // weft: dense: needs a floating-point
  weft::layers::dense<4>(scope<"a">, ids);
#elif defined(case_deep_mistake)  // weft: add: shapes must broadcast | shape<2, 4> | shape<2, 3>
  session.run(weft::train::adam().minimize(weft::unroll<4>(scope<"layer">, m, [](auto prefix, auto x) { return weft::layers::dense<4>(prefix, x) + x; })));
#elif defined(case_short_constant)  // weft: constant_initializer: needs one value, or one for each element | short | shape<4>
  weft::variable<"short", float, 4>(weft::constant_initializer(1_k, 2_k));
#elif defined(case_constant_number)  // weft: constant_initializer: | 0.5_k
  weft::variable<"bad", float>(weft::constant_initializer(0.5F));
#elif defined(case_constant_misfit)  // weft: constant_initializer: a value does not fit
  weft::variable<"bad", std::uint8_t, 2>(weft::constant_initializer(1_k, 256_k));
#elif defined(case_constant_list_of_nodes)  // weft: constant_initializer: a list must hold literals
  weft::constant_initializer(v, u);
#elif defined(case_glorot_integers)  // weft: variable: this initializer needs a floating-point variable
  weft::variable<"bad", std::int32_t>(weft::glorot_uniform_initializer);
#elif defined(case_initializer_shape)  // weft: variable: the initializer must be a scalar or have | weights | shape<3, 2>
  weft::variable<"weights", float, 2, 3>(t);
#elif defined(case_initializer_concrete)  // weft: variable: an initializer is part of the graph
  weft::variable<"bad", float, 2, 3>(given);
#elif defined(case_variable_run_time)  // weft: variable: a variable cannot have a run-time extent
  weft::variable<"bad", float, batch>();
#elif defined(case_variable_twice)  // weft: variable: one name is declared with two | counter
  session.run(v + weft::variable<"counter", float>(weft::ones_initializer));
#elif defined(case_placeholder_twice)  // weft: placeholder: one name is declared with two | rows
  weft::kernel_count(weft::fetch(rows, placeholder<"rows", float>));
#elif defined(case_dim_twice)  // weft: dim: one name is declared with two bounds | batch
  weft::kernel_count(weft::fetch(rows, weft::range<weft::dim<"batch", weft::up_to<9>>>()));
#elif defined(case_assign_placeholder)  // weft: assign: the first operand must be a variable
  weft::assign(m, m);
#elif defined(case_assign_shape)  // weft: assign_add: shapes must be equal | counter
  weft::assign_add(v, m);
#elif defined(case_scatter_rows)  // weft: scatter_add: shapes must be equal | shape<3, 3> | shape<2, 3>
  weft::scatter_add(weft::variable<"table", float, 5, 3>(), ids, m);
#elif defined(case_effect_twice)  // weft: group: one effect is listed twice | sequence
  weft::group(weft::assign_add(v, 1_k), weft::assign_add(v, 1_k));
#elif defined(case_unclear_read)  // weft: control_dependencies: | before(...) | sequence | counter
  weft::control_dependencies(weft::assign(v, v + 1_k))(v + 1_k);
#elif defined(case_unordered_writes)  // weft: run: two writes to one variable have no order | counter
  session.run(weft::group(weft::assign(v, v + 1_k), weft::assign(v, v + 10_k)));
#elif defined(case_addition_beside_assign)  // weft: run: two writes to one variable have no order | counter
  session.run(weft::group(weft::assign_add(v, 1_k), weft::assign(v, 2_k)));
#elif defined(case_addition_with_value)  // weft: run: two writes to one variable have no order | counter
  session.run(weft::fetch(weft::assign_add(v, 1_k), weft::group(weft::assign_add(v, 2_k))));
#elif defined(case_addition_seen_by_a_read)  // weft: run: two writes to one variable have no order | counter
  session.run(weft::fetch(weft::sequence(weft::assign_add(v, 1_k), v), weft::group(weft::assign_add(v, 2_k))));
#elif defined(case_write_beside_branch)  // weft: run: two writes to one variable have no order | counter
  session.run(weft::group(weft::cond(flag, weft::assign(v, 1_k), weft::no_op()), weft::assign(v, 2_k)), flag = true);
#elif defined(case_circular_order)  // weft: run: effects wait for each other in a circle
  constexpr auto a = weft::assign(v, 1_k);
  constexpr auto b = weft::assign(u, 1_k);
  session.run(weft::group(weft::control_dependencies(a)(b), weft::control_dependencies(b)(a)));
#elif defined(case_cond_predicate)  // weft: cond: the predicate must be a bool scalar
  weft::cond(m > 0_k, m, m);
#elif defined(case_cond_shapes)  // weft: cond: shapes must be equal | shape<2, 3> | shape<3, 2>
  weft::cond(flag, m, t);
#elif defined(case_let_body)  // weft: let: the body must return one symbolic
  weft::let(v, [](auto) { return 1; });
#elif defined(case_gradient_of_intermediate)  // weft: gradient: x must be a placeholder, a variable, or | watch
  weft::gradient(weft::exp(m * 2_k), m * 2_k);
#elif defined(case_gradient_of_integers)  // weft: gradient: needs a floating-point
  weft::gradient(m, ids);
#elif defined(case_gradient_of_concrete)  // weft: gradient: takes symbolic tensors | fuse
  weft::gradient(given * 2, given);
#elif defined(case_empty_selection)  // weft: minimize: there is no variable to train
  weft::train::sgd(1_k).minimize(v * v, weft::trainable_variables(scope<"nothing">, v * v));
#elif defined(case_integer_loss)  // weft: minimize: the loss must be a floating-point
  weft::train::sgd(1_k).minimize(ids);
#elif defined(case_train_a_placeholder)  // weft: minimize: the list must hold floating-point variables
  weft::train::sgd(1_k).minimize(m, m);
#elif defined(case_plain_rate)  // weft: optimizer: each setting must be a symbolic real scalar | 0.01_k
  session.run(weft::train::adam(0.01).minimize(v * v));
#elif defined(case_gradient_shape)  // weft: apply_gradients: a gradient must have its variable's | counter
  weft::train::sgd(1_k).apply_gradients(std::make_tuple(std::pair(m, v)));
#elif defined(case_gradient_without_variable)  // weft: apply_gradients: the second of each pair must be
  weft::train::sgd(1_k).apply_gradients(std::make_tuple(std::pair(m, m)));
#elif defined(case_no_gradients)  // weft: apply_gradients: there is no variable to train
  weft::train::sgd(1_k).apply_gradients(std::tuple<>{});
#elif defined(case_missing_feed)  // weft: run: a placeholder is not fed | "t"
  const auto [product, same] = session.run(weft::fetch(weft::matmul(m, t), m), m = given);
  given = same * product(0, 0);
#elif defined(case_missing_extent)  // weft: run: no feed has this run-time extent | batch
  session.run(weft::range<batch>());
#elif defined(case_feed_shape)  // weft: run: a feed must have its placeholder's element type and shape | shape<3, 2> | shape<2, 3>
  session.run(t, t = given);
#elif defined(case_feed_number)  // weft: run: a number can only feed a scalar
  session.run(m, m = 1.0F);
#elif defined(case_feed_graph)  // weft: run: a feed must be a tensor
  session.run(m, m = m * 2_k);
#elif defined(case_feed_variable)  // weft: run: only a placeholder can be fed
  session.run(v, v = 1.0F);
#elif defined(case_feed_twice)  // weft: run: a placeholder is fed twice
  session.run(m, m = given, m = given);
#elif defined(case_into_shape)  // weft: into: the destination must have | shape<2, 3> | shape<3, 2>
  session.run(weft::into(given, weft::transpose(m)), m = given);
#elif defined(case_into_const)  // weft: into: the destination must be a tensor or view that can be written
  session.run(weft::into(std::as_const(given), m), m = given);
#elif defined(case_assignment_shape)  // weft: assignment: shapes must be equal | shape<2, 3> | shape<3, 2>
  given = weft::transpose(given);
#elif defined(case_eval_placeholder)  // weft: eval: a placeholder or a variable needs session.run
  weft::eval(m);
#elif defined(case_fuse_result)  // weft: fuse: the function must return one tensor
  weft::fuse([&](auto x) { return x + given; })(given);
#elif defined(case_fuse_placeholder)  // weft: fuse: a concrete operand cannot meet a placeholder
  weft::fuse([](auto a, auto b) { return a + b; })(given, m);
#elif defined(case_floordiv_shapes)  // weft: floordiv: shapes must broadcast
  weft::floordiv(m, t);
#elif defined(case_floormod_type)  // weft: floormod: needs numbers
  flag % flag;
#elif defined(case_bitwise_type)  // weft: bitwise_and: needs an integer
  weft::bitwise::bitwise_and(m, m);
#elif defined(case_shift_shapes)  // weft: left_shift: shapes must broadcast
  weft::bitwise::left_shift(ids, pairs);
#elif defined(case_half_literal)  // weft: assign: the number does not fit
  weft::assign(weft::variable<"h", weft::float16>(), 70000_k);
#elif defined(case_half_mixed)  // weft: add: element types must be equal
  weft::cast<weft::float16>(m) + weft::cast<weft::bfloat16>(m);
#elif defined(case_split_count)  // weft: split: the count must divide the axis | shape<2, 3>
  [[maybe_unused]] const auto [a, b] = weft::split<1, 2>(m);
#elif defined(case_split_sizes)  // weft: split: the sizes must add up | shape<2, 3>
  weft::split<1, weft::sizes<-1, 1, -1>>(m);
#elif defined(case_split_axis)  // weft: split: each axis must be in
  weft::split<2, 1>(m);
#elif defined(case_pad_amounts)  // weft: pad: takes two amounts for each axis | shape<2, 3>
  weft::pad<1, 1>(m);
#elif defined(case_pad_value)  // weft: pad: the value must be a scalar
  weft::pad<1, 1, 0, 0>(m, t);
#elif defined(case_pad_mirror)  // weft: pad: a mirror needs
  weft::pad<weft::reflect, 2, 0, 0, 0>(m);
#elif defined(case_pad_to_value)  // weft: pad_to: the value must be a scalar
  weft::pad_to<0, 5>(m, m);
#elif defined(case_extent_number)  // weft: dim: an extent is a type
  weft::zeros<float, batch - 1>();
#elif defined(case_extent_negative)  // weft: dim: this difference of extents is negative
  weft::zeros<float, batch - 9_k>();
#elif defined(case_rounded_literal)  // weft: cast: this was computed in float
  weft::cast<std::int32_t>(weft::stack(16777217_k, 1_k) + 1_k);
#elif defined(case_constant_tensor_count)  // weft: constant_tensor: needs one value for each element | shape<3>
  weft::constant_tensor<float, 3>(1_k, 2_k);
#elif defined(case_constant_tensor_misfit)  // weft: constant_tensor: a value does not fit
  weft::constant_tensor<std::int32_t>(1_k, 0.5_k);
#elif defined(case_pad_to_axis)  // weft: pad_to: each axis
  weft::pad_to<2, 5>(m);
#elif defined(case_tile_multiples)  // weft: tile: takes one multiple for each axis
  weft::tile<2>(m);
#elif defined(case_reverse_axis)  // weft: reverse: each axis
  weft::reverse<0, -2>(m);
#elif defined(case_reverse_sequence_lengths)  // weft: reverse_sequence: needs one integer length | shape<2, 3> | shape<3>
  weft::reverse_sequence(m, ids);
#elif defined(case_sequence_mask_type)  // weft: sequence_mask: needs an integer
  weft::sequence_mask<3>(m);
#elif defined(case_band_rank)  // weft: matrix_band_part: an operand has the wrong rank
  weft::matrix_band_part<0, 0>(ids);
#elif defined(case_diag_rank)  // weft: diag: an operand has the wrong rank
  weft::diag(v);
#elif defined(case_diag_part_shape)  // weft: diag_part: the second half of the axes
  weft::diag_part(m);
#elif defined(case_ensure_shape)  // weft: ensure_shape: shapes must be equal | shape<3, 2>
  weft::ensure_shape<3, 2>(m);
#elif defined(case_gather_nd_depth)  // weft: gather_nd: the last axis of the indices | shape<2, 3>
  weft::gather_nd(m, ids);
#elif defined(case_scatter_nd_updates)  // weft: scatter_nd: shapes must be equal
  weft::scatter_nd<2, 3>(pairs, m);
#elif defined(case_scatter_nd_target)  // weft: scatter_nd_add: the first operand must be a variable
  weft::scatter_nd_add(m, pairs, 1_k);
#elif defined(case_assign_slice_shape)  // weft: assign_slice: shapes must be equal
  weft::assign_slice<0>(weft::variable<"w", float, 2, 3>(), m);
#elif defined(case_batch_gather_shape)  // weft: batch_gather: the axes of the indices
  weft::batch_gather(m, pairs);
#elif defined(case_dynamic_slice_begin)  // weft: dynamic_slice: the beginning must be a scalar
  weft::dynamic_slice<0, 1>(m, ids);
#elif defined(case_segment_shape)  // weft: unsorted_segment_sum: the second operand must have the first axes
  weft::unsorted_segment_sum<2>(m, ids);
#elif defined(case_partition_shape)  // weft: dynamic_partition: the second operand must have the first axes
  weft::dynamic_partition<2>(m, ids);
#elif defined(case_mask_type)  // weft: boolean_mask: needs the element type bool
  weft::boolean_mask(m, m);
#elif defined(case_where_type)  // weft: where: needs the element type bool
  weft::where(m);
#elif defined(case_take_extent)  // weft: take: the extent must be a run-time dim
  weft::take<0, 2>(m, 1_k);
#elif defined(case_take_count)  // weft: take: the count must be a scalar
  weft::take<0, batch>(m, ids);
#elif defined(case_top_k_size)  // weft: top_k: the last axis needs at least k | shape<2, 3>
  weft::top_k<4>(m);
#elif defined(case_sort_axis)  // weft: sort: each axis
  weft::sort<2>(m);
#elif defined(case_cumsum_axis)  // weft: cumsum: each axis
  weft::cumsum<-3>(m);
#elif defined(case_moments_type)  // weft: moments: needs a floating-point
  weft::nn::moments(ids);
#elif defined(case_edit_distance_shape)  // weft: edit_distance: shapes must be equal on every other axis
  weft::edit_distance(ids, pairs);
#elif defined(case_einsum_equation)  // weft: einsum: the equation needs a letter for each axis | shape<2, 3>
  weft::einsum<"abc,cd->ad">(m, t);
#elif defined(case_einsum_result)  // weft: einsum: the equation needs
  weft::einsum<"ab->aa">(m);
#elif defined(case_einsum_extents)  // weft: einsum: axes that are paired must be equal | shape<2, 3>
  weft::einsum<"ab,bc->ac">(m, m);
#elif defined(case_tensordot_axes)  // weft: tensordot: needs as many axes
  weft::tensordot<weft::axes<0, 0>, weft::axes<0, 1>>(m, t);
#elif defined(case_sparse_shape)  // weft: sparse_tensor_dense_matmul: axes that are paired
  weft::sparse_tensor_dense_matmul(weft::sparse_tensor<4, 4>(pairs, weft::ones<float, 3>()), m);
#elif defined(case_inverse_shape)  // weft: matrix_inverse: the last two axes must be equal | shape<2, 3>
  weft::matrix_inverse(m);
#elif defined(case_lu_type)  // weft: lu: needs a floating-point
  weft::linalg::lu(pairs);
#elif defined(case_qr_rank)  // weft: qr: an operand has the wrong rank
  weft::qr(v);
#elif defined(case_conv_rank)  // weft: conv2d: an operand has the wrong rank
  weft::nn::conv2d(m, m);
#elif defined(case_conv_channels)  // weft: conv2d: the operands must agree on the number of channels | shape<1, 4, 4, 2>
  weft::nn::conv2d(image, weft::ones<float, 3, 3, 3, 2>());
#elif defined(case_conv_groups)  // weft: groups: their number must be positive, and divide | conv2d
  weft::nn::conv2d(image, weft::ones<float, 3, 3, 1, 3>());
#elif defined(case_conv_other_groups)  // weft: conv2d: the operands must agree on the number of channels
  weft::nn::conv2d<weft::groups<1>>(image, weft::ones<float, 3, 3, 1, 2>());
#elif defined(case_conv_no_groups)  // weft: groups: their number must be positive | conv2d_transpose
  weft::nn::conv2d_transpose<weft::groups<0>>(image, weft::ones<float, 3, 3, 1, 2>());
#elif defined(case_conv_layer_groups)  // weft: groups: their number must be positive, and divide | conv2d
  weft::layers::conv2d<6, 3, weft::groups<3>>(scope<"a">, image);
#elif defined(case_conv_window)  // weft: conv2d: without padding, the window must fit
  weft::nn::conv2d<weft::dilations<2>>(image, weft::ones<float, 3, 3, 2, 2>());
#elif defined(case_conv_strides)  // weft: depthwise_conv2d: sizes, strides and dilations must be positive
  weft::nn::depthwise_conv2d<weft::strides<0>>(image, weft::ones<float, 3, 3, 2, 2>());
#elif defined(case_conv_output)  // weft: conv1d_transpose: needs an output size
  weft::nn::conv1d_transpose<5, weft::strides<2>, weft::same>(weft::ones<float, 1, 2, 1>(), weft::ones<float, 3, 1, 1>());
#elif defined(case_conv_layer_size)  // weft: conv2d: sizes, strides and dilations
  weft::layers::conv2d<4>(scope<"a">, image);
#elif defined(case_conv_layer_rank)  // weft: separable_conv2d: an operand has the wrong rank
  weft::layers::separable_conv2d<4, 3>(scope<"a">, m);
#elif defined(case_resize_extents)  // weft: resize: takes | a new extent for each spatial axis | shape<8>
  weft::nn::resize<8>(image);
#elif defined(case_interpolate_positions)  // weft: interpolate: | shape<3, 2>
  weft::interpolate<0>(m, t);
#elif defined(case_score_bias)  // weft: dot_product_attention: shapes must broadcast | shape<3, 2>
  weft::nn::dot_product_attention(m, m, m, weft::nn::score_bias(t));
#elif defined(case_pool_window)  // weft: max_pool: without padding, the window must fit
  weft::nn::max_pool<5>(image);
#elif defined(case_pool_sizes)  // weft: avg_pool: sizes, strides and dilations
  weft::nn::avg_pool<2, 2, 2>(image);
#elif defined(case_padding_negative)  // weft: padding: takes one amount | none may be negative | conv2d
  weft::nn::conv2d<weft::padding<1, -1>>(image, weft::ones<float, 3, 3, 2, 2>());
#elif defined(case_padding_count)  // weft: padding: takes one amount, one for each spatial axis, or two for each | max_pool
  weft::nn::max_pool<3, weft::padding<1, 1, 1>>(image);
#elif defined(case_padding_beside_same)  // weft: padding: cannot be combined with valid, same | separable_conv2d
  weft::layers::separable_conv2d<4, 3, weft::same, weft::padding<1>>(scope<"a">, image);
#elif defined(case_padding_too_small)  // weft: padding: the window must fit in the padded input | shape<7, 7, 2, 2>
  weft::nn::conv2d<weft::padding<1>>(image, weft::ones<float, 7, 7, 2, 2>());
#elif defined(case_padding_of_transposed)  // weft: padding: a transposed convolution cannot remove more
  weft::layers::conv2d_transpose<2, 3, weft::padding<4>>(scope<"a">, image);
#elif defined(case_padding_fills_window)  // weft: padding: must be smaller than a pooling's window | max_pool
  weft::nn::max_pool<2, weft::padding<2>>(image);
#elif defined(case_padding_straddled)  // weft: padding: must be smaller | leave an element in each window | avg_pool
  weft::nn::avg_pool<2, weft::dilations<5>, weft::padding<1>>(image);
#elif defined(case_stacked_cell_type)  // weft: cell: needs a floating-point
  weft::nn::dynamic_rnn(weft::layers::multi_rnn_cell(weft::layers::gru_cell<2>(scope<"a">), weft::layers::gru_cell<2>(scope<"b">)), weft::cast<std::int32_t>(steps));
#elif defined(case_dropout_mode)  // weft: dropout: needs a mode
  weft::layers::dropout(scope<"a">, m, 0.5_k);
#elif defined(case_dropout_rate)  // weft: dropout: the rate must be a scalar
  weft::nn::dropout(scope<"a">, m, 1_k, weft::training);
#elif defined(case_batch_norm_mode)  // weft: batch_normalization: needs a mode
  weft::layers::batch_normalization(scope<"a">, m, true);
#elif defined(case_batch_norm_axis)  // weft: batch_normalization: the axes that size its variables
  weft::layers::batch_normalization<0>(scope<"a">, rows, weft::training);
#elif defined(case_batch_norm_loop)  // weft: batch_normalization: a step outside a loop
  weft::train::sgd(1_k).minimize(weft::map_fn([](auto x) { return weft::layers::batch_normalization(scope<"a">, x, weft::training); }, image));
#elif defined(case_fused_batch_norm_channels)  // weft: fused_batch_norm: the operands must agree
  weft::nn::fused_batch_norm(image, m, m);
#elif defined(case_bias_add_channels)  // weft: bias_add: the operands must agree
  weft::nn::bias_add(m, t);
#elif defined(case_layer_norm_axis)  // weft: layer_norm: each axis
  weft::layers::layer_norm<2>(scope<"a">, m);
#elif defined(case_group_norm_groups)  // weft: group_norm: the number of groups must divide
  weft::layers::group_norm<2>(scope<"a">, m);
#elif defined(case_attention_depth)  // weft: dot_product_attention: axes that are paired
  weft::nn::dot_product_attention(m, t, t);
#elif defined(case_attention_heads)  // weft: multi_head_attention: the number of heads must divide
  weft::layers::multi_head_attention<2>(scope<"a">, steps, steps);
#elif defined(case_attention_key_heads)  // weft: multi_head_attention: the number of key heads must divide
  weft::layers::multi_head_attention<3, 2>(scope<"a">, steps, steps);
#elif defined(case_attention_groups)  // weft: grouped_query_attention: keys and values need one static number of heads
  weft::nn::grouped_query_attention(steps, placeholder<"k", float, 3, 4, 3>, placeholder<"k", float, 3, 4, 3>);
#elif defined(case_attention_mask)  // weft: dot_product_attention: shapes must broadcast
  weft::nn::dot_product_attention(m, m, m, weft::nn::causal_mask<3>());
#elif defined(case_rotary_angles)  // weft: rotary_embedding: needs two channels for each angle
  weft::nn::rotary_embedding(m, m);
#elif defined(case_cache_extent)  // weft: cache: the extent must be a dim with up_to
  weft::layers::cache<8>(scope<"a">, m, 0_k);
#elif defined(case_cache_past)  // weft: cache: the number of past positions must be an integer scalar
  weft::layers::cache<batch>(scope<"a">, m, v);
#elif defined(case_quantized_inner)  // weft: matmul: the left operand needs as many columns | shape<2, 3>
  weft::matmul(m, weft::quantize<8>(m));
#elif defined(case_quantized_doubles)  // weft: matmul: a quantized matrix cannot multiply doubles
  weft::matmul(weft::cast<double>(m), weft::quantize<4>(t));
#elif defined(case_integer_matmul_types)  // weft: integer_matmul: both operands must be uint8 or int8
  weft::integer_matmul(m, weft::cast<std::int8_t>(t));
#elif defined(case_integer_matmul_zero)  // weft: integer_matmul: | shape<3>
  weft::integer_matmul(weft::cast<std::int8_t>(m), weft::cast<std::int8_t>(t), weft::zeros<int, 3>());
#elif defined(case_rnn_rank)  // weft: dynamic_rnn: an operand has the wrong rank
  weft::nn::dynamic_rnn(weft::layers::lstm_cell<2>(scope<"a">), m);
#elif defined(case_rnn_lengths)  // weft: dynamic_rnn: needs one integer length
  weft::nn::dynamic_rnn(weft::layers::gru_cell<2>(scope<"a">), steps, ids);
#elif defined(case_rnn_type)  // weft: cell: needs a floating-point
  weft::nn::dynamic_rnn(weft::layers::lstm_cell<2>(scope<"a">), weft::cast<std::int32_t>(steps));
#elif defined(case_scan_state)  // weft: scan: the state must keep | shape<3>
  weft::scan([](auto s, auto x) { return s + x; }, m, v);
#elif defined(case_scan_lengths)  // weft: foldl: the first axes must be equal
  weft::foldl([](auto s, auto) { return s; }, std::tuple(m, t), v);
#elif defined(case_map_fn_result)  // weft: map_fn: the function must return symbolic
  weft::map_fn([](auto) { return 1; }, m);
#elif defined(case_map_fn_body)  // weft: add: shapes must broadcast
  weft::map_fn([](auto x) { return x + t; }, m);
#elif defined(case_while_condition)  // weft: while_loop: the condition must be
  weft::while_loop([](auto x) { return x; }, [](auto x) { return x; }, v);
#elif defined(case_while_gradient)  // weft: gradient: a while_loop needs a bound
  weft::gradient(weft::while_loop([](auto x) { return x < 9_k; }, [](auto x) { return x * x; }, v), v);
#elif defined(case_loop_writes)  // weft: run: two writes to one variable have no order
  session.run(weft::group(weft::assign(v, 1_k), weft::while_loop([] { return v < 9_k; }, [] { return weft::assign_add(v, 1_k); })));
#elif defined(case_fold_of_three)  // weft: minimum: shapes must broadcast
  const auto folded = weft::foldl([](auto s, auto x) { return std::tuple(weft::minimum(x, t), std::get<1>(s), v); }, m, std::tuple(v, u, v));
  const auto [a, b, c] = session.run(weft::while_loop([](auto i, auto, auto) { return i < 3_k; }, [](auto... s) { return std::tuple(s...); }, std::get<2>(folded), u, u));
#elif defined(case_repeat_state)  // weft: repeat: the state must keep | shape<2, 3> | shape<2, 5>
  session.run(weft::repeat<2>(scope<"b">, m, [](auto prefix, auto h) { return weft::layers::dense<5>(prefix, h); }), m = given)(0, 0);
#elif defined(case_repeat_block)  // weft: maximum: shapes must broadcast | shape<2, 3> | shape<3, 2>
  const auto [a, b] = session.run(weft::repeat<2>(scope<"b">, std::tuple(m, t), [](auto, auto s) { const auto [p, q] = s; return std::tuple(weft::maximum(p, q), q); }), m = given);
  given(0, 0) = *a.begin() + b(0, 0);
#elif defined(case_function_signature)  // weft: function: needs a signature of tensors or numbers
  static_cast<void>(sizeof(weft::function<void(const char*)>));
#elif defined(case_function_result)  // weft: function: the fetches that have a value must have | tensor<float, 3, 2> | shape<2, 3>
  weft::function<tensor<float, 3, 2>(tensor<float, 2, 3>)>(session, m * 2_k, m)(given)(0, 0);
#elif defined(case_function_parameter)  // weft: run: a feed must have its placeholder's element type and shape | "m" | shape<3, 2>
  weft::function<tensor<float, 2, 3>(tensor<float, 3, 2>)>(session, m * 2_k, m);
#elif defined(case_function_placeholders)  // weft: function: needs one placeholder for each parameter
  weft::function<tensor<float, 2, 3>(tensor<float, 2, 3>)>(session, m * 2_k);
#elif defined(case_function_missing_feed)  // weft: run: a placeholder is not fed | "t"
  weft::function<tensor<float, 2, 2>(tensor<float, 2, 3>)>(session, weft::matmul(m, t), m);
#elif defined(case_function_fetch)  // weft: function: the fetches must be symbolic
  weft::function<void()>(session, weft::into(given, m));
#elif defined(case_function_of_a_mistake)  // weft: subtract: shapes must broadcast
  weft::function<tensor<float, 2, 3>(tensor<float, 2, 3>)>(session, m - t, m)(given)(0, 0);
#elif defined(case_function_argument)  // weft: function: an argument must have | tensor<float, 3, 2> | tensor<float, 2, 3>
  weft::function<tensor<float, 2>(tensor<float, 3, 2>)>()(given)(0);
#elif defined(case_function_arguments)  // weft: function: a call needs one argument for each parameter
  weft::function<void(float, float)>()(1);
#elif defined(case_function_destination)  // weft: function: a destination must have | tensor<float, 3, 2> | tensor<float, 2, 3>
  weft::function<tensor<float, 3, 2>()>().into(given)();
#elif defined(case_function_const_destination)  // weft: function: into needs a tensor or view that can be written
  weft::function<tensor<float, 2, 3>()>().into(std::as_const(given))();
#elif defined(case_nests)  // weft: map_structure: the arguments must be nested alike
  weft::map_structure([](auto a, auto) { return a; }, std::tuple(m, m), m);
#elif defined(case_nest_function)  // weft: add: shapes must broadcast
  weft::map_structure([](auto a) { return a + weft::transpose(a); }, std::tuple(std::tuple(m)));
#elif defined(case_global_norm_effect)  // weft: cast: an operand has effects but no value
  weft::global_norm(std::tuple(m, weft::no_op()));
#elif defined(case_queue_item)  // weft: enqueue: shapes must be equal
  weft::fifo_queue<float, 4, 3>(scope<"a">).enqueue(m);
#elif defined(case_buffer_type)  // weft: append: element types must be equal
  weft::growing_buffer<float, 4, 3>(scope<"a">).append(ids);
#elif defined(case_assert_rank)  // weft: assert_rank_at_least: the rank is lower
  weft::assert_rank_at_least<3>(m);
#elif defined(case_check_numerics_type)  // weft: check_numerics: needs a floating-point
  weft::check_numerics(ids);
#elif defined(case_print_effect)  // weft: print: an operand has effects but no value
  weft::print(weft::no_op());
#elif defined(case_bind_generic)  // weft: bind: the function's parameters
  session.bind<"f">([](auto x) { return x; });
#elif defined(case_without_nvcc_session)  // weft: session: | must be compiled by nvcc
  weft::session<weft::cuda>().run(v);
#elif defined(case_with_nvcc_device_feed)  // weft: run: a device_tensor or device_view needs a session<weft::cuda>
  session.run(m * 2_k, m = weft::device_tensor(given));
#elif defined(case_default_shape)  // weft: placeholder_with_default: shapes must broadcast
  weft::placeholder_with_default<"d", float, 3>(m);
#elif defined(case_custom_gradient_shape)  // weft: gradient: a custom gradient must give
  weft::custom_gradient([](auto x) { return weft::reduce_sum(x); }, [](auto g, auto, auto) { return g; })(m);
#elif defined(case_custom_gradient_capture)  // weft: custom_gradient: the gradient may use only its parameters
  weft::custom_gradient([](auto x) { return x; }, [](auto g, auto, auto) { return g * v; })(m);
#elif defined(case_recompute_result)  // weft: recompute: the block must return a symbolic tensor
  weft::recompute([](auto) { return 1.0F; }, m);
#elif defined(case_orthogonal_rank)  // weft: variable: this initializer needs a floating-point matrix
  weft::variable<"w", float, 3>(weft::orthogonal_initializer);
#elif defined(case_multinomial_rank)  // weft: random::categorical: an operand has the wrong rank
  weft::random::multinomial<"r", 2>(steps);
#elif defined(case_normal_shapes)  // weft: distributions::normal: shapes must broadcast
  weft::distributions::normal(m, t).entropy();
#elif defined(case_schedule_values)  // weft: piecewise_constant: needs one more value
  weft::train::piecewise_constant(v, std::tuple(1_k), std::tuple(1_k));
#elif defined(case_average_target)  // weft: exponential_moving_average: needs a floating-point variable
  weft::train::exponential_moving_average(0.9_k).apply(m);
#elif defined(case_metric_shapes)  // weft: metrics::accuracy: shapes must be equal
  weft::metrics::accuracy(scope<"a">, m, t);
#elif defined(case_metric_weights)  // weft: metrics::mean: the weights must be
  weft::metrics::mean(scope<"a">, m, ids);
#elif defined(case_perplexity_mask)  // weft: metrics::masked_neg_log_perplexity: needs targets_mask
  weft::metrics::masked_neg_log_perplexity(scope<"a">, ids, t);
#elif defined(case_static_extent)  // weft: static_session: every extent must be static
  weft::static_session fixed(rows + 1_k);
  (void)fixed.run(weft::into(given, rows + 1_k), rows = given);
#elif defined(case_static_loop)  // weft: static_session: cannot run a loop
  weft::static_session fixed(weft::scan([](auto sum, auto row) { return sum + row; }, m, weft::zeros<float, 3>()));
#elif defined(case_static_value)  // weft: static_session: a run returns a status
  (void)weft::static_session(m + 1_k).run(m + 1_k, m = given);
#elif defined(case_static_feed)  // weft: static_session: a feed must be a number
  (void)weft::static_session(m + 1_k).run(weft::into(given, m + 1_k), m = given * 2);
#elif defined(case_static_not_fed)  // weft: run: a placeholder is not fed
  (void)weft::static_session(m + 1_k).run(weft::into(given, m + 1_k));
#elif defined(case_static_not_listed)  // weft: static_session: it has no memory for this variable
  (void)weft::static_session(v).run(weft::group(weft::assign(u, 1_k)));
#elif defined(case_static_too_small)  // weft: static_session: it has too little memory
  (void)weft::static_session(v).run(weft::into(given, m + v), m = given);
#elif defined(case_static_redeclared)  // weft: static_session: one name is declared with two
  weft::static_session fixed(v, weft::variable<"counter", float, 2>());
#elif defined(case_embedded_shape)  // weft: static_session: the embedded array has another
  weft::static_session fixed(embedded, weft::variable<"counter", float, 2>());
#elif defined(case_embedded_missing)  // weft: static_session: the embedded weights lack
  weft::static_session fixed(embedded, u + v);
#elif defined(case_embedded_written)  // weft: static_session: it has no memory for this variable
  (void)weft::static_session(embedded, v).run(weft::group(weft::assign(v, 1_k)));
#elif defined(case_with_nvcc_static)  // weft: static_session: it is for the CPU
  (void)weft::static_session(m - 1_k).run(weft::into(given, m - 1_k), m = given);
#elif defined(case_exchange_list)  // weft: weight_exchange: the list must hold variables
  weft::weight_exchange exchange(std::tuple(v, m));
#elif defined(case_prepare_feed)  // weft: run: a placeholder is not fed
  session.prepare(weft::matmul(m, t), m = given);
#endif
}
