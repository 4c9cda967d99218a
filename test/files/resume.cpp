// Training that is killed again and again ends as training that never was.
#include <sys/wait.h>

#include <chrono>
#include <random>
#include <thread>
#include <weft/data.hpp>
#include <weft/io.hpp>

#include "support/files.hpp"

using namespace weft::literals;
using weft::scope, weft::tensor;

namespace {

constexpr int steps = 60;
constexpr auto batch = weft::dim<"batch", weft::up_to<4>>;
constexpr auto x = weft::placeholder<"x", float, batch, 64>;
constexpr auto hidden =
    weft::nn::dropout(scope<"drop">, weft::layers::dense<256>(scope<"dense">, x), 0.5_k, weft::training);
constexpr auto step = weft::train::adam(0.01_k).minimize(weft::reduce_mean(weft::square(hidden - 1_k)));

// It saves after each step, and first writes a byte to `progress`, unless that is negative.
void train(const std::filesystem::path& checkpoint, int progress) {
  const auto rows_of_x = weft::data::from_tensor_slices(uniformly_filled(tensor<float, 10, 64>(), 1));
  const bool resumes = std::filesystem::exists(checkpoint);
  weft::session_options options{.threads = 1};
  if (!resumes) options.seed = 3;
  weft::session session(options);
  int done = 0;
  if (resumes) {
    done = std::stoi(weft::io::restore(session, checkpoint).at("steps"));
  } else {
    session.run(weft::global_variables_initializer(step));
  }
  for (const auto& input : rows_of_x.shuffle(10).batch<batch>().repeat().take(steps).skip(done).prefetch()) {
    session.run(step, x = input);
    if (progress >= 0 && ::write(progress, "s", 1) != 1) ::_exit(2);
    weft::io::save(session, checkpoint, {{"steps", std::to_string(++done)}});
  }
}

// Kills a trainer some time after it begins one of its saves. False if it had ended by then.
bool kill_trainer(const std::filesystem::path& checkpoint, unsigned saves, std::chrono::microseconds delay) {
  int ends[2];
  REQUIRE(::pipe(ends) == 0);
  const pid_t child = ::fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    try {
      train(checkpoint, ends[1]);
    } catch (...) {
      ::_exit(1);
    }
    ::_exit(0);
  }
  ::close(ends[1]);
  for (char byte = 0; saves > 0 && ::read(ends[0], &byte, 1) == 1;) --saves;
  std::this_thread::sleep_for(delay);
  ::kill(child, SIGKILL);
  int status = 0;
  ::waitpid(child, &status, 0);
  ::close(ends[0]);
  REQUIRE((WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL : WEXITSTATUS(status) == 0));
  return WIFSIGNALED(status);
}

}  // namespace

TEST_CASE("training that is killed at random moments resumes bit for bit") {
  const scratch_folder folder;
  train(folder / "unbroken", -1);
  std::mt19937 random(1);
  int kills = 0;
  for (int attempt = 0; attempt < 30; ++attempt) {
    const unsigned saves = 1 + random() % 2;
    kills += kill_trainer(folder / "broken", saves, std::chrono::microseconds(random() % 1500)) ? 1 : 0;
  }
  CHECK(kills > 0);
  train(folder / "broken", -1);
  CHECK(contents_of(folder / "broken") == contents_of(folder / "unbroken"));
}
