// Built for every x86-64 processor. tests.cmake links it before and after wide.cpp, and runs it as older processors.
#include <cstdlib>
#include <string>

#include "model.hpp"
#include "support/values.hpp"

namespace {

// What tests.cmake expects of the processor that it runs this on: "" if it is unknown.
std::string expected_set() {
  const char* const given = std::getenv("EXPECTED_SET");  // NOLINT(concurrency-mt-unsafe)
  return given != nullptr ? given : "";
}

}  // namespace

TEST_CASE("this file runs on any processor, whatever the other is built for") {
  const weft::tensor<float, 100> values = weft::ones<float, 100>();
  weft::session session;
  session.run(weft::global_variables_initializer(total));
  session.run(deposit, amounts = values);
  CHECK(float(session.run(weft::reduce_sum(total))) == 100);
  CHECK_FAILS(weft::session().run(deposit, amounts = values), "has no value yet");
}

TEST_CASE("two files with different instruction sets share tensors, a session, variables and errors") {
  if (const std::string wanted = expected_set(); wanted.starts_with("error: ")) {
    CHECK_FAILS(one_two_three(), wanted.substr(7).c_str());
    CHECK(constructions == 0);
    return;
  }
  CHECK(std::string(instruction_set_elsewhere()).starts_with(expected_set()));
  CHECK(constructions == 1);
  const auto values = one_two_three();
  CHECK(float(weft::reduce_sum(values)) == 6);
  weft::session session;
  CHECK_FAILS(deposit_elsewhere(session, values), "has no value yet");
  session.run(weft::global_variables_initializer(total));
  session.run(deposit, amounts = values);
  deposit_elsewhere(session, values);
  CHECK(float(session.run(weft::reduce_sum(total))) == 12);
  depositor(session)(values);
  CHECK(float(session.run(weft::reduce_sum(total))) == 18);
}
