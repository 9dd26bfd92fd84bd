#include "runtime/tools/files/first_reads.hpp"

#include <algorithm>

#include "runtime/run/labelled_fields.hpp"

namespace fencil {
namespace {

/// The fields that have been written on every path to a statement.
struct WrittenSoFar {
  std::set<FieldId> always;
  /// For the condition of each earlier `if`, the fields that have also been written if it is false,
  /// and those if it is true.
  std::map<Expr, std::array<std::set<FieldId>, 2>> depending;
};

class FirstReads {
 public:
  FirstReads(const Module& module, Writes writes) : m_(module), writes_(writes) {}

  std::set<FieldId> found;

  void follow(const std::vector<Statement>& body, WrittenSoFar& written) {
    for (const Statement& statement : body) {
      // A snapshot is made only if a later statement reads it.
      const bool keeps = statement.kind == Statement::Kind::Keep;
      for (const FieldId id : keeps ? std::vector{m_.fields[statement.target].of}
                                    : fields_in(expressions_of(statement))) {
        if (!written.always.contains(id)) found.insert(id);
      }
      if (statement.kind == Statement::Kind::If) follow_branches(statement, written);
      if (statement.is_loop()) follow_loop(statement, written);
      if (writes_ == Writes::Any || writes_whole_fields(statement)) {
        for (const FieldId target : targets_of(statement)) written.always.insert(target);
      }
      forget_changed_conditions(statement, written);
    }
  }

 private:
  void follow_branches(const Statement& choice, WrittenSoFar& written) {
    std::array<std::set<FieldId>, 2>& sides = written.depending[choice.value];
    for (const bool holds : {false, true}) {
      if (choice.value->is(!holds)) continue;
      WrittenSoFar inside = written;
      inside.always.insert(sides[holds].begin(), sides[holds].end());
      follow(holds ? choice.then_body : choice.else_body, inside);
      sides[holds] = std::move(inside.always);
    }
    if (choice.value->is_literal()) sides[choice.value->is(0)] = sides[choice.value->is(1)];
    std::ranges::set_intersection(sides[0], sides[1],
                                  std::inserter(written.always, written.always.end()));
  }

  /// The first round reads the most. A `for` may have no round, and then writes as little as a
  /// statement with an empty index set does.
  void follow_loop(const Statement& loop, WrittenSoFar& written) {
    WrittenSoFar inside = written;
    follow(loop.then_body, inside);
    if (loop.kind == Statement::Kind::For && writes_ == Writes::Any)
      written.always = std::move(inside.always);
  }

  static void forget_changed_conditions(const Statement& statement, WrittenSoFar& written) {
    const auto forget = [&](const Statement& writer) {
      std::erase_if(written.depending, [&](const auto& entry) {
        const std::vector<FieldId> tested = fields_in({{entry.first}});
        return std::ranges::find_first_of(tested, targets_of(writer)) != tested.end();
      });
    };
    forget(statement);
    for_each_statement(statement.then_body, forget);
    for_each_statement(statement.else_body, forget);
  }

  const Module& m_;
  Writes writes_;
};

}  // namespace

std::set<FieldId> read_before_written(const Fencil& fencil, Writes writes) {
  // Functions are inlined, since one may be passed a field that it does not read.
  const Program program = fencil.elaborated(false, {});
  FirstReads reads(*program.module, writes);
  WrittenSoFar written;
  reads.follow(program.body, written);
  return std::move(reads.found);
}

}  // namespace fencil
