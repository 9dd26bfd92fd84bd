// Finds the parameters whose first values matter, so that zeros never stand in for them.
#pragma once

#include <set>

#include "runtime/run/fencil.hpp"

namespace fencil {

/// Which statements count as writing a field.
enum class Writes : uint8_t { Any, Whole };

/// The parameters whose elements the fencil may read before it has written any. Asking for the
/// bounds of a field is no read.
std::set<FieldId> read_before_written(const Fencil& fencil, Writes writes = Writes::Any);

}  // namespace fencil
