// The steps that rewrite a text before it is split.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>
#include <weft/tokenizers/detail/fragment.hpp>
#include <weft/tokenizers/detail/normal_forms.hpp>
#include <weft/tokenizers/detail/pattern.hpp>

namespace weft::detail::tokenizing {

using normalizer = std::function<void(fragment&)>;

inline void put_in_form(fragment& part, normal_form form) {
  if (std::all_of(part.text.begin(), part.text.end(), [](unsigned char byte) { return byte < 0x80; })) return;
  const std::size_t lead = in_form(part.text.substr(0, part.lead), form).size();
  part.text = in_form(part.text, form);
  part.lead = std::min(lead, part.text.size());
  while (is_continuation(part.text[part.lead])) ++part.lead;
}

inline void put_in_lower_case(fragment& part) {
  part.rewrite([](char32_t c, std::string& out) { out += lower_case_of(c); });
}

inline void strip(fragment& part, bool left, bool right) {
  const std::size_t start = left ? end_of_run(part.text, 0, is_white_space) : 0, size = part.text.size();
  part = part.slice(start, right ? start_of_run(part.text, size, start, is_white_space) : size);
}

inline void replace(fragment& part, const pattern& wanted, const std::string& content) {
  fragment result;
  std::size_t done = 0;
  const auto keep_until = [&](std::size_t end) {
    if (done < part.lead) result.lead = result.text.size() + std::min(end, part.lead) - done;
    result.text.append(part.text, done, end - done);
  };
  for (const byte_range match : wanted.matches_in(part.text)) {
    keep_until(match.start);
    result.text += content;
    if (part.lead > 0 && match.end <= part.lead) result.lead = result.text.size();
    done = match.end;
  }
  keep_until(part.text.size());
  part = std::move(result);
}

struct bert_normalizer {
  bool cleans = true, isolates_ideographs = true, strips_accents = true, lowers_case = true;

  void operator()(fragment& part) const {
    part.rewrite([this](char32_t c, std::string& out) {
      if (cleans && is_invisible(c)) return;
      if (isolates_ideographs && is_ideograph(c)) {
        out += ' ' + utf8_of(c) + ' ';
      } else {
        out += utf8_of(cleans && is_white_space(c) ? U' ' : c);
      }
    });
    if (strips_accents) {
      put_in_form(part, {});
      part.remove_if(is_nonspacing_mark);
    }
    if (lowers_case) put_in_lower_case(part);
  }
};

}  // namespace weft::detail::tokenizing
