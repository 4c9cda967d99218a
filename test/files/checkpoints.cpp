#include <atomic>
#include <set>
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

tested_session trained(int steps, std::uint64_t stream = 0) {
  tested_session session({.seed = 5, .stream = stream, .threads = 1});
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

  tested_session fresh, relay;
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

TEST_CASE("a restore of all the file's variables takes the seed and the stream, unless they were chosen") {
  const scratch_folder folder;
  auto saved = trained(3, UINT64_MAX);
  (void)saved.fork();
  io::save(saved, folder / "a");
  const values forked = flat(saved.fork().run(noise)), next = flat(saved.run(noise));

  tested_session whole, listed, mapped, part, renamed;
  for (int i = 0; i < 5; ++i) listed.run(noise);
  io::restore(whole, folder / "a");
  io::restore(listed, weft::variables(step), folder / "a");
  io::restore(mapped, weft::variables(step), folder / "a", [](const std::string& name) { return name; });
  for (tested_session* session : {&whole, &listed, &mapped}) {
    CHECK(flat(session->fork().run(noise)) == forked);
    CHECK(flat(session->run(noise)) == next);
  }
  io::restore(part, w, folder / "a");
  io::restore(renamed, std::tuple(weft::variable<"copy", float, 2, 3>(), count), folder / "a",
              [](const std::string& name) { return name == "copy" ? "z/w" : name; });
  for (tested_session* session : {&part, &renamed})
    CHECK(flat(session->run(noise)) == flat(tested_session().run(noise)));

  const auto fourth = [](const weft::session_options& options) {
    tested_session session(options);
    for (int i = 0; i < 3; ++i) session.run(noise);
    return flat(session.run(noise));
  };
  tested_session with_seed({.seed = 0}), with_stream({.stream = 0});
  for (tested_session* session : {&with_seed, &with_stream}) io::restore(*session, folder / "a");
  CHECK(flat(with_seed.run(noise)) == fourth({.seed = 0, .stream = UINT64_MAX}));
  CHECK(flat(with_stream.run(noise)) == fourth({.seed = 5, .stream = 0}));
}

TEST_CASE("a file that is one part of a model leaves the other parts' draws alone") {
  const scratch_folder folder;
  tested_session teacher({.seed = 9}), pupil;
  teacher.run(weft::global_variables_initializer(w));
  io::save(teacher, folder / "a");
  io::restore(pupil, folder / "a", scope<"z">);
  CHECK(flat(pupil.run(noise)) == flat(teacher.run(noise)));
  auto session = trained(2), unbroken = trained(2);
  io::restore(session, folder / "a", scope<"z">);
  CHECK(flat(session.run(noise)) == flat(unbroken.run(noise)));
}

TEST_CASE("shards restore in each form, or not at all") {
  tested_session whole, listed, scoped = trained(1);
  CHECK(io::restore(whole, fixture("shards")) == io::metadata{{"format", "np"}});
  io::restore(listed, weft::variables(step), fixture("shards/model.safetensors.index.json"));
  io::restore(scoped, fixture("shards"), scope<"z">);
  for (tested_session* session : {&whole, &listed}) CHECK(state_of(*session) == values{1, 2, 3, 4, 5, 6, 7});
  CHECK(state_of(scoped) == values{1, 2, 3, 4, 5, 6, 2});

  const scratch_folder folder;
  std::filesystem::copy(fixture("shards"), folder / "shards");
  folder.write("shards/model-00002-of-00002.safetensors", "");
  auto session = trained(1);
  const values before = state_of(session);
  CHECK_FAILS(io::restore(session, folder / "shards"), "00002.safetensors: it is cut short");
  CHECK(state_of(session) == before);
}

TEST_CASE("an array of an unsupported type is an error only for the variable that wants it") {
  const scratch_folder folder;
  tested_session session, later;
  io::restore(session, fixture("float8.safetensors"));
  CHECK_FAILS(session.run(weft::variable<"complex", float, 2>()), "its element type is not supported");
  io::save(session, folder / "a");
  io::restore(later, folder / "a");
  CHECK(later.run(weft::variable<"e4m3fn", float, 256>())(0x7E) == 448);
}

TEST_CASE("a file that is overwritten during a restore changes nothing") {
  const scratch_folder folder;
  const tensor<float, 100, 200> large;  // so that the others are not read with the header
  io::save_safetensors(folder / "good",
                       {{"a", large}, {"z/w", tensor<float, 2, 3>()}, {"z_1/count", tensor<std::int32_t>(9)}});
  const std::string good = contents_of(folder / "good");
  for (const std::string& other : {good.substr(0, good.size() - 1), good}) {
    auto session = trained(1);
    const values before = state_of(session);
    const auto saved = weft::detail::open_saved(folder.write("a", good), "restore");
    folder.write("a", other);
    CHECK_FAILS(
        weft::detail::restoration(weft::detail::private_access::engine_of(session).idle_state("restore"), *saved, {})
            .restore_under(""),
        "a: it was truncated or overwritten");
    CHECK(state_of(session) == before);
  }
}

TEST_CASE("a restore that fails at its last array has given no variable a value") {
  const scratch_folder folder;
  auto saved = trained(1);
  io::save(saved, folder / "a");
  std::string bad = contents_of(folder / "a");
  bad.back() = static_cast<char>(bad.back() ^ 1);
  tested_session session;
  CHECK_FAILS(session.run(count), "initializer");
  CHECK_FAILS(io::restore(session, std::tuple(count, w), folder.write("a", bad)),
              "\"z/w\" does not match its checksum");
  CHECK_FAILS(session.run(count), "initializer");
  CHECK_FAILS(session.run(w), "initializer");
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
  CHECK_FAILS(io::restore(session, folder.write("new", with_replaced(good, "version\":\"2", "version\":\"3"))),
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
  tested_session resumed;
  io::restore(resumed, folder / "a");
  CHECK(flat(resumed.run(noise)) == flat(expected.run(noise)));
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
  for (const values& restored : {flat(a), flat(b), flat(c), flat(d), flat(e), flat(f)}) CHECK(restored == values{1, 0});
}

// Four ranks saved it, each from trained(3, 10 + rank) after one fork.
TEST_CASE("a checkpoint of format version 2 opens whole") {
  tested_session session;
  CHECK(io::restore(session, std::filesystem::path(FILES_FOLDER) / "released/version_2.safetensors") ==
        io::metadata{{"note", "version 2"}});
  auto unbroken = trained(4, 10);
  session.run(step);
  CHECK(state_of(session) == state_of(unbroken).within(1e-6));
  (void)unbroken.fork();
  CHECK(flat(session.fork().run(noise)) == flat(unbroken.fork().run(noise)));
}

TEST_CASE("more ranks than saved a checkpoint all get streams of their own") {
  const auto path = std::filesystem::path(FILES_FOLDER) / "released/version_2.safetensors";
  std::set<std::uint64_t> streams;
  for (int rank = 0; rank < 6; ++rank) streams.insert(weft::detail::open_saved(path, "restore", rank)->draws->stream);
  CHECK(streams.size() == 6);
}
