// Stands for a test, with planted mistakes. Its suffix keeps it out of the files that must have none.
#include <weft/sample.hpp>

#include <string>

namespace {

template <class T> auto reused(T text) {
  const T first = std::move(text);
  return first + text;  // finds bugprone-use-after-move
}

}  // namespace

int main() {
  const int* nothing = 0;  // finds modernize-use-nullptr
  return (nothing != nullptr) + code_of<signed char>(1) + (halved(3) > 1) + reused(std::string()).empty() +
         holder<std::string>{}.moved_twice().empty();
}
