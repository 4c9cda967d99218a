#pragma once

#include <weft/weft.hpp>

inline constexpr auto total = weft::variable<"total", float, 100>(weft::zeros_initializer);
inline constexpr auto amounts = weft::placeholder<"amounts", float, 100>;
inline constexpr auto deposit = weft::assign_add(total, amounts);

inline int constructions = 0;  // of the global in wide.cpp

// In wide.cpp, which is built for wider instruction sets than baseline.cpp.
const char* instruction_set_elsewhere();
void deposit_elsewhere(weft::session<>& session, const weft::tensor<float, 100>& values);
weft::tensor<float, 100> one_two_three();
weft::function<void(weft::tensor<float, 100>)> depositor(weft::session<>& session);
