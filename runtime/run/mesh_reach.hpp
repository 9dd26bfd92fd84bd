// Finds a topology in which a rank holds all elements that a program may read.
#pragma once

#include "frontend/ir/program.hpp"
#include "runtime/data/topology.hpp"

namespace fencil {

/// Returns `topology`, or one with the same owners and a wider halo. A program gets the whole
/// mesh if it has a table that leads far away, or picks elements that cannot be fetched.
/// Collective if the ranks have sliced the mesh.
std::shared_ptr<const Topology> wide_enough(std::shared_ptr<const Topology> topology,
                                            const Program& program);

/// Makes the program fetch the elements that it picks by their numbers, if a rank lacks some.
Program within_slices(Program program, const Topology& topology, bool is_checked);

}  // namespace fencil
