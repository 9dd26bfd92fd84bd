#include "frontend/derive/bodies.hpp"

#include <algorithm>

#include "frontend/ir/rewriter.hpp"
#include "frontend/ir/stored_temporaries.hpp"

namespace fencil::derive {
namespace {

void rewrite_all(std::span<Statement> body, Rewriter& rewriter) {
  for (Statement& statement : body) {
    map_expressions(statement, std::ref(rewriter));
    rewrite_all(statement.then_body, rewriter);
    rewrite_all(statement.else_body, rewriter);
  }
}

void find_first_reads(const Body& body, FieldSet overwritten, FieldSet& found) {
  for (const Statement& statement : body) {
    for (const FieldId id : fields_in(expressions_of(statement))) {
      if (!overwritten.contains(id)) found.insert(id);
    }
    for (const FieldId target : targets_of(statement)) {
      if (overwrites(statement, target)) overwritten.insert(target);
    }
    for (const Body* inner : {&statement.then_body, &statement.else_body}) {
      if (!inner->empty()) find_first_reads(*inner, overwritten, found);
    }
  }
}

}  // namespace

void append(Body& body, Body more) { std::ranges::move(more, std::back_inserter(body)); }

Ranges bounds_of(Module& m, FieldId field) {
  Ranges bounds;
  for (const AxisId axis : m.fields[field].axes) {
    if (m.axes[axis].kind != AxisKind::Slot)
      bounds[axis] = extent_of_limit(m, m.field(field), axis);
  }
  return bounds;
}

bool is_whole_location(Module& m, AxisId axis, Extent range) {
  return m.axes[axis].kind == AxisKind::Location && range.lo->is(0) &&
         range.hi == m.bound(Op::Hi, kNone, axis);
}

std::string name_after(const FieldDecl& field, std::string_view suffix) {
  // The result of a reduction is named by its text.
  return (field.name.find('(') == std::string::npos ? field.name : "total") + std::string(suffix);
}

FieldId add_scalar(Module& m, std::string name, DType dtype) {
  return m.add_field({.name = std::move(name), .dtype = dtype, .role = FieldRole::Temporary});
}

FieldId add_temporary(Module& m, FieldDecl field, const Ranges& bounds, Body& body) {
  field.role = FieldRole::Temporary;
  const FieldId id = m.add_field(std::move(field));
  std::vector<AxisRange> ranges;
  for (const auto& [axis, range] : bounds) {
    if (m.axes[axis].kind == AxisKind::Cartesian) ranges.push_back(dense_range(m, axis, range));
  }
  if (std::optional<Statement> resize = set_bounds(m, id, std::move(ranges)))
    body.push_back(*std::move(resize));
  return id;
}

FieldId temporary_like(Module& m, FieldId field, std::string_view suffix, Body& body) {
  const FieldDecl& model = m.fields[field];
  return add_temporary(m, {name_after(model, suffix), model.dtype, model.axes}, bounds_of(m, field),
                       body);
}

Expr read_of(Module& m, FieldId field) {
  Expr e = m.field(field);
  for (const AxisId slots : m.axes_of_kind(e->axes, AxisKind::Slot))
    e = m.at(slots, m.index(slots), e);
  return e;
}

Expr at_slot(Module& m, Expr e, AxisId slots, Expr slot) {
  return Rewriter(m, [&](Expr node, Rewriter& self) {
    if (!node->axes.has(slots)) return node;
    return node->op == Op::Index ? slot : self.operands_of(node);
  })(e);
}

Segment segment_for(Module& m, FieldId target, Expr value, const Ranges& set) {
  Segment segment{.outputs = {{target, value}}, .span = m.here};
  for (const auto& [axis, range] : set) {
    if (!is_whole_location(m, axis, range)) segment.set.push_back(dense_range(m, axis, range));
  }
  return segment;
}

void name_elements(Module& m, Segment& segment) {
  for (const Output& output : segment.outputs) {
    const AxisId location = m.location(m.field(output.target)->axes);
    if (!m.fields[output.target].is_partial || segment.range(location) || segment.is_default)
      continue;
    if (std::ranges::count(segment.outputs, output.target, &Output::target) ==
        std::ssize(segment.outputs))
      segment.set.push_back(dense_range(m, location, bounds_of(m, output.target).at(location)));
  }
}

Statement assignment(Module& m, FieldId target, Expr value, const Ranges& set) {
  return {.segments = {segment_for(m, target, value, set)}, .span = m.here};
}

Statement copy_of(Module& m, FieldId to, FieldId from) {
  Ranges set = m.fields[from].is_partial ? bounds_of(m, from) : Ranges();
  std::erase_if(set,
                [&](const auto& each) { return m.axes[each.first].kind != AxisKind::Location; });
  return assignment(m, to, read_of(m, from), set);
}

Statement for_loop(Module& m, FieldId counter, Extent rounds, Body body) {
  return {.kind = Statement::Kind::For,
          .target = counter,
          .then_body = std::move(body),
          .span = m.here,
          .ranges = {dense_range(m, kNone, rounds)}};
}

Statement conditional(Module& m, Statement::Kind kind, Expr condition, Body body) {
  return {.kind = kind, .value = condition, .then_body = std::move(body), .span = m.here};
}

FieldSet written_by(std::span<const Statement> body) {
  FieldSet written;
  for (const Statement& statement : body) {
    for (const FieldId target : targets_of(statement)) written.insert(target);
    written.merge(written_by(statement.then_body));
    written.merge(written_by(statement.else_body));
  }
  return written;
}

FieldSet read_by(const Body& body) {
  std::vector<Expr> roots;
  for_each_statement(body, [&](const Statement& statement) {
    std::ranges::copy(expressions_of(statement), std::back_inserter(roots));
  });
  const std::vector<FieldId> fields = fields_in(roots);
  return {fields.begin(), fields.end()};
}

bool overwrites(const Statement& statement, FieldId target) {
  if (statement.kind != Statement::Kind::Assign) return statement.target == target;
  return std::ranges::any_of(statement.segments, [&](const Segment& segment) {
    return segment.set.empty() && std::ranges::count(segment.outputs, target, &Output::target) > 0;
  });
}

FieldSet read_first_by(const Body& body) {
  FieldSet found;
  find_first_reads(body, {}, found);
  return found;
}

void rename_fields(Module& m, Body& body, const std::map<FieldId, FieldId>& names) {
  const auto renamed = [&](FieldId id) { return names.contains(id) ? names.at(id) : id; };
  Rewriter rename(m, [&](Expr e, Rewriter& self) {
    const FieldId field = field_named_by(e);
    if (!names.contains(field)) return self.operands_of(e);
    if (e->op == Op::Field) return m.field(names.at(field));
    // Any other bounds never change, and a partial field has some that a temporary lacks.
    return m.fields[field].is_resized ? m.bound(e->op, names.at(field), e->ref) : e;
  });
  rewrite_all(body, rename);
  for_each_statement(body, [&](Statement& statement) {
    statement.target = renamed(statement.target);
    for (Segment& segment : statement.segments) {
      for (Output& output : segment.outputs) output.target = renamed(output.target);
    }
  });
}

void replace_reads(Module& m, std::span<Statement> body, const std::map<FieldId, Expr>& values) {
  if (values.empty()) return;
  Rewriter replace(m, [&](Expr e, Rewriter& self) {
    return e->op == Op::Field && values.contains(e->ref) ? values.at(e->ref) : self.operands_of(e);
  });
  rewrite_all(body, replace);
}

}  // namespace fencil::derive
