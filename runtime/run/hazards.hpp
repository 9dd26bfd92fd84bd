// A statement reads the values that its fields had before it began. Where the statement may
// overwrite such a value before reading it, the value has to be read from a copy.
#pragma once

#include <set>

#include "runtime/run/resolved_sets.hpp"

namespace fencil {

/// For each field that must be read from a copy, the box to copy, in storage positions.
/// A pointwise update and a red-black sweep need none.
std::map<FieldId, Box> find_hazards(Environment& environment, const Statement& statement,
                                    std::span<const ResolvedSet> resolved_sets);

/// For each of `fields`, a box around everything that the kernels of a resolved set may load, even
/// under a condition that is false. Along a periodic axis the box is not wrapped.
std::map<FieldId, Box> boxes_loaded(Environment& environment, const Segment& segment,
                                    const ResolvedSet& resolved, const std::set<FieldId>& fields);

/// For each field that the statement reads, the greatest distance along `axis` between a read and
/// the position being computed. Along a periodic axis, a distance may lead around the end.
std::map<FieldId, int64_t> distances_read(Environment& environment, const Statement& statement,
                                          AxisId axis);

}  // namespace fencil
