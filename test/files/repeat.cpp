// `repeat` beside `unroll`, which the other tests hold to TensorFlow. They get equal weights through a checkpoint.
#include <map>
#include <set>
#include <string>
#include <weft/io.hpp>

#include "support/files.hpp"

using namespace weft::literals;
using weft::scope, weft::tensor;
namespace io = weft::io;
namespace layers = weft::layers;
namespace train = weft::train;

namespace {

constexpr auto batch = weft::dim<"batch", weft::up_to<8>>;
constexpr auto x = weft::placeholder<"x", float, batch, 4>;
constexpr auto is_training = weft::placeholder<"is_training", bool>;
const auto given = uniformly_filled(tensor<float, batch, 4>(5), 1);

struct repeated {
  template <int N> static constexpr auto stack(auto... arguments) { return weft::repeat<N>(arguments...); }
};
struct unrolled {
  template <int N> static constexpr auto stack(auto... arguments) { return weft::unroll<N>(arguments...); }
};

constexpr auto residual = [](auto layer_name, auto h) { return h + weft::tanh(layers::dense<4>(layer_name, h)); };
template <class Way> constexpr auto network = Way::template stack<3>(scope<"block">, x, residual);
constexpr auto loss_of(auto y) { return weft::reduce_mean(weft::square(y - 0.5_k)); }

std::map<std::string, values> saved_values(tested_session& session) {
  const scratch_folder folder;
  io::save(session, folder / "a");
  const weft::detail::safetensors_files file(folder / "a", "test");
  std::map<std::string, values> all;
  for (const auto& [name, array] : file.arrays) {
    const auto read = array.read();
    const auto as = [&]<class T>(T) {
      std::vector<T> items(static_cast<std::size_t>(read.value.count()));
      convert(read.value, weft::detail::dtype_code<T>, items.data());
      return values(std::vector<double>(items.begin(), items.end()));
    };
    all[name] = read.value.type.is_real() ? as(0.0) : as(std::int64_t{0});
  }
  return all;
}

void check_equal_variables(tested_session& a, tested_session& b) {
  auto first = saved_values(a), second = saved_values(b);
  CHECK(first.size() == second.size());
  for (const auto& entry : first) {
    CAPTURE(entry.first);
    CHECK(second[entry.first] == entry.second.within(2e-5));
  }
}

tested_session copy_of(tested_session& from) {
  const scratch_folder folder;
  io::save(from, folder / "a");
  tested_session to;
  io::restore(to, folder / "a");
  return to;
}

tested_session initialized(auto graph) {
  tested_session session;
  session.run(weft::global_variables_initializer(graph));
  return session;
}

// Model::step<Way>() must leave the same variables either way, slots included.
template <class Model> void check_training() {
  constexpr auto step = Model::template step<repeated>();
  auto session = initialized(step), twin = copy_of(session);
  const auto before = saved_values(session);
  for (const bool mode : {true, false, true, true}) {
    session.run(step, x = given, is_training = mode);
    twin.run(Model::template step<unrolled>(), x = given, is_training = mode);
  }
  CHECK(saved_values(session) != before);
  check_equal_variables(session, twin);
}

// Two stacks, of which the second uses the first's result in each layer, between plain variables.
struct translator {
  template <class Way> static constexpr auto step() {
    const auto memory = Way::template stack<2>(scope<"encoder">, layers::dense<4>(scope<"in">, x), residual);
    const auto y = Way::template stack<2>(scope<"decoder">, x,
                                          [=](auto layer_name, auto h) { return residual(layer_name, h * memory); });
    return train::adamw(train::exponential_decay(0.1_k, train::global_step, 2_k, 0.5_k)).minimize(loss_of(y));
  }
};

struct nested {
  template <class Way> static constexpr auto step() {
    const auto y = Way::template stack<2>(scope<"stage">, x, [](auto layer_name, auto h) {
      const auto gain = weft::get_variable<float>(scope<"gains"> / layer_name, weft::ones_initializer);
      return gain * Way::template stack<2>(layer_name / scope<"unit">, h, [](auto unit, auto inner) {
               return residual(unit, inner) + weft::stop_gradient(weft::get_variable<float, 4>(unit / scope<"fixed">));
             });
    });
    return train::momentum(0.1_k, 0.9_k).minimize(loss_of(y));
  }
};

struct normalized {
  template <class Way> static constexpr auto step() {
    const auto [y, skips] =
        Way::template stack<2>(scope<"block">, std::pair(x, x * 0_k), [](auto layer_name, auto state) {
          const auto h = layers::batch_normalization(layer_name, state.first, is_training, 0.5_k);
          const auto gain = weft::get_variable<float, 4>(layer_name / scope<"gain">, weft::ones_initializer);
          const auto scaled = weft::sequence(weft::assign(gain, gain * 0.9_k), gain) * h;
          return std::pair(weft::tanh(scaled) * weft::variable<"shared", float, 4>(), state.second + h);
        });
    return train::sgd(0.1_k).minimize(loss_of(y + skips));
  }
};

struct clipped {
  template <class Way> static constexpr auto step() {
    const auto gradients = train::compute_gradients(loss_of(network<Way>));
    const auto each = train::transform(gradients, [](auto g) { return weft::clip_by_norm(g, 0.05_k); });
    const auto update = train::adagrad(0.1_k).template multistep<2>().apply_gradients(each);
    return weft::sequence(update, train::exponential_moving_average(0.5_k).apply(weft::variables(network<Way>)));
  }
};

// Adds each run's rows to a cache of its own, and uses all that it has.
constexpr auto seen = weft::dim<"seen", weft::up_to<8>>;
constexpr auto past = weft::placeholder<"past", std::int32_t>;
constexpr auto caching = [](auto layer_name, auto h) {
  const auto cache = weft::get_variable<float, 8, 4>(layer_name / scope<"cache">, weft::zeros_initializer, weft::local);
  const auto written = weft::scatter_update(cache, past + weft::range<batch>(), layers::dense<4>(layer_name, h));
  const auto visible = weft::cast<float>(weft::nn::causal_mask<batch, seen>());  // the same for all layers
  return h + 0.25_k * weft::matmul(visible, weft::take<0, seen>(written, past + weft::extent_value(batch)));
};

}  // namespace

