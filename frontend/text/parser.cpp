#include "frontend/text/parser.hpp"

#include <algorithm>
#include <map>

#include "frontend/support/deep_stack.hpp"
#include "frontend/text/term_parser.hpp"

namespace fencil {
namespace {

using syntax::Term;

/// Nesting is limited because statements and types are destroyed recursively, on whatever stack the
/// host has.
constexpr int kMaxBlockDepth = 200;
/// The most statements and segments in one fencil. There is a limit because planning compares
/// statements with each other.
constexpr int kMostStatements = 10'000;

/// The names that have been declared, by a file and by its imports.
struct Declared {
  std::map<std::string, Span> globals;
  std::map<std::string, Span> fencils;
};

class FileParser : TermParser {
  using Statement = syntax::Statement;

 public:
  /// Adds what `source` declares to `file`.
  FileParser(const Source& source, syntax::File& file, Declared& declared)
      : TermParser(source, *file.terms), file_(file), declared_(declared) {}

  void run(Importer& importer) {
    while (!at_end()) {
      if (const std::optional<syntax::Name> wanted = imported_file()) {
        importer.add(*wanted, [&](const Source& source) {
          FileParser(source, file_, declared_).run(importer);
        });
      } else if (!declaration()) {
        definition();
      }
    }
  }

  std::vector<syntax::Item> items() {
    is_typed_ = true;
    const syntax::File blank = file_;
    std::vector<syntax::Item> all;
    while (!at_end()) {
      if (accept(";")) continue;
      const Span start = peek().span;
      if (const std::optional<syntax::Name> wanted = imported_file()) {
        all.push_back({blank, std::nullopt, syntax::Name{wanted->text, start.to(wanted->span)}});
        continue;
      }
      names_arguments_ = false;
      std::optional<Statement> typed = declaration() ? std::nullopt : item();
      all.push_back({std::exchange(file_, blank), std::move(typed)});
      statements_ = 0;
      declared_ = {};
    }
    return all;
  }

 private:
  /// Reads an `import`, if one comes next, and returns the name of its file.
  std::optional<syntax::Name> imported_file() {
    const Token& quoted = peek(1);
    if (!sees("import")) return std::nullopt;
    if (quoted.kind == Token::Kind::Name)
      fail_at(quoted.span, "expected the name of a file, in double quotes",
              fmt::format("write `import \"{}.fen\";`", quoted.text));
    if (quoted.kind != Token::Kind::String) return std::nullopt;
    accept("import");
    accept(quoted.text);
    require(";", "after the name of the file");
    return syntax::Name{std::string(quoted.text.substr(1, quoted.text.size() - 2)), quoted.span};
  }

  bool declaration() {
    const bool declares = peek(1).kind == Token::Kind::Name;
    if (accept("fencil")) {
      fencil();
    } else if (declares && accept("vertical")) {
      vertical();
    } else if (declares && accept("periodic")) {
      do {
        file_.periodic.push_back(name("an axis"));
      } while (accept(","));
      require(";", "after the declaration");
    } else if (declares && accept("connectivity")) {
      connectivity();
    } else {
      return false;
    }
    return true;
  }

  /// Reads one item that was typed at a prompt. Returns its statement, or nothing for a definition.
  std::optional<Statement> item() {
    bool assigns = false;
    bool defines = false;
    bool has_block = false;
    bool has_statements = false;
    int depth = 0;
    size_t n = 0;
    for (; peek(n).kind != Token::Kind::End && (depth > 0 || !sees(";", n)); ++n) {
      depth += sees("(", n) || sees("[", n) || sees("{", n) ? 1 : 0;
      depth -= sees(")", n) || sees("]", n) || sees("}", n) ? 1 : 0;
      assigns = assigns || sees("<-", n);
      has_block = has_block || (depth == 1 && sees("{", n) && !defines);
      has_statements = has_statements || sees(";", n);
      defines = defines || (depth == 0 && sees("=", n) && (n == 1 || (n > 1 && sees(")", n - 1))));
    }
    // `while (c)` may get its block on the next line. `while(c)` calls a function of that name.
    const bool awaits_block = peek(n).kind == Token::Kind::End && !defines && n > 1 &&
                              (peek(1).kind == Token::Kind::Name ||
                               (sees("(", 1) && peek(1).span.begin > peek().span.end));
    names_arguments_ = true;
    if (sees_for() || (sees_while() && (has_block || awaits_block))) return statement(0);
    if (sees("temporary") && peek(1).kind == Token::Kind::Name)
      fail_at(peek().span, "a temporary belongs inside a block",
              "outside one, assigning a new name creates a variable");
    if (defines && peek().kind == Token::Kind::Name && (sees("=", 1) || sees("(", 1))) {
      definition();
      return std::nullopt;
    }
    // While a bracket is open, this may still be an `if` statement or an `if` expression.
    if (sees("if") && depth > 0) {
      while (!at_end()) accept(peek().text);
      unexpected("a closing bracket");
    }
    if (assigns || (sees("if") && has_statements)) return statement(0);
    Statement parsed{.span = peek().span};
    assignment(parsed);
    parsed.target.span = parsed.target.name.span = parsed.span = parsed.span.to(last_span());
    require(";", "after the expression");
    return parsed;
  }

