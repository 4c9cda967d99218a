// Runs a network whose weights are compiled in, and trains its last layer for a sensor that has drifted. It needs no
// heap, thread, exception or RTTI: g++ -std=c++20 -O2 -fno-exceptions -fno-rtti -Iinclude examples/embedded.cpp
#include <unistd.h>

#include <array>
#include <charconv>
#include <string_view>

#include "embedded/model.hpp"
#include "embedded/wave.hpp"

using namespace weft::literals;

namespace {

constexpr auto angle = weft::placeholder<"angle", float, 1, 1>;
constexpr auto measured = weft::placeholder<"measured", float, 1, 1>;
constexpr auto response = response_to(angle);
constexpr auto loss = weft::reduce_sum(weft::square(response - measured));
constexpr auto last_layer = weft::trainable_variables(weft::scope<"last">, loss);
constexpr auto step = weft::train::sgd(0.02_k).minimize(loss, last_layer);

// The first two layers stay in flash.
constinit weft::static_session session(wave, response, step);
static_assert(sizeof session <= 1024);

bool predict(float at, float& answer) {
  const weft::tensor_view<float, 1, 1> result(&answer);
  const weft::status outcome = session.run(weft::into(result, response), angle = weft::tensor_view<float, 1, 1>(&at));
  return outcome.ok();
}

bool learn(float at, float reading) {
  return session
      .run(step, angle = weft::tensor_view<float, 1, 1>(&at), measured = weft::tensor_view<float, 1, 1>(&reading))
      .ok();
}

// A microcontroller's printf would bring a heap.
bool print(std::string_view text) { return ::write(1, text.data(), text.size()) >= 0; }

bool print_millionths(float value) {
  std::array<char, 16> digits{' '};
  const char* const end =
      std::to_chars(digits.data() + 1, digits.data() + digits.size(), static_cast<int>(value * 1e6F)).ptr;
  return print({digits.data(), end});
}

struct sample {
  float angle, sine;
};
constexpr std::array<sample, 7> samples{
    {{-3, -0.1411F}, {-2, -0.9093F}, {-1, -0.8415F}, {0, 0}, {1, 0.8415F}, {2, 0.9093F}, {3, 0.1411F}}};

float drifted(float sine) { return 0.5F * sine + 0.25F; }

// Prints the answers, and says whether each is near the reading.
bool follows(std::string_view label, float (*reading)(float)) {
  bool is_near = print(label);
  for (const sample& s : samples) {
    float answer = 0;
    is_near = predict(s.angle, answer) && print_millionths(answer) && is_near;
    is_near = is_near && answer > reading(s.sine) - 0.03F && answer < reading(s.sine) + 0.03F;
  }
  return print("\n") && is_near;
}

}  // namespace

int main() {
  if (!follows("as compiled in, in millionths:", [](float sine) { return sine; })) return 1;
  for (int round = 0; round < 500; ++round) {
    for (const sample& s : samples) {
      if (!learn(s.angle, drifted(s.sine))) return 1;
    }
  }
  return follows("after training, in millionths:", drifted) ? 0 : 1;
}
