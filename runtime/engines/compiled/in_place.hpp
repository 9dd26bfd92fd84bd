// Whether colorizing a host's arrays where they lie is faster than reading its tables.
#pragma once

#include "runtime/data/field.hpp"
#include "runtime/mesh/lattice/lattice.hpp"

#include "frontend/ir/program.hpp"

namespace fencil {

/// `arguments` has a field for each parameter. The segment may have calls.
bool gains_in_place(const Module& module, const Segment& segment, const Lattice& lattice,
                    const std::vector<Field>& arguments);

}  // namespace fencil
