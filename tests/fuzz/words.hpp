// A mutator for texts. Nearly any change of bytes ends in the parser, so this also changes whole
// words, numbers and brackets, and reaches what lies behind it.
#pragma once

#include <algorithm>
#include <array>
#include <cctype>
#include <random>
#include <string>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t room);
extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t room, unsigned seed);
// NOLINTEND(readability-identifier-naming)

namespace fencil::fuzz {

/// Each word and number of a text, and each pair of brackets with the word before it.
inline std::vector<std::string_view> pieces_of(std::string_view text) {
  std::vector<std::string_view> pieces;
  std::vector<size_t> open;
  size_t word = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto c = static_cast<unsigned char>(text[at]);
    if (std::isalnum(c) || c == '_' || c == '.') continue;
    if (word < at) pieces.push_back(text.substr(word, at - word));
    if (c == '(' || c == '[' || c == '{') open.push_back(word);
    if ((c == ')' || c == ']' || c == '}') && !open.empty()) {
      pieces.push_back(text.substr(open.back(), at + 1 - open.back()));
      open.pop_back();
    }
    word = at + 1;
  }
  return pieces;
}

/// `names` may take the place of a word, or be called on a piece.
inline size_t mutate_words(char* data, size_t size, size_t room, unsigned seed,
                           const std::vector<std::string>& names = {}) {
  constexpr std::array kNumbers = {"0",
                                   "1",
                                   "2",
                                   "-1",
                                   "33",
                                   "0.5",
                                   "1e308",
                                   "-1e308",
                                   "1e-320",
                                   "2147483647",
                                   "-2147483648",
                                   "9223372036854775807",
                                   "-9223372036854775807",
                                   "18446744073709551615"};
  std::mt19937 random(seed);
  const auto any = [&](const auto& choices) { return choices[random() % choices.size()]; };
  const std::vector<std::string_view> pieces = pieces_of({data, size});
  if (pieces.empty() || random() % 4 == 0) return LLVMFuzzerMutate(data, size, room);
  const std::string_view old = any(pieces);
  std::string fresh(any(pieces));
  if (std::isdigit(static_cast<unsigned char>(old[0])) && random() % 4 != 0) {
    fresh = any(kNumbers);
  } else if (!names.empty() && random() % 2 == 0) {
    const std::string call = any(names) + "(" + std::string(old);
    fresh = any(std::array{any(names), call + ")", call + ", " + fresh + ")"});
  }
  std::string text(data, size);
  text.replace(old.data() - data, old.size(), fresh);
  return text.copy(data, room);
}

}  // namespace fencil::fuzz
