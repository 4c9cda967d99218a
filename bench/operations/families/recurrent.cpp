// Recurrent layers. PyTorch's GRU is another function than TensorFlow's, so it is left out.
#include "family.hpp"

void operations::add_cases(case_list& cases) {
  constexpr auto cell = weft::scope<"cell">;
  constexpr auto lstm = [=](auto x) { return nn::dynamic_rnn(weft::layers::lstm_cell<200>(cell, 0_k), x).first; };
  add(cases, "lstm", lstm, real<1, 100, 80>);
  add_both(cases, "lstm", lstm, real<20, 35, 80>);
  constexpr auto basic = [=](auto x) { return nn::dynamic_rnn(weft::layers::basic_rnn_cell<100>(cell), x).first; };
  add(cases, "basic_rnn", basic, real<64, 50, 37>);
}
