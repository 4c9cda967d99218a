// What a file of several arrays is given, and says of itself.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>
#include <weft/files/loading.hpp>

namespace weft {
namespace io {

// {"name", tensor}. It refers to a tensor or view that has a name, and keeps anything else.
class named_array {
 public:
  template <concrete X> named_array(std::string name, X&& x) : name_(std::move(name)) {
    if constexpr (detail::stored_tensor<X> && std::is_lvalue_reference_v<X>) {
      elements_ = detail::as_foreign(x);
    } else {
      const auto value = std::make_shared<detail::tensor_for<std::remove_cvref_t<X>>>(std::forward<X>(x));
      elements_ = detail::as_foreign(*value);
      keeper_ = value;
    }
  }

  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  friend detail::inside;

  std::string name_;
  detail::foreign_array elements_;
  std::shared_ptr<void> keeper_;
};

struct array_info {
  std::string name;
  std::string type;  // such as "float32"
  std::vector<std::int64_t> shape;

  bool operator==(const array_info&) const = default;
};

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
  const auto found = members.find(name);
  if (found == members.end()) file.fail("it has no " + in_quotes(name) + "; it has " + some_keys(members));
  return found->second;
}

}  // namespace detail
}  // namespace weft
