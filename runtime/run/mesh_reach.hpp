// Finds a topology in which a rank holds all elements that a program may read.
#pragma once

#include "frontend/ir/program.hpp"
#include "runtime/data/topology.hpp"

namespace fencil {

/// Returns `topology`, or one with the same owners and a wider halo. A program that picks an
/// element by its number gets the whole mesh, and so does one with a table that leads far away.
/// Collective if the ranks have sliced the mesh.
std::shared_ptr<const Topology> wide_enough(std::shared_ptr<const Topology> topology,
                                            const Program& program);

}  // namespace fencil
