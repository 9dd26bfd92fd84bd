// How many bytes of each field a statement has to read and write.
#pragma once

#include "runtime/run/resolved_sets.hpp"

namespace fencil {

/// Bytes, keyed by a field and by whether they are written or read.
using FieldBytes = std::map<std::pair<FieldId, bool>, double>;

/// Returns the bytes that a statement has to move. Each element that this rank owns counts once.
/// Indices that come from a field are taken to be all different, since they may change between
/// runs.
FieldBytes compulsory_bytes(Environment& environment, const Statement& statement,
                            std::span<const ResolvedSet> resolved_sets);

}  // namespace fencil