  /// Reads a name that must not be in `taken`, and adds it there. Fencils have a name space of
  /// their own, since no expression can refer to them.
  syntax::Name new_name(std::string_view what, std::map<std::string, Span>& taken) {
    syntax::Name declared = name(what);
    claim(declared, taken);
    return declared;
  }

  static void claim(const syntax::Name& declared, std::map<std::string, Span>& taken) {
    if (const auto [earlier, is_new] = taken.emplace(declared.text, declared.span); !is_new) {
      const bool is_elsewhere = earlier->second.source != declared.span.source;
      fail_at(declared.span, fmt::format("`{}` is defined twice", declared.text),
              "the first is at " + earlier->second.place() +
                  (is_elsewhere ? "\nnote: a file and its imports share their names, so rename one"
                                : ""));
    }
  }

  void limit(int depth) const {
    if (depth > kMaxBlockDepth)
      fail_at(peek().span, fmt::format("this is nested more than {} deep", kMaxBlockDepth));
  }

  void count_statement(Span span) {
    if (++statements_ <= kMostStatements) return;
    fail_at(span, fmt::format("a fencil has at most {} statements and segments", kMostStatements),
            "split it into several fencils, or assign whole index sets");
  }

  /// Another file may repeat this declaration or the next, since each file must also work alone.
  void vertical() {
    const syntax::Name declared = name("the vertical axis");
    const syntax::Name& earlier = file_.vertical;
    const bool is_elsewhere = earlier.span.source != declared.span.source;
    if (earlier.span && (!is_elsewhere || earlier.text != declared.text)) {
      fail_at(declared.span, "the vertical axis is declared twice",
              "the first is at " + earlier.span.place() +
                  (is_elsewhere ? "\nnote: a file and its imports must give it one name" : ""));
    }
    file_.vertical = declared;
    require(";", "after the declaration");
  }

  void connectivity() {
    syntax::ConnectivityDeclaration declared{name("a connectivity")};
    require(":", "after the name");
    declared.from = name("a location");
    require("->", "between the locations");
    declared.to = name("a location");
    require(";", "after the declaration");
    const auto repeats = [&](const syntax::ConnectivityDeclaration& other) {
      return other.name.text == declared.name.text && other.from.text == declared.from.text &&
             other.to.text == declared.to.text &&
             other.name.span.source != declared.name.span.source;
    };
    if (std::ranges::any_of(file_.connectivities, repeats)) return;
    claim(declared.name, declared_.globals);
    file_.connectivities.push_back(std::move(declared));
  }

  void definition() {
    const syntax::Name defined = new_name("a function or a `fencil`", declared_.globals);
    const Term* term = nullptr;
    if (accept("(")) {
      term = lambda(defined.span, "=");
    } else if (accept("=")) {
      term = expression();
    } else {
      fail_at(peek().span, fmt::format("expected `(` or `=` after `{}`", defined.text),
              "statements belong inside `fencil name(...) { ... }`");
    }
    require(";", "after the definition");
    file_.definitions.push_back({defined, term});
  }

  void fencil() {
    syntax::Fencil parsed{new_name("the name of the fencil", declared_.fencils)};
    require("(", "after the name of the fencil");
    std::map<std::string, Span> parameters;
    list(")", [&] {
      const syntax::Name parameter = new_name("the name of a parameter", parameters);
      require(":", "and a type after the name");
      parsed.parameters.push_back({parameter, type(0)});
    });
    statements_ = 0;
    parsed.body = block(0);
    file_.fencils.push_back(std::move(parsed));
  }

