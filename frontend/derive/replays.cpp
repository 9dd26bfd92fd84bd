#include "frontend/derive/replays.hpp"

#include "frontend/ir/dead_stores.hpp"

namespace fencil::derive {
namespace {

/// A scalar may steer a statement, which is quicker if it is no element of a field.
bool is_read_in_place(Module& m, FieldId field) {
  const AxisSet axes = m.field(field)->axes;
  return !axes.empty() && m.axes_of_kind(axes, AxisKind::Slot).empty();
}

/// The field of which the statement makes a whole copy, or kNone.
FieldId copied_by(Module& m, const Statement& statement) {
  if (statement.kind != Statement::Kind::Assign || statement.segments.size() != 1) return kNone;
  const Segment& segment = statement.segments[0];
  if (!segment.set.empty() || segment.outputs.size() != 1) return kNone;
  const Output& output = segment.outputs[0];
  const FieldId source = output.value->ref;
  const bool is_copy = output.value->op == Op::Field && source != output.target &&
                       is_read_in_place(m, source) &&
                       m.fields[output.target].axes == m.fields[source].axes &&
                       bounds_of(m, output.target) == bounds_of(m, source);
  return is_copy ? source : kNone;
}

}  // namespace

Replay::Replay(Module& m, const Body& block, Body statements, FieldSet wanted)
    : body(std::move(statements)), results(std::move(wanted)) {
  FieldSet resized_within;
  for_each_statement(block, [&](const Statement& statement) {
    if (statement.kind == Statement::Kind::Resize) resized_within.insert(statement.target);
  });
  for (const FieldId field : written_by(block)) {
    Body unused;
    copies[field] =
        temporary_like(m, field, "_again", resized_within.contains(field) ? unused : resizes);
  }
  rename_fields(m, body, copies);
  remove_dead_stores(m, body, results);
}

FieldSet Replay::needed_by(const Body& statements) const {
  const FieldSet read = read_first_by(statements);
  FieldSet needed;
  for (const auto& [field, copy] : copies) {
    if (read.contains(copy)) needed.insert(field);
  }
  return needed;
}

Body Replay::restore(Module& m, const std::map<FieldId, Expr>& values) const {
  Body made;
  for (const auto& [field, value] : values) {
    made.push_back(copy_of(m, copies.at(field), field));
    made.back().segments[0].outputs[0].value = value;
  }
  return made;
}

Body Replay::from(Module& m, const std::map<FieldId, Expr>& values) const {
  // By field, the value that it is known to be a copy of.
  std::map<FieldId, Expr> originals;
  for (const auto& [field, value] : values) {
    if (is_read_in_place(m, field)) originals[copies.at(field)] = value;
  }
  Body made = restore(m, values);
  for (Statement statement : body) {
    const auto forget_targets = [&] {
      for (const FieldId target : written_by({&statement, 1})) {
        std::erase_if(originals, [&](const auto& entry) {
          return entry.first == target || entry.second == m.field(target);
        });
      }
    };
    const FieldId source = copied_by(m, statement);
    Expr original = source == kNone ? nullptr : m.field(source);
    if (originals.contains(source)) original = originals.at(source);
    if (statement.kind != Statement::Kind::Assign) forget_targets();
    replace_reads(m, {&statement, 1}, originals);
    forget_targets();
    if (original) originals[statement.segments[0].outputs[0].target] = original;
    made.push_back(std::move(statement));
  }
  remove_dead_stores(m, made, results);
  return made;
}

}  // namespace fencil::derive
