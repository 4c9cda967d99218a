// .npy, .npz and safetensors. NumPy and the safetensors library wrote the fixtures.
#include <cmath>
#include <cstdint>
#include <weft/io.hpp>

#include "support/files.hpp"

using namespace std::string_literals;
using weft::tensor;
namespace io = weft::io;

namespace {

const values m{1, 2, 3, 4, 5, 6};

std::string npy(const std::string& dictionary, const std::string& elements) {
  return "\x93NUMPY\1\0"s + static_cast<char>(dictionary.size()) + '\0' + dictionary + elements;
}

std::string safetensors(const std::string& header, const std::string& elements) {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), 8) + header + elements;
}

}  // namespace

TEST_CASE("every .npy version, order and endianness") {
  for (const std::string version : {"1", "2", "3"}) {
    for (const char* form : {"_C_little", "_C_big", "_F_little", "_F_big"})
      CHECK(flat(io::load_npy<float, rows, 3>(fixture("m_" + version + form + ".npy"))) == m);
  }
  const scratch_folder folder;
  const auto old =
      folder.write("old.npy", npy(R"({"shape":(2L,),"fortran_order":False,"descr":">f4"})", "\x3f\xc0\0\0\xc0\0\0\0"s));
  CHECK(flat(io::load_npy<float, 2>(old)) == values{1.5, -2});
}

TEST_CASE("every element type, widened where that loses nothing") {
  const auto zipped = fixture("kinds.npz"), safe = fixture("kinds.safetensors");
  for (const std::string code : {"i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"}) {
    CHECK(flat(io::load_npz<std::int32_t, 2, 3>(zipped, "l" + code)) == m);
    CHECK(flat(io::load_npz<std::uint8_t, 2, 3>(zipped, "b" + code)) == m);
    CHECK(flat(io::load_safetensors<std::int64_t, 2, 3>(safe, code)) == m);
  }
  for (const std::string code : {"f2", "f4", "f8"}) {
    CHECK(flat(io::load_npz<double, 2, 3>(zipped, "b" + code)) == m);
    CHECK(flat(io::load_npz<weft::bfloat16, 2, 3>(zipped, "l" + code, io::rounded)) == m);
    CHECK(flat(io::load_safetensors<double, 2, 3>(safe, code)) == m);
  }
  CHECK(flat(io::load_safetensors<float, 2, 3>(safe, "bf16")) == m);
  CHECK(flat(io::load_safetensors<bool, 2, 3>(safe, "bool")) == values{1, 0, 1, 0, 1, 0});
  CHECK(flat(io::load_npz<bool, 2, 3>(zipped, "bool")) == values{1, 0, 1, 0, 1, 0});
  CHECK(float{io::load_npz<float>(zipped, "scalar")} == 3);
  CHECK(io::load_npz<float, rows, 3>(zipped, "empty").extent(0) == 0);
  CHECK(io::load_safetensors<float, 0, 3>(safe, "empty").size() == 0);
  const auto cube = io::load_npz<std::int32_t, 2, 70, 3>(zipped, "cube");
  for (int expected = -200; const int value : cube) CHECK(value == expected++);
}

TEST_CASE("every code of every 8-bit real widens exactly") {
  const auto path = fixture("float8.safetensors");
  for (const std::string name : {"e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"}) {
    CAPTURE(name);
    const auto wanted = flat(io::load_safetensors<float, 256>(path, name + "/wide")).items;
    std::vector<values> widened{flat(io::load_safetensors<double, 256>(path, name)),
                                flat(io::load_safetensors<float, 256>(path, name)),
                                flat(io::load_safetensors<weft::bfloat16, 256>(path, name))};
    if (name != "e8m0fnu") widened.push_back(flat(io::load_safetensors<weft::float16, 256>(path, name)));
    for (const values& loaded : widened) {
      CHECK(std::ranges::equal(loaded.items, wanted, [](double a, double b) {
        return std::isnan(b) ? std::isnan(a) : a == b && std::signbit(a) == std::signbit(b);
      }));
    }
  }
  CHECK_FAILS((io::load_safetensors<weft::float16, 256>(path, "e8m0fnu")), "pass io::rounded");
  CHECK_FAILS((io::load_safetensors<std::uint8_t, 256>(path, "e5m2")), "it is float8_e5m2[256]");
}

