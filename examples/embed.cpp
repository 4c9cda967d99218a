// What ./run embed runs: writes a checkpoint as a header, for a static session.
#include <cstdio>
#include <exception>
#include <weft/io/embed.hpp>

int main(int count, char** arguments) try {
  if (count != 4) {
    std::fputs("usage: ./run embed checkpoint header.hpp name\n", stderr);
    return 2;
  }
  weft::io::embed(arguments[1], arguments[2], arguments[3]);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
