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
      const std::set<FieldId> own = read_elsewhere(statement, inliner_);
      const bool are_plain = !fused.empty() && is_plain(fused.back()) && is_plain(statement);
      if (are_plain)
        statement.apart = obstacle(fused.back().segments[0], moved, statement.segments[0], own);
      if (are_plain && statement.apart.empty()) {
        fused.back().fused.push_back(statement.span);
        for (Output& output : statement.segments[0].outputs) output.span = statement.span;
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
  bool is_plain(const Statement& statement) const {
    return statement.kind == Statement::Kind::Assign && statement.segments.size() == 1 &&
           !statement.segments[0].is_default &&
           !m_.fields[statement.segments[0].outputs[0].target].axes.empty();
  }

  /// What keeps `b` out of the loop of `a`; empty if nothing does.
  std::string obstacle(const Segment& a, const std::set<FieldId>& a_moves, const Segment& b,
                       const std::set<FieldId>& b_moves) const {
    for (const Output& output : a.outputs) {
      if (b_moves.contains(output.target))
        return fmt::format("it reads `{}` at other positions", m_.fields[output.target].name);
    }
    for (const Output& output : b.outputs) {
      const std::string& name = m_.fields[output.target].name;
      if (a_moves.contains(output.target))
        return fmt::format("it overwrites `{}`, which that reads at other positions", name);
      if (std::ranges::count(a.outputs, output.target, &Output::target) > 0)
        return fmt::format("both assign `{}`", name);
    }
    if (a.set != b.set) return "their index sets differ";
    return shape_of_(a.outputs[0].target, a.ranged()) == shape_of_(b.outputs[0].target, a.ranged())
               ? ""
               : "their targets differ in axes, bounds or layout";
  }

  void append(Segment& to, const Segment& from) {
    std::ranges::copy(reading_from(m_, to.outputs, from.outputs), std::back_inserter(to.outputs));
  }

  Module& m_;
  const ShapeOf& shape_of_;
  Rewriter inliner_;
};

}  // namespace

std::set<FieldId> read_elsewhere(const Statement& statement, Rewriter& inliner) {
  std::vector<Expr> roots = expressions_of(statement);
  for (Expr& e : roots) e = inliner(e);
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

std::vector<Output> reading_from(Module& module, std::span<const Output> earlier,
                                 std::vector<Output> later) {
  Rewriter forward(module, [&](Expr e, Rewriter& self) {
    if (e->op != Op::Field) return self.operands_of(e);
    const auto written = std::ranges::find(earlier, e->ref, &Output::target);
    return written == earlier.end() ? e : written->value;
  });
  for (Output& output : later) output.value = forward(output.value);
  return later;
}

Program fuse_statements(Program program, const ShapeOf& shape_of) {
  Fuser(*program.module, shape_of).run(program.body);
  return program;
}

}  // namespace fencil
