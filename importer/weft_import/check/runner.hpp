// Runs an imported model as a user's program would. The arrays in the files are named by their places.
#pragma once

#include <cstddef>
#include <iostream>
#include <string>
#include <tuple>
#include <utility>
#include <vector>
#include <weft/io.hpp>

#include "registry.hpp"

namespace weft_check {

template <class T, auto... Extents> auto load(const request& asked, std::size_t place, weft::shape<Extents...>) {
  return weft::io::load_safetensors<T, Extents...>(asked.inputs, std::to_string(place));
}

// NumPy cannot read bfloat16.
template <class Tensor> weft::io::named_array to_save(std::size_t place, const Tensor& result) {
  if constexpr (std::is_same_v<weft::dtype_of<Tensor>, weft::bfloat16>) {
    return {std::to_string(place), weft::cast<float>(result)};
  } else {
    return {std::to_string(place), result};
  }
}

// Then, for each number on the standard input, it goes on for so many seconds and prints a run's median time.
template <class... Inputs, class Outputs, std::size_t... I, std::size_t... O>
void run(const request& asked, std::tuple<Inputs...>, Outputs outputs, std::index_sequence<I...>,
         std::index_sequence<O...>) {
  weft::session session({.threads = asked.threads});
  weft::io::restore(session, asked.weights);
  session.freeze();
  const std::tuple feeds{load<weft::dtype_of<Inputs>>(asked, I, weft::shape_of<Inputs>{})...};
  const auto once = [&] { return session.run(outputs, (Inputs{} = std::get<I>(feeds))...); };
  const auto results = once();
  weft::io::save_safetensors(asked.outputs, {to_save(O, std::get<O>(results))...});
  for (double seconds = 0; std::cin >> seconds;) std::cout << median_time(once, seconds) << '\n' << std::flush;
}

template <class Inputs, class Outputs> bool enlist(const char* name, Inputs, Outputs) {
  registry()[name] = [](const request& asked) {
    run(asked, Inputs{}, Outputs{}, std::make_index_sequence<std::tuple_size_v<Inputs>>{},
        std::make_index_sequence<std::tuple_size_v<Outputs>>{});
  };
  return true;
}

}  // namespace weft_check
