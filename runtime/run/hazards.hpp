// A statement reads the values that its fields had before it began. Where the statement may
// overwrite such a value before reading it, the value has to be read from a copy.
#pragma once

#include <set>

#include "runtime/run/read_patterns.hpp"

namespace fencil {

/// For each field that must be read from a copy, the box to copy, in storage positions.
/// A pointwise update and a red-black sweep need none.
std::map<FieldId, Box> find_hazards(Environment& environment, const Statement& statement,
                                    std::span<const ResolvedSet> resolved_sets);

/// For each of `fields`, a box around everything that the kernels of a resolved set may load, even
/// under a condition that is false. Along a periodic axis the box is not wrapped.
std::map<FieldId, Box> boxes_loaded(Environment& environment, const Segment& segment,
                                    const ResolvedSet& resolved, const std::set<FieldId>& fields);

/// The statement has no hazard with the sets `before`. Returns true only if it is sure to have none
/// with the sets `now`, whatever has become of its scalars. This is far quicker than
/// find_hazards().
bool stays_without_hazards(Environment& environment, const Statement& statement,
                           ReadPatterns& reads, std::span<const ResolvedSet> before,
                           std::span<const ResolvedSet> now);

}  // namespace fencil
