// Each parser as a function of bytes, which may throw weft::error and nothing else.
#pragma once

#include <map>
#include <string>
#include <string_view>

struct parser {
  void (*parse)(std::string_view bytes);
  const char* seeds;  // a pattern for files under test/files/
};

const std::map<std::string, parser>& parsers();
