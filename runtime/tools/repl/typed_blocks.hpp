// What the text of typed statements tells about them, and how their blocks get the definitions of
// the prompt.
#pragma once

#include <span>

#include "frontend/text/syntax.hpp"

namespace fencil::session {

/// The names that statements use, without those that their own blocks have bound.
struct NamesUsed {
  /// The arguments of calls are among these, assigned or not.
  std::vector<syntax::Name> read;
  std::vector<syntax::Name> written;
  std::vector<syntax::Name> called;
};
NamesUsed names_in(std::span<const syntax::Statement> statements);

/// Appends the names that may stand for a definition of the prompt. Unlike names_in(), these also
/// append the names that a block binds. `term` may be null.
void add_mentions(const syntax::Term* term, std::vector<std::string>& names);
void add_mentions(std::span<const syntax::Statement> statements, std::vector<std::string>& names);

/// A name keeps the values of its line, and a definition of the prompt must not. So each statement
/// within `statement` gets the `definitions` anew, and so does the condition of a `while`. Those
/// that a block has given another meaning are left out. New terms go into `terms`.
void define_anew(syntax::Statement& statement, std::vector<syntax::Statement> definitions,
                 std::deque<syntax::Term>& terms);

/// A statement that names the counter of a `for`, with the value of its first round.
syntax::Statement first_count(const syntax::Statement& loop, std::deque<syntax::Term>& terms);

}  // namespace fencil::session
