/// @file
/// TensorFlow's `tf.train.Example`, and tensors from raw bytes.
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <vector>
#include <weft/data/detail/features.hpp>
#include <weft/files/detail/loading.hpp>

namespace weft {
namespace detail {

// Not in load_flat, which Clang compiles after it has forgotten the user's line.
template <class Shape> constexpr WEFT_DETAIL_AT_ONCE require_flat() {
  static_assert(layout<Shape>::run_time_axes <= 1, "weft: example: a flat list can give only one run-time extent");
}

// Loads a flat list of elements as a tensor. Their number gives its run-time extent, if it has one.
template <class Tensor>
Tensor load_flat(foreign_type type, std::string_view bytes, const origin& from, io::rounding narrowing) {
  using shape_t = shape_of<Tensor>;
  foreign_array array{.type = type, .sizes = sizes_of(value_of<shape_t>), .data = bytes.data()};
  for (int axis = 0; axis < shape_t::rank; ++axis) {
    if (is_static(value_of<shape_t>.axes[axis])) continue;
    array.sizes[axis] = 1;
    array.sizes[axis] = static_cast<index_t>(bytes.size() / max<std::size_t>(array.bytes(), 1));
  }
  if (array.bytes() != bytes.size()) {
    const auto width = static_cast<std::size_t>(type.bytes);
    from.fail((bytes.size() % width == 0 ? "its " + std::to_string(bytes.size() / width) + " values"
                                         : "its " + std::to_string(bytes.size()) + " bytes") +
              " do not fill " + type.name() + to_text(value_of<shape_t>));
  }
  return load_as<Tensor>(array, from, narrowing);
}

}  // namespace detail

namespace data {

/// Reads little-endian elements, as NumPy's `tobytes` gives them.
/// @tparam T the element type
/// @tparam Extents the shape. The number of elements gives its run-time extent, if it has one.
/// @param bytes a string, or a contiguous range of bytes
/// @param name where they came from, for errors
/// @return `tensor<T, Extents...>`
/// @refuses more than one run-time extent
/// @throws weft::error if the bytes do not fill the shape
template <element T, extent_argument auto... Extents, detail::byte_range Bytes>
auto decode_raw(const Bytes& bytes, std::string name = {}) {
  detail::require_flat<shape_of<tensor<T, Extents...>>>();
  return detail::load_flat<tensor<T, Extents...>>(detail::foreign_type_of(detail::dtype_code<T>),
                                                  detail::bytes_of(bytes), {"decode_raw", std::move(name)},
                                                  io::rounding::refused);
}

/// A `tf.train.Example`: named lists of byte strings, floats or integers.
class example {
 public:
  /// Reads the wire format.
  /// @param bytes one serialized message
  /// @param source where it came from, for errors
  /// @throws weft::error if it is not a `tf.train.Example`
  static example parse(std::string_view bytes, std::string source = {}) {
    example parsed;
    parsed.from_.name = std::move(source);
    parsed.features_ = detail::parse_features(bytes, parsed.from_);
    return parsed;
  }

  /// The wire format, which `parse` reads.
  [[nodiscard]] std::string serialized() const { return detail::serialize_features(features_); }

  /// Its file and record. Pass it to a decoder as the name for errors.
  [[nodiscard]] const std::string& source() const { return from_.name; }

  /// Whether there is a list of this name.
  [[nodiscard]] bool has(std::string_view name) const { return features_.contains(name); }

  /// Reads a list of floats, for a floating-point `T`, or else of integers.
  /// @tparam T the element type
  /// @tparam Extents the shape. The number of elements gives its run-time extent, if it has one.
  /// @param name the list's name
  /// @param narrowing `io::rounded` lets floating-point numbers be narrowed
  /// @return `tensor<T, Extents...>`
  /// @refuses more than one run-time extent
  /// @throws weft::error if the list is missing, is of another kind, or does not fit
  template <element T, extent_argument auto... Extents>
  [[nodiscard]] auto get(std::string_view name, io::rounding narrowing = io::rounding::refused) const {
    detail::require_flat<shape_of<tensor<T, Extents...>>>();
    using stored = std::conditional_t<detail::floating_element<T>, float, std::int64_t>;
    const std::vector<stored>& values = list<stored>(name);
    if constexpr (std::same_as<T, bool>) {
      const auto numbers = get<std::int64_t, Extents...>(name);
      auto truths =
          detail::private_access::uninitialized<tensor<bool, Extents...>>(detail::private_access::of(numbers).sizes);
      std::copy(numbers.begin(), numbers.end(), truths.begin());
      return truths;
    } else {
      return detail::load_flat<tensor<T, Extents...>>(detail::foreign_type_of(detail::dtype_code<stored>),
                                                      detail::bytes_at(values.data(), values.size() * sizeof(stored)),
                                                      origin_of(name), narrowing);
    }
  }

  /// A list of byte strings.
  /// @param name the list's name
  /// @throws weft::error if the list is missing, or holds numbers
  [[nodiscard]] const std::vector<std::string>& strings(std::string_view name) const { return list<std::string>(name); }

  /// The only byte string of a list.
  /// @param name the list's name
  /// @throws weft::error unless the list exists and holds one string
  [[nodiscard]] const std::string& bytes(std::string_view name) const {
    const std::vector<std::string>& all = strings(name);
    if (all.size() != 1) origin_of(name).fail("it has " + std::to_string(all.size()) + " strings, and one is wanted");
    return all[0];
  }

  /// Sets a list of byte strings, and gives `*this`.
  example& set(std::string name, std::vector<std::string> values) {
    features_[std::move(name)] = std::move(values);
    return *this;
  }

  /// Sets a list of one byte string.
  example& set(std::string name, std::string_view value) {
    return set(std::move(name), std::vector{std::string(value)});
  }

  /// Sets a list of one number. The format has only float32 and int64, so a double is rounded.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  example& set(std::string name, Number value) {
    return set_numbers(std::move(name), &value, 1);
  }

  /// Sets a list of a tensor's elements, in row-major order, as float32 or int64.
  template <concrete X> example& set(std::string name, const X& values) {
    const auto& stored = detail::in_memory(values);
    return set_numbers(std::move(name), detail::private_access::of(stored).readable(), stored.size());
  }

 private:
  template <class T> example& set_numbers(std::string name, const T* first, std::size_t count) {
    using stored = std::conditional_t<detail::floating_element<T>, float, std::int64_t>;
    features_[std::move(name)] = std::vector<stored>(first, first + count);
    return *this;
  }

  [[nodiscard]] detail::origin origin_of(std::string_view name) const {
    return {from_.operation, from_.name + (from_.name.empty() ? "" : ": ") + detail::in_quotes(name)};
  }

  template <class T> [[nodiscard]] const std::vector<T>& list(std::string_view name) const {
    const auto entry = features_.find(name);
    if (entry == features_.end())
      from_.fail("it has no " + detail::in_quotes(name) + "; it has " + detail::some_keys(features_));
    if (const auto* values = std::get_if<std::vector<T>>(&entry->second)) return *values;
    static const std::vector<T> nothing;
    if (entry->second.index() == 0) return nothing;
    constexpr const char* kinds[] = {"", "strings", "floats", "integers"};
    origin_of(name).fail(std::string("it holds ") + kinds[entry->second.index()] + ", and not " +
                         kinds[detail::feature(nothing).index()]);
  }

  detail::origin from_{"example", {}};
  detail::feature_map features_;
};

}  // namespace data
}  // namespace weft
