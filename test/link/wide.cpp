#include "model.hpp"

void deposit_elsewhere(weft::session<>& session, const weft::tensor<float, 100>& values) {
  session.run(deposit, amounts = values);
}

weft::tensor<float, 100> one_two_three() {
  return weft::concat<0>(weft::tensor<float, 3>{1, 2, 3}, weft::zeros<float, 97>());
}

weft::function<void(weft::tensor<float, 100>)> depositor(weft::session<>& session) {
  return {session, weft::group(deposit), amounts};
}
