// Makes and inspects the statements and the fields of a derivative. New statements get the span
// Module::here.
#pragma once

#include <set>

#include "frontend/ir/extent.hpp"
#include "frontend/ir/program.hpp"

namespace fencil::derive {

using Body = std::vector<Statement>;
using FieldSet = std::set<FieldId>;
/// A range along each of some axes.
using Ranges = std::map<AxisId, Extent>;

void append(Body& body, Body more);

/// A field's bounds along each of its axes but a sparse one.
Ranges bounds_of(Module& m, FieldId field);
/// Whether `range` is known to be all elements of a location.
bool is_whole_location(Module& m, AxisId axis, Extent range);

std::string name_after(const FieldDecl& field, std::string_view suffix);
FieldId add_scalar(Module& m, std::string name, DType dtype);
/// Returns a temporary with the Cartesian ones of `bounds`. If those depend on scalars, `body` gets
/// the statement that sets them.
FieldId add_temporary(Module& m, FieldDecl field, const Ranges& bounds, Body& body);
/// The same with the type and the bounds of `field`, whose name it has before the suffix.
FieldId temporary_like(Module& m, FieldId field, std::string_view suffix, Body& body);

/// Reads a field at the position that a statement writes, and at that slot.
Expr read_of(Module& m, FieldId field);
/// Replaces the slot that is being written, along the sparse axis `slots`.
Expr at_slot(Module& m, Expr e, AxisId slots, Expr slot);

Segment segment_for(Module& m, FieldId target, Expr value, const Ranges& set = {});
/// If the segment writes a partial field, its set then names the elements.
void name_elements(Module& m, Segment& segment);
Statement assignment(Module& m, FieldId target, Expr value, const Ranges& set = {});
Statement copy_of(Module& m, FieldId to, FieldId from);
Statement for_loop(Module& m, FieldId counter, Extent rounds, Body body);
Statement conditional(Module& m, Statement::Kind kind, Expr condition, Body body);

FieldSet written_by(std::span<const Statement> body);
/// The fields whose values any statement reads.
FieldSet read_by(const Body& body);
/// Whether the statement leaves none of the old values of this target.
bool overwrites(const Statement& statement, FieldId target);
/// The fields that `body` may read before it has overwritten them.
FieldSet read_first_by(const Body& body);

/// Replaces fields wherever `body` names them.
void rename_fields(Module& m, Body& body, const std::map<FieldId, FieldId>& names);
/// Replaces only the reads of fields' values.
void replace_reads(Module& m, std::span<Statement> body, const std::map<FieldId, Expr>& values);

}  // namespace fencil::derive
