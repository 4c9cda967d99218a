// Attention at sizes on both sides of its blocks, and the other parts of a decoder.
#include <array>
#include <cstdint>

#include "support/differences.hpp"
#include "support/plain_attention.hpp"

using namespace weft::literals;
using weft::scope, weft::tensor;
namespace nn = weft::nn;

namespace {

constexpr auto batch = weft::dim<"batch", weft::up_to<3>>;
constexpr auto queries = weft::dim<"queries", weft::up_to<20000>>;
constexpr auto keys = weft::dim<"keys", weft::up_to<20000>>;
constexpr auto depth = weft::dim<"depth", weft::up_to<80>>;
constexpr auto width = weft::dim<"width", weft::up_to<80>>;

// The simulator takes long over each barrier.
constexpr bool on_cpu = std::is_same_v<tested_backend, weft::cpu>;

// Two heads of keys, each for two heads of queries. The keys come with their heads innermost, so they are a view.
constexpr auto q = weft::placeholder<"q", float, batch, 4, queries, depth>;
constexpr auto k = weft::placeholder<"k", float, batch, keys, 2, depth>;
constexpr auto v = weft::placeholder<"v", float, batch, 2, keys, width>;
constexpr auto g = weft::placeholder<"g", float, batch, 4, queries, width>;

struct operands {
  tensor<float, batch, 4, queries, depth> of_q;
  tensor<float, batch, keys, 2, depth> of_k;
  tensor<float, batch, 2, keys, width> of_v;
  tensor<float, batch, 4, queries, width> of_g;

  // Batch, queries, keys, depth and width.
  explicit operands(std::array<int, 5> n)
      : of_q(uniformly_filled(decltype(of_q)(n[0], n[1], n[3]), 1, -2, 2)),
        of_k(uniformly_filled(decltype(of_k)(n[0], n[2], n[3]), 2, -2, 2)),
        of_v(uniformly_filled(decltype(of_v)(n[0], n[2], n[4]), 3)),
        of_g(uniformly_filled(decltype(of_g)(n[0], n[1], n[4]), 4)) {}

  void check(tested_session& session, auto y, auto factor, const auto&... feeds) const {
    const auto loss = weft::reduce_sum(y * g);
    const auto [got_y, dq, dk, dv] =
        session.run(weft::fetch(y, weft::gradient(loss, q), weft::transpose<0, 2, 1, 3>(weft::gradient(loss, k)),
                                weft::gradient(loss, v)),
                    q = of_q, k = of_k, v = of_v, g = of_g, feeds...);
    const plain::attended wanted =
        plain::attention(plain::from(of_q), plain::transpose(plain::from(of_k), {0, 2, 1, 3}), plain::from(of_v),
                         plain::from(of_g), factor);
    CHECK(flat(got_y) == values(wanted.y, 2e-5));
    CHECK(flat(dq) == values(wanted.dq, 2e-5));
    CHECK(flat(dk) == values(wanted.dk, 2e-5));
    CHECK(flat(dv) == values(wanted.dv, 2e-5));
  }
};

constexpr auto attend(auto... keep) {
  return nn::grouped_query_attention(q, weft::transpose<0, 2, 1, 3>(k), v, keep...);
}

}  // namespace

TEST_CASE("attention and its gradients, with a causal mask and one of padding") {
  constexpr auto present = weft::placeholder<"present", bool, batch, 1, 1, keys>;
  tested_session session;
  for (const std::array<int, 5> n : {std::array{2, 5, 5, 3, 2},
                                     {1, 1, 131, 16, 48},
                                     {1, 2, 9, 32, 16},
                                     {1, 7, 3, 5, 17},
                                     {2, 0, 4, 2, 2},
                                     {1, 3, 0, 2, 2},
                                     {1, 70, 135, 9, 8},
                                     {1, 131, 131, 65, 33},
                                     {1, 20, 1600, 4, 3}}) {
    if (!on_cpu && n[1] * n[2] > 10000) continue;
    CAPTURE(values(std::vector<double>(n.begin(), n.end())));
    const auto mask = uniformly_filled(tensor<float, batch, 1, 1, keys>(n[0], n[2]), 5);
    const auto is_present = weft::eval(mask > -0.5F);
    operands(n).check(
        session, attend(nn::causal_mask<queries, keys>() && present),
        [&](auto b, auto, auto i, auto j) { return j <= i + n[2] - n[1] && is_present(b, 0, 0, j) ? 1 : -1; },
        present = is_present);
  }
}

TEST_CASE("attention takes any mask, and a query that sees nothing gives zeros") {
  constexpr auto visible = weft::placeholder<"visible", bool, 4, keys, queries>;
  tested_session session;
  for (const std::array<int, 5> n : {std::array{2, 1, 20, 16, 16}, {2, 35, 130, 6, 5}}) {
    auto mask = weft::eval(uniformly_filled(tensor<float, 4, keys, queries>(n[2], n[1]), 5) > 0.2F);
    for (int j = 0; j < n[2]; ++j) mask(1, j, 0) = false;
    operands(n).check(
        session, attend(weft::matrix_transpose(visible)),
        [&](auto, auto h, auto i, auto j) { return mask(h, j, i) ? 1 : -1; }, visible = mask);
  }
}

