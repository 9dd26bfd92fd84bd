// The ghosts of one field that are up to date.
//
// The owner and the holder of a ghost each keep a ledger, and make the same entries in the same
// order, since all ranks go through all statements. So both ranks know, without asking, whether
// there is a message and what it holds.
#pragma once

#include <map>
#include <memory>

#include "scheduler/sets/region.hpp"

namespace fencil {

class GhostLedger {
 public:
  using Shared = std::shared_ptr<const Region>;

  /// Returns the part of `needed` that has to travel to or from `peer`, or null if there is none.
  /// All of `needed` then counts as up to date.
  Shared fetch(int peer, const Shared& needed);
  /// Marks the ghosts in `written` as out of date, because their owner may have written them.
  void invalidate(const ProductSet& written);
  void clear() { valid_.clear(); }

 private:
  /// For each peer, the ghosts that are up to date, or null if none are.
  std::map<int, Shared> valid_;
};

}  // namespace fencil
