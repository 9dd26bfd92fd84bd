#include "scheduler/ranks/ghost_ledger.hpp"

namespace fencil {

GhostLedger::Shared GhostLedger::fetch(int peer, const Shared& needed) {
  Shared& valid = valid_[peer];
  if (valid == needed) return nullptr;
  if (!valid) return valid = needed;
  Region missing = *needed;
  missing.remove(*valid);
  if (missing.empty()) return nullptr;
  Region all = *valid;
  all.add(missing);
  valid = std::make_shared<const Region>(std::move(all));
  return std::make_shared<const Region>(std::move(missing));
}

void GhostLedger::invalidate(const ProductSet& written) {
  for (auto& [peer, valid] : valid_) {
    if (!valid) continue;
    Region rest = *valid;
    rest.remove(written);
    if (rest.volume() == valid->volume()) continue;
    valid = rest.empty() ? nullptr : std::make_shared<const Region>(std::move(rest));
  }
}

}  // namespace fencil
