// Functions of matrices. weft computes them in double, and PyTorch in the elements' own type.
#include "family.hpp"

void operations::add_cases(case_list& cases) {
  constexpr auto inverse = [](auto x) { return weft::matrix_inverse(x); };
  add(cases, "inverse", inverse, invertible<512, 512>);
  add(cases, "inverse", inverse, invertible<64, 37, 37>);
  add(cases, "inverse", inverse, invertible<10000, 3, 3>);
  add_both(cases, "inverse", inverse, invertible<150, 150>);

  constexpr auto qr = [](auto x) { return weft::qr(x); };
  add(cases, "qr", qr, real<512, 512>);
  add(cases, "qr", qr, real<5000, 30>);
  add(cases, "qr", qr, real<1000, 8, 8>);
  add(cases, "qr", qr, real<5000, 3, 3>);
  add_both(cases, "qr", qr, real<300, 100>);

  constexpr auto lu = [](auto x) { return weft::linalg::lu(x); };
  add(cases, "lu", lu, invertible<500, 500>);
  add(cases, "lu", lu, invertible<1000, 16, 16>);

  constexpr auto determinant = [](auto x) { return weft::matrix_determinant(x); };
  add(cases, "determinant", determinant, invertible<10000, 4, 4>);
  add_both(cases, "determinant", determinant, invertible<5000, 3, 3>);
  add_both(cases, "determinant", determinant, invertible<200, 200>);
  add_both(cases, "slogdet", [](auto x) { return weft::linalg::slogdet(x).second; }, invertible<16, 64, 64>);
  add(cases, "signed_slogdet", [](auto x) { return weft::linalg::slogdet(x); }, invertible<300, 300>);
}
