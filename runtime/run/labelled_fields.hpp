// The labels of fields that meet in one call.
#pragma once

#include <span>

#include "runtime/run/fencil.hpp"

namespace fencil {

/// Throws Error if the coordinates of two arguments of `fencil` disagree, or are in different
/// orders.
void check_same_points(const Fencil& fencil, std::span<const Field> arguments);

/// Gives `field` the coordinates that `others` have for its axes.
void inherit_labels(Field& field, std::span<const Field> others);

}  // namespace fencil
