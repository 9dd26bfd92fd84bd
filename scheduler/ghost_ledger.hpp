// The ghosts of one field that are up to date.
//
// The owner and the holder of a ghost each keep a ledger, and make the same entries in the same
// order, since all ranks go through all statements. So both know what a message will hold, and
// whether there is one, without asking.
#pragma once

#include <map>
#include <memory>

#include "scheduler/region.hpp"

namespace fencil {

class GhostLedger {
 public:
  using Shared = std::shared_ptr<const Region>;

  /// The part of `needed` that has to travel to or from `peer`, or null. It is valid from now on.
  Shared fetch(int peer, const Shared& needed);
  /// The owner may have written these.
  void invalidate(const Block& written);
  void clear() { valid_.clear(); }

 private:
  std::map<int, Shared> valid_;
};

}  // namespace fencil
