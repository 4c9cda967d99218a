// Images and sound, against TensorFlow, Pillow and libsndfile.
#include <set>
#include <weft/data.hpp>
#include <weft/io.hpp>

#include "support/files.hpp"

using namespace std::string_literals;
using weft::tensor;
namespace data = weft::data;

namespace {

// Of x's type and shape.
template <class T, auto... E>
values expected(const tensor<T, E...>& x, const std::string& name, const std::filesystem::path& archive) {
  const auto recorded = weft::io::load_npz<T, E...>(archive, name);
  CHECK(recorded.extent(0) == x.extent(0));
  return flat(recorded);
}

void check(const auto& x, const std::string& name, double error = 0,
           const std::filesystem::path& archive = fixture("expected.npz")) {
  CAPTURE(name);
  const values actual = flat(x), recorded = expected(x, name, archive);
  REQUIRE(actual.items.size() == recorded.items.size());
  double largest = 0;
  for (std::size_t i = 0; i < actual.items.size(); ++i) {
    if (const double difference = std::abs(actual.items[i] - recorded.items[i]);
        !(difference <= largest) && !std::isnan(largest))
      largest = difference;
  }
  CHECK(largest <= error);
}

auto picture() { return data::load_image<rows, columns>(fixture("RGB.png")); }

std::filesystem::path image_file(const std::string& name) {
  return std::filesystem::path(FILES_FOLDER) / "images" / name;
}

}  // namespace

TEST_CASE("every kind of PNG, as grey, RGB and RGBA") {
  for (const std::string kind : {"RGB", "RGBA", "L", "LA", "1", "deep", "palette", "interlaced"}) {
    const std::string name = kind + ".png";
    check(data::load_image<9, 13, 1>(fixture(name)), name + "/1");
    check(data::load_image<9, 13, 3>(fixture(name)), name + "/3");
    check(data::load_image<9, 13, 4>(fixture(name)), name + "/4");
  }
  check(data::decode_image<rows, columns>(data::encode_png(picture())), "image");
}

TEST_CASE("every kind of JPEG") {
  for (const std::string kind : {"RGB", "L", "CMYK", "progressive"})
    check(data::load_image<9, 13>(fixture(kind + ".jpg")), kind + ".jpg/3", 1);
  check(data::load_image<9, 13, 1>(fixture("RGB.jpg")), "RGB.jpg/1", 1);
  const auto opaque = data::load_image<9, 13, 4>(fixture("RGB.jpg"));
  CHECK((opaque(8, 12, 3) == 255 && opaque(8, 12, 2) == data::load_image<9, 13>(fixture("RGB.jpg"))(8, 12, 2)));
  const std::string untidy = with_replaced(contents_of(fixture("RGB.jpg")), "\xff\xdb", "\0\0\xff\xdb"s) + "trailer";
  check(data::decode_image<9, 13>(untidy), "RGB.jpg/3", 1);
}

TEST_CASE("BMP, GIF, WebP and every orientation, as Pillow has them") {
  const auto archive = image_file("expected.npz");
  const auto arrays = weft::io::list_npz(archive);
  CHECK(arrays.size() > 100);
  for (const auto& array : arrays) {
    const std::size_t slash = array.name.find('/');
    const auto path = image_file(array.name.substr(0, slash));
    const std::string form = array.name.substr(slash + 1);
    const double error = path.extension() == ".jpg" ? 1 : 0;
    if (form == "LA") check(data::load_image<rows, columns, 2>(path), array.name, 1, archive);
    if (form == "RGB") check(data::load_image<rows, columns>(path), array.name, error, archive);
    if (form == "RGBA") check(data::load_image<rows, columns, 4>(path), array.name, error, archive);
    if (form == "raw") check(data::load_raw_image<std::int32_t, rows, columns>(path), array.name, 0, archive);
    if (form == "raw3") check(data::load_raw_image<float, rows, columns, 3>(path), array.name, 0, archive);
  }
}

