// An autoencoder. This file is built once for each instruction set.
#include "model.hpp"

#include <weft/weft.hpp>

using namespace weft::literals;

model make_model() {
  constexpr auto x = weft::placeholder<"x", float, batch, 64>;
  constexpr auto code = weft::tanh(weft::layers::dense<256>(weft::scope<"encoder">, x));
  constexpr auto y = weft::layers::dense<64>(weft::scope<"decoder">, code);
  constexpr auto loss = weft::reduce_mean(weft::square(y - x));
  constexpr auto step = weft::train::adam(0.003_k).minimize(loss);

  weft::session session({.threads = 1});
  session.run(weft::global_variables_initializer(step));
  return {.instruction_set = weft::instruction_set,
          .reconstruct = {session, y, x},
          .train = {session, weft::fetch(loss, step), x}};
}
