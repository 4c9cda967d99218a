// TensorFlow's checkpoints. record_checkpoints.py wrote them, and says what they hold.
#include <algorithm>
#include <weft/io.hpp>

#include "support/files.hpp"

namespace {

using namespace weft::literals;
namespace fs = std::filesystem;
namespace io = weft::io;
namespace train = weft::train;
using weft::variable;

const fs::path recorded = fs::path(FILES_FOLDER) / "tensorflow";

values counting_to(int count) {
  values all;
  for (int i = 0; i < count; ++i) all.items.push_back(i % 101);
  return all;
}

fs::path copy_of(const std::string& name, const scratch_folder& folder) {
  fs::copy(recorded / name, folder / name, fs::copy_options::recursive);
  return folder / name;
}

std::int64_t step_in(const fs::path& path) { return io::load_variable<std::int64_t>(path, "global_step"); }

constexpr auto by_rows = variable<"rows", float, 7, 3>();
constexpr auto by_columns = variable<"columns", float, 2, 150, 2>();
constexpr auto long_vector = variable<"long", std::int8_t, 17'000>();
constexpr auto partitioned = std::tuple(by_rows, by_columns, long_vector);

constexpr auto loss_of(auto w) { return weft::reduce_sum(weft::sin(w) * w); }

}  // namespace