TEST_CASE("bounds apply to the upright picture, and damaged EXIF leaves it as stored") {
  const std::string turned = contents_of(image_file("turn6.jpg"));
  CHECK_FAILS((data::decode_image<9, 13>(turned)), "it is uint8[13, 9, 3]");
  const auto height_of = [](const std::string& bytes) { return data::decode_image<rows, columns>(bytes).extent(0); };
  CHECK(height_of(with_replaced(turned, "\xff\xe1", "\xff\xe1\0\5xmp\xff\xe1"s)) == 13);
  CHECK(height_of(with_replaced(turned, "MM\0*"s, "XX\0*"s)) == 9);
  CHECK(height_of(with_replaced(turned, "*\0\0\0\x08"s, "*\xff\xff\xff\xff")) == 9);
  CHECK(height_of(with_replaced(turned, "\0\0\0\1\0\6"s, "\0\0\0\1\0\x09"s)) == 9);
  CHECK(height_of(with_replaced(contents_of(image_file("turn6.png")), "\0\0\0\1\0\6"s, "\0\0\0\1\0\7"s)) == 9);
}

TEST_CASE("a file's own numbers are given exactly, or not at all") {
  CHECK_FAILS((data::load_raw_image<std::uint8_t, rows, columns>(image_file("deep.png"))), "does not fit in uint8");
  CHECK(data::load_raw_image<std::uint8_t, rows, columns>(image_file("shallow.png"))(0, 12, 0) == 12);
  CHECK_FAILS((data::load_raw_image<std::int32_t, rows, columns>(fixture("RGB.png"))),
              "RGB.png: it is int32[9, 13, 3]");
}

TEST_CASE("an image that is cut short, too large or of another format") {
  const auto decode = [](const std::string& bytes) { return data::decode_image<rows, columns>(bytes, "photo"); };
  for (const auto& path :
       {image_file("turn6.jpg"), fixture("progressive.jpg"), fixture("RGB.png"), image_file("RGB.bmp"),
        image_file("runs4.bmp"), image_file("transparent.gif"), image_file("lossy.webp")}) {
    const std::string whole = contents_of(path);
    for (std::size_t size = 0; size + 4 < whole.size(); ++size)
      CHECK_FAILS(decode(whole.substr(0, size)), "photo: it is");
  }
  CHECK_FAILS(decode(with_replaced(contents_of(fixture("RGB.jpg")), "\0\x09\0\x0d"s, "\xf0\0\xf0\0"s)),
              "cannot hold an image");
  CHECK_FAILS((data::load_image<weft::dim<"low", weft::up_to<8>>, 13>(fixture("RGB.jpg"))),
              "RGB.jpg: it is uint8[9, 13, 3]");
  CHECK_FAILS(
      decode(with_replaced(contents_of(image_file("RGB.bmp")), "\x0d\0\0\0\x09\0\0\0"s, "\xff\xff\xff\x7f\0\0\0\x80"s)),
      "cannot hold an image");
  CHECK_FAILS(decode(with_replaced(contents_of(image_file("transparent.gif")), "\x0d\0\x09\0"s, "\xff\xff\xff\xff")),
              "photo: it is uint8[65535, 65535, 3]");
  CHECK_FAILS(decode(with_replaced(contents_of(image_file("turn6.png")), "PLTE", "tEXt").replace(33, 1, "\x70")),
              "photo: it is cut short: a chunk needs 1879");
  CHECK_FAILS(decode("II*"), "it is not a JPEG, PNG, GIF, BMP or WebP");
}

TEST_CASE("crops, flips and resizes") {
  const auto image = picture();
  check(data::crop<4, 8>(image, 2, 5), "crop");
  check(data::crop<rows, columns>(image, 2, 5, 4, 8), "crop");
  check(data::resize_with_crop_or_pad<12, 8>(image), "crop_or_pad");
  check(data::flip_left_right(image), "left_right");
  check(data::flip_up_down(image), "up_down");
  using enum data::interpolation;
  for (const bool antialias : {false, true}) {
    const std::string ending = antialias ? "/1" : "/0";
    check(data::resize<4, 17>(image, {bilinear, antialias}), "bilinear" + ending, 1e-3);
    check(data::resize<rows, columns>(image, 4, 17, {nearest, antialias}), "nearest" + ending);
    check(data::resize<4, 17>(image, {bicubic, antialias}), "bicubic" + ending,
          antialias ? 1e-3 : 0.3);  // its table is coarse
  }
  CHECK_FAILS((data::crop<4, 8>(image, 2, 6)), "a box of [4, 8] at [2, 6] is not inside an image of [9, 13, 3]");

  data::random random(1);
  const auto numbered = counting(tensor<float, 3, 4, 1>());
  std::set<float> corners, firsts;
  for (int i = 0; i < 200; ++i) {
    corners.insert(data::random_crop<2, 2>(numbered, random)(0, 0, 0));
    firsts.insert(data::random_flip_up_down(data::random_flip_left_right(numbered, random), random)(0, 0, 0));
  }
  CHECK(corners == std::set<float>{0, 1, 2, 4, 5, 6});
  CHECK(firsts == std::set<float>{0, 3, 8, 11});
  CHECK_FAILS((data::random_crop<4, 4>(numbered, random)), "is not inside");
}

