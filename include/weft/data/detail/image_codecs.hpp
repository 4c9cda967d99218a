// Chooses an image's decoder, and moves pixels between the codecs and tensors.
#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>
#include <weft/data/detail/bmp.hpp>
#include <weft/data/detail/gif.hpp>
#include <weft/data/detail/jpeg.hpp>
#include <weft/data/detail/orientation.hpp>
#include <weft/data/detail/webp.hpp>
#include <weft/files/detail/input_file.hpp>
#include <weft/files/detail/loading.hpp>
#include <weft/files/detail/png.hpp>

namespace weft::detail {

// The format is told by the first bytes, because a file's name is often wrong.
inline void require_image(std::string_view start, const origin& from) {
  reject_lfs_pointer(start, from);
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

template <class Image> Image allocate_checked_image(const upright_view& upright, int channels, const origin& from) {
  const size_list sizes{upright.height, upright.width, channels};
  expected_array_for<Image>().require({foreign_type_of(dtype_code<dtype_of<Image>>), sizes}, from);
  return uninitialized_with<Image>(sizes);
}

// A few bytes of a file can claim any size, and only a bound keeps a decoder from allocating it.
template <auto... Extents> inline constexpr bool have_bounds = ((bound_for<Extents> != no_bound) && ...);

template <auto Height, auto Width, int Channels> auto decode_any_image(std::string_view bytes, const origin& from) {
  static_assert(Channels >= 1 && Channels <= 4, "weft: decode_image: there must be 1 to 4 channels");
  static_assert(have_bounds<Height, Width>,
                "weft: decode_image: the height and the width need bounds; use dims with up_to");
  return with_decoder(bytes, from, [&](auto&& decoder) {
    const upright_view upright(decoder.header());
    auto image = allocate_checked_image<tensor<std::uint8_t, Height, Width, Channels>>(upright, Channels, from);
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
  static_assert(have_bounds<Height, Width>,
                "weft: decode_raw_image: the height and the width need bounds; use dims with up_to");
  return with_decoder(bytes, from, [&](auto&& decoder) {
    const image_header& header = decoder.header();
    const upright_view upright(header);
    const bool drops_alpha = header.channels % 2 == 0 && Channels == header.channels - 1;
    auto image = allocate_checked_image<tensor<T, Height, Width, Channels>>(
        upright, drops_alpha ? Channels : header.channels, from);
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
  return png_of(private_access::of(image).readable(), image.extent(0), image.extent(1),
                shape_of<X>::rank == 3 ? image.extent(2) : 1, to);
}

}  // namespace weft::detail