TEST_CASE("an array that cannot be loaded is listed, and leaves the others alone") {
  CHECK(io::list_npz(fixture("mixed.npz")) == std::vector<io::array_info>{{"complex", "unsupported", {2}},
                                                                          {"dates", "unsupported", {1}},
                                                                          {"fields", "unsupported", {2, 1}},
                                                                          {"m", "float32", {2, 3}},
                                                                          {"names", "unsupported", {3}},
                                                                          {"objects", "unsupported", {}}});
  CHECK(flat(io::load_npz<float, 2, 3>(fixture("mixed.npz"), "m")) == m);
  CHECK_FAILS(io::load_npz<float>(fixture("mixed.npz"), "objects"), "its element type \"|O\" is not a real");
  CHECK(io::list_safetensors(fixture("float8.safetensors"))[0] == io::array_info{"complex", "unsupported", {2}});
}

TEST_CASE("shards, by their index or their folder") {
  namespace fs = std::filesystem;
  const std::string index = "model.safetensors.index.json", second = "model-00002-of-00002.safetensors";
  const scratch_folder folder;
  const fs::path links = folder / "";  // as in Hugging Face's cache
  for (const auto& entry : fs::directory_iterator(fixture("shards")))
    fs::create_symlink(entry, links / entry.path().filename());
  for (const fs::path& path : {fixture("shards"), links, links / index}) {
    CHECK(io::list_safetensors(path) ==
          std::vector<io::array_info>{{"z/w", "float8_e4m3fn", {2, 3}}, {"z_1/count", "int64", {}}});
    CHECK(flat(io::load_safetensors<float, 2, 3>(path, "z/w")) == m);
  }
  CHECK_FAILS(io::load_safetensors<float>(links, "y"), "it has no \"y\"; it has \"z/w\", \"z_1/count\"");

  const auto with_shard = [&](const std::string& name) {
    return io::list_safetensors(folder.write("other", R"({"weight_map":{"z/w":")" + name + "\"}}"));
  };
  CHECK_FAILS(with_shard(second), "\"z/w\": it is missing from its shard \"model-00002");
  for (const std::string& name : {"../" + second, (links / second).string(), second + "\\u0000", ""s})
    CHECK_FAILS(with_shard(name), "is no file within the index's folder");
  CHECK_FAILS(io::list_safetensors(folder.write("other", R"({"layers":2})")), "without a weight_map");

  io::save_safetensors(links / "model.safetensors", {{"whole", tensor<float>(1)}});
  CHECK_FAILS(io::list_safetensors(links), "ambiguous; give the path of one of \"model.safetensors\", \"model.safe");
  fs::remove(links / second);
  CHECK_FAILS(io::list_safetensors(links / index), "its shard \"model-00002-of-00002.safetensors\" is missing");
  fs::remove(links / index);
  CHECK_FAILS(io::list_safetensors(links), "ambiguous");
  fs::rename(links / "model.safetensors", links / "aside");
  CHECK_FAILS(io::list_safetensors(links), "but not the index");
  fs::remove(links / "model-00001-of-00002.safetensors");
  CHECK_FAILS(io::list_safetensors(links), "it is a folder with no");
  fs::rename(links / "aside", links / "model.safetensors");
  CHECK(float{io::load_safetensors<float>(links, "whole")} == 1);
}

TEST_CASE("an open archive that is overwritten is refused") {
  const scratch_folder folder;
  io::save_npz(folder / "a", {{"a", tensor<float, 70, 130>()}, {"b", tensor<float, 70, 130>()}});
  const weft::detail::input_file file(folder / "a", "test");
  const weft::detail::npz_reader archive(file);
  CHECK(archive.list().size() == 2);
  folder.write("a", contents_of(folder / "a"));
  CHECK_FAILS((void)archive.list(), "a: it was truncated or overwritten");
}

