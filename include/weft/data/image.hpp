// Image files. An image is [height, width, channels]; the channels are grey, grey and alpha, RGB, or RGBA.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <weft/data/jpeg.hpp>
#include <weft/files/atomic_file.hpp>
#include <weft/files/input_file.hpp>
#include <weft/files/loading.hpp>
#include <weft/files/png.hpp>

namespace weft {
namespace detail {

template <class Image, class Decoder> Image decode_with(std::string_view bytes, int channels, const origin& from) {
  Decoder decoder(bytes, channels, from);
  wanted_as<Image>().require({foreign_type_of(dtype::uint8), decoder.sizes()}, from);
  auto image = uninitialized_with<Image>(decoder.sizes());
  decoder.decode(image.data());
  return image;
}

// By its contents, because a file's name often lies.
template <auto Height, auto Width, int Channels> auto decode_any_image(std::string_view bytes, const origin& from) {
  static_assert(Channels >= 1 && Channels <= 4, "weft: decode_image: there must be 1 to 4 channels");
  using image = tensor<std::uint8_t, Height, Width, Channels>;
  refuse_pointer_file(bytes, from);
  if (bytes.starts_with(png_signature)) return decode_with<image, png_decoder>(bytes, Channels, from);
  from.require(bytes.starts_with(jpeg_signature), bytes.empty() ? "it is empty" : "it is neither a JPEG nor a PNG");
  return decode_with<image, jpeg_decoder>(bytes, Channels, from);
}

template <class X>
concept encodable_image =
    concrete<X> && pixel_element<dtype_of<X>> && (shape_of<X>::rank == 2 || shape_of<X>::rank == 3);

template <class X> std::string png_of(const X& x, const origin& to) {
  const auto& image = in_memory(x);
  return png_of(inside::of(image).readable(), image.extent(0), image.extent(1),
                shape_of<X>::rank == 3 ? image.extent(2) : 1, to);
}

}  // namespace detail

namespace data {

// A JPEG or PNG, converted to that many channels. One that is larger than the extents allow throws before it is
// decoded. `name` is for errors.
template <extent_argument auto Height, extent_argument auto Width, int Channels = 3, detail::byte_range Bytes>
auto decode_image(const Bytes& bytes, std::string name = {}) {
  return detail::decode_any_image<Height, Width, Channels>(detail::bytes_of(bytes), {"decode_image", std::move(name)});
}

template <extent_argument auto Height, extent_argument auto Width, int Channels = 3>
auto load_image(const std::filesystem::path& path) {
  const detail::whole_file file(path, "load_image");
  return detail::decode_any_image<Height, Width, Channels>(file.bytes(), file.from());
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
