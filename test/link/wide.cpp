#include "model.hpp"

namespace {

// Its constructor has wide instructions, and must run once, or never where they are lacking.
const weft::tensor<float, 100> numbers =
    (++constructions, weft::concat<0>(weft::tensor<float, 3>{1, 2, 3}, weft::zeros<float, 97>()));

}  // namespace

const char* instruction_set_elsewhere() { return weft::instruction_set; }

void deposit_elsewhere(weft::session<>& session, const weft::tensor<float, 100>& values) {
  session.run(deposit, amounts = values);
}

weft::tensor<float, 100> one_two_three() { return numbers; }

weft::function<void(weft::tensor<float, 100>)> depositor(weft::session<>& session) {
  return {session, weft::group(deposit), amounts};
}
