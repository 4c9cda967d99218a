// Dense matrix products.
#include "family.hpp"

void operations::add_cases(case_list& cases) {
  constexpr auto matmul = [](auto a, auto b) { return weft::matmul(a, b); };
  add(cases, "matmul", matmul, real<512, 512>, real<512, 512>);
  add(cases, "matmul", matmul, real<4096, 1024>, real<1024, 1>);
  add(cases, "matmul", matmul, real<1, 1024>, real<1024, 4096>);
  add(cases, "matmul", matmul, real<1000, 3>, real<3, 1000>);
  add(cases, "matmul", matmul, real<5, 100000>, real<100000, 5>);
  add(cases, "matmul", matmul, real<10000, 4, 4>, real<10000, 4, 4>);
  add(cases, "matmul", matmul, real<64, 100, 64>, real<64, 64, 1>);
  add(cases, "matmul", matmul, as<double>(real<300, 300>), as<double>(real<300, 300>));
  add_gradient(cases, "matmul", matmul, real<333, 777>, real<777, 111>);
  add_gradient(cases, "matmul", matmul, real<20000, 100>, real<100, 3>);

  constexpr auto scores = [](auto q, auto k) { return weft::einsum<"bqhd,bkhd->bhqk">(q, k); };
  add_both(cases, "einsum_scores", scores, real<4, 100, 8, 32>, real<4, 100, 8, 32>);
  constexpr auto row_dots = [](auto a, auto b) { return weft::einsum<"ij,ij->i">(a, b); };
  add(cases, "einsum_row_dots", row_dots, real<4096, 200>, real<4096, 200>);
}
