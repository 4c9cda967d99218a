// Image files. An image is [height, width, channels]; the channels are grey, grey and alpha, RGB, or RGBA.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>
#include <weft/data/detail/bmp.hpp>
#include <weft/data/detail/gif.hpp>
#include <weft/data/detail/jpeg.hpp>
#include <weft/data/detail/orientation.hpp>
#include <weft/data/detail/webp.hpp>
#include <weft/files/detail/atomic_file.hpp>
#include <weft/files/detail/input_file.hpp>
#include <weft/files/detail/png.hpp>
#include <weft/files/loading.hpp>

namespace weft {
namespace detail {

// By its first bytes, because a file's name often lies.
inline void require_image(std::string_view start, const origin& from) {
  refuse_pointer_file(start, from);
  for (const std::string_view signature : {jpeg_signature, png_signature, gif_signature, bmp_signature}) {
    if (start.starts_with(signature)) return;
  }
  from.require(is_webp(start), start.empty() ? "it is empty" : "it is not a JPEG, PNG, GIF, BMP or WebP");
}

// A stray video in a folder of pictures is refused without being read.
inline whole_file image_file(const std::filesystem::path& path, const char* operation) {
  const input_file file(path, operation);
  require_image(file.start(), file.from());
  return whole_file(file);
}

template <class Use> auto with_decoder(std::string_view bytes, const origin& from, Use use) {
  require_image(bytes, from);
  if (bytes.starts_with(jpeg_signature)) return use(jpeg_decoder(bytes, from));
  if (bytes.starts_with(png_signature)) return use(png_decoder(bytes, from));
  if (bytes.starts_with(gif_signature)) return use(gif_decoder(bytes, from));
  if (bytes.starts_with(bmp_signature)) return use(bmp_decoder(bytes, from));
  return use(webp_decoder(bytes, from));
}

template <class Sample, class Decoder> std::vector<Sample> raw_samples(Decoder& decoder) {
  std::vector<Sample> samples(decoder.header().samples(decoder.header().channels));
  decoder.decode_raw(reinterpret_cast<std::uint8_t*>(samples.data()));
  return samples;
}

template <class Decoder> void decode_as_stored(Decoder& decoder, std::uint8_t* pixels, int channels) {
  if constexpr (requires { decoder.decode(pixels, channels); }) {
    decoder.decode(pixels, channels);
  } else if (channels >= 3 && channels == decoder.header().channels) {
    decoder.decode_raw(pixels);
  } else {
    convert_channels(decoder.header(), raw_samples<std::uint8_t>(decoder).data(), pixels, channels);
  }
}

template <class Image> Image blank_image(const upright_view& upright, int channels, const origin& from) {
  const size_list sizes{upright.height, upright.width, channels};
  wanted_as<Image>().require({foreign_type_of(dtype_code<dtype_of<Image>>), sizes}, from);
  return uninitialized_with<Image>(sizes);
}

template <auto Height, auto Width, int Channels> auto decode_any_image(std::string_view bytes, const origin& from) {
  static_assert(Channels >= 1 && Channels <= 4, "weft: decode_image: there must be 1 to 4 channels");
  return with_decoder(bytes, from, [&](auto&& decoder) {
    const upright_view upright(decoder.header());
    auto image = blank_image<tensor<std::uint8_t, Height, Width, Channels>>(upright, Channels, from);
    std::vector<std::uint8_t> stored(upright.is_as_stored() ? 0 : image.size());
    decode_as_stored(decoder, stored.empty() ? image.data() : stored.data(), Channels);
    if (!stored.empty()) upright.copy(stored.data(), Channels, image.data(), Channels);
    return image;
  });
}

template <class T>
concept sample_element = element<T> && (std::same_as<T, std::uint8_t> || sizeof(T) >= 4);

template <class T, auto Height, auto Width, int Channels>
auto decode_any_raw_image(std::string_view bytes, const origin& from) {
  static_assert(Channels >= 1 && Channels <= 4, "weft: decode_raw_image: there must be 1 to 4 channels");
  return with_decoder(bytes, from, [&](auto&& decoder) {
    const image_header& header = decoder.header();
    const upright_view upright(header);
    const bool drops_alpha = header.channels % 2 == 0 && Channels == header.channels - 1;
    auto image =
        blank_image<tensor<T, Height, Width, Channels>>(upright, drops_alpha ? Channels : header.channels, from);
    if (header.has_16_bits) {
      const auto samples = raw_samples<std::uint16_t>(decoder);
      for (std::size_t i = 0; i < samples.size() && sizeof(T) == 1; ++i) {
        if (samples[i] > 255 && static_cast<int>(i % header.channels) < Channels)
          from.fail("it holds " + std::to_string(samples[i]) + ", which does not fit in uint8");
      }
      upright.copy(samples.data(), header.channels, image.data(), Channels);
    } else {
      upright.copy(raw_samples<std::uint8_t>(decoder).data(), header.channels, image.data(), Channels);
    }
    return image;
  });
}

template <class X>
concept encodable_image =
    concrete<X> && pixel_element<dtype_of<X>> && (shape_of<X>::rank == 2 || shape_of<X>::rank == 3 || any_invalid<X>);

template <class X> std::string png_of(const X& x, const origin& to) {
  const auto& image = in_memory(x);
  return png_of(inside::of(image).readable(), image.extent(0), image.extent(1),
                shape_of<X>::rank == 3 ? image.extent(2) : 1, to);
}

}  // namespace detail

namespace data {

// A JPEG, PNG, GIF, BMP or WebP, upright, as bytes in that many channels; of an animation, the first frame. One that is
// larger than the extents allow throws before it is decoded. `name` is for errors.
template <extent_argument auto Height, extent_argument auto Width, int Channels = 3, detail::byte_range Bytes>
auto decode_image(const Bytes& bytes, std::string name = {}) {
  return detail::decode_any_image<Height, Width, Channels>(detail::bytes_of(bytes), {"decode_image", std::move(name)});
}

template <extent_argument auto Height, extent_argument auto Width, int Channels = 3>
auto load_image(const std::filesystem::path& path) {
  const auto file = detail::image_file(path, "load_image");
  return detail::decode_any_image<Height, Width, Channels>(file.bytes(), file.from());
}

// The same with the file's own numbers, as masks and depth maps need: a palette's indices, or samples of 1 to 16 bits,
// unscaled. It must have that many channels, with or without its alpha. A number that does not fit in T throws.
template <detail::sample_element T, extent_argument auto Height, extent_argument auto Width, int Channels = 1,
          detail::byte_range Bytes>
auto decode_raw_image(const Bytes& bytes, std::string name = {}) {
  return detail::decode_any_raw_image<T, Height, Width, Channels>(detail::bytes_of(bytes),
                                                                  {"decode_raw_image", std::move(name)});
}

template <detail::sample_element T, extent_argument auto Height, extent_argument auto Width, int Channels = 1>
auto load_raw_image(const std::filesystem::path& path) {
  const auto file = detail::image_file(path, "load_raw_image");
  return detail::decode_any_raw_image<T, Height, Width, Channels>(file.bytes(), file.from());
}

// Bytes, or reals in [0, 1]. Without a third axis, the image is grey.
template <detail::encodable_image X> std::string encode_png(const X& image) {
  return detail::png_of(image, {"encode_png", {}});
}

template <detail::encodable_image X> void save_png(const std::filesystem::path& path, const X& image) {
  detail::atomic_file file(path, "save_png");
  file.append(detail::png_of(image, file.to()));
  file.commit();
}

}  // namespace data
}  // namespace weft
