#include "runtime/run/sequence.hpp"

#include <algorithm>

#include "runtime/data/field_copy.hpp"
#include "runtime/run/bounds.hpp"
#include "runtime/run/evaluator.hpp"
#include "runtime/run/observer.hpp"

namespace fencil {
namespace {

std::vector<Expr> steering_of(const Statement& statement) {
  std::vector<Expr> indices;
  if (statement.kind == Statement::Kind::If) indices.push_back(statement.value);
  for (const Segment& segment : statement.segments) {
    for (const AxisRange& range : segment.set)
      indices.insert(indices.end(), {range.lb, range.ub, range.step, range.width});
  }
  for (Expr e : topological_order(expressions_of(statement))) {
    if (e->op == Op::Shift || e->op == Op::At || e->op == Op::Where || e->op == Op::Scan)
      indices.push_back((*e)[0]);
    if (e->op == Op::Where || e->op == Op::Scan) indices.push_back((*e)[1]);
  }
  // An index that varies from place to place is computed by the kernels, and steers nothing here.
  std::vector<Expr> scalars = topological_order(indices);
  std::erase_if(scalars, [](Expr e) {
    return !e->uniform() ||
           (e->op != Op::Field && std::ranges::all_of(e->operands, &Node::uniform));
  });
  return scalars;
}

}  // namespace

Sequence::Sequence(Environment& environment, const std::vector<Statement>& body, Executor& engine)
    : environment_(environment), engine_(engine) {
  std::vector<FieldId> written;
  entries_ = build(body, written);
}

std::vector<Sequence::Entry> Sequence::build(const std::vector<Statement>& body,
                                             std::vector<FieldId>& written) {
  std::vector<Entry> entries;
  for (const Statement& statement : body) {
    Entry entry{&statement,
                statement.segments.empty() && statement.kind != Statement::Kind::Fold
                    ? nullptr
                    : engine_.make_step(statement),
                steering_of(statement)};
    entry.controls = fields_in(entry.steering);
    for (Expr e : entry.steering) {
      entry.reads_elements = entry.reads_elements || e->op != Op::Field;
      if (e->op == Op::Field && std::ranges::count(scalars_, e) == 0) scalars_.push_back(e);
    }
    // The snapshot gets its memory now, so that a run allocates nothing.
    if (statement.kind == Statement::Kind::Keep) environment_.field(statement.target);
    entry.seen.resize(entry.controls.size());
    for (const FieldId control : entry.controls) {
      const auto changes = [&](FieldId target) {
        return environment_.field(target).overlaps(environment_.field(control));
      };
      entry.foreseeable = entry.foreseeable && std::ranges::none_of(written, changes);
    }
    for (const FieldId target : targets_of(statement)) {
      if (std::ranges::count(written, target) == 0) written.push_back(target);
    }
    entry.then_body = build(statement.then_body, written);
    entry.else_body = build(statement.else_body, written);
    entries.push_back(std::move(entry));
  }
  return entries;
}

void Sequence::prepare(Entry& entry) {
  if (!entry.foreseeable || entry.reads_elements) engine_.settle(entry.steering);
  for (size_t n = 0; n < entry.controls.size(); ++n) {
    const Field& control = environment_.field(entry.controls[n]);
    const bool same = control.dimensions.empty() &&
                      std::exchange(entry.seen[n], control.value().bits) == control.value().bits;
    entry.prepared = entry.prepared && same;
  }
  if (entry.prepared) return;
  const ObservedActivity scope(environment_.observer, Activity::Prepare);
  const std::vector<ResolvedSet> resolved_sets = resolve_sets(environment_, *entry.statement);
  check_bounds(environment_, *entry.statement, resolved_sets);
  if (entry.step) entry.step->prepare(resolved_sets);
  entry.prepared = true;
}

std::vector<Sequence::Entry>& Sequence::branch(Entry& entry) {
  return evaluate(environment_, entry.statement->value).bits ? entry.then_body : entry.else_body;
}

void Sequence::foresee(std::vector<Entry>& entries, const std::set<FieldId>* known) {
  for (Entry& entry : entries) {
    const auto is_unknown = [&](FieldId id) { return known && !known->contains(id); };
    if (!entry.foreseeable || std::ranges::any_of(entry.controls, is_unknown)) continue;
    prepare(entry);
    if (entry.statement->kind == Statement::Kind::If) foresee(branch(entry), known);
  }
}

std::vector<std::vector<const Statement*>> Sequence::foreseen_batches() {
  foresee(entries_);
  std::vector<std::vector<const Statement*>> batches;
  add_batches(entries_, batches);
  return batches;
}

void Sequence::add_batches(std::vector<Entry>& entries,
                           std::vector<std::vector<const Statement*>>& batches) {
  bool is_open = false;
  for (Entry& entry : entries) {
    const bool joins = std::exchange(is_open, entry.step && entry.foreseeable);
    if (!entry.foreseeable) continue;
    if (entry.statement->kind == Statement::Kind::If) add_batches(branch(entry), batches);
    if (!entry.step) continue;
    if (!joins) batches.emplace_back();
    batches.back().push_back(entry.statement);
  }
}

void Sequence::rebind(std::vector<Entry>& entries) {
  for (Entry& entry : entries) {
    if (entry.step) entry.step->rebind();
    rebind(entry.then_body);
    rebind(entry.else_body);
  }
}

void Sequence::run(std::vector<Entry>& entries) {
  for (size_t n = 0; n < entries.size(); ++n) {
    Entry& entry = entries[n];
    prepare(entry);
    if (entry.step) {
      pending_ = {entry.step.get()};
      for (; n + 1 < entries.size() && entries[n + 1].step && entries[n + 1].foreseeable; ++n) {
        prepare(entries[n + 1]);
        pending_.push_back(entries[n + 1].step.get());
      }
      engine_.run(pending_);
    } else if (entry.statement->kind == Statement::Kind::If) {
      run(branch(entry));
    } else {
      const ObservedActivity scope(environment_.observer, Activity::Copy, entry.statement);
      const FieldId snapshot = entry.statement->target;
      const Field& source = environment_.field(environment_.module().fields[snapshot].of);
      copy_slice(environment_.field(snapshot), source);
    }
  }
}

void Sequence::run() {
  if (!scalars_.empty()) engine_.settle(scalars_);
  foresee(entries_);
  run(entries_);
}

}  // namespace fencil
