// The part of the parser that reads tokens and expressions.
#pragma once

#include "frontend/text/lexer.hpp"
#include "frontend/text/syntax.hpp"

namespace fencil {

/// The error that is thrown when the text ends where more is expected.
class EndsEarly : public Error {
 public:
  using Error::Error;
};

class TermParser {
 public:
  TermParser(const Source& source, std::deque<syntax::Term>& terms)
      : tokens_(tokenize(source)), terms_(terms) {}

  /// An expression, or `NAME = expression`.
  const syntax::Term* bracket_item();
  const syntax::Term* expression();
  /// Reads an expression that has no operators outside brackets. The index set after `@` is read
  /// this way, since `<-` follows it.
  const syntax::Term* postfix();
  /// Reads a function from just after its opening parenthesis: the parameters, `arrow` and the
  /// body.
  const syntax::Term* lambda(Span start, std::string_view arrow);

  const Token& peek(size_t ahead = 0) const {
    return tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
  }
  Span last_span() const { return tokens_[at_ - 1].span; }
  bool at_end() const { return peek().kind == Token::Kind::End; }
  bool sees(std::string_view text, size_t ahead = 0) const { return peek(ahead).text == text; }
  bool accept(std::string_view text);
  void require(std::string_view text, std::string_view context);
  syntax::Name name(std::string_view what);
  [[noreturn]] void unexpected(std::string_view wanted) const;

  /// Calls `item` for each element of a list with commas, and consumes `closer`.
  template <typename Item>
  void list(std::string_view closer, const Item& item) {
    while (!accept(closer)) {
      item();
      if (!sees(closer) && !accept(",")) unexpected(fmt::format("`,` or `{}`", closer));
    }
  }

  /// Counts one level of nesting for as long as it lives.
  class Nesting {
   public:
    explicit Nesting(TermParser& parser);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --parser_.depth_; }

   private:
    TermParser& parser_;
  };

 protected:
  /// Whether the text was typed at a prompt, where its end stands for a `;`.
  bool is_typed_ = false;

 private:
  const syntax::Term* add(syntax::Term term);
  const syntax::Term* binary(int level);
  const syntax::Term* primary();
  const syntax::Term* number();
  const syntax::Term* index_set(Span start);

  std::vector<Token> tokens_;
  std::deque<syntax::Term>& terms_;
  size_t at_ = 0;
  int depth_ = 0;
};

/// How tightly an operator binds, from 1 for `or`; 0 for an operation that has no operator.
int precedence_of(Op op);
inline constexpr int kPostfixPrecedence = 8;

}  // namespace fencil
