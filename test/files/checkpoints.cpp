#include <atomic>
#include <thread>
#include <weft/io.hpp>

#include "support/files.hpp"

using namespace weft::literals;
using weft::scope, weft::tensor;
namespace io = weft::io;

namespace {

constexpr auto w = weft::variable<"z/w", float, 2, 3>(weft::random_normal_initializer());
constexpr auto count = weft::variable<"z_1/count", std::int64_t>(weft::ones_initializer);
constexpr auto cache = weft::variable<"cache", float>(weft::ones_initializer, weft::local);
constexpr auto noise = weft::random::uniform<"noise", float, 2, 3>();
constexpr auto step = weft::group(weft::assign_add(w, noise), weft::assign_add(count, 1_k));

tested_session trained(int steps) {
  tested_session session({.seed = 5, .threads = 1});
  session.run(weft::global_variables_initializer(step));
  for (int i = 0; i < steps; ++i) session.run(step);
  return session;
}

values state_of(tested_session& session) {
  const auto [weights, steps] = session.run(weft::fetch(w, count));
  values all = flat(weights);
  all.items.push_back(flat(steps).items[0]);
  return all;
}

}  // namespace

TEST_CASE("a restored session goes on as the saved one does, with or without a graph") {
  const scratch_folder folder;
  auto first = trained(3), ahead = trained(5);
  first.run(weft::local_variables_initializer(cache));
  io::save(first, folder / "a", {{"epoch", "3"}});
  CHECK(io::list_safetensors(folder / "a") ==
        std::vector<io::array_info>{{"z/w", "float32", {2, 3}}, {"z_1/count", "int64", {}}});

  tested_session fresh({.seed = 5}), relay;
  io::restore(relay, folder / "a");
  io::save(relay, folder / "b", {{"epoch", "3"}});
  CHECK(contents_of(folder / "b") == contents_of(folder / "a"));
  CHECK(io::restore(fresh, folder / "b") == io::metadata{{"epoch", "3"}});
  io::restore(ahead, folder / "b");
  folder.write("b", "");

  for (tested_session* session : {&first, &fresh, &ahead}) session->run(step);
  CHECK(state_of(fresh) == state_of(first));
  CHECK(state_of(ahead) == state_of(first));
}

TEST_CASE("a scope restores whole path parts") {
  const scratch_folder folder;
  auto saved = trained(3), other = trained(1);
  io::save(saved, folder / "a");
  io::restore(other, folder / "a", scope<"z">);
  CHECK(flat(other.run(w)) == flat(saved.run(w)));
  CHECK(flat(other.run(count)) == values{2});
  CHECK_FAILS(io::restore(other, folder / "a", scope<"y">), "no variable under \"y\"; it has \"z/w\"");
}

TEST_CASE("foreign weights are renamed, transposed and widened") {
  constexpr auto filter = weft::variable<"filter", float, 1, 2, 3, 2>();
  const scratch_folder folder;
  io::save_safetensors(folder / "a", {{"fc", tensor<weft::float16, 3, 2>{{1, 4}, {2, 5}, {3, 6}}},
                                      {"conv", counting(tensor<float, 2, 3, 1, 2>())},
                                      {"z/w", tensor<weft::bfloat16, 2, 3>{{6, 5, 4}, {3, 2, 1}}}});
  tested_session session, unnamed;
  io::restore(session, std::tuple(w, filter, count, cache), folder / "a",
              [](const std::string& name) -> std::optional<io::source> {
                if (name == "z_1/count") return std::nullopt;
                return io::source{name == "z/w" ? "fc" : "conv", true};
              });
  CHECK(flat(session.run(w)) == values{1, 2, 3, 4, 5, 6});
  CHECK(flat(session.run(filter)) == values{0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11});
  io::restore(session, filter, folder / "a",
              [](const std::string&) { return io::source{"conv", false, {2, 0, 1, 3}}; });
  CHECK(flat(session.run(filter)) == flat(counting(tensor<float, 12>())));
  CHECK_FAILS(
      io::restore(session, filter, folder / "a", [](const std::string&) { return io::source{"conv", false, {0, 0}}; }),
      "must list each once");

  io::restore(unnamed, folder / "a");
  CHECK(flat(unnamed.run(w)) == values{6, 5, 4, 3, 2, 1});
}