TEST_CASE("shards and partitions make up their variables") {
  const fs::path prefix = recorded / "sharded/model";
  weft::session session;
  io::restore(session, partitioned, prefix);
  CHECK(flat(session.run(by_rows)) == counting_to(21));
  CHECK(flat(session.run(by_columns)) == counting_to(600));
  CHECK(flat(session.run(long_vector)) == counting_to(17'000));

  for (const std::string type : {"float64", "float16", "bfloat16"})
    CHECK(flat(io::load_variable<double, 2, 3>(prefix, "types/" + type)) == counting_to(6));
  for (const std::string type : {"int16", "int32", "int64", "uint8"})
    CHECK(flat(io::load_variable<std::int64_t, 2, 3>(prefix, "types/" + type)) == counting_to(6));
  CHECK(flat(io::load_variable<bool, 2, 3>(prefix, "types/bool")) == values{0, 1, 1, 1, 1, 1});
  CHECK(io::load_variable<float, rows, 3>(prefix, "empty").extent(0) == 0);
  CHECK_FAILS((io::load_variable<float>(prefix, "text")), "unsupported");
  CHECK_FAILS((io::load_variable<float>(prefix, "row")), "it has no \"row\"; it has \"columns\"");

  const std::vector<io::array_info> listed = io::list_variables(prefix);
  REQUIRE(listed.size() == 13);
  CHECK(listed[0] == io::array_info{"columns", "float32", {2, 150, 2}});
  CHECK(listed[4] == io::array_info{"text", "unsupported", {}});

  weft::session whole;
  io::restore(whole, prefix);
  CHECK(flat(whole.run(by_columns)) == counting_to(600));
}

TEST_CASE("a checkpoint is found by its prefix, any of its files, or its folder") {
  const scratch_folder scratch;
  const fs::path folder = copy_of("optimizers", scratch);
  for (const std::string suffix : {"", ".index", ".data-00000-of-00001"})
    CHECK(step_in(folder / ("optimizers.ckpt-7" + suffix)) == 7);
  CHECK(step_in(folder) == 10);
  CHECK(step_in(folder / "checkpoint") == 10);

  const auto name_latest = [&](const std::string& path) {
    scratch.write("optimizers/checkpoint", "\xEF\xBB\xBFmodel_checkpoint_path: \"" + path + "\"\r\n");
  };
  for (const std::string elsewhere : {"/another/machine/", R"(C:\\Users\\Zo\303\253\\)", "./"}) {
    name_latest(elsewhere + "optimizers.ckpt-7");
    CHECK(step_in(folder) == 7);
  }
  for (const std::string suffix : {".index", ".data-00000-of-00001"})
    fs::copy(folder / ("optimizers.ckpt-7" + suffix), folder / ("é's" + suffix));
  name_latest(R"(\303\251\'s)");
  CHECK(step_in(folder) == 7);

  name_latest((recorded / "optimizers/optimizers.ckpt-10").string());  // the copy's own files count
  fs::remove(folder / "optimizers.ckpt-10.data-00000-of-00001");
  CHECK_FAILS(step_in(folder), "optimizers.ckpt-10.data-00000-of-00001: cannot be opened");
  name_latest("gone");
  CHECK_FAILS(step_in(folder), "it names \"gone\", whose .index is missing");
  fs::remove(folder / "checkpoint");
  CHECK_FAILS(step_in(folder), "the folder is ambiguous");
  CHECK(io::list_variables(recorded / "sharded").size() == 13);
}

TEST_CASE("TensorFlow 2's variables are found by their names, or by their paths") {
  constexpr auto kernel = variable<"dense/kernel", float, 2, 3>();
  for (const fs::path& path :
       {recorded / "saved_model", recorded / "saved_model/saved_model.pb", recorded / "objects/ckpt"}) {
    weft::session session;
    io::restore(session, weft::variables(kernel), path);
    CHECK(flat(session.run(kernel)) == counting_to(6));
    CHECK_FAILS((io::load_variable<float>(path, "twin")), "it has no \"twin\"");
  }
  weft::session session;
  io::restore(session, weft::variables(kernel), recorded / "objects/ckpt",
              [](const std::string&) { return "model/weights/.ATTRIBUTES/VARIABLE_VALUE"; });
  CHECK(flat(session.run(kernel)) == counting_to(6));
  CHECK(flat(io::load_variable<float>(recorded / "saved_model", "twins/1/.ATTRIBUTES/VARIABLE_VALUE")) == values{2});
}

TEST_CASE("training goes on where TensorFlow left it") {
  constexpr auto a = variable<"a/w", float, 2, 3>();
  constexpr auto b = variable<"b/w", float, 2, 3>();
  constexpr auto c = variable<"c/w", float, 2, 3>();
  constexpr auto d = variable<"d/w", float, 2, 3>();
  constexpr auto e = variable<"e/w", float, 2, 3>();
  constexpr auto averages = train::exponential_moving_average(0.75_k);
  constexpr auto step = weft::sequence(
      weft::group(train::momentum(0.1_k, 0.9_k).minimize(loss_of(a)), train::adagrad(0.1_k).minimize(loss_of(b)),
                  train::rmsprop(0.1_k, 0.9_k, 0.5_k).minimize(loss_of(c)),
                  train::rmsprop<train::centered>(0.1_k, 0.9_k, 0.5_k).minimize(loss_of(d)),
                  train::adam(0.1_k).minimize(loss_of(e)), weft::assign_add(train::global_step, 1_k)),
      averages.apply(e));
  const fs::path earlier = recorded / "optimizers/optimizers.ckpt-7",
                 later = recorded / "optimizers/optimizers.ckpt-10";

  weft::session session;
  CHECK_FAILS(io::restore(session, weft::variables(step), earlier), "\"e/w/adam/m\" is missing");
  io::restore(session, weft::variables(step), earlier, io::tensorflow_names(earlier));
  for (int i = 0; i < 3; ++i) session.run(step);
  const auto agrees = [&](auto weights, const std::string& name) {
    CHECK_MESSAGE(flat(session.run(weights)) == flat(io::load_variable<float, 2, 3>(later, name)).within(1e-5), name);
  };
  agrees(a, "a/w"), agrees(b, "b/w"), agrees(c, "c/w"), agrees(d, "d/w"), agrees(e, "e/w");
  agrees(averages.average(e), "e/w/ExponentialMovingAverage");
  CHECK(flat(session.run(train::global_step)) == values{10});
}

TEST_CASE("Adam's step follows from the powers of its betas, or is refused") {
  const fs::path one = recorded / "optimizers", two = recorded / "adams";
  CHECK(io::tensorflow_names(one)("e/w/adam/step").count == 10);
  CHECK_FAILS(io::tensorflow_names(one, {.beta1 = 0.5})("e/w/adam/step"), "no powers of the betas");
  CHECK_FAILS(io::tensorflow_names(one, {.beta2 = 0.98})("e/w/adam/step"), "no powers of the betas");
  CHECK_FAILS(io::tensorflow_names(one, {.beta1_power = "b"})("e/w/adam/step"), "it has no \"b\"");
  CHECK_FAILS(io::tensorflow_names(two, {.beta1 = 0.5, .beta2 = 0.99})("artist/w/adam/step"),
              "different numbers of steps");
  CHECK(io::tensorflow_names(two, {.beta1 = 0.5, .beta2 = 0.99, .beta1_power = "beta1_power"})("artist/w/adam/step")
            .count == 300);
  const io::tensorflow_names critic(two, {.beta1 = 0.5, .beta2 = 0.99, .beta1_power = "train/beta1_power"});
  CHECK(critic("critic/w/adam/step").count == 600);
  CHECK(critic("critic/w/adam/v").name == "train/critic/w/Adam_1");
  CHECK(critic("w/adam/v").name != "artist/w/Adam_1");
}

TEST_CASE("a damaged checkpoint changes nothing") {
  const scratch_folder scratch;
  const fs::path prefix = copy_of("sharded", scratch) / "model";
  weft::session session;
  session.run(weft::global_variables_initializer(partitioned));
  const values before = flat(session.run(by_rows));
  const auto with = [&](const std::string& suffix, auto change) {
    const std::string name = "sharded/model" + suffix, good = contents_of(scratch / name);
    scratch.write(name, change(good));
    doctest::String message = "nothing";
    try {
      io::restore(session, partitioned, prefix);
    } catch (const weft::error& failure) {
      message = failure.what();
    }
    scratch.write(name, good);
    CHECK(flat(session.run(by_rows)) == before);
    return message;
  };
  const auto flipped = [](std::string bytes) { return bytes.replace(bytes.size() / 2, 1, 1, '\xFF'); };
  const auto cut = [](const std::string& bytes) { return bytes.substr(0, bytes.size() / 2); };
  const auto pointer = [](const std::string&) { return "version https://git-lfs.github.com/spec/v1\n"; };
  CHECK(with(".data-00001-of-00002", flipped) ==
        doctest::Contains("\"long\": it is corrupt, and does not match its checksum"));
  CHECK(with(".data-00001-of-00002", cut) == doctest::Contains("which is cut short"));
  CHECK(with(".data-00001-of-00002", pointer) == doctest::Contains("git lfs pull"));
  CHECK(with(".index", flipped) == doctest::Contains("model.index: it is corrupt"));
  CHECK(with(".index", cut) == doctest::Contains("model.index: it is cut short"));

  fs::rename(scratch / "sharded/model.index", scratch / "old.ckpt");  // one table held the elements too
  CHECK_FAILS(io::list_variables(scratch / "old.ckpt"), "TensorFlow before 0.12");
  const std::string table = contents_of(scratch / "old.ckpt");
  weft::tensor<std::uint8_t, rows> bytes(table.size());
  std::ranges::copy(table, bytes.begin());
  io::save_safetensors(scratch / "new", {{"table", bytes}});
  CHECK(io::list_variables(scratch / "new").size() == 1);
}
