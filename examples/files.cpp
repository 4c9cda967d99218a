// The code of docs/files.md and docs/data.md. It works in the folder that it is given.
#include <cstdint>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <vector>
#include <weft/data.hpp>
#include <weft/io.hpp>
#include <weft/summary.hpp>

namespace data = weft::data;
namespace io = weft::io;
using weft::scope;

namespace {

constexpr auto batch = weft::dim<"batch", weft::up_to<32>>;
constexpr auto images = weft::placeholder<"images", float, batch, 24, 24, 3>;
constexpr auto labels = weft::placeholder<"labels", std::int32_t, batch>;
constexpr auto logits = weft::layers::dense<2>(scope<"head">, weft::reduce_mean<1, 2>(images));
constexpr auto loss = weft::reduce_mean(weft::nn::sparse_softmax_cross_entropy_with_logits(labels, logits));
constexpr auto step = weft::train::sgd(weft::constant<0.5>).minimize(loss);

void write_dark_and_light_images() {
  data::record_writer records("train-0.tfrecord", data::compression::gzip);
  weft::tensor<std::uint8_t, 40, 48, 3> image;
  for (int i = 0; i < 100; ++i) {
    std::fill(image.begin(), image.end(), i % 2 * 255);
    records.write(data::example().set("image", data::encode_png(image)).set("label", i % 2));
  }
  records.close();
}

float train(weft::session<>& session) {
  // [pipeline]
  const auto prepare = [](const data::example& record, data::random& random) {
    constexpr auto height = weft::dim<"height", weft::up_to<4096>>;
    constexpr auto width = weft::dim<"width", weft::up_to<4096>>;
    const auto photo = data::decode_image<height, width, 3>(record.bytes("image"), record.source());
    const auto part = data::random_crop<24, 24>(data::resize<32, 32>(photo), random);
    return std::pair(data::random_flip_left_right(part, random) / 255, record.get<std::int32_t>("label"));
  };
  const auto batches = data::examples("train-*.tfrecord")
                           .shuffle(1000)
                           .map(prepare, {.threads = 2})
                           .batch<batch>()
                           .repeat(10)
                           .prefetch();

  const weft::summary::writer board("runs/first");
  float latest = 0;
  for (int number = 0; const auto& [x, y] : batches) {
    latest = std::get<0>(session.run(weft::fetch(loss, step), images = x, labels = y));
    board.scalar("loss", latest, number++);
  }
  // [pipeline]
  return latest;
}

bool restores(weft::session<>& session) {
  // [checkpoint]
  io::save(session, "model.safetensors", {{"epoch", "10"}});

  weft::session later;
  io::metadata notes = io::restore(later, "model.safetensors");
  // [checkpoint]

  const auto [kernel, bias] = later.run(weft::variables(logits));
  io::save_safetensors("theirs.safetensors", {{"fc.weight", weft::transpose(kernel)}, {"fc.bias", bias}});
  // [foreign]
  io::restore(later, weft::variables(logits), "theirs.safetensors", [](const std::string& name) {
    return name == "head/kernel" ? io::source{"fc.weight", true} : io::source{"fc.bias"};
  });
  // [foreign]
  const auto saved_value = std::get<0>(session.run(weft::variables(logits)));
  return notes["epoch"] == "10" && std::ranges::equal(saved_value, std::get<0>(later.run(weft::variables(logits))));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) return std::fputs("usage: files folder\n", stderr), 2;
  std::filesystem::create_directories(argv[1]);
  std::filesystem::current_path(argv[1]);
  write_dark_and_light_images();
  weft::session session;
  session.run(weft::global_variables_initializer(step));
  return train(session) < 0.2F && restores(session) ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