  syntax::Type type(int depth) {
    limit(depth);
    syntax::Type parsed;
    if (accept("{")) {
      if (sees("}")) unexpected("a type");
      list("}", [&] { parsed.components.push_back(type(depth + 1)); });
    } else {
      const syntax::Name element = name("a type");
      const std::optional<DType> dtype = dtype_named(element.text);
      if (!dtype) {
        fail_at(element.span, fmt::format("`{}` is not a type", element.text),
                "the element types are bool, int8 to int64, uint8 to uint64, float32 and float64");
      }
      parsed.dtype = *dtype;
    }
    if (accept("[")) list("]", [&] { parsed.axes.push_back(name("an axis")); });
    return parsed;
  }

  std::vector<Statement> block(int depth) {
    require("{", "to open a block");
    std::vector<Statement> body;
    while (!accept("}")) {
      if (at_end()) unexpected("`}` to close the block");
      body.push_back(statement(depth));
      if (body.back().kind != Statement::Kind::Define) count_statement(body.back().span);
    }
    return body;
  }

  // `for` and `while` are not reserved, so what follows tells a loop from an assignment.
  bool sees_for() const { return sees("for") && sees("in", 2); }
  bool sees_while() const {
    return sees("while") && !sees("<-", 1) && !sees("=", 1) && !sees("[", 1) && !sees("@", 1);
  }

  void loop(Statement& parsed, int depth) {
    if (accept("for")) {
      parsed.kind = Statement::Kind::For;
      parsed.target.name = name("the counter of the loop");
      accept("in");
      parsed.arguments = {expression()};
      require("..", "between the bounds, as in `for t in 0 .. n { ... }`");
      parsed.arguments.push_back(expression());
      if (sees("step")) {
        fail_at(peek().span, "a loop counts up by 1",
                "name the index that you need within the block, as in `k = n - 1 - 2 * t;`");
      }
    } else {
      accept("while");
      parsed.kind = Statement::Kind::While;
      parsed.value = expression();
    }
    parsed.span = parsed.span.to(last_span());
    parsed.then_body = block(depth + 1);
    accept(";");
  }

  void call(Statement& parsed) {
    parsed.kind = Statement::Kind::Call;
    parsed.target.name = name("a statement");
    accept("(");
    list(")",
         [&] { parsed.arguments.push_back(names_arguments_ ? bracket_item() : expression()); });
    if (sees("=")) {
      fail_at(peek().span, "a function cannot be defined here",
              "define it outside the fencil, or write `f = fn(x) -> ...;`");
    }
    if (sees("<-")) {
      fail_at(peek().span, "a target cannot be shifted or indexed",
              "assign an index set: `target @ (K: 0 .. 1) <- ...`");
    }
    if (parsed.target.name.text == "for" && sees("{"))
      fail_at(parsed.span, "this is no loop", "write `for t in 0 .. n { ... }`");
    parsed.span = parsed.span.to(last_span());
    require(";", "after the call");
  }

  Statement statement(int depth) {
    limit(depth);
    Statement parsed{Statement::Kind::If, peek().span};
    if (accept("if")) {
      parsed.value = expression();
      parsed.span = parsed.span.to(last_span());
      parsed.then_body = block(depth + 1);
      if (accept("else"))
        parsed.else_body = sees("if") ? std::vector{statement(depth + 1)} : block(depth + 1);
      accept(";");
      return parsed;
    }
    if (sees_for() || sees_while()) {
      loop(parsed, depth);
      return parsed;
    }
    if (peek().kind == Token::Kind::Name && sees("(", 1)) {
      call(parsed);
      return parsed;
    }
    if (sees("import") && peek(1).kind == Token::Kind::String)
      fail_at(peek().span, "an import cannot stand inside a block", "move it outside the fencil");
    if (peek(1).kind == Token::Kind::Name && accept("temporary")) {
      parsed.kind = Statement::Kind::Temporary;
      parsed.target.name = name("a temporary");
      require(":", "and a type after the name");
      parsed.type = type(0);
      if (accept("@")) parsed.target.set = postfix();
      parsed.span = parsed.span.to(last_span());
      require(";", "after the declaration");
      return parsed;
    }
    if ((sees("break") || sees("continue") || sees("return")) && sees(";", 1)) {
      fail_at(peek().span, fmt::format("there is no `{}`", peek().text),
              "put the condition into a `while`, or the rest of the block into an `if`");
    }
    parsed.target = target(depth);
    if (sees("=")) {
      const syntax::Target& named = parsed.target;
      if (named.set || !named.subscripts.empty() || !named.components.empty()) {
        fail_at(peek().span, "`=` gives a single name to an expression", "to assign, write `<-`");
      }
      accept("=");
      parsed.kind = Statement::Kind::Define;
      parsed.value = expression();
    } else {
      require("<-", "or `=` after the target");
      assignment(parsed);
    }
    parsed.span = parsed.span.to(last_span());
    require(";", "after the statement");
    return parsed;
  }

