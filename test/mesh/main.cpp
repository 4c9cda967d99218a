// Each rank runs every case, and the launcher fails if one of them does.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include "ranks.hpp"

const weft::mesh::world& the_world() {
  static const weft::mesh::world world({.timeout = std::chrono::minutes(5)});
  return world;
}

int main(int count, char** arguments) {
  doctest::Context tests(count, arguments);
  tests.setOption("minimal", the_world().rank() != 0);
  return tests.run();
}
