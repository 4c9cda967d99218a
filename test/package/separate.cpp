// Uses each driver of weft::compiled, and an opt-in part beside it.
#include <string>
#include <weft/io/npz.hpp>
#include <weft/weft.hpp>

using namespace weft::literals;

int main() {
  constexpr auto image = weft::placeholder<"image", float, 1, 18, 18, 16>;
  constexpr auto filter = weft::variable<"filter", float, 3, 3, 16, 16>(weft::ones_initializer);
  constexpr auto features = weft::reshape<-1, 16>(weft::nn::conv2d<weft::valid>(image, filter));
  constexpr auto total = weft::reduce_mean(weft::matmul(features, weft::matrix_transpose(features)));

  weft::session session;
  session.run(weft::global_variables_initializer(total));
  const weft::tensor<float, 1, 18, 18, 16> sixteenths = weft::ones<float, 1, 18, 18, 16>() / 16_k;
  weft::io::save_npz("separate.npz", {{"total", session.run(total, image = sixteenths)}});
  const bool is_right = float{weft::io::load_npz<float>("separate.npz", "total")} == 9 * 9 * 16;
  return is_right && weft::explain(total).find("product") != std::string::npos ? 0 : 1;
}