TEST_CASE("an array that is not what was asked for") {
  const auto zipped = fixture("kinds.npz");
  CHECK_FAILS((io::load_npz<float, 3, 2>(zipped, "lf4")),
              "kinds.npz: \"lf4\": it is float32[2, 3], and float32[3, 2] is wanted");
  CHECK_FAILS((io::load_npz<float, 6>(zipped, "lf4")), "the ranks differ");
  CHECK_FAILS((io::load_npz<float, weft::dim<"few", weft::up_to<1>>, 3>(zipped, "lf4")), "few is at most 1");
  CHECK_FAILS((io::load_npz<float, 2, 3>(zipped, "li4")), "the element types differ");
  CHECK_FAILS((io::load_npz<float, 2, 3>(zipped, "lf8")), "pass io::rounded");
  CHECK_FAILS((io::load_npz<std::int32_t, 1>(zipped, "größe/x")), "1099511627776 does not fit");
  CHECK_FAILS((io::load_npz<std::uint8_t, 2, 70, 3>(zipped, "cube")), "-200 does not fit");
  CHECK_FAILS(io::load_npz<float>(fixture("compressed.npz"), "c"), "it has no \"c\"; it has \"a\", \"b\"");
  for (const char* name : {"complex", "text"})
    CHECK_FAILS(io::load_npz<float>(fixture("refused.npz"), name), "is not a real");
  CHECK_FAILS(io::load_npz<float>(fixture("refused.npz"), "fields"), "records with fields");
  CHECK_FAILS(io::load_npy<float>(zipped), "use load_npz");
  CHECK_FAILS(io::list_npz(fixture("m_1_C_big.npy")), "use load_npy");
  CHECK_FAILS(io::list_safetensors(zipped), "it is a zip archive");
  CHECK_FAILS(io::load_npy<float>(fixture("absent")), "absent: cannot be opened: No such file");
  CHECK_FAILS(io::load_npy<float>(fixture("")), "it is a folder");
}

TEST_CASE("a later member of a compressed archive, and one that is damaged") {
  CHECK(flat(io::load_npz<float, 3>(fixture("compressed.npz"), "b")) == values{1, 2, 3});
  CHECK(io::list_npz(fixture("compressed.npz")) ==
        std::vector<io::array_info>{{"a", "float32", {1000}}, {"b", "float32", {3}}});
  const scratch_folder folder;
  io::save_npz(folder / "a.npz", {{"a", tensor<std::uint8_t, 4>{'w', 'x', 'y', 'z'}}});
  folder.write("a.npz", with_replaced(contents_of(folder / "a.npz"), "wxyz", "wxyy"));
  CHECK_FAILS((io::load_npz<std::uint8_t, 4>(folder / "a.npz", "a")), "it is corrupt: CRC error");
}

TEST_CASE("a header's sizes are checked against the file") {
  const scratch_folder folder;
  const auto load = [&](const std::string& shape, const std::string& elements) {
    const auto path =
        folder.write("a.npy", npy("{'descr': '|u1', 'fortran_order': False, 'shape': " + shape + '}', elements));
    return io::load_npy<std::uint8_t, weft::dim<"many", weft::up_to<(1LL << 50)>>>(path);
  };
  CHECK_FAILS(load("(1000000000000000,)", "ab"), "a.npy: it is cut short");
  CHECK_FAILS(load("(4294967296, 4294967296)", ""), "past the limit");
  CHECK_FAILS(load("(-1,)", ""), "negative");
  CHECK_FAILS(load("(1,)", "ab"), "longer than its header says");
  CHECK_FAILS(load("(1;)", "a"), "its header is corrupt");
}

TEST_CASE("safetensors at any alignment, with any metadata that its library takes") {
  const scratch_folder folder;
  const auto file = [&](const std::string& metadata) {
    std::string header = R"({"__metadata__":)" + metadata + R"(,"a":{"dtype":"U8","shape":[1],"data_offsets":[0,1]},
      "c":{"dtype":"F32","shape":[],"data_offsets":[9,13]},"b":{"data_offsets":[1,9],"dtype":"F32","shape":[2]},
      "d":{"dtype":"BF16","shape":[],"data_offsets":[13,15]},"e":{"dtype":"F4","shape":[2],"data_offsets":[15,16]}})";
    header.resize(header.size() / 8 * 8 + 9, ' ');
    return folder.write("s", safetensors(header, "\7\0\0\xc0\x3f\0\0\0\xc0\0\0\x40\x40\x20\xc0\1"s));
  };
  for (const char* metadata : {"{}", "null", R"({"k":"v"})"}) {
    const auto path = file(metadata);
    CHECK(flat(io::load_safetensors<std::uint8_t, 1>(path, "a")) == values{7});
    CHECK(flat(io::load_safetensors<float, 2>(path, "b")) == values{1.5, -2});
    CHECK(float{io::load_safetensors<float>(path, "c")} == 3);
    CHECK(float{io::load_safetensors<float>(path, "d")} == -2.5);
    CHECK_FAILS((io::load_safetensors<float, 2>(path, "e")), "not supported");
  }
  CHECK_FAILS(io::list_safetensors(file(R"({"k":1})")), "an object of strings");
}

