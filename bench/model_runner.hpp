// Runs a model of models/ as a workload.
#pragma once

#include <cstdint>
#include <random>
#include <tuple>
#include <weft/weft.hpp>

#include "workload.hpp"

namespace bench {

using namespace weft::literals;

// Inputs and results lie where the session works.
#ifdef __CUDACC__
using backend = weft::cuda;
template <class T, auto... E> using resident = weft::device_tensor<T, E...>;
auto on_host(const auto& tensor) { return tensor.to_host(); }
#else
using backend = weft::cpu;
template <class T, auto... E> using resident = weft::tensor<T, E...>;
const auto& on_host(const auto& tensor) { return tensor; }
#endif

// `Batch` is the size of a run-time extent, where the model has one.
template <class Model, int Batch> class model_runner final : public workload {
 public:
  explicit model_runner(const settings& options) : session_({.threads = options.threads, .profile = options.profile}) {
    std::mt19937 random(1);
    std::apply([&](auto&... input) { (randomize(input, random), ...); }, inputs_);
    session_.run(weft::global_variables_initializer(graph()));
    if constexpr (infers) session_.freeze();
  }

  void run() override { run_with(std::make_index_sequence<std::tuple_size_v<decltype(inputs_)>>{}); }

  void list_arrays(const array_sink& sink) override {
    int position = 0;
    std::apply(
        [&](const auto&... input) { (sink("input/" + std::to_string(position++), bytes_of(on_host(input))), ...); },
        inputs_);
    std::apply([&](auto... v) { list_variables(sink, {weft::name_of(v)...}, session_.run(weft::fetch(v...))); },
               weft::trainable_variables(graph()));
  }

  void list_result(const array_sink& sink) override {
    if constexpr (infers || trains) {
      sink("result", bytes_of(on_host(result_)));
    } else {
      sink("result", bytes_of(session_.run(Model::weights)));
    }
  }

  std::string profile() override { return session_.profile(fetches()); }

  static std::unique_ptr<workload> make(const settings& options) { return std::make_unique<model_runner>(options); }

 private:
  static constexpr bool infers = requires { Model::result; };
  static constexpr bool trains = requires { Model::loss; };

  static constexpr auto graph() {
    if constexpr (infers) {
      return Model::result;
    } else if constexpr (trains) {
      return weft::train::adam(0.001_k).minimize(Model::loss);
    } else {
      return Model::update;
    }
  }

  template <class T, auto... E, auto Id> static auto tensor_for(weft::expr<T, weft::shape<E...>, Id>) {
    if constexpr (std::is_void_v<T>) {
      return resident<float>();
    } else if constexpr ((std::is_integral_v<decltype(E)> && ...)) {
      return resident<T, E...>();
    } else {
      return resident<T, E...>(Batch);
    }
  }

  static auto tensors_for_inputs() {
    return std::apply([](auto... input) { return std::make_tuple(tensor_for(input)...); }, Model::inputs);
  }

  template <class Input> static void randomize(Input& input, std::mt19937& random) {
    auto tensor = on_host(input);
    std::normal_distribution<float> normal;
    for (auto& value : tensor) {
      if constexpr (std::is_same_v<decltype(value), float&>) {
        value = normal(random);
      } else {
        value = static_cast<std::int32_t>(random() % 10);
      }
    }
    input = Input(std::move(tensor));
  }

  static std::span<const std::byte> bytes_of(const auto& tensor) {
    return std::as_bytes(std::span(tensor.data(), tensor.size()));
  }

  static void list_variables(const array_sink& sink, std::initializer_list<std::string_view> names,
                             const auto& values) {
    [[maybe_unused]] const std::string_view* name = names.begin();
    std::apply([&](const auto&... value) { (sink(*name++, bytes_of(value)), ...); }, values);
  }

  auto fetches() {
    if constexpr (infers) {
      return weft::into(result_, graph());
    } else if constexpr (trains) {
      return weft::fetch(weft::into(result_, Model::loss), graph());
    } else {
      return graph();
    }
  }

  template <std::size_t... I> void run_with(std::index_sequence<I...>) {
    session_.run(fetches(), (std::get<I>(Model::inputs) = std::get<I>(inputs_))...);
  }

  weft::session<backend> session_;
  decltype(tensors_for_inputs()) inputs_ = tensors_for_inputs();
  decltype(tensor_for(graph())) result_ = tensor_for(graph());
};

}  // namespace bench