TEST_CASE("two stacks train as unrolled layers do") { check_training<translator>(); }
TEST_CASE("nested stacks train as unrolled layers do") { check_training<nested>(); }
TEST_CASE("moving statistics, shared and written variables, and a pair as the state") { check_training<normalized>(); }
TEST_CASE("clipping, slots and averages are each layer's own") { check_training<clipped>(); }

TEST_CASE("each layer is initialized apart, with the fans of one layer") {
  constexpr auto wide = weft::placeholder<"wide", float, 1, 50>;
  constexpr auto y = weft::repeat<4>(scope<"block">, wide, [](auto layer_name, auto h) {
    const auto kernel = weft::get_variable<float, 50, 50>(layer_name / scope<"kernel">);
    return weft::matmul(h, kernel * weft::get_variable<float, 50, 50>(layer_name / scope<"twice">, kernel * 2_k));
  });
  auto session = initialized(y);
  auto all = saved_values(session);
  CHECK(all.size() == 8);
  std::set<double> firsts;
  for (const std::string layer : {"block/0", "block/1", "block/2", "block/3"}) {
    const std::vector<double>& kernel = all[layer + "/kernel"].items;
    REQUIRE(kernel.size() == 2500);
    CHECK(std::ranges::max(kernel) == doctest::Approx(std::sqrt(6.0 / 100)).epsilon(0.01));
    CHECK(all[layer + "/twice"].items.at(7) == 2 * kernel[7]);
    firsts.insert(kernel[0]);
  }
  CHECK(firsts.size() == 4);
}

