// IDX, CIFAR, TFRecord and event files. TensorFlow wrote the fixtures, and read_back.py has it read ours.
#include <algorithm>
#include <functional>
#include <random>
#include <weft/data.hpp>
#include <weft/summary.hpp>

#include "support/files.hpp"

using namespace std::string_literals;
using weft::tensor;
namespace data = weft::data;

namespace {

using strings = std::vector<std::string>;

strings records_in(const data::file_list& files) {
  strings all;
  for (const std::string& record : data::tfrecords(files)) all.push_back(record);
  return all;
}

}  // namespace

TEST_CASE("IDX, gzipped or not") {
  for (const char* name : {"numbers.idx", "zipped.idx.gz", "zipped.idx"})
    CHECK(flat(data::load_idx<std::int32_t, rows>(fixture(name))) == values{7, 258});
  const scratch_folder folder;
  CHECK(flat(data::load_idx<float, 1, 2>(folder.write("a", "\0\0\x0d\2\0\0\0\1\0\0\0\2\x3f\xc0\0\0\xc0\0\0\0"s))) ==
        values{1.5, -2});
  const auto load = [&](const std::string& bytes) {
    return data::load_idx<std::int32_t, rows>(folder.write("a", bytes));
  };
  const std::string plain = contents_of(fixture("numbers.idx")), zipped = contents_of(fixture("zipped.idx.gz"));
  CHECK_FAILS(load("\0\0\x0c\1\xff\xff\xff\xff"s), "a: it is cut short, and cannot hold int32[4294967295]");
  CHECK_FAILS(load(plain + 'x'), "longer than its header says");
  CHECK_FAILS(load("<html>"), "not an IDX file");
  CHECK_FAILS(load(zipped.substr(0, zipped.size() - 1)), "cut short");
  CHECK_FAILS(load(zipped.substr(0, zipped.size() - 8) + "12345678"), "incorrect data check");
}

TEST_CASE("CIFAR's planes become channels") {
  std::vector<int> labels;
  for (const auto& [image, label] : data::cifar10(fixture("cifar.bin.gz"))) {
    const int at = 2 * 1024 + 5 * 32 + 9;
    CHECK(image(5, 9, 2) == (labels.empty() ? at : 3071 - at) / 7 % 256);
    labels.push_back(label);
  }
  CHECK(labels == std::vector{3, 9});
  const scratch_folder folder;
  const auto hundred = folder.write("a", "\x13\x63" + std::string(3072, '\5'));
  const auto [image, coarse, fine] = *data::cifar100(hundred).begin();
  CHECK((image(31, 31, 0) == 5 && coarse == 19 && fine == 99));
  CHECK_FAILS(data::cifar10(hundred).iterator().next(),
              "a: record 0 has the corrupt label 19, or this is not CIFAR-10");
  CHECK_FAILS(data::cifar10(folder.write("a", "\1\2")).iterator().next(), "record 0 is cut short");
}

TEST_CASE("TFRecords are the same plain, gzipped and with zlib") {
  CHECK(contents_of(fixture("ab_plain.tfrecord")).size() == 34);
  CHECK(records_in(fixture("ab_*.tfrecord")) == strings{"ab", "", "ab", "", "ab", ""});
  const scratch_folder folder;
  for (const auto kind : {data::compression::zlib, data::compression::gzip, data::compression::none}) {
    const strings written{std::string(35615, 'x'), std::string(5'000'000, 'y'), "z"};
    data::record_writer writer(folder / "a", kind);
    for (const std::string& record : written) writer.write(record);
    writer.close();
    CHECK((records_in(folder / "a") == written));
    CHECK_FAILS(writer.write(""), "it was closed");
  }
  CHECK(contents_of(folder / "a").starts_with("\x1f\x8b"));
  {
    data::record_writer writer(folder / "b");
    for (const char* record : {"ab", ""}) writer.write(record);
  }
  CHECK(contents_of(folder / "b") == contents_of(fixture("ab_plain.tfrecord")));
  CHECK(records_in(folder.write("empty", "")).empty());
}

TEST_CASE("a damaged TFRecord names its file and record") {
  const scratch_folder folder;
  const std::string good = contents_of(fixture("ab_plain.tfrecord"));
  CHECK_FAILS(records_in(folder.write("a", with_replaced(good, "ab", "ac"))), "a: record 0: it is corrupt");
  CHECK_FAILS(records_in(folder.write("a", good.substr(0, 33))), "a: record 1: it is cut short");
  CHECK_FAILS(records_in(folder.write("a", "this is only some text")), "no TFRecord file");
  CHECK_FAILS(records_in(folder.write("a", contents_of(fixture("ab_gzip.tfrecord")).substr(0, 30))), "cut short");
  CHECK_FAILS(data::examples(fixture("ab_plain.tfrecord")).prefetch().iterator().next(),
              "ab_plain.tfrecord: record 0: it is not a tf.train.Example");
}

TEST_CASE("a pass throws if its file is truncated or overwritten, and goes on if it is replaced") {
  const scratch_folder folder;
  const auto write = [&](const char* name, char letter) {
    data::record_writer writer(folder / name);
    for (int i = 0; i < 200; ++i) writer.write(std::string(1000, letter));
  };
  const auto count_with = [&](const std::function<void()>& change) {
    write("a", 'a');
    int count = 0;
    for (const std::string& record : data::tfrecords(folder / "a")) {
      REQUIRE(record == std::string(1000, 'a'));
      if (++count == 10) change();
    }
    return count;
  };
  write("b", 'b');
  CHECK_FAILS(count_with([&] { folder.write("a", ""); }), "a: it was truncated or overwritten");
  CHECK_FAILS(count_with([&] { std::fstream(folder / "a") << contents_of(folder / "b"); }), "or overwritten");
  CHECK(count_with([&] { write("a", 'b'); }) == 200);
  CHECK(count_with([&] { std::filesystem::rename(folder / "a", folder / "c"); }) == 200);
}

