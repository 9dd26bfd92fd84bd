// Domain inference, as in GT4Py's compiled backends. Only scans depend on their domain, so only the
// vertical is followed, and only through the nodes that lead to a scan.
#pragma once

#include "frontend/elaborate/context.hpp"
#include "frontend/ir/extent.hpp"

namespace fencil::elaboration {

/// An expression, and the levels at which it is read. Inference rewrites `*value` in place.
struct Reading {
  Expr* value = nullptr;
  /// The levels, which are absent if the value has no vertical axis.
  Extent levels;
};

/// Gives each open scan in the readings the smallest range that covers the levels at which it is
/// read. A scan that is read at a level that depends on data gets the levels that its fields have
/// in common.
void infer_scan_ranges(Context& context, std::span<const Reading> readings);

}  // namespace fencil::elaboration
