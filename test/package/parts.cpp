#include <weft/io/npz.hpp>

int main() {
  weft::io::save_npz("a.npz", {{"x", weft::tensor<float>(3)}});
  return float{weft::io::load_npz<float>("a.npz", "x")} == 3 ? 0 : 1;
}
