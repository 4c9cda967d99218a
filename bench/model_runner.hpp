// Runs a model of models/ as a workload.
#pragma once

#include <cstdint>
#include <random>
#include <tuple>
#include <vector>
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

inline auto session_for(const settings& options) {
  const weft::session_options common{.threads = options.threads, .profile = options.profile};
#ifdef __CUDACC__
  using precision = weft::product_precision;
  return weft::session<backend>(common,
                                {.products = options.rounds_to_tf32 ? precision::tensor_float32 : precision::float32});
#else
  return weft::session<backend>(common);
#endif
}

// `Batch` is the size of a run-time extent, where the model has one.
template <class Model, int Batch> class model_runner final : public workload {
 public:
  explicit model_runner(const settings& options) : session_(session_for(options)) {
    std::mt19937 random(1);
    std::apply([&](auto&... input) { (randomize(input, random), ...); }, inputs_);
    session_.run(weft::global_variables_initializer(graph()));
    if constexpr (infers) session_.freeze();
  }

  void run() override { run_with(std::make_index_sequence<std::tuple_size_v<decltype(inputs_)>>{}); }

  void list_arrays(const array_sink& sink) override {
    int position = 0;
    std::apply([&](const auto&... input) { (give(sink, "input/" + std::to_string(position++), on_host(input)), ...); },
               inputs_);
    std::apply([&](auto... v) { list_variables(sink, {weft::name_of(v)...}, session_.run(weft::fetch(v...))); },
               weft::trainable_variables(graph()));
  }

  void list_result(const array_sink& sink) override {
    if constexpr (infers || trains) {
      give(sink, "result", on_host(result_));
    } else {
      give(sink, "result", session_.run(Model::weights));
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

  static auto tensor_for_result() {
    if constexpr (trains) {
      return tensor_for(Model::loss);
    } else {
      return tensor_for(graph());
    }
  }

  static auto tensors_for_inputs() {
    return std::apply([](auto... input) { return std::make_tuple(tensor_for(input)...); }, Model::inputs);
  }

  template <class Input> static void randomize(Input& input, std::mt19937& random) {
    auto tensor = on_host(input);
    std::normal_distribution<float> normal;
    for (auto& value : tensor) {
      if constexpr (std::is_same_v<decltype(value), std::int32_t&>) {
        value = static_cast<std::int32_t>(random() % 10);
      } else {
        value = normal(random);
      }
    }
    input = Input(std::move(tensor));
  }

  // NumPy has no bfloat16.
  template <class Tensor> static void give(const array_sink& sink, std::string_view name, const Tensor& tensor) {
    if constexpr (std::is_same_v<weft::dtype_of<Tensor>, weft::bfloat16>) {
      const std::vector<float> widened(tensor.data(), tensor.data() + tensor.size());
      sink(name, std::as_bytes(std::span(widened.data(), widened.size())));
    } else {
      sink(name, std::as_bytes(std::span(tensor.data(), tensor.size())));
    }
  }

  static void list_variables(const array_sink& sink, std::initializer_list<std::string_view> names,
                             const auto& values) {
    [[maybe_unused]] const std::string_view* name = names.begin();
    std::apply([&](const auto&... value) { (give(sink, *name++, value), ...); }, values);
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
  decltype(tensor_for_result()) result_ = tensor_for_result();
};

}  // namespace bench
