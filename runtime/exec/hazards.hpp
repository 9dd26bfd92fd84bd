// A statement reads the values from before it. This finds the fields for which that takes a copy.
#pragma once

#include <set>

#include "runtime/exec/pieces.hpp"

namespace fencil {

/// By field: the box, in storage positions, that must be read from a copy because the statement may
/// overwrite a part of it first. A pointwise update and a red-black sweep need none.
std::map<FieldId, Box> find_hazards(Environment& environment, const Statement& statement,
                                    std::span<const Piece> pieces);

/// By field among `fields`: a box around all that the kernels of a piece may load, needed or not.
std::map<FieldId, Box> boxes_loaded(Environment& environment, const Segment& segment,
                                    const Piece& piece, const std::set<FieldId>& fields);

/// By field that the statement reads: how far along `axis` from the position being computed, at
/// most.
std::map<FieldId, int64_t> distances_read(Environment& environment, const Statement& statement,
                                          AxisId axis);

}  // namespace fencil
