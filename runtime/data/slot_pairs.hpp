// Checks that the tables of two connectivities agree slot by slot.
#pragma once

#include <functional>

#include "frontend/elaborate/connectivities.hpp"
#include "runtime/mesh/mesh.hpp"

namespace fencil {

struct PairedTables {
  /// The tables of the members of a SlotPair. Only `via` may be null.
  const Table* neighbors;
  const Table* edges;
  const Table* sides;
  const Table* via;
};

/// Describes the first slot whose neighbor does not lie across its edge, or returns an empty text.
/// A slot may be missing in either table. Only the rows for which `counts` holds are checked.
std::string first_disagreement(const elaboration::SlotPair& pair, const PairedTables& tables,
                               const std::function<bool(int64_t row)>& counts);

/// The first disagreement of each pair whose tables a mesh offers, by its `neighbors`.
std::map<std::string, std::string> slot_disagreements(const Mesh& mesh);

}  // namespace fencil
