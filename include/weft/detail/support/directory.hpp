// Objects by a hash of their name. They never move. Each std::map would add a tenth of a second to every compilation.
#pragma once

#include <weft/detail/support/constexpr_vector.hpp>

namespace weft::detail {

template <class T> class directory {
 public:
  directory() = default;
  directory(const directory&) = delete;
  directory& operator=(const directory&) = delete;

  ~directory() {
    for (const entry& item : entries_) delete item.object;
  }

  [[nodiscard]] T* find(hash_t key) const {
    const int number = index_.find(key);
    return number == none ? nullptr : entries_[number].object;
  }

  // The object is made, as T(arguments...), only if the key is new.
  template <class... Arguments> T& obtain(hash_t key, Arguments&... arguments) {
    if (index_.find(key) == none) {
      entries_.push({key, nullptr});
      index_.insert(key);
    }
    T*& object = entries_[index_.find(key)].object;
    if (object == nullptr) object = new T(arguments...);
    return *object;
  }

  // visit(key, object), in order of arrival.
  template <class Visit> void for_each(Visit visit) const {
    for (const entry& item : entries_) {
      if (item.object != nullptr) visit(item.key, *item.object);
    }
  }

  void copy_from(const directory& other) {
    other.for_each([this](hash_t key, const T& object) { obtain(key) = object; });
  }

 private:
  struct entry {
    hash_t key;
    T* object;
  };

  bucket_index<61> index_;  // few buckets, since each variable has a directory
  constexpr_vector<entry> entries_;
};

}  // namespace weft::detail
