// The one file that knows the graph.
#include "model.hpp"

#include <weft/weft.hpp>

using namespace weft::literals;

// [model]
model make_model() {
  constexpr auto x = weft::placeholder<"x", float, batch, 2>;
  constexpr auto wanted = weft::placeholder<"wanted", float, batch, 1>;
  constexpr auto y = weft::tanh(weft::layers::dense<1>(weft::scope<"output">, x));
  constexpr auto loss = weft::reduce_mean(weft::square(y - wanted));
  constexpr auto step = weft::train::sgd(0.5_k).minimize(loss);

  weft::session session;
  session.run(weft::global_variables_initializer(step));
  return {.predict = {session, y, x}, .train = {session, weft::fetch(loss, step), x, wanted}};
}
// [model]
