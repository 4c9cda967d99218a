// What the tests of the systems share.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <weft/io.hpp>

#include "support/files.hpp"
#include "support/tensorflow.hpp"

// Gives a graph TensorFlow's weights as a user would, through a file. So no initializer is compiled, and a variable
// that TensorFlow's model lacks is an error.
struct restored_weights {
  static std::string as_safetensors(const std::map<std::string, recorded_array>& arrays) {
    nlohmann::json header;
    std::string bytes;
    for (const auto& [name, array] : arrays) {
      const std::vector<float> items(array.items.begin(), array.items.end());
      const std::size_t first = bytes.size();
      bytes.append(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(float));
      header[name] = {{"dtype", "F32"}, {"shape", array.sizes}, {"data_offsets", {first, bytes.size()}}};
    }
    const std::string text = header.dump();
    const std::uint64_t length = text.size();
    return std::string(reinterpret_cast<const char*>(&length), sizeof length) + text + bytes;
  }

  template <class Graph> static tested_session prepared(const recorded_arrays& recording, Graph graph) {
    const scratch_folder folder;
    tested_session session;
    weft::io::restore(session, weft::variables(graph), folder.write("weights", as_safetensors(recording.all())));
    return session;
  }
};

// Whole models round more than single operations do.
inline auto twins_in(const char* file) { return tensorflow_file<restored_weights>(file, 1e-4); }

template <class... Feeds> tested_session initialized(auto graph, const Feeds&... feeds) {
  tested_session session({.seed = 1});
  session.run(weft::group(weft::global_variables_initializer(graph), weft::local_variables_initializer(graph)),
              feeds...);
  return session;
}

constexpr auto joined(auto... parts) { return weft::concat<0>(weft::reshape<-1>(parts)...); }

template <auto... E> auto random_tensor(unsigned seed) { return uniformly_filled(weft::tensor<float, E...>(), seed); }

inline values all_equal_to(double value, std::size_t count, double tolerance = 0) {
  return values(std::vector<double>(count, value), tolerance);
}
