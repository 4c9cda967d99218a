// On a mesh of 2 by 3, each operation gives the value and the gradient of its plain twin on the whole tensor.
#include <weft/mesh.hpp>

#include "ranks.hpp"
#include "support/values.hpp"

using namespace weft;

namespace {

constexpr auto a = dim<"a", 4>;
constexpr auto b = dim<"b", 6>;
constexpr auto c = dim<"c", 2>;
constexpr auto on_rows = dim<"on rows", 6>;
constexpr auto on_columns = dim<"on columns", 6>;
constexpr auto unsplit = dim<"unsplit", 6>;
constexpr auto merged = dim<"merged", 48>;
using grid = mesh::layout<mesh::axis<2, a, on_rows, merged>, mesh::axis<3, b, on_columns>>;

constexpr auto x = placeholder<"x", float, 4, 6, 2>;
constexpr auto ids = placeholder<"ids", std::int32_t, 4, 2>;
constexpr auto m = mesh::import_tensor<grid, a, b, c>(x);
constexpr auto mesh_ids = mesh::import_tensor<grid, a, c>(ids);

// Few levels, so that extremes are tied across ranks.
tensor<float, 4, 6, 2> some_values() { return round(uniformly_filled(tensor<float, 4, 6, 2>(), 1) * 3.0F) / 2.0F; }
const tensor<std::int32_t, 4, 2> some_ids{{0, 5}, {3, 3}, {2, 1}, {4, 0}};

constexpr auto joined(auto... parts) { return concat<0>(reshape<-1>(cast<float>(parts))...); }
constexpr auto exported(auto... parts) { return joined(mesh::export_tensor(parts)...); }

template <class Y> constexpr auto with_gradient(Y y) {
  return concat<0>(y, reshape<-1>(gradient(y * sin(cast<float>(range<dim_of<Y, 0>>())), x)));
}

void expect_twins(auto actual, auto expected) {
  const auto [first, second] =
      tested_session().run(fetch(with_gradient(actual), with_gradient(expected)), x = some_values(), ids = some_ids);
  CHECK(flat(first) == flat(second).within(1e-5));
}

}  // namespace

TEST_CASE("a layout gives each rank its slice") {
  static_assert(grid::ranks == 6 && mesh::share_of<grid, b> == 2 && has_shape<shape<a, b, c>>(m));
  const int row = this_rank() / 3, column = this_rank() % 3;
  CHECK(mesh::part_of<grid, a>(this_rank()) == row);
  CHECK(mesh::part_of<grid, b>(this_rank()) == column);
  CHECK(mesh::part_of<grid, c>(this_rank()) == 0);

  constexpr auto local = placeholder<"local", float, 2, 2, 2>;
  const auto whole_tensor = counting(tensor<float, 4, 6, 2>());
  tested_session session;
  const auto slice = session.run(mesh::export_slice(m), x = whole_tensor);
  const double first = 24 * row + 4 * column;
  CHECK(flat(slice) == values{first, first + 1, first + 2, first + 3, first + 12, first + 13, first + 14, first + 15});
  CHECK(flat(session.run(mesh::export_tensor(mesh::import_slice<grid, a, b, c>(local)), local = slice)) ==
        flat(whole_tensor));
}

TEST_CASE("reductions, and broadcasting by name") {
  constexpr auto scalar = reduce_sum(x) / 8_k;
  expect_twins(
      exported(mesh::reduce_sum<b>(m), mesh::reduce_mean<mesh::output<c, b>>(m), mesh::reduce_max<a, b>(m),
               mesh::reduce_min(m), mesh::argmax<b>(m), mesh::reduce_mean<a>(mesh::cast<std::int32_t>(m * 2_k)),
               mesh::reduce_sum<b, c>(m) * mesh::reduce_sum<a, c>(m) * scalar, mesh::transpose<c, a, b>(m) - m * m,
               mesh::broadcast_to<b, a>(mesh::reduce_sum<b, c>(m))),
      joined(reduce_sum<1>(x), transpose(reduce_mean<0>(x)), reduce_max<0, 1>(x), reduce_min(x), argmax<1>(x),
             reduce_mean<0>(cast<std::int32_t>(x * 2_k)),
             expand_dims<1>(reduce_sum<1, 2>(x)) * reduce_sum<0, 2>(x) * scalar, transpose<2, 0, 1>(x - x * x),
             broadcast_to<6, 4>(reduce_sum<1, 2>(x))));
}

