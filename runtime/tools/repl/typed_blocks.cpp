#include "runtime/tools/repl/typed_blocks.hpp"

#include <set>
#include <utility>

#include "frontend/text/free_names.hpp"

namespace fencil::session {
namespace {

using syntax::Statement;
using syntax::Term;
using Bound = std::set<std::string>;

bool binds_name(const Statement& statement) {
  return statement.kind == Statement::Kind::Define || statement.kind == Statement::Kind::Temporary;
}

void add_reads(const Term* term, const Bound& bound, NamesUsed& found) {
  if (!term) return;
  for (const syntax::Name& name : free_names(*term)) {
    if (!bound.contains(name.text)) found.read.push_back(name);
  }
}

void add_target(const syntax::Target& target, const Bound& bound, NamesUsed& found) {
  add_reads(target.set, bound, found);
  if (target.components.empty() && !bound.contains(target.name.text))
    found.written.push_back(target.name);
  for (const syntax::Target& part : target.components) add_target(part, bound, found);
}

void add_block(std::span<const Statement> block, Bound bound, NamesUsed& found) {
  using enum Statement::Kind;
  for (const Statement& statement : block) {
    const Statement::Kind kind = statement.kind;
    if (kind == Assign || kind == With || kind == Fold) add_target(statement.target, bound, found);
    if (kind == Temporary) add_reads(statement.target.set, bound, found);
    if (kind == Call) found.called.push_back(statement.target.name);
    add_reads(statement.value, bound, found);
    for (const Term* argument : statement.arguments) add_reads(argument, bound, found);
    for (const syntax::Segment& segment : statement.segments) {
      add_reads(segment.set, bound, found);
      add_reads(segment.value, bound, found);
    }
    if (binds_name(statement)) bound.insert(statement.target.name.text);
    if (statement.then_body.empty() && statement.else_body.empty()) continue;
    Bound inside = bound;
    if (kind == For) inside.insert(statement.target.name.text);
    add_block(statement.then_body, inside, found);
    add_block(statement.else_body, inside, found);
  }
}

void add_target_mentions(const syntax::Target& target, std::vector<std::string>& names) {
  names.push_back(target.name.text);
  add_mentions(target.set, names);
  for (const syntax::Target& part : target.components) add_target_mentions(part, names);
}

void hide(std::vector<Statement>& definitions, const syntax::Name& name) {
  std::erase_if(definitions,
                [&](const Statement& each) { return each.target.name.text == name.text; });
}

}  // namespace

NamesUsed names_in(std::span<const Statement> statements) {
  NamesUsed found;
  add_block(statements, {}, found);
  return found;
}

void add_mentions(const Term* term, std::vector<std::string>& names) {
  if (!term) return;
  for (const syntax::Name& name : free_names(*term)) names.push_back(name.text);
}

void add_mentions(std::span<const Statement> statements, std::vector<std::string>& names) {
  for (const Statement& statement : statements) {
    add_target_mentions(statement.target, names);
    add_mentions(statement.value, names);
    names.push_back(statement.fold_op.text);
    for (const syntax::Name& axis : statement.bins) names.push_back(axis.text);
    for (const Term* argument : statement.arguments) add_mentions(argument, names);
    for (const syntax::Segment& segment : statement.segments) {
      add_mentions(segment.set, names);
      add_mentions(segment.value, names);
    }
    add_mentions(statement.then_body, names);
    add_mentions(statement.else_body, names);
  }
}

void define_anew(Statement& statement, std::vector<Statement> definitions,
                 std::deque<Term>& terms) {
  if (statement.kind == Statement::Kind::For) hide(definitions, statement.target.name);
  for (size_t n = statement.kind == Statement::Kind::While ? definitions.size() : 0; n-- > 0;) {
    statement.value = &terms.emplace_back(Term{Term::Kind::Let,
                                               statement.value->span,
                                               {definitions[n].target.name},
                                               {definitions[n].value, statement.value}});
  }
  for (std::vector<Statement>* block : {&statement.then_body, &statement.else_body}) {
    std::vector<Statement> visible = definitions;
    for (Statement& inner : std::exchange(*block, {})) {
      block->insert(block->end(), visible.begin(), visible.end());
      define_anew(inner, visible, terms);
      if (binds_name(inner)) hide(visible, inner.target.name);
      block->push_back(std::move(inner));
    }
  }
}

Statement first_count(const Statement& loop, std::deque<Term>& terms) {
  const Span span = loop.target.name.span;
  const Term* cast = &terms.emplace_back(Term{Term::Kind::Name, span, {{"int64", span}}});
  return {Statement::Kind::Define, span, loop.target,
          &terms.emplace_back(Term{Term::Kind::Call, span, {}, {cast, loop.arguments[0]}})};
}

}  // namespace fencil::session
