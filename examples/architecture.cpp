// The expression that docs/architecture.md follows from its type to its loop.
#include <iostream>
#include <weft/weft.hpp>

constexpr auto batch = weft::dim<"batch", weft::up_to<64>>;
constexpr auto x = weft::placeholder<"x", float, batch, 10>;
constexpr auto y = weft::exp(x - weft::reduce_max<weft::keepdims, 1>(x));

int main() { std::cout << weft::explain(y); }