TEST_CASE("a NaN or an infinity on any rank counts as it does in one process") {
  constexpr auto actual = exported(mesh::reduce_max<b>(m), mesh::reduce_min<b>(m), mesh::argmax<b>(m));
  constexpr auto expected = joined(reduce_max<1>(x), reduce_min<1>(x), argmax<1>(x));
  tested_session session;
  for (int place = 0; place < 6; ++place) {
    auto input = some_values();
    input.data()[2 * place] = not_a_number;
    input.data()[2 * place + 1] = inf;
    input.data()[2 * place + 36] = -inf;
    const auto [first, second] = session.run(fetch(actual, expected), x = input);
    CHECK(std::isnan(first.data()[0]));
    CHECK(flat(first) == flat(second));
  }
}

TEST_CASE("einsum, softmax and indexing") {
  constexpr auto ab = mesh::reduce_sum<c>(m);
  constexpr auto plain_ab = reduce_sum<2>(x);
  constexpr auto by_label = transpose<0, 2, 1>(x);
  expect_twins(
      exported(mesh::einsum(m, ab), mesh::einsum<mesh::output<b, c>>(m, ab, m), mesh::softmax<b>(m),
               mesh::softmax_cross_entropy_with_logits<b>(mesh_ids, m), mesh::gather<b>(m, mesh_ids),
               mesh::gather<b>(mesh::reduce_sum<a, c>(m), mesh_ids), mesh::one_hot<b>(mesh_ids),
               mesh::softmax_cross_entropy_with_logits<b>(mesh::one_hot<b>(mesh_ids), m)),
      joined(einsum<"abc,ab->c">(x, plain_ab), einsum<"abc,ab,abc->bc">(x, plain_ab, x),
             transpose<0, 2, 1>(nn::softmax(by_label)), nn::sparse_softmax_cross_entropy_with_logits(ids, by_label),
             reduce_sum<2>(by_label * one_hot<6>(ids)), gather(reduce_sum<0, 2>(x), ids), one_hot<6>(ids),
             nn::sparse_softmax_cross_entropy_with_logits(ids, by_label)));
}

TEST_CASE("large and 16-bit logits keep their loss") {
  constexpr auto large = m + 60000_k;
  constexpr auto halves = mesh::cast<float16>(m + 1000_k);
  const auto logits = some_values();
  const auto actual = tested_session().run(exported(mesh::softmax_cross_entropy_with_logits<b>(mesh_ids, large),
                                                    mesh::softmax_cross_entropy_with_logits<b>(mesh_ids, halves)),
                                           x = logits, ids = some_ids);
  for (int row = 0; row < 8; ++row) {
    const float* const local = logits.data() + row / 2 * 12 + row % 2;
    double total = 0;
    for (int label = 0; label < 6; ++label) total += std::exp(double{local[2 * label]});
    const values expected{std::log(total) - local[2 * some_ids.data()[row]]};
    CHECK(values{actual.data()[row]} == expected.within(1e-6));
    CHECK(values{actual.data()[8 + row]} == expected.within(1e-3));
  }
}

TEST_CASE("renaming and reshaping move slices only where the split changes") {
  constexpr auto by_b = mesh::reduce_sum<a>(m);
  constexpr auto kept = mesh::rename_dimension<b, on_columns>(m);
  static_assert(kernel_count(mesh::export_slice(kept)) == kernel_count(mesh::export_slice(m)));
  constexpr auto plain = reduce_sum<0>(x);
  expect_twins(exported(kept, mesh::rename_dimension<b, on_rows>(by_b), mesh::rename_dimension<b, unsplit>(m),
                        mesh::reshape<merged>(m), mesh::reshape<c, on_columns>(by_b),
                        mesh::einsum<c>(by_b, mesh::rename_dimension<b, unsplit>(by_b))),
               joined(x, plain, x, x, plain, matmul(plain, transpose(plain))));
}

