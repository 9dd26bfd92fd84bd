#include "frontend/derive/replays.hpp"

#include "frontend/ir/dead_stores.hpp"

namespace fencil::derive {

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
  std::map<FieldId, Expr> unchanged;
  for (const auto& [field, value] : values) {
    // A scalar may steer a statement, which is quicker if it is no element of a field.
    const AxisSet axes = m.field(field)->axes;
    if (!axes.empty() && m.axes_of_kind(axes, AxisKind::Slot).empty())
      unchanged[copies.at(field)] = value;
  }
  Body made = restore(m, values);
  for (Statement statement : body) {
    const auto forget_targets = [&] {
      for (const FieldId target : written_by({&statement, 1})) unchanged.erase(target);
    };
    if (statement.kind != Statement::Kind::Assign) forget_targets();
    replace_reads(m, {&statement, 1}, unchanged);
    forget_targets();
    if (statement.kind == Statement::Kind::Assign && statement.segments.size() == 1) {
      const Output& output = statement.segments[0].outputs[0];
      for (const auto& [field, value] : values) {
        if (output.value == value && statement.segments[0].set.empty() &&
            m.fields[output.target].axes == m.fields[field].axes && !value->axes.empty() &&
            m.axes_of_kind(value->axes, AxisKind::Slot).empty() &&
            bounds_of(m, output.target) == bounds_of(m, field))
          unchanged[output.target] = value;
      }
    }
    made.push_back(std::move(statement));
  }
  remove_dead_stores(m, made, results);
  return made;
}

}  // namespace fencil::derive
