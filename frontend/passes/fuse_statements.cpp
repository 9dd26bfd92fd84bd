#include <algorithm>
#include <set>

#include "frontend/ir/rewriter.hpp"
#include "frontend/passes/passes.hpp"

namespace fencil {
namespace {

class Fuser {
 public:
  Fuser(Module& module, const ShapeOf& shape_of)
      : m_(module), shape_of_(shape_of), inliner_(call_inliner(module)) {}

  void run(std::vector<Statement>& body) {
    std::vector<Statement> fused;
    std::set<FieldId> moved;
    for (Statement& statement : body) {
      run(statement.then_body);
      run(statement.else_body);
      const std::set<FieldId> own = read_elsewhere(statement);
      if (!fused.empty() && fits(fused.back(), moved, statement, own)) {
        append(fused.back().segments[0], statement.segments[0]);
      } else {
        fused.push_back(std::move(statement));
        moved.clear();
      }
      moved.insert(own.begin(), own.end());
    }
    body = std::move(fused);
  }

 private:
  /// The fields that a statement reads at other positions than the one that it writes.
  std::set<FieldId> read_elsewhere(const Statement& statement) {
    std::vector<Expr> roots = expressions_of(statement);
    for (Expr& e : roots) e = inliner_(e);
    std::vector<Expr> moved;
    for (Expr e : topological_order(roots)) {
      if (is_move(e->op)) moved.push_back((*e)[1]);
      if (e->op == Op::Scan) moved.push_back(e);
    }
    std::set<FieldId> fields;
    for (Expr e : topological_order(moved)) {
      if (e->op == Op::Field) fields.insert(e->ref);
    }
    return fields;
  }

  bool is_plain(const Statement& statement) const {
    return statement.kind == Statement::Kind::Assign && statement.segments.size() == 1 &&
           !statement.segments[0].is_default &&
           !m_.fields[statement.segments[0].outputs[0].target].axes.empty();
  }

  bool fits(const Statement& first, const std::set<FieldId>& first_moves, const Statement& second,
            const std::set<FieldId>& second_moves) const {
    if (!is_plain(first) || !is_plain(second)) return false;
    const Segment& a = first.segments[0];
    const Segment& b = second.segments[0];
    const auto upsets_first = [&](const Output& output) {
      return first_moves.contains(output.target) ||
             std::ranges::count(a.outputs, output.target, &Output::target) > 0;
    };
    return a.set == b.set &&
           shape_of_(a.outputs[0].target, a.ranged()) ==
               shape_of_(b.outputs[0].target, a.ranged()) &&
           std::ranges::none_of(
               a.outputs,
               [&](const Output& output) { return second_moves.contains(output.target); }) &&
           std::ranges::none_of(b.outputs, upsets_first);
  }

  void append(Segment& to, const Segment& from) {
    Rewriter forward(m_, [&](Expr e, Rewriter& self) {
      if (e->op != Op::Field) return self.operands_of(e);
      const auto written = std::ranges::find(to.outputs, e->ref, &Output::target);
      return written == to.outputs.end() ? e : written->value;
    });
    std::vector<Output> outputs = from.outputs;
    for (Output& output : outputs) output.value = forward(output.value);
    to.outputs.insert(to.outputs.end(), outputs.begin(), outputs.end());
  }

  Module& m_;
  const ShapeOf& shape_of_;
  Rewriter inliner_;
};

}  // namespace

Program fuse_statements(Program program, const ShapeOf& shape_of) {
  Fuser(*program.module, shape_of).run(program.body);
  return program;
}

}  // namespace fencil
