// Trains the network of examples/embedded.cpp on a sine. It wrote wave.safetensors and wave.hpp, in the current folder.
#include <cstdio>
#include <exception>
#include <weft/io.hpp>

#include "model.hpp"

using namespace weft::literals;

int main() try {
  constexpr auto angles = weft::random::uniform<"angles", float, 64, 1>(-3.2_k, 3.2_k);
  constexpr auto loss = weft::reduce_mean(weft::square(response_to(angles) - weft::sin(angles)));
  constexpr auto step = weft::train::sgd(0.05_k).minimize(loss);
  weft::session session;
  session.run(weft::global_variables_initializer(step));
  for (int i = 0; i < 200'000; ++i) session.run(step);
  std::printf("mean squared error: %g\n", static_cast<double>(session.run(loss)));
  weft::io::save(session, "wave.safetensors");
  weft::io::embed("wave.safetensors", "wave.hpp", "wave");
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