TEST_CASE("corrupt safetensors headers") {
  const scratch_folder folder;
  const auto list = [&](const std::string& header) {
    return io::list_safetensors(folder.write("s", safetensors(header, "ab")));
  };
  const std::string a = R"("a":{"dtype":"U8","shape":[2],"data_offsets":[0,2]})";
  CHECK(list('{' + a + '}') == std::vector<io::array_info>{{"a", "uint8", {2}}});
  CHECK_FAILS(list('{' + a + ',' + a + '}'), "two arrays are named \"a\"");
  CHECK_FAILS(list('{' + a + ',' + with_replaced(a, "a", "b") + '}'), "overlaps");
  CHECK_FAILS(list('{' + with_replaced(a, "U8", "F32") + '}'), "do not suit its shape");
  CHECK_FAILS(list('{' + with_replaced(a, "[2]", "[-2]") + '}'), "its entry in the header is corrupt");
  CHECK_FAILS(list('{' + with_replaced(a, "[2]", "[4294967296,4294967296]") + '}'), "past the limit");
  CHECK_FAILS(list('{' + with_replaced(a, "shape", "size") + '}'), "lacks");
  CHECK_FAILS(list(R"({"\u001b":{"x":)" + std::string(100000, '[')), "nested");
  CHECK_FAILS(list(R"({"\u001b":1})"), "\"\\x1b\"");
  CHECK_FAILS(list("{}"), "longer than its header says");
  CHECK_FAILS(list("[]"), "not an object");
  CHECK_FAILS(list("{"), "its JSON is not valid");
  CHECK_FAILS(io::list_safetensors(folder.write("s", "version https://git-lfs.github.com/spec/v1")), "Git LFS");
}

TEST_CASE("what is saved is the logical order, under any name") {
  const scratch_folder folder;
  const auto wide = counting(tensor<float, 70, 130>());
  io::save_npy(folder / "t.npy", weft::transpose(wide));
  CHECK(io::load_npy<float, 130, 70>(folder / "t.npy")(129, 1) == wide(1, 129));
  const std::string name = "\"é\\\n";
  io::save_npz(folder / "z", {{name, wide}, {"none", tensor<float, 0>()}}, io::compressed);
  io::save_safetensors(folder / "s", {{"byte", tensor<std::uint8_t>(1)}, {name, wide}});
  CHECK(flat(io::load_npz<float, 70, 130>(folder / "z", name)) == flat(wide));
  CHECK(flat(io::load_safetensors<float, 70, 130>(folder / "s", name)) == flat(wide));
  CHECK_FAILS(io::save_npz(folder / "z", {{"a", wide}, {"a", wide}}), "two arrays are named");
  CHECK_FAILS(io::save_safetensors(folder / "s", {{"\xff", wide}}), "is not UTF-8");
  CHECK_FAILS(io::save_safetensors(folder / "s", {{"__metadata__", wide}}), "reserves");
  CHECK(io::list_npz(folder / "z").size() == 2);
  CHECK(folder.count() == 3);
}

TEST_CASE("a save keeps the file's mode and the links to it") {
  namespace fs = std::filesystem;
  const scratch_folder folder;
  fs::permissions(folder.write("real", ""), fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("real", folder / "link");
  io::save_npy(folder / "link", tensor<float>(2));
  CHECK(float{io::load_npy<float>(folder / "real")} == 2);
  CHECK(fs::status(folder / "real").permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  CHECK_FAILS(io::save_npy(folder / "absent/a", tensor<float>(2)), "absent/a: cannot be created: No such file");
  CHECK_FAILS(io::save_npy(folder / "", tensor<float>(2)), "not a regular file");
}
