// Finds the part of a rank's work that reads no ghost, and so can be done while the ghosts travel.
#pragma once

#include "runtime/engines/ranks/needs.hpp"

namespace fencil {

/// Returns a demand for each output of each resolved set in `work`.
std::vector<Demand> demands_of(const Statement& statement, const LocalWork& work);

/// Sets the interior of each resolved set that reads ghosts. It guesses from the width of the halo,
/// and keeps the guess only if find_needs() confirms it.
void find_interiors(Environment& environment, const Statement& statement, LocalWork& work,
                    KnownSets& sets);

}  // namespace fencil
