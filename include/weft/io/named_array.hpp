/// @file
/// The arguments and the listings of files that hold several arrays.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>
#include <weft/files/detail/loading.hpp>

namespace weft {
namespace io {

/// An array to save, written `{"name", x}`.
class named_array {
 public:
  /// Gives an array its name in the file.
  /// @param name the name
  /// @param x An lvalue tensor or view is referred to, and must outlast this object. Anything else is evaluated and
  ///   kept.
  template <concrete X> named_array(std::string name, X&& x) : name_(std::move(name)) {
    if constexpr (detail::stored_tensor<X> && std::is_lvalue_reference_v<X>) {
      elements_ = detail::as_foreign(x);
    } else {
      const auto value = std::make_shared<detail::tensor_for<std::remove_cvref_t<X>>>(std::forward<X>(x));
      elements_ = detail::as_foreign(*value);
      keeper_ = value;
    }
  }

  /// The name in the file.
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  friend detail::private_access;

  std::string name_;
  detail::foreign_array elements_;
  std::shared_ptr<void> keeper_;
};

/// What a file says of one of its arrays.
struct array_info {
  std::string name;                 ///< Its name in the file.
  std::string type;                 ///< Such as `"float32"`, or `"unsupported"` if it cannot be loaded.
  std::vector<std::int64_t> shape;  ///< Its size along each axis.

  /// Compares all three members.
  bool operator==(const array_info&) const = default;
};

/// The notes in a safetensors file or a checkpoint: UTF-8 keys and values.
using metadata = std::map<std::string, std::string>;

}  // namespace io

namespace detail {

inline void require_distinct_names(const std::vector<io::named_array>& arrays, const origin& to) {
  std::set<std::string> names;
  for (const io::named_array& array : arrays) {
    if (!names.insert(array.name()).second) to.fail("two arrays are named " + in_quotes(array.name()));
  }
}

inline origin member_of(const origin& file, std::string_view name) {
  return {file.operation, file.name + ": " + in_quotes(name)};
}

template <class Map> const auto& member_named(const Map& members, const std::string& name, const origin& file) {
  const auto member = members.find(name);
  if (member == members.end()) file.fail("it has no " + in_quotes(name) + "; it has " + some_keys(members));
  return member->second;
}

}  // namespace detail
}  // namespace weft