TEST_CASE("layers draw apart, and what they only use draws and writes once") {
  static constexpr auto runs = weft::variable<"runs", float>(weft::zeros_initializer);
  static constexpr auto ones = weft::ones<float, 64>();
  static constexpr auto noise = weft::random::uniform<"noise", float, 64>() * weft::assign_add(runs, 1_k);
  constexpr auto state =
      weft::repeat<3>(scope<"block">, std::tuple(ones, ones, ones * 0_k), [](auto layer_name, auto h) {
        return std::tuple(weft::nn::dropout(layer_name, std::get<0>(h), 0.5_k, weft::training),
                          weft::nn::dropout(scope<"any">, std::get<1>(h), 0.5_k, weft::training),
                          std::get<2>(h) + noise);
      });
  auto session = initialized(runs);
  const auto [layered, once] = session.run(weft::fetch(state, noise));
  for (const auto& kept : {std::get<0>(layered), std::get<1>(layered)}) {
    CHECK(std::ranges::count(kept, 0.0F) + std::ranges::count(kept, 8.0F) == 64);
    CHECK(std::ranges::count(kept, 8.0F) < 18);  // an eighth, and half if all layers drew alike
  }
  CHECK(flat(std::get<2>(layered)) == flat(once * 3.0F).within(1e-6));
  CHECK(session.run(runs) == 1);
}

TEST_CASE("each layer has its own cache, also in the forks of a frozen session") {
  constexpr auto y = weft::repeat<3>(scope<"block">, x, caching);
  constexpr auto expected = weft::unroll<3>(scope<"block">, x, caching);
  auto session = initialized(y), twin = copy_of(session);
  session.freeze();
  auto fork = session.fork();
  twin.run(weft::local_variables_initializer(expected));
  for (auto* each_session : {&session, &fork}) each_session->run(weft::local_variables_initializer(y));
  for (const int step : {0, 1, 2}) {
    const auto more = uniformly_filled(tensor<float, batch, 4>(2), step);
    const values wanted = flat(twin.run(expected, x = more, past = 2 * step)).within(1e-5);
    for (auto* each_session : {&session, &fork}) CHECK(flat(each_session->run(y, x = more, past = 2 * step)) == wanted);
  }
  CHECK_FAILS(session.run(y, x = given, past = 6), "outside [0, 8)");
}

TEST_CASE("a take in a branch of the block keeps what it sizes there") {
  constexpr auto y = weft::repeat<2>(scope<"block">, x, [](auto, auto h) {
    const auto weighted = weft::take<1, seen>(h, past) * weft::cast<float>(weft::range<seen>());
    return weft::cond(is_training, h + weft::reduce_sum(weighted), h);
  });
  const tensor<float, batch, 4> row{{1, 2, 3, 4}};
  tested_session session;
  CHECK(flat(session.run(y, x = row, past = 2, is_training = true)) == values{7, 8, 9, 10});
  CHECK(flat(session.run(y, x = row, past = 9, is_training = false)) == values{1, 2, 3, 4});
}

TEST_CASE("checkpoints and mappers name each layer") {
  const scratch_folder folder;
  constexpr auto y = network<repeated>;
  auto source = initialized(network<unrolled>);
  io::save(source, folder / "a");
  const values expected = flat(source.run(network<unrolled>, x = given)).within(1e-6);

  auto declared = initialized(y), undeclared = copy_of(source);
  tested_session listed;
  std::set<std::string> asked;
  io::restore(declared, folder / "a");
  io::restore(listed, weft::variables(y), folder / "a",
              [&](const std::string& name) { return *asked.insert(name).first; });
  for (auto* each_session : {&declared, &undeclared, &listed}) CHECK(flat(each_session->run(y, x = given)) == expected);
  CHECK(asked == std::set<std::string>{"block/0/bias", "block/0/kernel", "block/1/bias", "block/1/kernel",
                                       "block/2/bias", "block/2/kernel"});

  auto partly = initialized(y);
  auto wanted = saved_values(partly);
  wanted["block/1/kernel"] = saved_values(source)["block/1/kernel"];
  io::restore(partly, folder / "a", scope<"block/1">);
  CHECK(saved_values(partly) == wanted);

  tested_session empty;
  io::restore(empty, folder / "a", scope<"block/1">);
  CHECK_FAILS(empty.run(y, x = given), "\"block/0/kernel\" is missing");
  const auto all_but_one = [](const std::string& name) {
    return name == "block/2/bias" ? std::nullopt : std::optional(io::source{name});
  };
  CHECK_FAILS(io::restore(empty, weft::variables(y), folder / "a", all_but_one),
              "\"block/2/bias\" would have no value");
  CHECK_FAILS(source.run(y, x = given), "name the same layer");
  CHECK_FAILS(declared.run(network<unrolled>, x = given), "name the same layer");
}