TEST_CASE("shifts and halos") {
  constexpr auto padded = pad<0, 0, 7, 7, 0, 0>(x);
  constexpr auto line = pad<0, 0, 3, 1>(reshape<4, 12>(x));
  constexpr auto wider = dim<"wider", 6>;
  constexpr auto windows = stack<1>(generate<6>([&](auto block) { return slice<0, 2 * block, 4, 6>(line); }));
  constexpr auto halos = mesh::halo_exchange<b, c, wider, 3>(m);
  expect_twins(exported(mesh::shift<b, 1>(m), mesh::shift<b, -3>(m), mesh::shift<b, 7>(m),
                        mesh::shift<b, -5, mesh::wrap>(m), mesh::shift<c, 1, mesh::wrap>(m), halos),
               joined(slice<0, 6, 0, 4, 6, 2>(padded), slice<0, 10, 0, 4, 6, 2>(padded), zeros_like(x),
                      slice<0, 5, 0, 4, 6, 2>(concat<1>(x, x)), reverse<2>(x), windows));

  static_assert(std::is_same_v<decltype(mesh::unsplittable_dims(halos)), shape<c, wider>>);
  static_assert(std::is_same_v<decltype(mesh::splittable_dims(halos)), shape<a, b>>);
}

TEST_CASE("plain functions on dimensions that stay whole") {
  constexpr auto one = dim<"one", 1>;
  constexpr auto sums = mesh::slicewise<c>([](auto local) { return cumsum<2>(local); }, m);
  constexpr auto product = [](auto local, auto weights) { return reduce_sum<2>(local * weights); };
  expect_twins(exported(sums, mesh::slicewise<mesh::output<a, b>>(product, m, mesh::reduce_sum<a, b>(m)),
                        mesh::slice<c, one, 1>(m)),
               joined(cumsum<2>(x), reduce_sum<2>(x * reduce_sum<0, 1>(x)), slice<0, 0, 1, 4, 6, 1>(x)));
  static_assert(std::is_same_v<decltype(mesh::unsplittable_dims(mesh::export_tensor(sums))), shape<c>>);
}

TEST_CASE("gradients of gradients, and sums of 16-bit reals") {
  const auto slopes = [](auto y) { return gradient(square(y), x); };
  expect_twins(joined(slopes(mesh::export_tensor(mesh::reduce_sum<b>(m * m) * mesh::reduce_max<a, b>(m))),
                      mesh::export_tensor(mesh::reduce_sum<b>(mesh::cast<bfloat16>(m)))),
               joined(slopes(reduce_sum<1>(x * x) * reduce_max<0, 1>(x)), reduce_sum<1>(cast<bfloat16>(x))));
}

TEST_CASE("16-bit parts are summed over ranks before they are rounded, also in gradients") {
  // Along b, the three ranks' parts are 120000, -119968 and 3. The first two are past float16's range.
  constexpr auto terms = placeholder<"terms", float, 6>;
  constexpr auto unit = placeholder<"unit", float, 2>;
  constexpr auto large = mesh::cast<float16>(mesh::import_tensor<grid, b>(terms));
  constexpr auto ones = mesh::cast<float16>(mesh::import_tensor<grid, c>(unit));
  constexpr auto spread = mesh::broadcast_to<b, c>(ones);
  constexpr auto weights = mesh::cast<float>(large);
  const auto slope = [=](auto y) { return gradient(mesh::export_tensor(mesh::cast<float>(y) * weights), unit); };
  const auto outer = [](auto column, auto row) { return matmul(expand_dims<1>(column), expand_dims<0>(row)); };
  const auto actual = tested_session().run(
      joined(exported(mesh::einsum<b>(large, spread), mesh::reduce_sum(large)), slope(spread),
             gradient(mesh::export_tensor(mesh::einsum<mesh::output<b, c>>(large, ones)), unit),
             gradient(mesh::export_tensor(large * ones), unit), slope(mesh::where(large != 0_k, ones, 0_k)),
             slope(mesh::map([](auto zeros, auto local) { return zeros + square(local) / 2_k; }, large * 0_k, ones)),
             gradient(mesh::export_tensor(mesh::slicewise<mesh::output<b, c>>(outer, large, ones)), unit),
             slice<0, 1>(slope(mesh::gather<c>(ones, mesh::range<grid, b>() * 0_k)))),
      terms = tensor<float, 6>{60000, 60000, -60000, -59968, 1, 2}, unit = tensor<float, 2>{1, 1});
  CHECK(flat(actual) == values{35, 35, 35, 35, 35, 35, 35, 35, 35, 35, 35, 35, 35, 35, 35, 35});
}

