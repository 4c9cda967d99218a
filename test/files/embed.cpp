// Checkpoints as headers. The example's header is compiled here, and compared with its checkpoint.
#include <weft/io.hpp>

#include "embedded/model.hpp"
#include "embedded/wave.hpp"
#include "support/files.hpp"

using namespace weft::literals;
using weft::tensor;
namespace io = weft::io;

namespace {

const std::filesystem::path example = std::filesystem::path(FILES_FOLDER) / "../../examples/embedded";

constexpr auto angles = weft::placeholder<"angles", float, 3, 1>;
constexpr auto y = response_to(angles);
constexpr auto step = weft::train::sgd(0.125_k).minimize(weft::reduce_sum(weft::square(y)));

}  // namespace

TEST_CASE("the example's header is what its checkpoint gives") {
  const scratch_folder folder;
  io::embed(example / "wave.safetensors", folder / "wave.hpp", "wave");
  CHECK(contents_of(folder / "wave.hpp") == contents_of(example / "wave.hpp"));
}

TEST_CASE("compiled-in weights are read in place, or copied if they are trained") {
  weft::session restored;
  io::restore(restored, example / "wave.safetensors");
  weft::static_session fixed(wave, y);
  weft::static_session trained(wave, y, step);
  static_assert(sizeof fixed < 256 * sizeof(float) && sizeof trained > 321 * sizeof(float));
  const tensor<float, 3, 1> given{{-1}, {0.5F}, {2}};
  tensor<float, 3, 1> got;
  REQUIRE(fixed.run(weft::into(got, y), angles = given).ok());
  CHECK(flat(got).items == flat(restored.run(y, angles = given)).items);
  for (int i = 0; i < 2; ++i) {
    restored.run(step, angles = given);
    REQUIRE(trained.run(step, angles = given).ok());
  }
  REQUIRE(trained.run(weft::into(got, y), angles = given).ok());
  CHECK(flat(got).items == flat(restored.run(y, angles = given)).items);
}

TEST_CASE("names stay text, and bad input leaves the header alone") {
  const scratch_folder folder;
  io::save_safetensors(folder / "odd",
                       {{"a\"};\n//\\", tensor<std::uint8_t, 2>{0, '7'}}, {"scalar", tensor<float>(0)}});
  io::embed(folder / "odd", folder / "odd.hpp", "odd");
  const std::string header = contents_of(folder / "odd.hpp");
  CHECK(header.find(R"({"a\042\175\073\012//\134", "uint8", {2}, array_0})") != std::string::npos);
  CHECK(header.find(R"("\0007")") != std::string::npos);
  CHECK(header.find(R"({"scalar", "float32", {}, array_1})") != std::string::npos);

  for (const char* name : {"", "7up", "a;b"})
    CHECK_FAILS(io::embed(folder / "odd", folder / "odd.hpp", name), "is no C++ identifier");
  CHECK_FAILS(io::embed(folder / "odd", folder / "odd", "odd"), "the header would replace it");
  std::string damaged = contents_of(example / "wave.safetensors");
  damaged.back() = static_cast<char>(~damaged.back());
  CHECK_FAILS(io::embed(folder.write("damaged", damaged), folder / "odd.hpp", "odd"), "does not match its checksum");
  CHECK(contents_of(folder / "odd.hpp") == header);
}