TEST_CASE("attention's gradients drop the weights that it dropped") {
  constexpr int length = 40;
  constexpr auto training = weft::placeholder<"training", bool>;
  constexpr auto x = weft::placeholder<"x", float, 2, 3, length, length>;
  constexpr auto a = weft::placeholder<"a", float, 2, 3, length, 5>;
  constexpr auto b = weft::placeholder<"b", float, 2, 3, length, 5>;
  constexpr auto y = nn::dot_product_attention(scope<"dropout">, a, b, x, weft::no_mask, 0.25_k, training);
  constexpr auto loss = weft::reduce_sum(weft::square(y)) * 0.5_k;
  const auto of_a = uniformly_filled(tensor<float, 2, 3, length, 5>(), 1), of_b = uniformly_filled(of_a, 2);
  tensor<float, 2, 3, length, length> identity;  // so the result is the weights
  for (std::size_t i = 0; i < identity.size(); ++i) identity.data()[i] = i / length % length == i % length ? 1 : 0;
  tested_session session;
  for (const bool trains : {true, false}) {
    const auto [weights, da, db, dx] =
        session.run(weft::fetch(y, weft::gradient(loss, a), weft::gradient(loss, b), weft::gradient(loss, x)), a = of_a,
                    b = of_b, x = identity, training = trains);
    const plain::array dropped = plain::from(weights);
    const plain::attended wanted = plain::attention(
        plain::from(of_a), plain::from(of_b), plain::from(identity), dropped,
        [&](auto n, auto h, auto i, auto j) { return dropped.at({n, h, i, j}) == 0 ? 0 : (trains ? 1 / 0.75 : 1); });
    CHECK(flat(weights) == values(wanted.y, 1e-6));
    CHECK(flat(da) == values(wanted.dq, 1e-6));
    CHECK(flat(db) == values(wanted.dk, 1e-6));
    CHECK(flat(dx) == values(wanted.dv, 1e-6));
    for (std::size_t head = 0; head < 6; ++head) {
      const float* const first = weights.data() + head * length * length;
      CHECK(static_cast<double>(std::count(first, first + length * length, 0.0F)) / (length * length) ==
            doctest::Approx(trains ? 0.25 : 0).epsilon(0.04));
      const auto drop_alike = [](float one, float other) { return (one == 0) == (other == 0); };
      if (trains && head > 0) CHECK(!std::equal(first, first + length * length, weights.data(), drop_alike));
    }
  }
}

TEST_CASE("attention has a second derivative") {
  constexpr auto x = weft::placeholder<"x", double, 1, 2, 3, 2>;
  constexpr auto shared = weft::reduce_sum<weft::keepdims, 1>(x);
  check_derivatives(x, uniformly_filled(tensor<double, 1, 2, 3, 2>(), 1),
                    nn::dot_product_attention(x, shared, weft::square(shared), nn::causal_mask<3>()));
}

TEST_CASE("attention's second derivative drops the same weights") {
  // The gradient of the values is linear in g, and its transpose is the attention itself.
  constexpr auto x = weft::placeholder<"x", float, 2, 2, 6, 3>;
  constexpr auto values_in = weft::watch<"values">(weft::square(x));
  constexpr auto upstream = weft::watch<"upstream">(x);
  constexpr auto y = nn::dot_product_attention(scope<"dropout">, x, x, values_in, weft::no_mask, 0.5_k, weft::training);
  constexpr auto of_values = weft::gradient(weft::reduce_sum(y * upstream), values_in);
  const auto [direct, transposed] =
      tested_session().run(weft::fetch(y, weft::gradient(weft::reduce_sum(of_values * values_in), upstream)),
                           x = uniformly_filled(tensor<float, 2, 2, 6, 3>(), 1));
  CHECK(flat(transposed) == flat(direct).within(1e-6));
}

TEST_CASE("no temporary of attention or its gradient has a score for each pair") {
  constexpr auto x = weft::placeholder<"x", float, 1, 12000, 16>;
  constexpr auto present = weft::placeholder<"present", bool, 1, 1, 12000>;
  constexpr auto y = weft::layers::multi_head_attention<4, 2>(scope<"a">, x, x, present && nn::causal_mask<12000>(),
                                                              0.1_k, weft::training);
  const std::string plan = weft::explain(weft::gradient(weft::reduce_sum(y), x));
  CHECK(std::stoll(plan.substr(plan.find("arena of ") + 9)) < 12000 * 16 * 4 * 16);
}

