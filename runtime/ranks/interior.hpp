// Finds the part of a rank's work that reads no ghost, and so can be done while they travel.
#pragma once

#include "runtime/ranks/needs.hpp"

namespace fencil {

/// The demands that the pieces of `work` make.
std::vector<Demand> demands_of(const Statement& statement, const LocalWork& work);

/// Sets the interior of each piece that reads ghosts. It guesses from the width of the halo, and
/// keeps the guess only if find_needs() confirms it.
void find_interiors(Environment& environment, const Statement& statement, LocalWork& work);

}  // namespace fencil
