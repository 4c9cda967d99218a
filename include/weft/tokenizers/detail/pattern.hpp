// Regular expressions, through Oniguruma, in whose dialect a tokenizer.json writes them.
#pragma once

/// @cond
// Its short names would collide with ICU's and with those of <regex.h>.
#ifndef ONIG_ESCAPE_UCHAR_COLLISION
#define ONIG_ESCAPE_UCHAR_COLLISION
#endif
#ifndef ONIG_ESCAPE_REGEX_T_COLLISION
#define ONIG_ESCAPE_REGEX_T_COLLISION
#endif
#define re_pattern_buffer onig_pattern_buffer
#define re_registers onig_registers
#include <oniguruma.h>
#undef re_pattern_buffer
#undef re_registers
/// @endcond

#include <climits>
#include <memory>
#include <mutex>
#include <new>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include <weft/tokenizers/detail/characters.hpp>

namespace weft::detail::tokenizing {

struct byte_range {
  std::size_t start, end;
};

// Copies share the compiled form, which several threads may search with at once.
class pattern {
 public:
  enum class syntax : bool { literal, regex };

  pattern(std::string source, syntax kind, origin from) : source_(std::move(source)), from_(std::move(from)) {
    static std::mutex compiling;  // Oniguruma fills global tables as it compiles
    const std::scoped_lock lock(compiling);
    OnigEncoding encoding = ONIG_ENCODING_UTF8;
    onig_initialize(&encoding, 1);
    OnigRegex compiled = nullptr;
    OnigErrorInfo place{};
    const int status = onig_new(&compiled, bytes_of(source_), bytes_of(source_) + source_.size(), ONIG_OPTION_NONE,
                                encoding, kind == syntax::regex ? ONIG_SYNTAX_ONIGURUMA : ONIG_SYNTAX_ASIS, &place);
    if (status != ONIG_NORMAL) fail("is not valid", status, &place);
    compiled_.reset(compiled, onig_free);
  }

  // From left to right, without overlaps. An empty match does not count where another match has just ended.
  [[nodiscard]] std::vector<byte_range> matches_in(const std::string& text) const {
    from_.require(text.size() <= INT_MAX, "the text is past the limit of 2 GiB");
    std::vector<byte_range> matches;
    if (text.empty()) return matches;
    const std::unique_ptr<OnigRegion, void (*)(OnigRegion*)> region(onig_region_new(),
                                                                    [](OnigRegion* r) { onig_region_free(r, 1); });
    const std::unique_ptr<OnigMatchParam, void (*)(OnigMatchParam*)> limits(onig_new_match_param(),
                                                                            onig_free_match_param);
    if (!region || !limits) throw std::bad_alloc();
    // The usual patterns go back a few times for each byte. One that runs away throws.
    const unsigned long retries = 10'000'000 + 100 * text.size();
    onig_set_retry_limit_in_match_of_match_param(limits.get(), retries);
    onig_set_retry_limit_in_search_of_match_param(limits.get(), retries);

    const OnigUChar *const first = bytes_of(text), *const last = first + text.size();
    for (std::size_t at = 0;;) {
      const int status = onig_search_with_param(compiled_.get(), first, last, first + at, last, region.get(),
                                                ONIG_OPTION_NONE, limits.get());
      if (status == ONIG_MISMATCH) break;
      if (status < 0) fail("gave up on the text", status, nullptr);
      const byte_range match{static_cast<std::size_t>(region->beg[0]), static_cast<std::size_t>(region->end[0])};
      if (match.start < at || match.end < match.start || is_continuation(text[match.start]) ||
          is_continuation(text[match.end]))
        from_.fail("the pattern " + in_quotes(source_) + " matches backwards, or a part of a character");
      if (matches.empty() || match.end != matches.back().end) matches.push_back(match);
      if (match.end == text.size()) break;
      at = match.end > match.start ? match.end : character_at(text, match.end).end;
    }
    return matches;
  }

 private:
  static const OnigUChar* bytes_of(const std::string& text) { return reinterpret_cast<const OnigUChar*>(text.c_str()); }

  [[noreturn]] void fail(const char* problem, int status, OnigErrorInfo* place) const {
    OnigUChar cause[ONIG_MAX_ERROR_MESSAGE_LEN];
    const auto length = static_cast<std::size_t>(onig_error_code_to_str(cause, status, place));
    from_.fail("the pattern " + in_quotes(source_) + " " + problem + ": " + printable(bytes_at(cause, length)));
  }

  std::string source_;
  origin from_;
  std::shared_ptr<OnigRegexType> compiled_;
};

}  // namespace weft::detail::tokenizing
