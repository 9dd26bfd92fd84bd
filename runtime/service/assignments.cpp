#include "runtime/service/assignments.hpp"

#include <algorithm>
#include <charconv>

#include "frontend/derive/derivative.hpp"

namespace fencil {

std::string with_brackets(const std::string& name) {
  for (const std::string_view suffix : {kGradient, kCotangent, kTangent}) {
    if (name.ends_with(suffix)) return with_dots(name);
  }
  std::string spelled = name.substr(0, name.find('.'));
  for (size_t dot = spelled.size(); dot < name.size();) {
    const size_t next = std::min(name.find('.', dot + 1), name.size());
    spelled += "[" + name.substr(dot + 1, next - dot - 1) + "]";
    dot = next;
  }
  return spelled;
}

Assignments parse_assignments(const char* const* words, const char* form) {
  Assignments pairs;
  for (; words && *words; ++words) {
    const std::string word = *words;
    const size_t sign = word.find('=');
    if (sign == 0 || sign == std::string::npos || sign + 1 == word.size())
      throw std::invalid_argument(fmt::format("`{}` is not of the form {}", word, form));
    pairs.emplace_back(with_brackets(word.substr(0, sign)), word.substr(sign + 1));
  }
  return pairs;
}

std::optional<int64_t> parse_count(std::string_view digits) {
  int64_t number = 0;
  const auto [end, status] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return status == std::errc() && end == digits.data() + digits.size() && number >= 0
             ? std::optional(number)
             : std::nullopt;
}

}  // namespace fencil