  void assignment(Statement& parsed) {
    if (sees("with") && sees("{", 1)) {
      accept("with");
      parsed.kind = Statement::Kind::With;
      segments(parsed);
    } else if (sees("fold") && sees("(", 1)) {
      accept("fold");
      accept("(");
      parsed.kind = Statement::Kind::Fold;
      parsed.fold_op = name("the operation of the fold");
      require(",", "and a start value");
      parsed.value = expression();
      while (accept(",")) parsed.bins.push_back(name("an axis"));
      require(")", "after the start value");
      segments(parsed);
    } else {
      parsed.kind = Statement::Kind::Assign;
      parsed.value = expression();
    }
  }

  void segments(Statement& parsed) {
    const bool folds = parsed.kind == Statement::Kind::Fold;
    require("{", "to open the segments");
    while (!accept("}")) {
      syntax::Segment segment{.span = peek().span};
      const bool is_default = sees("default") && sees(":", 1);
      if (is_default && folds)
        fail_at(segment.span, "a fold has no default", "leave out `default:` to fold everywhere");
      if (is_default) accept("default");
      const Term* first = is_default ? nullptr : expression();
      segment.span = segment.span.to(last_span());
      if (folds && !sees(":")) {
        segment.value = first;
      } else {
        require(":", "after the index set");
        segment.set = first;
        segment.value = expression();
      }
      if (!sees("}")) require(";", "after the segment");
      count_statement(segment.span);
      parsed.segments.push_back(segment);
    }
  }

  syntax::Target target(int depth) {
    limit(depth);
    syntax::Target parsed{.span = peek().span};
    if (accept("{")) {
      if (sees("}")) unexpected("a target");
      list("}", [&] { parsed.components.push_back(target(depth + 1)); });
    } else {
      parsed.name = name("a statement");
      while (accept("[")) {
        if (peek().kind != Token::Kind::Integer) {
          fail_at(peek().span, "a target cannot be shifted or indexed",
                  "assign an index set: `target @ (K: 0 .. 1) <- ...`");
        }
        parsed.subscripts.push_back(postfix()->value.bits);
        require("]", "after the component");
      }
    }
    if (accept("@")) parsed.set = postfix();
    parsed.span = parsed.span.to(last_span());
    return parsed;
  }

  syntax::File& file_;
  Declared& declared_;
  /// Whether this is a statement at a prompt, where a call may name its arguments.
  bool names_arguments_ = false;
  int statements_ = 0;
};

}  // namespace

syntax::File parse(const std::shared_ptr<const Source>& source, const ImportOptions& options) {
  const auto root = std::make_shared<Source>(*source);
  syntax::File file{root};
  Importer importer(*root, options);
  Declared declared;
  with_deep_stack(0, [&] { FileParser(*root, file, declared).run(importer); });
  return file;
}

std::vector<syntax::Item> parse_items(std::shared_ptr<const Source> source) {
  syntax::File file{std::move(source)};
  std::vector<syntax::Item> items;
  Declared declared;
  with_deep_stack(0, [&] { items = FileParser(*file.source, file, declared).items(); });
  return items;
}

bool is_unfinished(const std::string& items) {
  try {
    parse_items(std::make_shared<Source>(Source{{}, items}));
    return false;
  } catch (const Error& error) {
    return dynamic_cast<const EndsEarly*>(&error) != nullptr;
  }
}

const Term* parse_expression(const Source& source, syntax::File& file) {
  const Term* term = nullptr;
  with_deep_stack(0, [&] {
    TermParser parser(source, *file.terms);
    term = parser.expression();
    if (!parser.at_end()) parser.unexpected("the end of the expression");
  });
  return term;
}

}  // namespace fencil
