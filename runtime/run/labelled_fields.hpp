// The labels of fields that meet in one call.
#pragma once

#include <span>

#include "runtime/run/fencil.hpp"

namespace fencil {

/// Throws Error if the coordinates of two arguments of `fencil` disagree, or are in different
/// orders. What an output has inherited does not count if the fencil overwrites it unread.
void check_same_points(const Fencil& fencil, std::span<const Field> arguments);

/// Whether the argument has inherited labels, for values that play no part in a run.
bool outlives_its_labels(const Fencil& fencil, FieldId id, const Field& field);

/// Lets each output that the fencil overwrites unread inherit anew from the other arguments. All
/// copies of such a Field share its values, so they all get the new labels.
void renew_inherited_labels(const Fencil& fencil, std::span<const Field> arguments);

/// Whether a statement assigns every element of its targets, whatever their bounds.
bool writes_whole_fields(const Statement& statement);

/// Gives `field` the coordinates that `others` have for its axes.
void inherit_labels(Field& field, std::span<const Field> others);

}  // namespace fencil
