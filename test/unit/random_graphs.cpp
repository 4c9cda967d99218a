// Random graphs and their gradients against plain loops. -DFIRST_SEED=n tries others.
#include <utility>

#include "support/random_graph.hpp"

#ifndef FIRST_SEED
#define FIRST_SEED 1
#endif

namespace {

template <unsigned... I> void try_seeds(std::integer_sequence<unsigned, I...>) {
  (random_graph::trial<std::conditional_t<I % 2 == 0, float, double>, FIRST_SEED + I>::run(), ...);
}

}  // namespace

TEST_CASE("random graphs have sound plans, and agree with plain float64 loops") {
  try_seeds(std::make_integer_sequence<unsigned, 8>{});
}