TEST_CASE("compressed records and a sound that are longer than one read") {
  const scratch_folder folder;
  std::string noise(150'000, '\0');
  std::generate(noise.begin(), noise.end(), std::minstd_rand(1));
  data::record_writer(folder / "a", data::compression::gzip).write(noise);
  const std::string zipped = contents_of(folder / "a");
  CHECK((records_in(folder.write("a", zipped + std::string(70'000, '\0') + zipped)) == strings{noise, noise}));

  const std::string format = contents_of(fixture("PCM_24.wav")).substr(0, 36);
  const auto path = folder.write("b", format + "JUNK\0\0\1\0"s + std::string(65536, 'j') + "data\xf0\x49\2\0"s + noise);
  const auto sound = data::load_wav<25'000, 2>(path);
  std::vector<double> wanted;
  for (std::size_t at = 0; at < noise.size(); at += 3) {
    const auto byte = [&](std::size_t k) { return static_cast<unsigned char>(noise[at + k]); };
    wanted.push_back((byte(0) + 256 * byte(1) + 65536 * ((byte(2) ^ 128) - 128)) * 0x1p-23);
  }
  CHECK((flat(sound.samples).items == wanted));
}

TEST_CASE("a writer that fails leaves the old file") {
  const scratch_folder folder;
  const auto path = folder.write("a", "old");
  CHECK(!failure_on_full_disk(1000, [&] { data::record_writer(path).write(std::string(1'000'000, 'x')); }).empty());
  CHECK((contents_of(path) == "old" && folder.count() == 1));
}

TEST_CASE("file patterns") {
  const scratch_folder folder;
  for (const char* name : {"b-2", "b-10", "a[1]", "a1"}) folder.write(name, name);
  std::filesystem::create_directory(folder / "b-folder");
  using paths = std::vector<std::filesystem::path>;
  CHECK(data::file_list{folder / "b-*", folder / "a[1]", folder / "a[0-9]"}.paths() ==
        paths{folder / "b-10", folder / "b-2", folder / "a[1]", folder / "a1"});
  CHECK(*data::list_files(folder / "b-?").map(data::read_file).begin() == "b-2");
  CHECK_FAILS(data::tfrecords(folder / "c*"), "c*: no file matches it");
  CHECK_FAILS(data::tfrecords(folder / "b-folder"), "it is a folder");
}

TEST_CASE("the features of an Example") {
  const data::example record = *data::examples(fixture("examples_zlib.tfrecord")).skip(1).begin();
  CHECK(record.get<float, rows, 3>("m")(1, 2) == 3);
  CHECK(flat(record.get<std::int64_t, 3>("ids")) == values{-1, 0x1p40, 0});
  CHECK(flat(record.get<bool, rows>("ids")) == values{1, 1, 0});
  CHECK(record.get<std::int32_t, rows>("none").size() == 0);
  CHECK(record.strings("words") == strings{"a", "", "bc"});
  CHECK(flat(data::decode_raw<std::int32_t, rows>(record.bytes("image"))) == values{0x1FF00});
  CHECK((record.has("m") && !record.has("n")));
  CHECK(record.serialized() == contents_of(fixture("example.pb")));
  CHECK_FAILS(record.get<float>("n"), "examples_zlib.tfrecord: record 1: it has no \"n\"; it has \"ids\"");
  CHECK_FAILS((record.get<float, rows, 4>("m")), "\"m\": its 6 values do not fill float32[rows, 4]");
  CHECK_FAILS((record.get<float, 3>("ids")), "it holds integers, and not floats");
  CHECK_FAILS((record.get<std::int32_t, 3>("ids")), "does not fit");
  CHECK_FAILS((void)record.bytes("words"), "it has 3 strings");
  const auto unpacked = data::example::parse("\x0a\x0d\x0a\x0b\x0a\x01i\x12\x06\x1a\x04\x08\x01\x08\x02");
  CHECK(flat(unpacked.get<std::int64_t, 2>("i")) == values{1, 2});
}

TEST_CASE("an event file is whole after every call, even one that fails") {
  const scratch_folder folder;
  const weft::summary::writer board(folder / "runs/a");
  board.scalar("loss", tensor<float>(1.5), 300);
  CHECK(!failure_on_full_disk(100, [&] { board.histogram("h", tensor<float, 2>{1, 2}, 0); }).empty());
  CHECK_FAILS(board.histogram("h", tensor<float, 1>{not_a_number}, 0), "\"h\": a histogram's values must be finite");
  CHECK_FAILS(board.scalar("\xc3", 1, 0), "not UTF-8");
  CHECK_FAILS(board.image("i", tensor<float, 2, 2, 5>(), 0), "1 to 4 channels");
  board.image("i", tensor<std::uint8_t, 1, 2>{{3, 4}}, 0);

  const strings events = records_in(folder / "runs/a/*tfevents*");
  REQUIRE(events.size() == 3);
  CHECK(events[0].ends_with("brain.Event:2"));
  CHECK(events[1].substr(9) == "\x10\xac\x02\x2a\x0d\x0a\x0b\x0a\x04loss\x15\0\0\xc0\x3f"s);
  CHECK(flat(data::decode_image<1, 2, 1>(events[2].substr(events[2].find("\x89PNG")))) == values{3, 4});
  CHECK(weft::summary::writer(folder / "runs/a").path() != board.path());
}
