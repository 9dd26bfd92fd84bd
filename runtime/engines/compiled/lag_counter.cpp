#include "runtime/engines/compiled/lag_counter.hpp"

#include "runtime/data/memory.hpp"

namespace fencil {
namespace {

/// Makes `lag` at least `base` plus `distance`.
void stay_behind(Lag& lag, const Lag& base, const Lag& distance) {
  for (const size_t d : {kRows, kColumns}) lag[d] = std::max(lag[d], base[d] + distance[d]);
}

}  // namespace

Lag LagCounter::add(std::span<const Touch> touches) {
  for (const Touch& touch : touches) {
    const Uses& uses = uses_[touch.memory];
    if (touch.writes) stay_behind(last_, uses.free, {});
    if (!touch.writes && uses.written) stay_behind(last_, *uses.written, touch.distance);
  }
  last_[kColumns] = round_up(last_[kColumns], column_granule_);
  for (const Touch& touch : touches) {
    Uses& uses = uses_[touch.memory];
    if (touch.writes) uses.written = last_;
    if (!touch.writes) stay_behind(uses.free, last_, touch.distance);
  }
  return last_;
}

void LagCounter::clear() {
  last_ = {};
  uses_.clear();
}

}  // namespace fencil
