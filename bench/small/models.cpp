// Small static models as a user would write them, with a session.run for each step.
#include <memory>
#include <tuple>
#include <utility>
#include <weft/weft.hpp>

#include "contest.hpp"

namespace bench::small {
namespace {

using weft::scope;

constexpr auto sample = weft::placeholder<"x", float, 1, 1>;
constexpr auto samples = weft::placeholder<"x", float, 1, block, 1>;

template <int Units> constexpr auto dense(auto prefix, auto x) {
  return weft::layers::dense<Units>(prefix, x, weft::glorot_uniform_initializer, weft::random_uniform_initializer);
}

// State is in local variables, so that the session can be frozen.
template <int... Extents> constexpr auto state_variable(auto name) {
  return weft::get_variable<float, 1, Extents...>(name, weft::zeros_initializer, weft::local);
}

// Both x and y have the sizes Extents, and `update` writes the state.
template <int... Extents> weft_model model_of(const std::string& name, auto x, auto y, auto update) {
  const auto session = std::make_shared<weft::session<>>();
  session->run(weft::group(weft::global_variables_initializer(y), weft::local_variables_initializer(y)));
  session->freeze();
  const auto run = [=](const float* in, float* out) {
    for (int at = 0; at < signal_length; at += (Extents * ...)) {
      weft::tensor_view<float, Extents...> result(out + at);
      session->run(std::make_tuple(weft::into(result, y), update),
                   x = weft::tensor_view<const float, Extents...>(in + at));
    }
  };
  const auto listed = [](const auto&... each) { return weight_list{std::vector<float>(each.begin(), each.end())...}; };
  return {.name = name,
          .twin = name,
          .samples_per_step = (Extents * ...),
          .run = run,
          .weights = std::apply(listed, session->run(weft::trainable_variables(y)))};
}

template <int Units> weft_model mlp() {
  const auto hidden = weft::tanh(dense<Units>(scope<"first">, sample));
  const auto y = dense<1>(scope<"last">, weft::tanh(dense<Units>(scope<"second">, hidden)));
  return model_of<1, 1>("MLP of " + std::to_string(Units), sample, y, weft::no_op());
}

template <int Units> struct lstm {
  static constexpr const char* name = "LSTM";
  static constexpr auto cell = weft::layers::lstm_cell<Units>(scope<"cell">);
  static constexpr auto state = std::make_pair(state_variable<Units>(scope<"c">), state_variable<Units>(scope<"h">));

  static constexpr auto keep(auto next) {
    return weft::group(weft::assign(state.first, next.first), weft::assign(state.second, next.second));
  }
};

template <int Units> struct gru {
  static constexpr const char* name = "GRU";
  static constexpr auto cell = weft::layers::gru_cell<Units>(scope<"cell">);
  static constexpr auto state = state_variable<Units>(scope<"h">);

  static constexpr auto keep(auto next) { return weft::group(weft::assign(state, next)); }
};

template <template <int> class Network, int Units> weft_model by_sample() {
  using network = Network<Units>;
  const auto [output, next] = network::cell(sample, network::state);
  return model_of<1, 1>(network::name + (" of " + std::to_string(Units)), sample, dense<1>(scope<"last">, output),
                        network::keep(next));
}

template <template <int> class Network, int Units> weft_model by_block() {
  using network = Network<Units>;
  const auto [outputs, last] = weft::nn::dynamic_rnn(network::cell, samples, weft::full_length, network::state);
  weft_model model = model_of<1, block, 1>(network::name + (" of " + std::to_string(Units)), samples,
                                           dense<1>(scope<"last">, outputs), network::keep(last));
  model.name += ", a step of `dynamic_rnn`";
  model.samples_per_step = 1;
  return model;
}

// Causal convolutions with doubling dilations, as in WaveNet. Gives the pair (output, update of the past).
template <int Layers, int Layer = 0> constexpr auto layers_on(auto h, auto update) {
  if constexpr (Layer == Layers) {
    return std::make_pair(h, update);
  } else {
    constexpr int dilation = 1 << Layer, past_length = (taps - 1) * dilation;
    const auto prefix = scope<"layer"> / weft::nth<Layer>;
    const auto past = state_variable<past_length, channels>(prefix / scope<"past">);
    const auto joined = weft::concat<1>(past, h);
    const auto z =
        weft::layers::conv1d<channels, taps, weft::dilations<dilation>, weft::valid>(prefix / scope<"wide">, joined);
    return layers_on<Layers, Layer + 1>(
        h + dense<channels>(prefix / scope<"mix">, weft::tanh(z)),
        weft::group(update, weft::assign(past, weft::slice<0, block, 0, 1, past_length, channels>(joined))));
  }
}

template <int Layers> weft_model dilated_stack() {
  const auto [h, update] = layers_on<Layers>(dense<channels>(scope<"first">, samples), weft::no_op());
  return model_of<1, block, 1>("Dilated stack of " + std::to_string(Layers) + " layers", samples,
                               dense<1>(scope<"last">, h), update);
}

template <int... Units> std::vector<weft_model> models_of_sizes() {
  return {model_of<1, 1>("x + 1", sample, sample + weft::constant<1>, weft::no_op()),
          mlp<Units>()...,
          by_sample<lstm, Units>()...,
          by_sample<gru, Units>()...,
          by_block<lstm, 16>(),
          by_block<gru, 16>(),
          dilated_stack<4>(),
          dilated_stack<10>()};
}

}  // namespace

std::vector<weft_model> weft_models() { return models_of_sizes<UNITS>(); }

}  // namespace bench::small
