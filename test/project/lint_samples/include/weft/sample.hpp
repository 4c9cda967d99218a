// Stands for a header of the library, with planted mistakes.
#pragma once

#include <utility>

inline int* plain_function() { return 0; }  // in the library's text, finds modernize-use-nullptr

// Only an instantiation shows these.
template <class T> int code_of(T character) {
  const int code = character;  // finds bugprone-signed-char-misuse
  return code;
}

template <class T> struct holder {
  T value;
  auto moved_twice() {
    T copy = value;
    const T first = std::move(copy);
    return first + copy;  // finds bugprone-use-after-move
  }
};

inline constexpr auto halved = [](auto n) { return 0.5 * (n / 2); };  // finds bugprone-integer-division