TEST_CASE("colours") {
  const auto adjust = [](const auto& image, const std::string& kind, double error) {
    check(data::adjust_brightness(image, 0.2), "brightness/" + kind, error);
    check(data::adjust_contrast(image, 1.5), "contrast/" + kind, error);
    check(data::adjust_saturation(image, 1.7), "saturation/" + kind, error);
    check(data::adjust_hue(image, -0.3), "hue/" + kind, error);
  };
  const auto floats = weft::eval(weft::cast<float>(picture()) / 255);
  adjust(picture(), "bytes", 1);
  adjust(floats, "floats", 2e-6);
  data::random random(1);
  CHECK(flat(data::distort_color(floats, random, {0, 0, 0, 0})) == flat(floats).within(2e-6));
  const auto distorted = data::distort_color(floats, random);
  CHECK(flat(distorted) != flat(floats).within(0.01));
  CHECK((std::ranges::min(distorted) >= 0 && std::ranges::max(distorted) <= 1));
}

TEST_CASE("a saved WAV file has libsndfile's format and samples") {
  const scratch_folder folder;
  const auto [samples, rate] = data::load_wav<rows, 2>(fixture("FLOAT.wav"));
  data::save_wav(folder / "a.wav", samples, rate);
  const std::string ours = contents_of(folder / "a.wav"), theirs = contents_of(fixture("FLOAT.wav"));
  CHECK(ours.substr(20, 16) == theirs.substr(20, 16));
  CHECK(ours.substr(ours.find("data")) == theirs.substr(theirs.find("data")));
  CHECK(flat(data::load_wav<rows, 2>(folder / "a.wav").samples).items == flat(samples).items);
  CHECK_FAILS(data::save_wav(folder / "a.wav", samples, 0), "the sample rate must be positive");
  CHECK_FAILS(data::save_wav(folder / "a.wav", tensor<float, 3, 0>(), 8000), "from 1 to 16,383 channels");
  CHECK(contents_of(folder / "a.wav") == ours);
}

TEST_CASE("every kind of WAV") {
  for (const std::string kind :
       {"PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ALAW", "ULAW", "WAVEX", "RF64"}) {
    const auto [samples, rate] = data::load_wav<rows, 2>(fixture(kind + ".wav"));
    check(samples, kind + ".wav");
    CHECK(rate == 8000);
  }
  const std::string plain = contents_of(fixture("PCM_16.wav"));
  const auto decode = [](const std::string& bytes) { return data::decode_wav<rows, columns>(bytes, "clip").samples; };
  check(decode(with_replaced(plain, "data", "LIST\3\0\0\0abc\0data"s) + "id3 "), "PCM_16.wav");
  check(decode(with_replaced(plain, "data\xa4\0\0\0"s, "data\xff\xff\xff\xff")), "PCM_16.wav");
  CHECK_FAILS(decode(plain.substr(0, 100)), "clip: it is cut short: the sound needs 164 bytes");
  CHECK_FAILS(decode(with_replaced(plain, "\1\0\2\0"s, "\x55\0\2\0"s)), "its encoding 85");
  CHECK_FAILS((data::decode_wav<rows, 1>(plain)), "it is float32[41, 2]");
}

TEST_CASE("spectra") {
  const auto sound = data::load_wav<rows, 1>(fixture("mono.wav")).samples;
  check(data::stft<400, 160>(sound), "stft", 1e-4);
  check(data::stft<33, 100, 77>(weft::tensor_view<const float, 800>(sound.data())), "odd_stft", 1e-4);
  check(data::log_mel<400, 160, 20>(sound, {.lower_hertz = 80, .upper_hertz = 7600}), "log_mel", 1e-4);
  const auto parts = data::stft<400, 160>(sound);
  CHECK(data::spectrogram<400, 160>(sound)(2, 9) == doctest::Approx(std::hypot(parts(2, 9, 0), parts(2, 9, 1))));
  CHECK(data::stft<400, 160>(tensor<float, rows, 1>(399)).extent(0) == 0);
  CHECK_FAILS((data::log_mel<400, 160, 20>(sound, {.upper_hertz = 9000})), "sample_rate / 2");
}