TEST_CASE("a file that does not fit names every problem and changes nothing") {
  const scratch_folder folder;
  auto session = trained(1);
  const values before = state_of(session);
  io::save_safetensors(folder / "half", {{"z/w", tensor<float, 2, 3>()}});
  io::save_safetensors(folder / "wrong", {{"z/w", tensor<float, 3, 2>()}});
  io::save_safetensors(folder / "double", {{"z/w", tensor<double, 2, 3>()}});
  CHECK_FAILS(io::restore(session, folder / "half"),
              "half: it does not fit the variables, so none was changed:\n  \"z_1/count\" is missing");
  CHECK_FAILS(io::restore(session, weft::variables(step), folder / "wrong"),
              "\"z/w\" is float32[3, 2], and float32[2, 3] is wanted");
  CHECK_FAILS(io::restore(session, weft::variables(step), folder / "wrong"), "\"z_1/count\" is missing");
  CHECK_FAILS(io::restore(session, w, folder / "double"), "io::rounded");
  CHECK(state_of(session) == before);
  io::restore(session, w, folder / "double", io::rounded);
  CHECK(flat(session.run(w)) == values{0, 0, 0, 0, 0, 0});

  tested_session fresh;
  io::restore(fresh, folder / "wrong");
  CHECK_FAILS(fresh.run(w), "wrong: \"z/w\" is float32[3, 2]");
  io::restore(fresh, folder / "half");
  CHECK(flat(fresh.run(w)) == values{0, 0, 0, 0, 0, 0});
}

TEST_CASE("a checkpoint that is cut or changed anywhere is refused") {
  const scratch_folder folder;
  auto saved = trained(3), session = trained(1);
  io::save(saved, folder / "good", {{"epoch", "3"}});
  const std::string good = contents_of(folder / "good");
  const values before = state_of(session);
  for (std::size_t at = 0; at < good.size(); ++at) {
    CAPTURE(at);
    std::string flipped = good;
    flipped[at] = static_cast<char>(flipped[at] ^ 1);
    for (const std::string& bad : {good.substr(0, at), flipped})
      CHECK_FAILS(io::restore(session, folder.write("bad", bad)), "bad: ");
  }
  CHECK(state_of(session) == before);
  CHECK_FAILS(io::restore(session, folder.write("new", with_replaced(good, "version\":\"1", "version\":\"2"))),
              "a later release");
}

TEST_CASE("a save that fails leaves the old checkpoint, and nothing else") {
  const scratch_folder folder;
  auto old = trained(1), later = trained(2);
  io::save(old, folder / "a");
  const std::string before = contents_of(folder / "a");
  for (const rlim_t room : {rlim_t{0}, rlim_t{100}, rlim_t{before.size() - 1}})
    CHECK(failure_on_full_disk(room, [&] { io::save(later, folder / "a"); }).find("a: cannot be written") !=
          std::string::npos);
  tested_session empty;
  CHECK_FAILS(io::save(empty, folder / "a"), "no global variable with a value");
  CHECK_FAILS(io::save(later, folder / "a", {{"weft.draws", ""}}), "reserved");
  CHECK(contents_of(folder / "a") == before);
  CHECK(folder.count() == 1);
}

TEST_CASE("a fork saves whole steps while its parent trains, and cannot restore") {
  const scratch_folder folder;
  auto session = trained(0);
  auto saver = session.fork();
  std::thread saving([&] { io::save(saver, folder / "a"); });
  for (int i = 0; i < 20; ++i) session.run(step);
  saving.join();
  auto expected =
      trained(static_cast<int>(std::int64_t{io::load_safetensors<std::int64_t>(folder / "a", "z_1/count")}) - 1);
  io::restore(session, folder / "a");
  CHECK(state_of(saver) == state_of(expected));
  CHECK_FAILS(io::restore(saver, folder / "a"), "this session is a fork");
  session.freeze();
  CHECK_FAILS(io::restore(session, folder / "a"), "this session is frozen");
}

// It was saved from trained(3), beside a variable of each other element type.
TEST_CASE("a checkpoint of format version 1 opens whole") {
  const auto path = std::filesystem::path(FILES_FOLDER) / "released/version_1.safetensors";
  tested_session session({.seed = 5});
  CHECK(io::restore(session, path) == io::metadata{{"note", "version 1"}});
  auto unbroken = trained(4);
  session.run(step);
  CHECK(state_of(session) == state_of(unbroken).within(1e-6));
  const auto [a, b, c, d, e, f] = session.run(
      weft::fetch(weft::variable<"float64", double, 2>(), weft::variable<"float16", weft::float16, 2>(),
                  weft::variable<"bfloat16", weft::bfloat16, 2>(), weft::variable<"int32", std::int32_t, 2>(),
                  weft::variable<"uint8", std::uint8_t, 2>(), weft::variable<"bool", bool, 2>()));
  for (const values& own : {flat(a), flat(b), flat(c), flat(d), flat(e), flat(f)}) CHECK(own == values{1, 0});
}
