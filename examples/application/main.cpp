// Trains and calls a model without seeing its graph.
#include <array>
#include <cstdio>
#include <exception>

#include "model.hpp"

int main() try {
  // [calls]
  const model signs = make_model();
  const points examples{{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
  const scores answers{{0.5F}, {-0.5F}, {-0.5F}, {0.5F}};
  float loss = 0;
  for (int i = 0; i < 200; ++i) loss = signs.train(examples, answers);
  const scores first = signs.predict({{1, 0}});

  const std::array<float, 4> input{0, 1, 0, -1};
  std::array<float, 2> output{};
  signs.predict.into(weft::view_of<2, 1>(output))(weft::view_of<2, 2>(input));
  // [calls]

  std::printf("%.2f %.2f %.2f\n", first(0, 0), output[0], output[1]);
  return loss < 1e-6F && first(0, 0) > 0.49F && output[0] < -0.49F && output[1] > 0.49F ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
