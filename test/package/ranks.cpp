#include <weft/mesh/world.hpp>

int main() { return weft::mesh::world().size() == 1 ? 0 : 1; }
