// Splits fencil text into tokens.
#pragma once

#include <string_view>
#include <vector>

#include "frontend/support/source.hpp"

namespace fencil {

struct Token {
  enum class Kind : uint8_t { Name, Keyword, Integer, Float, String, Symbol, End };

  Kind kind = Kind::End;
  std::string_view text;
  Span span;
};

/// Returns the tokens of `source`, of which the last is End. Throws Error.
std::vector<Token> tokenize(const Source& source);

bool is_keyword(std::string_view word);
/// Returns `name` as the text spells it: a keyword goes in backquotes, and any subscripts follow
/// them.
std::string spelled(const std::string& name);

}  // namespace fencil
