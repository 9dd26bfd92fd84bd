#include "frontend/ir/dead_stores.hpp"

#include <algorithm>
#include <set>

#include "frontend/ir/rewriter.hpp"

namespace fencil {
namespace {

class Liveness {
 public:
  explicit Liveness(Module& module) : m_(module), inliner_(call_inliner(module)) {}

  /// Returns whether anything was removed, which may have made more stores dead.
  bool remove_from(std::vector<Statement>& body, std::set<FieldId> live) {
    has_removed_ = false;
    named_.clear();
    for_each_statement(std::as_const(body), [&](const Statement& statement) {
      for (Expr root : expressions_of(statement)) {
        for (Expr leaf : leaves_of(root)) named_.insert(field_named_by(leaf));
      }
      if (statement.kind == Statement::Kind::Keep) named_.insert(m_.fields[statement.target].of);
      if (!statement.is_computed()) return;
      for (const FieldId target : targets_of(statement)) named_.insert(target);
    });
    follow(body, live, true);
    return has_removed_;
  }

 private:
  using Fields = std::set<FieldId>;

  bool is_own(FieldId id) const { return m_.fields[id].role != FieldRole::Parameter; }

  /// Calls are inlined, so that the answer is the same whether or not functions were kept.
  const std::vector<Expr>& leaves_of(Expr root) {
    const auto [entry, is_new] = leaves_.try_emplace(root);
    if (!is_new) return entry->second;
    for (Expr e : topological_order({{inliner_(root)}})) {
      if (field_named_by(e) != kNone) entry->second.push_back(e);
    }
    // An argument that its function ignores still needs its field to be declared.
    for (Expr e : topological_order({{root}})) {
      if (e->op == Op::Field) passed_.insert(e->ref);
    }
    return entry->second;
  }

  bool covers(const Segment& segment, FieldId target) const {
    const auto is_whole = [&](const AxisRange& range) {
      const auto bounds = m_.fixed_bounds.find({target, range.axis});
      return bounds != m_.fixed_bounds.end() && bounds->second == std::pair(range.lb, range.ub) &&
             range.step->is(1) && range.width->is(1);
    };
    return segment.is_default || std::ranges::all_of(segment.set, is_whole);
  }

  /// Drops the statement's dead outputs, and returns whether nothing is left of it.
  bool trim(Statement& statement, const Fields& live) {
    const auto is_dead = [&](FieldId id) { return is_own(id) && !live.contains(id); };
    switch (statement.kind) {
      case Statement::Kind::Assign:
        for (Segment& segment : statement.segments) {
          has_removed_ |= std::erase_if(segment.outputs, [&](const Output& output) {
                            return is_dead(output.target);
                          }) > 0;
        }
        std::erase_if(statement.segments, [](const Segment& s) { return s.outputs.empty(); });
        return statement.segments.empty();
      case Statement::Kind::Fold:
      case Statement::Kind::Keep: return is_dead(statement.target);
      case Statement::Kind::Resize:
        return !named_.contains(statement.target) && !passed_.contains(statement.target);
      default: return false;
    }
  }

  /// Turns the fields that are live after `body` into those that are live before it.
  void follow(std::vector<Statement>& body, Fields& live, bool removes) {
    std::vector<bool> dead(body.size());
    for (size_t n = body.size(); n-- > 0;) {
      dead[n] = removes && trim(body[n], live);
      if (!dead[n]) follow(body[n], live, removes);
    }
    if (std::ranges::count(dead, true) == 0) return;
    has_removed_ = true;
    std::vector<Statement> all = std::exchange(body, {});
    for (size_t n = 0; n < all.size(); ++n) {
      if (!dead[n]) body.push_back(std::move(all[n]));
    }
  }

  void follow(Statement& statement, Fields& live, bool removes) {
    if (statement.kind == Statement::Kind::If) {
      Fields other = live;
      follow(statement.then_body, live, removes);
      follow(statement.else_body, other, removes);
      live.merge(other);
    } else if (statement.is_loop()) {
      // What one round reads before it writes it is live at the end of the round before.
      Fields carried;
      follow(statement.then_body, carried, false);
      live.merge(carried);
      add_reads(statement, live);
      if (removes) follow(statement.then_body, carried = live, true);
    } else if (statement.kind == Statement::Kind::Assign) {
      for (const Segment& segment : statement.segments) {
        for (const Output& output : segment.outputs) {
          if (covers(segment, output.target)) live.erase(output.target);
        }
      }
    } else if (statement.kind == Statement::Kind::Swap) {
      live.insert({statement.target, statement.partner});
    } else {
      live.erase(statement.target);
    }
    add_reads(statement, live);
  }

  void add_reads(const Statement& statement, Fields& live) {
    if (statement.kind == Statement::Kind::Keep) live.insert(m_.fields[statement.target].of);
    for (Expr root : expressions_of(statement)) {
      for (Expr leaf : leaves_of(root)) {
        if (leaf->op == Op::Field && is_own(leaf->ref)) live.insert(leaf->ref);
      }
    }
  }

  Module& m_;
  Rewriter inliner_;
  std::unordered_map<Expr, std::vector<Expr>> leaves_;
  /// The fields that any statement reads, computes or asks for their bounds.
  Fields named_;
  Fields passed_;
  bool has_removed_ = false;
};

}  // namespace

void remove_dead_stores(Module& module, std::vector<Statement>& block,
                        const std::set<FieldId>& read_later) {
  Liveness liveness(module);
  while (liveness.remove_from(block, read_later)) {
  }
}

Program remove_dead_stores(Program program) {
  Module& m = *program.module;
  if (std::ranges::count(m.fields, FieldRole::Temporary, &FieldDecl::role) == 0) return program;
  remove_dead_stores(m, program.body, {});
  return program;
}

}  // namespace fencil