TEST_CASE("decoding through a cache equals attending to the whole text") {
  constexpr auto seen = weft::dim<"seen", weft::up_to<12>>;
  constexpr auto past = weft::placeholder<"past", std::int32_t>;
  constexpr auto x = weft::placeholder<"x", float, 3, queries, 16>;
  constexpr auto cached = weft::layers::cache<seen, weft::float16>(scope<"cache">, x, past);
  constexpr auto y = nn::dot_product_attention(x, cached, cached, nn::causal_mask<queries, seen>());
  plain::array text = plain::from(uniformly_filled(tensor<weft::float16, 1, 3, 12, 16>(), 1));
  const plain::array whole{text.shape, plain::attention(text, text, text, text, [](auto, auto, auto i, auto j) {
                                         return j <= i ? 1 : -1;
                                       }).y};
  tested_session session;
  const auto check_part = [&](const plain::index& places) {
    tensor<float, 3, queries, 16> part(std::ssize(places));
    const plain::array rows = plain::take(text, 2, places);
    std::copy(rows.items.begin(), rows.items.end(), part.begin());
    CHECK(flat(session.run(y, x = part, past = static_cast<std::int32_t>(places[0]))) ==
          values(plain::take(whole, 2, places).items, 1e-6));
  };
  check_part({0, 1, 2, 3, 4, 5, 6});
  check_part({7});
  CHECK_FAILS(session.run(y, x = tensor<float, 3, queries, 16>(5), past = 8), "cache: position 12 is outside [0, 12)");
  CHECK_FAILS(session.run(y, x = tensor<float, 3, queries, 16>(2), past = -1), "cache: position -1");
  check_part({8, 9, 10, 11});
  check_part({2, 3});
}

TEST_CASE("a bias is added to the scaled scores, and minus infinity hides a key") {
  constexpr auto bias = weft::placeholder<"bias", float, 3, 2>;
  constexpr auto two_keys = weft::constant_tensor<float, 2, 4>(1_k, 1_k, 0_k, 0_k, 0_k, 0_k, 0_k, 0_k);
  constexpr auto y = nn::dot_product_attention(weft::ones<float, 3, 4>(), two_keys,
                                               weft::constant_tensor<float, 2, 1>(10_k, 20_k), nn::score_bias(bias));
  const auto [mixed, slope] = tested_session{}.run(weft::fetch(y, weft::gradient(y, bias)),
                                                   bias = tensor<float, 3, 2>{{0, 1}, {-inf, 5}, {-inf, -inf}});
  CHECK(flat(mixed) == values{15, 20, 0}.within(1e-6));
  CHECK(flat(slope) == values{-2.5, 2.5, 0, 0, 0, 0}.within(1e-6));
}

TEST_CASE("rotary embeddings turn pairs of channels, and rms_norm scales rows") {
  constexpr auto x = weft::placeholder<"x", float, 2, 5>;
  constexpr auto angles = weft::constant_tensor<float, 2, 1>(0_k, 3_k) * nn::rotary_frequencies<4>(100_k);
  constexpr auto normalized = weft::layers::rms_norm(scope<"norm">, x, 5_k);
  tested_session session;
  session.run(weft::global_variables_initializer(normalized));
  const auto [turned, scaled] = session.run(weft::fetch(nn::rotary_embedding(x, angles), normalized),
                                            x = tensor<float, 2, 5>{{1, 2, 3, 4, 5}, {1, 2, 3, 4, 5}});
  CHECK(flat(turned) == values{1, 2, 3, 4, 5, std::cos(3) - 3 * std::sin(3), 2 * std::cos(0.3) - 4 * std::sin(0.3),
                               3 * std::cos(3) + std::sin(3), 4 * std::cos(0.3) + 2 * std::sin(0.3), 5}
                            .within(1e-6));
  CHECK(flat(scaled) == values{0.25, 0.5, 0.75, 1, 1.25, 0.25, 0.5, 0.75, 1, 1.25}.within(1e-6));
}

TEST_CASE("a token is drawn among the likeliest") {
  constexpr int draws = on_cpu ? 4000 : 200;
  constexpr auto temperature = weft::placeholder<"temperature", float>;
  constexpr auto top_p = weft::placeholder<"top_p", float>;
  constexpr auto logits = weft::log(weft::constant_tensor<float, 5>(0.1_k, 0.4_k, 0.05_k, 0.25_k, 0.2_k));
  constexpr auto token =
      weft::random::sample_token<"token", 4>(weft::broadcast_to<draws, 5>(logits), temperature, top_p);
  tested_session session;
  const auto shares = [&](float heat, float mass) {
    std::vector<double> counts(5);
    for (const std::int32_t drawn : session.run(token, temperature = heat, top_p = mass))
      counts.at(drawn) += 1.0 / draws;
    return values(counts, 2 / std::sqrt(draws));
  };
  const values all = shares(1, 1), nucleus = shares(1, 0.66F);
  CHECK(all == values{0.1 / 0.95, 0.4 / 0.95, 0, 0.25 / 0.95, 0.2 / 0.95});
  CHECK(all.items[2] == 0);
  CHECK(nucleus == values{0, 0.4 / 0.65, 0, 0.25 / 0.65, 0});
  CHECK(nucleus.items[4] == 0);
  CHECK(shares(0.5F, 1) == values{0.01 / 0.2725, 0.16 / 0.2725, 0, 0.0625 / 0.2725, 0.04 / 0.2725});
  CHECK(shares(0, 1).within(1e-9) == values{0, 1, 0, 0, 0});
  CHECK_FAILS(shares(-1, 1), "the temperature -1 is negative");
  CHECK_FAILS(shares(1, 0), "top_p 0 is outside");
}
