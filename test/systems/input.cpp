#include <numbers>

#include "data_folder.hpp"
#include "systems/input/guarded.hpp"
#include "systems/input/towers.hpp"
#include "systems/vision/softmax_regression.hpp"
#include "twins.hpp"

using namespace systems;
using namespace leaves;

// The labels of the first five examples on two towers, each followed by its image's first level.
static values on_two_towers(const auto& examples) {
  constexpr auto images = placeholder<"images", std::uint8_t, 5, 32, 32, 3>;
  constexpr auto first_levels = [](auto tower) {
    return round((strided_slice<whole, 16, 16, 0>(tower) + 1_k) * 127.5_k);
  };
  constexpr auto pairs = map_structure(
      [=](auto labels, auto tower) { return reshape<-1>(stack<1>(cast<float>(labels), first_levels(tower))); },
      dealt_out<2>(i<5>), dealt_out<2>(centered(images)));
  const auto [pixels, labels] = *examples.template batch<5>(data::drop_remainder).begin();
  return flat(session().run(concat<0>(pairs), images = pixels, i<5> = cast<std::int32_t>(labels)));
}

TEST_CASE("tower_sharding") {
  CHECK(on_two_towers(fake_images<32>(5, 3)) == values{0, 0, 2, 2, 1, 4, 1, 1, 0, 3});

  const scratch_folder folder;
  std::string cifar;
  data::record_writer records(folder / "imagenet");
  for (char number = 0; number < 9; ++number) {
    cifar += static_cast<char>(number % 3) + std::string(3072, static_cast<char>(10 * number));
    tensor<std::uint8_t, 40, 20, 3> photo;
    std::ranges::fill(photo, 20 * number);
    records.write(data::example().set("image/encoded", data::encode_png(photo)).set("image/class/label", 100 + number));
  }
  records.close();
  const std::string files = folder.write("cifar", cifar);
  CHECK(on_two_towers(data::cifar10(files)) == values{0, 0, 2, 20, 1, 40, 1, 10, 0, 30});
  CHECK(on_two_towers(long_tailed_cifar(files, 3, 0.45)) == values{0, 0, 2, 20, 0, 60, 1, 10, 0, 30});
  CHECK(on_two_towers(imagenet<32>(folder / "imagenet")) == values{100, 0, 102, 40, 104, 80, 101, 20, 103, 60});

  constexpr auto moment = [](auto first) { return reshape<2, 1>(range<0, 6, 3>() + first); };
  CHECK(flat(session().run(grasp_features(moment(1_k), moment(2_k), moment(3_k)))) == values{1, 2, 3, 4, 5, 6});
}

// The same steps in float64. It gives the last batch's loss.
static double plain_softmax_regression(const std::uint8_t* pixels, const std::uint8_t* labels) {
  constexpr int inputs = 784 + 1, batch = 200;
  std::vector<double> weights(inputs * 10), slopes;
  double loss = 0;
  for (int step = 0; step < 101; ++step) {
    loss = 0, slopes.assign(weights.size(), 0);
    for (int row = 0; row < batch; ++row, pixels += 784, ++labels) {
      double scores[10]{}, total = 0;
      const auto for_each_input = [&](double* table, auto use) {
        for (int at = 0; at < inputs; ++at) {
          if (const double level = at == 784 ? 1 : pixels[at] / 255.0; level != 0) use(table + 10 * at, level);
        }
      };
      for_each_input(weights.data(), [&](const double* weight_row, double level) {
        for (int c = 0; c < 10; ++c) scores[c] += level * weight_row[c];
      });
      for (double& score : scores) total += score = std::exp(score);
      loss -= std::log(scores[*labels] / total) / batch;
      scores[*labels] -= total;
      for_each_input(slopes.data(), [&](double* weight_row, double level) {
        for (int c = 0; c < 10; ++c) weight_row[c] += level * scores[c] / total;
      });
    }
    for (std::size_t at = 0; at < weights.size(); ++at) weights[at] -= 0.1 * slopes[at] / batch;
  }
  return loss;
}

TEST_CASE("mnist_softmax_regression") {
  const std::filesystem::path folder = data_folder;
  const auto images = data::load_idx<std::uint8_t, 60000, 28, 28>(folder / "train-images-idx3-ubyte");
  const auto labels = data::load_idx<std::uint8_t, 60000>(folder / "train-labels-idx1-ubyte");
  session<> model;
  const float loss = softmax_regression::fit(model, data::from_tensor_slices(images, labels));
  CHECK(values{loss} == values{plain_softmax_regression(images.data(), labels.data())}.within(1e-4));
  CHECK(loss < 1);
}

// A tenth of a second of a tone, in 16 bits.
static std::string wav_of(double hertz, std::int32_t rate) {
  const auto bytes = [](auto number) { return std::string(reinterpret_cast<const char*>(&number), sizeof number); };
  std::string samples;
  for (int at = 0; at < rate / 10; ++at)
    samples += bytes(static_cast<std::int16_t>(9000 * std::sin(2 * std::numbers::pi * hertz * at / rate)));
  return "RIFF" + bytes(36 + rate / 5) + "WAVEfmt " + bytes(16) + bytes(0x10001) + bytes(rate) + bytes(2 * rate) +
         bytes(0x100002) + "data" + bytes(rate / 5) + samples;
}

TEST_CASE("guarded_utilities") {
  constexpr auto padded = padded_rows<3>(tapped(scope<"tap">, x<2, 1>));
  auto session = initialized(padded);
  CHECK(flat(session.run(padded, x<2, 1> = tensor<float, 2, 1>{{4}, {5}})) == values{4, 5, 0});
  CHECK(flat(session.run(std::get<0>(local_variables(padded)))) == values{4, 5});
  CHECK_FAILS(session.run(padded_rows<3>(y<n>), y<n> = tensor<float, n>(4)), "too many rows");

  const auto flattened =
      session.run(flattened_inside(z<2, n, m, 1>), z<2, n, m, 1> = counting(tensor<float, 2, n, m, 1>(2, 3)));
  CHECK(flattened.extent(1) == 6);
  CHECK(flattened(1, 4, 0) == 10);

  const scratch_folder folder;
  const auto mel = [](double hertz) { return 1127 * std::log(1 + hertz / 700); };
  for (const int band : {3, 11, 17}) {
    const double centre = 700 * std::expm1((mel(100) + (mel(7000) - mel(100)) * (band + 1) / 21) / 1127);
    CHECK(flat(argmax<1>(speech_features<20>(folder.write("tone.wav", wav_of(centre, 16000))))) ==
          all_equal_to(band, 8));
  }
  CHECK_THROWS_WITH(speech_features<20>(folder.write("slow.wav", wav_of(440, 8000))),
                    doctest::Contains("its sample rate is 8000"));
}
