// Domain inference, as GT4Py's compiled backends have it. Only scans depend on their domain, so
// only the vertical is followed, and only on the way to them.
#pragma once

#include "frontend/elaborate/context.hpp"
#include "frontend/ir/extent.hpp"

namespace fencil::elaboration {

struct Reading {
  Expr* value = nullptr;
  /// Absent if the value has no vertical axis.
  Extent levels;
};

/// Gives each open scan in the values the smallest range around the levels at which they read it.
/// One that is read at a level that depends on data gets those that its fields have in common.
void infer_scan_ranges(Context& context, std::span<const Reading> readings);

}  // namespace fencil::elaboration
