// A library for read_back.py, which checks with each format's own reader what this writes.
#include <cstdint>
#include <filesystem>
#include <weft/data.hpp>
#include <weft/dlpack.hpp>
#include <weft/io.hpp>
#include <weft/summary.hpp>

using weft::tensor;
namespace data = weft::data;
namespace io = weft::io;

namespace {

template <class T> tensor<T, 2, 3> m() { return {{1, 2, 3}, {4, 5, 6}}; }

void write_arrays(const std::filesystem::path& folder) {
  const std::vector<io::named_array> arrays{{"float32", m<float>()},           {"float64", m<double>()},
                                            {"int32", m<std::int32_t>()},      {"int64", m<std::int64_t>()},
                                            {"uint8", m<std::uint8_t>()},      {"float16", m<weft::float16>()},
                                            {"bfloat16", m<weft::bfloat16>()}, {"bool", tensor<bool, 2>{true, false}},
                                            {"scalar", tensor<float>(3)},      {"empty", tensor<float, 0, 3>()},
                                            {"a/\"é\"", tensor<float, 1>{7}}};
  io::save_npy(folder / "transposed.npy", weft::transpose(m<float>()));
  io::save_npz(folder / "stored.npz", arrays);
  io::save_npz(folder / "compressed.npz", arrays, io::compressed);
  io::save_npz(folder / "nothing.npz", {});
  io::save_safetensors(folder / "arrays.safetensors", arrays, {{"note", "a\n\"b\""}});

  weft::session session;
  session.run(weft::global_variables_initializer(weft::variable<"layer/w", float, 2>(weft::ones_initializer)));
  io::save(session, folder / "checkpoint.safetensors", {{"epoch", "3"}});
}

void write_records(const std::filesystem::path& folder) {
  using enum data::compression;
  for (const auto& [name, kind] : {std::pair("plain", none), {"GZIP", gzip}, {"ZLIB", zlib}}) {
    data::record_writer records(folder / name, kind);
    for (int i = 0; i < 10000; ++i) {
      records.write(data::example()
                        .set("m", m<float>())
                        .set("i", -i)
                        .set("words", std::vector<std::string>{"a", ""})
                        .set("none", tensor<float, 0>()));
    }
  }
}

void write_summaries(const std::filesystem::path& folder) {
  const weft::summary::writer board(folder / "board");
  for (int step = 0; step < 3; ++step) board.scalar("train/löss", 1.5 - step, step * 10);
  board.histogram("weights", m<float>(), 7, 5);
  board.histogram("constant", tensor<float, 2>{4, 4}, 7);
  board.image("grey", m<std::uint8_t>(), 8);
  board.image("batch", tensor<float, 2, 1, 1, 3>{{{{0, 0.5, 1}}}, {{{-1, 0.2F, 2}}}}, 9);
}

}  // namespace

extern "C" void write_files(const char* folder) {
  write_arrays(folder);
  write_records(folder);
  write_summaries(folder);
}

// Adds 1 to the first element, and gives the tensor back.
extern "C" DLManagedTensor* pass_through(DLManagedTensor* managed) {
  auto imported = weft::from_dlpack<float, weft::dim<"rows", weft::up_to<100>>, 3>(managed);
  imported(0, 0) += 1;
  return weft::to_dlpack(std::move(imported));
}
