#include "frontend/text/lexer.hpp"

#include <algorithm>
#include <array>

namespace fencil {
namespace {

/// This many tokens and their terms take about 1 GiB.
constexpr size_t kMostTokens = 4'000'000;
constexpr size_t kLongestToken = 4096;

constexpr auto kKeywords = std::to_array<std::string_view>(
    {"and", "else", "false", "fencil", "fn", "if", "in", "let", "not", "or", "then", "true"});
constexpr auto kPairs = std::to_array<std::string_view>({"<-", "->", "..", "==", "!=", "<=", ">="});
constexpr std::string_view kSingles = "()[]{},;:@=+-*/%<>";

/// Symbols from other languages, each with advice on what to write instead.
constexpr auto kForeign = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"**", "write `power(a, b)`"},
    {"^", "write `power(a, b)` or `xor_(a, b)`"},
    {"//", "a comment starts with `#`; floor division is `floordiv(a, b)`"},
    {"/*", "a comment starts with `#`"},
    {"&&", "write `and`"},
    {"||", "write `or`"},
    {"&", "write `and`"},
    {"|", "write `or`"},
    {"!", "write `not`"},
    {"?", "write `if c then a else b`"},
});

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

class Lexer {
 public:
  explicit Lexer(const Source& source) : source_(source), text_(source.text) {}

  std::vector<Token> run() {
    source_.check();
    if (text_.starts_with("\xEF\xBB\xBF")) at_ = 3;
    std::vector<Token> tokens;
    do {
      skip_blanks();
      const size_t begin = at_;
      const Token::Kind kind = scan();
      if (at_ - begin > kLongestToken) {
        fail_at(span(begin, at_),
                fmt::format("a name or a number has at most {} characters", kLongestToken));
      }
      if (tokens.size() == kMostTokens && kind != Token::Kind::End) {
        fail_at(span(begin, at_), fmt::format("a source has at most {} tokens", kMostTokens),
                "give what repeats a name, and read data from a file");
      }
      tokens.push_back({kind, text_.substr(begin, at_ - begin), span(begin, at_)});
    } while (tokens.back().kind != Token::Kind::End);
    return tokens;
  }

 private:
  char peek(size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }
  Span span(size_t begin, size_t end) const {
    return {&source_, static_cast<uint32_t>(begin), static_cast<uint32_t>(end)};
  }

  void skip_blanks() {
    while (at_ < text_.size()) {
      if (peek() == '#') {
        at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
      } else if (text_.substr(at_).starts_with("\xC2\xA0")) {  // a no-break space
        at_ += 2;
      } else if (peek() == ' ' || (peek() >= '\t' && peek() <= '\r')) {
        ++at_;
      } else {
        return;
      }
    }
  }

  void skip_digits() {
    while (is_digit(peek())) ++at_;
  }
  void skip_word() {
    while (is_letter(peek()) || is_digit(peek())) ++at_;
  }

  Token::Kind scan() {
    const size_t begin = at_;
    if (at_ == text_.size()) return Token::Kind::End;
    if (is_letter(peek())) {
      skip_word();
      return is_keyword(text_.substr(begin, at_ - begin)) ? Token::Kind::Keyword
                                                          : Token::Kind::Name;
    }
    if (peek() == '`' && is_letter(peek(1))) {
      ++at_;
      skip_word();
      if (peek() != '`') fail_at(span(begin, at_), "this name has no closing backquote");
      ++at_;
      return Token::Kind::Name;
    }
    if (peek() == '"') return scan_string();
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return scan_number();
    if (std::ranges::find(kPairs, text_.substr(at_, 2)) != kPairs.end()) {
      at_ += 2;
      return Token::Kind::Symbol;
    }
    for (const auto& [foreign, remedy] : kForeign) {
      if (text_.substr(at_).starts_with(foreign)) {
        fail_at(span(at_, at_ + foreign.size()), fmt::format("`{}` is not an operator", foreign),
                std::string(remedy));
      }
    }
    if (kSingles.find(peek()) == std::string_view::npos) {
      const auto byte = static_cast<unsigned char>(peek());
      if (byte > ' ' && byte < 0x7F)
        fail_at(span(at_, at_ + 1), fmt::format("unexpected `{}`", peek()),
                peek() == '\'' ? "the name of a file goes in double quotes" : "");
      fail_at(span(at_, at_ + 1), fmt::format("unexpected character (byte 0x{:02X})", byte),
              "outside comments, a program is plain ASCII");
    }
    ++at_;
    return Token::Kind::Symbol;
  }

  Token::Kind scan_string() {
    const size_t begin = at_++;
    while (peek() != '"' && static_cast<unsigned char>(peek()) >= ' ') ++at_;
    if (peek() != '"') fail_at(span(begin, at_), "this file name has no closing `\"`");
    ++at_;
    return Token::Kind::String;
  }

  Token::Kind scan_number() {
    const size_t begin = at_;
    Token::Kind kind = Token::Kind::Integer;
    skip_digits();
    if (peek() == '.' && peek(1) != '.') {
      kind = Token::Kind::Float;
      ++at_;
      skip_digits();
    }
    const size_t sign = peek(1) == '+' || peek(1) == '-' ? 1 : 0;
    if ((peek() == 'e' || peek() == 'E') && is_digit(peek(1 + sign))) {
      kind = Token::Kind::Float;
      at_ += 1 + sign;
      skip_digits();
    }
    if (is_letter(peek())) {
      skip_word();
      fail_at(span(begin, at_),
              fmt::format("`{}` is not a number", text_.substr(begin, at_ - begin)),
              "numbers look like `12`, `0.5` and `1e-3`; `float32(0.5)` gives one a type");
    }
    return kind;
  }

  const Source& source_;
  std::string_view text_;
  size_t at_ = 0;
};

}  // namespace

std::vector<Token> tokenize(const Source& source) { return Lexer(source).run(); }

std::string spelled(const std::string& name) {
  const size_t end = std::min(name.find('['), name.size());
  return is_keyword(name.substr(0, end)) ? "`" + name.substr(0, end) + "`" + name.substr(end)
                                         : name;
}

bool is_keyword(std::string_view word) { return std::ranges::binary_search(kKeywords, word); }

}  // namespace fencil
