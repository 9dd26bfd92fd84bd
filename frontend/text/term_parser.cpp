#include "frontend/text/term_parser.hpp"

#include "frontend/support/deep_stack.hpp"

#include <charconv>
#include <set>

namespace fencil {
namespace {

using syntax::Term;

constexpr int kMaxNesting = 20000;

const OpInfo* operator_at(const Token& token, int arity) {
  if (token.kind != Token::Kind::Symbol && token.kind != Token::Kind::Keyword) return nullptr;
  for (const OpInfo& info : builtin_ops()) {
    if (info.arity == arity && info.symbol == token.text) return &info;
  }
  return nullptr;
}

}  // namespace

int precedence_of(Op op) {
  switch (op) {
    case Op::Or: return 1;
    case Op::And: return 2;
    case Op::Not: return 3;
    case Op::Add:
    case Op::Sub: return 5;
    case Op::Mul:
    case Op::Div:
    case Op::Mod: return 6;
    case Op::Neg: return 7;
    default: return op >= Op::Eq && op <= Op::Ge ? 4 : 0;
  }
}

TermParser::Nesting::Nesting(TermParser& parser) : parser_(parser) {
  if (parser.depth_ == kMaxNesting) {
    fail_at(parser.peek().span, fmt::format("this is nested more than {} deep", kMaxNesting),
            "give a part of it a name");
  }
  make_room(0);
  ++parser.depth_;
}

bool TermParser::accept(std::string_view text) {
  if (!sees(text)) return false;
  ++at_;
  return true;
}

void TermParser::require(std::string_view text, std::string_view context) {
  if (accept(text) || (is_typed_ && text == ";" && at_end())) return;
  if (text == ";" && sees("{")) {
    fail_at(
        peek().span, fmt::format("expected `;` {}, but found `{{`", context),
        "a `with` or a `fold` is the whole right side of a `<-`, and its target is a parameter");
  }
  if (text == ";" && !sees("<-") && !sees("=")) {
    const Span last = last_span();
    fail_at({last.source, last.end, last.end}, fmt::format("expected `;` {}", context));
  }
  unexpected(fmt::format("`{}` {}", text, context));
}

void TermParser::unexpected(std::string_view wanted) const {
  const Token& token = peek();
  std::string remedy;
  if (sees("<-")) remedy = "`<-` assigns; to compare with a negative number, write `a < -1`";
  if (sees("=")) remedy = "`==` compares, `=` gives a name, and `<-` assigns to a field";
  if (!at_end() && operator_at(token, 2) && sees("=", 1))
    remedy = fmt::format("there is no `{0}=`: write `a <- a {0} b`", token.text);
  const Span span =
      at_end() && at_ > 0 ? Span{token.span.source, last_span().end, last_span().end} : token.span;
  const std::string found = at_end() ? "the end" : fmt::format("`{}`", token.text);
  const Diagnostic diagnostic =
      diagnose_at(span, fmt::format("expected {}, but found {}", wanted, found), remedy);
  if (at_end()) throw EndsEarly(diagnostic);
  throw Error(diagnostic);
}

syntax::Name TermParser::name(std::string_view what) {
  if (peek().kind == Token::Kind::Keyword) {
    fail_at(peek().span,
            fmt::format("expected {}, but `{}` is a reserved word", what, peek().text));
  }
  if (peek().kind != Token::Kind::Name) unexpected(what);
  const Token& token = tokens_[at_++];
  const size_t quote = token.text[0] == '`';
  return {std::string(token.text.substr(quote, token.text.size() - 2 * quote)), token.span};
}

const Term* TermParser::add(Term term) {
  term.span = term.span.to(last_span());
  return &terms_.emplace_back(std::move(term));
}

const Term* TermParser::expression() { return binary(1); }

const Term* TermParser::binary(int level) {
  const Nesting nesting(*this);
  const Span start = peek().span;
  const Term* left = nullptr;
  if (const OpInfo* prefix = operator_at(peek(), 1)) {
    if (precedence_of(prefix->op) < level) {
      fail_at(start, "`not` binds more loosely than the operator before it", "write `(not ...)`");
    }
    ++at_;
    left = add({Term::Kind::Operator, start, {}, {binary(precedence_of(prefix->op))}, prefix->op});
  } else if (accept("+")) {
    left = binary(precedence_of(Op::Neg));
  } else {
    left = postfix();
  }
  bool compared = false;
  while (const OpInfo* infix = operator_at(peek(), 2)) {
    if (precedence_of(infix->op) < level) break;
    if (infix->kind == OpKind::Comparison && std::exchange(compared, true)) {
      fail_at(peek().span, "comparisons cannot be chained", "write `a < b and b < c`");
    }
    ++at_;
    left = add(
        {Term::Kind::Operator, start, {}, {left, binary(precedence_of(infix->op) + 1)}, infix->op});
  }
  return left;
}

const Term* TermParser::postfix() {
  const Span start = peek().span;
  const Term* operand = primary();
  while (sees("(") || sees("[")) {
    Term term{sees("(") ? Term::Kind::Call : Term::Kind::Bracket, start, {}, {operand}};
    ++at_;
    if (term.kind == Term::Kind::Call) {
      list(")", [&] { term.children.push_back(bracket_item()); });
    } else {
      if (sees("]")) unexpected("a move or an index");
      list("]", [&] { term.children.push_back(bracket_item()); });
    }
    operand = add(std::move(term));
  }
  return operand;
}

const Term* TermParser::bracket_item() {
  if (!sees("=", 1)) return expression();
  const syntax::Name axis = name("an axis");
  ++at_;
  return add({Term::Kind::Absolute, axis.span, {axis}, {expression()}});
}

const Term* TermParser::lambda(Span start, std::string_view arrow) {
  Term term{Term::Kind::Lambda, start};
  std::set<std::string> taken;
  list(")", [&] {
    const syntax::Name parameter = name("the name of a parameter");
    if (!taken.insert(parameter.text).second)
      fail_at(parameter.span, fmt::format("there is already a parameter `{}`", parameter.text));
    if (sees(":")) {
      fail_at(peek().span, "the parameters of a function have no types",
              "they are deduced; only a `fencil` declares types");
    }
    term.names.push_back(parameter);
  });
  require(arrow, "after the parameters");
  term.children = {expression()};
  return add(std::move(term));
}

const Term* TermParser::primary() {
  const Span start = peek().span;
  if (peek().kind == Token::Kind::Integer || peek().kind == Token::Kind::Float) return number();
  if (peek().kind == Token::Kind::Name) return add({Term::Kind::Name, start, {name("a name")}});
  if (const bool truth = sees("true"); accept("true") || accept("false")) {
    return add({.kind = Term::Kind::Literal, .span = start, .value = {DType::Bool, truth}});
  }
  if (accept("fn")) {
    require("(", "after `fn`");
    return lambda(start, "->");
  }
  if (accept("let")) {
    const syntax::Name bound = name("a name");
    require("=", "after the name");
    const Term* value = expression();
    require("in", "after the value of a `let`");
    return add({Term::Kind::Let, start, {bound}, {value, expression()}});
  }
  if (accept("if")) {
    const Term* condition = expression();
    require("then", "after the condition");
    const Term* taken = expression();
    require("else", "in an `if` expression");
    return add({Term::Kind::If, start, {}, {condition, taken, expression()}});
  }
  if (accept("{")) {
    Term tuple{Term::Kind::Tuple, start};
    if (sees("}")) unexpected("a component of the tuple");
    list("}", [&] { tuple.children.push_back(expression()); });
    return add(std::move(tuple));
  }
  if (!accept("(")) unexpected("an expression");
  if (sees(")") || sees(":", 1)) return index_set(start);
  const Term* inner = expression();
  if (sees(",")) fail_at(peek().span, "expected `)`, but found `,`", "a tuple is written `{a, b}`");
  require(")", "to close the parenthesis");
  return inner;
}

const Term* TermParser::number() {
  const Token& token = tokens_[at_++];
  const char* first = token.text.data();
  const char* last = first + token.text.size();
  Term term{Term::Kind::Literal, token.span};
  if (token.kind == Token::Kind::Float) {
    double value = 0;
    if (std::from_chars(first, last, value).ec != std::errc()) {
      fail_at(token.span, "this number is outside the range of float64",
              "infinity is written `inf`");
    }
    term.value = Scalar::of(DType::Float64, value);
  } else {
    uint64_t value = 0;
    if (std::from_chars(first, last, value).ec != std::errc()) {
      fail_at(token.span, "this integer does not fit 64 bits", "write it as a float, with `.0`");
    }
    term.value = Scalar::of(value >> 63 ? DType::UInt64 : DType::Int64, value);
  }
  return add(std::move(term));
}

const Term* TermParser::index_set(Span start) {
  Term set{Term::Kind::Set, start};
  list(")", [&] {
    set.names.push_back(name("an axis"));
    require(":", "after the axis");
    set.children.push_back(expression());
    require("..", "between the bounds");
    set.children.push_back(expression());
    for (const std::string_view word : {"step", "width"}) {
      set.children.push_back(accept(word) ? expression()
                                          : add({.span = last_span(), .value = {DType::Int64, 1}}));
    }
  });
  return add(std::move(set));
}

}  // namespace fencil
