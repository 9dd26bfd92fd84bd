// How many bytes of each field a statement has to read and write.
#pragma once

#include "runtime/exec/pieces.hpp"

namespace fencil {

/// By field, and whether it is written.
using FieldBytes = std::map<std::pair<FieldId, bool>, double>;

/// Each element that this rank owns counts once. Indices that come from a field are taken to differ
/// from each other, since their values may change from run to run.
FieldBytes compulsory_bytes(Environment& environment, const Statement& statement,
                            std::span<const Piece> pieces);

}  // namespace fencil