TEST_CASE("draws and first values are those of the whole tensor") {
  constexpr auto first = mesh::get_variable<grid, float, a, b>(scope<"first">);
  constexpr auto turned = mesh::get_variable<grid, float, b, a>(scope<"turned">, orthogonal_initializer);
  constexpr auto actual =
      exported(first, turned, mesh::random_normal<grid, float, c, b, a>(scope<"noise">),
               mesh::dropout<c>(scope<"drop">, mesh::constant<grid, float, a, b, c>(1_k), 0.5_k, training));
  constexpr auto kept = broadcast_to<4, 6, 2>(expand_dims<2>(random::uniform<"drop", float, 4, 6>()) >= 0.5_k);
  constexpr auto expected =
      joined(variable<"first", float, 4, 6>(), variable<"turned", float, 6, 4>(orthogonal_initializer),
             random::normal<"noise", float, 2, 6, 4>(), cast<float>(kept) * 2_k);
  const auto value = [](auto graph) {
    tested_session session({.seed = 3});
    session.run(global_variables_initializer(graph));
    return flat(session.run(graph));
  };
  CHECK(value(actual) == value(expected));
  CHECK(explain(global_variables_initializer(mesh::export_slice(first))).find("[24]") == std::string::npos);
}

TEST_CASE("variables are read, assigned and trained in slices") {
  constexpr auto counts = mesh::get_variable<grid, std::int32_t, a, b>(
      scope<"counts">, mesh::range<grid, b>() + mesh::range<grid, a>() * 6_k);
  constexpr auto read = mesh::depend(counts, mesh::assign_add(counts, counts + 1_k));
  static_assert(std::is_same_v<decltype(mesh::splittable_dims(read)), shape<a, b>>);
  static_assert(std::is_same_v<decltype(mesh::unsplittable_dims(mesh::assign(counts, 0_k))), shape<>>);

  // The clipped gradient of half the squares is w / |w|, and |w| is the root of 4 * (0 + 1 + 4 + 9 + 16 + 25) + 2.
  constexpr auto w = mesh::get_variable<grid, float, a, b>(scope<"w">, mesh::range<grid, b>());
  constexpr auto v = mesh::get_variable<grid, float, c>(scope<"v">, ones_initializer);
  constexpr auto loss = (mesh::reduce_sum(w * w) + mesh::reduce_sum(v * v)) / 2_k;
  constexpr auto step = train::sgd(1_k).apply_gradients(
      mesh::clip_by_global_norm(train::compute_gradients(mesh::export_tensor(loss)), 1_k));

  tested_session session;
  session.run(global_variables_initializer(step, mesh::slice_variable(counts)));
  const auto first = counting(tensor<std::int32_t, 4, 6>());
  CHECK(flat(session.run(mesh::export_tensor(read))) == flat(first));
  session.run(step);
  const auto [after, slopes] = session.run(
      fetch(mesh::export_tensor(counts), mesh::export_tensor(mesh::reduce_max<a>(mesh::gradient(loss, w)))));
  CHECK(flat(after) == flat(first * 2 + 1));
  CHECK(flat(slopes) == flat(counting(tensor<float, 6>()) * (1 - 1 / std::sqrt(222.0F))).within(1e-6));
}

TEST_CASE("norms over slices keep their digits under an offset, and do not overflow") {
  constexpr auto steps = mesh::range<grid, b, float>();
  constexpr auto normalized = mesh::export_tensor(mesh::layers::layer_norm<b>(scope<"norm">, steps + 1e7_k));
  constexpr auto large = mesh::slice_variable(mesh::get_variable<grid, float, b>(scope<"large">, steps * 1e30_k));
  tested_session session;
  session.run(global_variables_initializer(normalized, large));
  const auto [got, length] = session.run(fetch(normalized, mesh::global_norm(std::tuple(large))));
  CHECK(flat(got) == flat((counting(tensor<float, 6>()) - 2.5F) / std::sqrt(35 / 12.0F)).within(1e-5));
  CHECK(flat(length) == values{std::sqrt(55.0) * 1e30}.within(1e-6));
}

TEST_CASE("a gradient that overflows on one rank makes all skip the step") {
  constexpr auto w = mesh::get_variable<grid, float, a, b, c>(scope<"w">, zeros_initializer);
  constexpr auto optimizer = train::dynamic_loss_scale(train::sgd(1_k), 8_k);
  constexpr auto step = optimizer.minimize(mesh::export_tensor(mesh::reduce_sum(w * m)));
  tested_session session;
  session.run(global_variables_initializer(step));
  auto too_large = some_values();
  too_large.data()[47] = 3e38F;
  session.run(step, x = too_large);
  session.run(step, x = some_values());
  const auto [weights, scale] = session.run(fetch(mesh::export_tensor(w), optimizer.scale()));
  CHECK(flat(weights) == flat(-some_values()));
  CHECK(flat(scale) == values{4});
}
