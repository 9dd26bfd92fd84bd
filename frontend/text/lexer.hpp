// Splits fencil text into tokens.
#pragma once

#include <string_view>
#include <vector>

#include "frontend/support/source.hpp"

namespace fencil {

struct Token {
  enum class Kind : uint8_t { Name, Keyword, Integer, Float, Symbol, End };

  Kind kind = Kind::End;
  std::string_view text;
  Span span;
};

/// The last token is End. Throws Error.
std::vector<Token> tokenize(const Source& source);

bool is_keyword(std::string_view word);
/// A name, with any subscripts, in backquotes if it is a keyword.
std::string spelled(const std::string& name);

}  // namespace fencil
