// Hands the terms that a fold's last kernel has written to the fold's totals.
#pragma once

#include "runtime/engines/compiled/schedule.hpp"
#include "runtime/run/totals.hpp"

namespace fencil {

/// The kernel has just computed `piece`, with these argument words, unless it only copies inputs.
void add_terms(const Nest& nest, const LoopSchedule& loop, const Box& piece,
               const int64_t* arguments, Totals& totals, int worker);

}  // namespace fencil
