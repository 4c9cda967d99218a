// What the tests on several ranks share.
#pragma once

#include <weft/mesh/world.hpp>

const weft::mesh::world& the_world();

inline int this_rank() { return the_world().rank(); }
