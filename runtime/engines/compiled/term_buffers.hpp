// Hands the terms that a fold's last kernel has written to the fold's totals.
#pragma once

#include "runtime/engines/compiled/schedule.hpp"
#include "runtime/run/totals.hpp"

namespace fencil {

/// These two go before and after a call of a kernel that adds up its terms. If take_limbs() returns
/// false, it has added nothing, and the terms need add_terms().
void offer_rounders(const Nest& nest, int64_t* arguments, const ExactSum& sum);
bool take_limbs(const Nest& nest, const Box& piece, const int64_t* arguments, ExactSum& sum);

/// The kernel has just computed `piece`, with these argument words, unless it only copies inputs.
void add_terms(const Nest& nest, const LoopSchedule& loop, const Box& piece,
               const int64_t* arguments, Totals& totals, int worker);

}  // namespace fencil
