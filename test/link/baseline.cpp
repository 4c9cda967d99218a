#include <doctest/doctest.h>

#include "model.hpp"

TEST_CASE("two files with different instruction sets share tensors, a session and its variables") {
  const auto values = one_two_three();
  CHECK(float(weft::reduce_sum(values)) == 6);
  weft::session session;
  session.run(weft::global_variables_initializer(total));
  session.run(deposit, amounts = values);
  deposit_elsewhere(session, values);
  CHECK(float(session.run(weft::reduce_sum(total))) == 12);
  depositor(session)(values);
  CHECK(float(session.run(weft::reduce_sum(total))) == 18);
}
